"""Housekeeping: pack old verdicts, and delete what the retention settings ask for."""

import logging
import time
from collections.abc import Collection
from datetime import UTC, datetime
from pathlib import Path

from rwis.jobs.summarise import summarise
from rwis.progress import Progress, quiet
from rwis.settings import Settings
from rwis.store import retention, versions
from rwis.store.checkpoints import list_checkpoints
from rwis.store.database import Database
from rwis.store.scoring import position
from rwis.store.stations import station_numbers
from rwis.store.verdicts import compact_day, scattered_day
from rwis.weather.daily import DAY
from rwis.weather.grid import hour_of, time_of

log = logging.getLogger(__name__)
_STATIONS_PER_TRANSACTION = 100
_ORPHAN_SECONDS = 30 * 86_400
"""Older than any checkpoint in use, even by another database that shares the folder."""


def tidy(database: Database, settings: Settings, progress: Progress = quiet) -> None:
    with database.turn("score", progress):
        with database.read() as connection:
            scored = position(connection)
            # Anything from the oldest checkpoint on may be scored again.
            checkpoints = list_checkpoints(connection)
            settled = min(checkpoints, default=None)
        day: int | None = scored.start
        while day is not None and settled is not None:
            progress("Packing verdicts", 0.0)
            with database.write() as connection:
                if (day := scattered_day(connection, day, settled)) is not None:
                    compact_day(connection, day)
                    day += DAY
    if settled is not None:
        _expire(database, settings, scored.stop, settled, progress)
    if settings.retention.model_versions:
        versions.prune(database, settings.model_dir, settings.retention.model_versions)
    _sweep(settings.model_dir, checkpoints.values())


def _sweep(model_dir: Path, wanted: Collection[str]) -> None:
    """Delete the checkpoints that a killed process left behind."""
    cut = time.time() - _ORPHAN_SECONDS
    old = (
        f"state/{path.name}" for path in model_dir.glob("state/*[0-9]T[0-9]*-*") if path.stat().st_mtime < cut
    )
    versions.delete_folders(model_dir, [folder for folder in old if folder not in wanted])


def _expire(database: Database, settings: Settings, stop: int, settled: int, progress: Progress) -> None:
    """Ages count from the last scored hour, so that nothing is deleted before it has been scored."""
    keep, now = settings.retention, min(stop, hour_of(datetime.now(UTC)))

    def before(days: int) -> int:
        return min(now - DAY * days, settled - 1)

    if keep.readings_days:
        summarise(database, before(keep.readings_days) // DAY + 1, progress)
    with database.read() as connection:
        numbers = list(station_numbers(connection).values())
    deleted = {"readings": 0, "verdicts": 0, "alerts": 0}
    for first in range(0, len(numbers), _STATIONS_PER_TRANSACTION):
        progress("Deleting", first / len(numbers))
        some = numbers[first : first + _STATIONS_PER_TRANSACTION]
        with database.write() as connection:
            if keep.readings_days:
                cut = time_of(before(keep.readings_days))
                deleted["readings"] += retention.delete_readings(connection, some, cut)
            if keep.verdicts_days:
                deleted["verdicts"] += retention.delete_verdicts(connection, some, before(keep.verdicts_days))
    if keep.closed_alerts_days:
        # Training leaves out the hours of the alerts that it can still find.
        days = max(keep.closed_alerts_days, settings.detection.history_days)
        with database.write() as connection:
            deleted["alerts"] = retention.delete_closed_alerts(connection, before(days))
    if any(deleted.values()):
        log.info("deleted old rows", extra=deleted)
