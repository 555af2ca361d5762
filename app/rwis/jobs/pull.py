"""Fetch what each feed has had since its watermark. A new feed is read far enough back to train on."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

import pandas as pd
import sqlalchemy as sa

from rwis.errors import RwisError
from rwis.progress import Progress, quiet
from rwis.settings import Settings
from rwis.sources.batch import Batch, no_readings
from rwis.sources.feeds.settings import Feed, FeedSettings, open_feed
from rwis.store import heartbeats
from rwis.store.database import Database, DatabaseDownError
from rwis.store.readings import Intake, Saved
from rwis.store.stations import clashes

log = logging.getLogger(__name__)
RETRY = timedelta(minutes=5)


@dataclass
class Pulled:
    feed: str
    saved: Saved = field(default_factory=Saved)
    error: str | None = None


def last_slot(settings: Settings, now: datetime) -> datetime:
    """When the latest hourly pull was due."""
    slot = now.replace(minute=settings.pull_minute, second=0, microsecond=0)
    return slot if slot <= now else slot - timedelta(hours=1)


def due_feeds(connection: sa.Connection, settings: Settings, now: datetime) -> list[FeedSettings]:
    states, slot = heartbeats.feed_states(connection), last_slot(settings, now)

    def due(name: str) -> bool:
        state = states.get(name)
        if state is None or state.attempted_at is None:
            return True
        return bool(state.attempted_at < slot or (state.error and state.attempted_at < now - RETRY))

    return [feed for feed in settings.all_feeds if due(feed.name)]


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
        for feed in settings.all_feeds if feeds is None else feeds:
            started_at, result = datetime.now(UTC), Pulled(feed.name)
            try:
                _Pull(database, open_feed(feed), result).run(settings, since, progress)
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
            if result.error:
                log.warning("feed failed", extra={"feed": feed.name, "error": result.error})
            else:
                log.info("pulled", extra={"feed": feed.name, **vars(result.saved)})
            results.append(result)
    return results


class _Pull:
    def __init__(self, database: Database, feed: Feed, result: Pulled) -> None:
        self.database, self.feed, self.result = database, feed, result
        self.intake = Intake(feed.name)
        self.refused: dict[str, str] = {}
        with database.read() as connection:
            state = heartbeats.feed_states(connection).get(feed.name)
        self.watermark: datetime | None = state.watermark if state else None
        self.newest: datetime | None = state.newest_reading if state else None

    def run(self, settings: Settings, since: datetime | None, progress: Progress) -> None:
        now = datetime.now(UTC)
        usual = now - timedelta(days=settings.detection.history_days)
        usual = self.watermark - self.feed.overlap if self.watermark else usual
        # Starting later than usual would move the watermark across a gap.
        start = min(since or usual, usual) if self.watermark else since or usual
        start = max(start, now - self.feed.history) if self.feed.history else start
        step = f"Pulling {self.feed.name}"
        progress(step, 0.0)
        # Every time, because only the list shows which readings belong to another source's station.
        self._save(Batch(no_readings(), self.feed.stations()), now)
        for batch in self.feed.readings(start, now) if start < now else ():
            self._save(batch, now)
            progress(step, (batch.until - start) / (now - start) if batch.until else 0.0)
        if self.refused:
            self.result.error = (
                f"{next(iter(self.refused.values()))} The readings of {len(self.refused)} such station(s) "
                "were left out: give this feed a prefix, and fetch them with `rwis pull --since`."
            )

    def _save(self, batch: Batch, now: datetime) -> None:
        readings, stations = batch.readings, batch.stations
        with self.database.write() as connection:
            if stations is not None:
                self.refused |= clashes(connection, stations, self.feed.name)
                stations = stations[~stations["station"].isin(self.refused)]
            readings = readings[~readings["station"].isin(self.refused)]
            saved = self.intake.save(connection, readings, stations)
            if pd.notna(newest := readings["time"][readings["time"] <= now].max()):
                self.newest = _later(self.newest, newest.to_pydatetime())
            self.watermark = _later(self.watermark, batch.until)
            heartbeats.update_feed(
                connection, self.feed.name, watermark=self.watermark, newest_reading=self.newest
            )
        self.result.saved += saved
        if batch.skipped:
            examples = [str(problem) for problem in batch.skipped.first(3)]
            log.warning(str(batch.skipped), extra={"feed": self.feed.name, "examples": examples})


def _later(*times: datetime | None) -> datetime | None:
    return max((time for time in times if time is not None), default=None)
