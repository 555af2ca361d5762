"""Fetch what each feed has had since its watermark. A new feed is read far enough back to train on."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

import pandas as pd
import sqlalchemy as sa

from rwis.errors import RwisError
from rwis.jobs.imports import save_batch, spell_as_stored
from rwis.jobs.thin_hours import Coverage
from rwis.progress import Progress, quiet
from rwis.settings import Settings
from rwis.sources.batch import Batch, no_readings
from rwis.sources.feeds.feed import Feed
from rwis.sources.feeds.settings import FeedSettings, open_feed
from rwis.store import heartbeats
from rwis.store.database import Database, DatabaseDownError
from rwis.store.readings import Intake, Saved
from rwis.store.stations import clashes

log = logging.getLogger(__name__)
RETRY = timedelta(minutes=5)
_LONG_DEAD = timedelta(days=30)


@dataclass
class Pulled:
    feed: str
    saved: Saved = field(default_factory=Saved)
    error: str | None = None
    warning: str | None = None


def last_slot(settings: Settings, now: datetime, every_minutes: int = 60) -> datetime:
    """When the latest pull was due. One in each hour falls on `pull_minute`."""
    return now.replace(second=0, microsecond=0) - timedelta(
        minutes=(now.minute - settings.pull_minute) % every_minutes
    )


def due_feeds(connection: sa.Connection, settings: Settings, now: datetime) -> list[FeedSettings]:
    states = heartbeats.feed_states(connection)

    def due(feed: FeedSettings) -> bool:
        state = states.get(feed.name)
        if state is None or state.attempted_at is None:
            return True
        slot = last_slot(settings, now, settings.minutes_between_pulls(feed))
        return bool(state.attempted_at < slot or (state.error and state.attempted_at < now - RETRY))

    return list(filter(due, settings.all_feeds))


def backfilling(connection: sa.Connection, settings: Settings, now: datetime) -> bool:
    """Whether a feed has lately broken off days short of the present, and is worth waiting for."""
    patience = timedelta(hours=settings.stale_hours)
    return any(
        state.failing_since and now - state.failing_since < patience
        for state in heartbeats.feed_states(connection).values()
        if state.watermark is None or now - state.watermark > timedelta(days=1)
    )


def pull_feeds(
    database: Database,
    settings: Settings,
    feeds: Sequence[FeedSettings] | None = None,
    since: datetime | None = None,
    progress: Progress = quiet,
) -> list[Pulled]:
    """A feed that fails has its error recorded, keeps what it delivered, and stops no other."""
    results = []
    with database.turn("pull", progress):
        for chosen in settings.all_feeds if feeds is None else feeds:
            started_at, result, feed = datetime.now(UTC), Pulled(chosen.name), open_feed(chosen)
            try:
                _Pull(database, feed, result).run(settings, since, progress)
            except DatabaseDownError:
                raise
            except (RwisError, OSError) as error:
                result.error = str(error)
            except Exception as error:
                # The text of an error that nobody foresaw might hold the feed's URL.
                result.error = f"Unexpected {type(error).__name__}; see the worker's log."
                log.exception("feed crashed", extra={"feed": feed.name})
            with database.write() as connection:
                heartbeats.record_pull(connection, feed.name, started_at, result.error)
                result.warning = feed.warning
                # A pull that failed may not have got as far as the warning.
                if feed.warning or not result.error:
                    heartbeats.update_feed(connection, feed.name, warning=feed.warning)
            if result.error:
                log.warning("feed failed", extra={"feed": feed.name, "error": result.error})
            else:
                log.info("pulled", extra={"feed": feed.name, **vars(result.saved)})
            results.append(result)
    return results


class FeedIntake:
    """Stores one feed's batches, without the stations whose ids another source holds elsewhere."""

    def __init__(self, name: str) -> None:
        self.name, self.intake = name, Intake(name)
        self.refused: dict[str, str] = {}

    def save(self, connection: sa.Connection, batch: Batch) -> Saved:
        if (stations := spell_as_stored(connection, batch).stations) is not None:
            self.refused |= clashes(connection, stations, self.name)
            batch.stations = stations[~stations["station"].isin(self.refused)]
        batch.readings = batch.readings[~batch.readings["station"].isin(self.refused)]
        batch.depths = {
            sensor: depth for sensor, depth in batch.depths.items() if sensor[0] not in self.refused
        }
        return save_batch(connection, self.intake, batch)


