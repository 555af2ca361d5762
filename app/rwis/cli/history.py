"""A stretch of a network's history, from files or else the database, for `evaluate` and `trial`."""

from datetime import UTC, datetime
from typing import TYPE_CHECKING

from rwis.cli.inputs import Inputs
from rwis.errors import InputError
from rwis.progress import Progress

if TYPE_CHECKING:
    import pandas as pd

    from rwis.settings import Settings
    from rwis.weather.grid import Grid

_USUAL_HOURS = 366 * 24
_MOST_HOURS = 20 * _USUAL_HOURS


def require_files(inputs: Inputs, dry_run: bool) -> None:
    if not inputs.readings and (dry_run or inputs != Inputs([])):
        raise InputError("--stations, --mapping, --timezone, --prefix and --dry-run need files of readings.")


def load_history(
    inputs: Inputs, settings: "Settings", since: datetime | None, until: datetime | None, progress: Progress
) -> "tuple[Grid, pd.DataFrame]":
    """The hourly grid, by default of the last year, and the stations."""
    if inputs.readings:
        return _from_files(inputs, since, until, progress)
    return _stored(settings, since, until, progress)


def _from_files(
    inputs: Inputs, since: datetime | None, until: datetime | None, progress: Progress
) -> "tuple[Grid, pd.DataFrame]":
    from rwis.weather.grid import hourly_grid, strays

    readings, stations = inputs.load(progress)
    times = readings["time"][~strays(readings["time"])]
    times = times[times < until] if until else times
    span = (times.min(), times.max()) if len(times) else None
    return hourly_grid(readings, *_hours(span, since, until)), stations


def _stored(
    settings: "Settings", since: datetime | None, until: datetime | None, progress: Progress
) -> "tuple[Grid, pd.DataFrame]":
    from rwis.store.readings import load_grid, reading_span
    from rwis.store.stations import load_stations

    with settings.database() as database, database.read() as connection:
        span = reading_span(connection, until or datetime.now(UTC))
        return load_grid(connection, *_hours(span, since, until), progress), load_stations(connection)


def _hours(
    span: tuple[datetime, datetime] | None, since: datetime | None, until: datetime | None
) -> tuple[int, int]:
    from rwis.weather.grid import hour_of

    if span is None or (since and since > span[1]):
        cause = (
            "between --since and --until" if since or until else "in the database; name files, or import some"
        )
        raise InputError(f"There are no readings {cause}.")
    stop = min(hour_of(span[1]) + 1, hour_of(until)) if until else hour_of(span[1]) + 1
    start = max(hour_of(span[0]), hour_of(since) if since else stop - _USUAL_HOURS)
    if stop - start > _MOST_HOURS:
        raise InputError("The readings span more than 20 years; narrow them with --since and --until.")
    return start, max(start, stop)