class _Pull:
    def __init__(self, database: Database, feed: Feed[Any], result: Pulled) -> None:
        self.database, self.feed, self.result = database, feed, result
        self.intake = FeedIntake(feed.name)
        with database.read() as connection:
            state = heartbeats.feed_states(connection).get(feed.name)
        self.watermark: datetime | None = state.watermark if state else None
        self.newest: datetime | None = state.newest_reading if state else None
        self.coverage: Coverage | None = None
        feed.notes, feed.keep_notes = (state and state.notes) or {}, self._keep

    def run(self, settings: Settings, since: datetime | None, progress: Progress) -> None:
        now, feed = datetime.now(UTC), self.feed
        usual = now - timedelta(days=settings.detection.history_days)
        usual = self.watermark - feed.overlap if self.watermark else usual
        # Starting later than usual would move the watermark across a gap.
        start = min(since or usual, usual) if self.watermark else since or usual
        oldest = now - feed.history if feed.history else None
        start = max(start, oldest or start)
        step = f"Pulling {feed.name}"
        progress(step, 0.0)
        if feed.asks_by_time:
            self.coverage = Coverage(feed.notes.setdefault("stations_by_hour", {}), start, now)
        if self.watermark is None:
            self._keep(history_from=start)
        # Every time, because only the list shows which readings belong to another source's station.
        self._save(Batch(no_readings(), feed.stations()), now)
        for batch in feed.readings(start, now) if start < now else ():
            self._save(batch, now)
            progress(step, (batch.until - start) / (now - start) if batch.until else 0.0)
        for first, last in self.coverage.thin_spans(oldest, start) if self.coverage else ():
            for batch in feed.readings(first, last):
                self._save(batch, now)
                progress(step, 1.0)
        if refused := self.intake.refused:
            self.result.error = (
                f"{next(iter(refused.values()))} The readings of {len(refused)} such station(s) "
                "were left out: give this feed a prefix, and fetch them with `rwis pull --since`."
            )
        elif feed.advice and (self.newest is None or now - self.newest > _LONG_DEAD):
            last_heard = f"since {self.newest:%Y-%m-%d}" if self.newest else "so far"
            feed.warning = feed.warning or f"The provider has had no readings {last_heard}. {feed.advice}."

    def _keep(self, **columns: Any) -> None:
        with self.database.write() as connection:
            heartbeats.update_feed(connection, self.feed.name, notes=self.feed.notes, **columns)

    def _save(self, batch: Batch, now: datetime) -> None:
        with self.database.write() as connection:
            saved = self.intake.save(connection, batch)
            times = batch.readings["time"]
            if pd.notna(newest := times[times <= now].max()):
                self.newest = _later(self.newest, newest.to_pydatetime())
            if self.coverage:
                self.coverage.add(batch.readings)
            self.watermark = _later(self.watermark, batch.until)
            heartbeats.update_feed(
                connection,
                self.feed.name,
                watermark=self.watermark,
                newest_reading=self.newest,
                notes=self.feed.notes,
            )
        self.result.saved += saved
        if batch.skipped:
            examples = [str(problem) for problem in batch.skipped.first(3)]
            log.warning(str(batch.skipped), extra={"feed": self.feed.name, "examples": examples})


def _later(*times: datetime | None) -> datetime | None:
    return max((time for time in times if time is not None), default=None)
