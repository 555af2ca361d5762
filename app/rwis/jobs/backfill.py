"""Fetch a feed's older history for the drift check, newest first, once scoring has begun.

Those hours are never scored: they only give the reference that slow drift is measured against.
"""

from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

from rwis.jobs.pull import FeedIntake
from rwis.progress import Progress, quiet
from rwis.settings import Settings
from rwis.sources.batch import Batch, no_readings
from rwis.sources.feeds.settings import ArchiveSettings, FeedSettings, open_feed
from rwis.store import dialect, heartbeats, scoring
from rwis.store.database import Database
from rwis.store.runs import request_run, unfinished_run

_STEP = timedelta(days=15)
_Gap = tuple[FeedSettings, datetime, datetime]


def missing_history(connection: sa.Connection, settings: Settings) -> list[_Gap]:
    """The feeds that work and lack history, each with the span that it lacks."""
    if scoring.position(connection).stop is None:
        return []
    now, states, gaps = datetime.now(UTC), heartbeats.feed_states(connection), list[_Gap]()
    for feed in settings.all_feeds:
        state = states.get(feed.name)
        if isinstance(feed, ArchiveSettings) and state and state.newest_reading and not state.error:
            wanted = (now - timedelta(days=feed.backfill_days)).replace(
                hour=0, minute=0, second=0, microsecond=0
            )
            reached = state.history_from or now - timedelta(days=settings.detection.history_days)
            if feed.backfill_days and wanted < reached:
                gaps.append((feed, wanted, reached))
    return gaps


def backfill_step(database: Database, settings: Settings, progress: Progress = quiet) -> None:
    """One stretch of the feed that reaches back least. After the last, a training is queued."""
    with database.read() as connection:
        gaps = [] if unfinished_run(connection) else missing_history(connection, settings)
    if not gaps:
        return
    chosen, wanted, reached = max(gaps, key=lambda gap: gap[2])
    feed, intake = open_feed(chosen), FeedIntake(chosen.name)
    since = max(wanted, (reached - _STEP).replace(hour=0, minute=0, second=0, microsecond=0))
    stations = feed.stations()
    with database.write() as connection:
        intake.save(connection, Batch(no_readings(), stations))
    # Past what is lacking, because a feed leaves the last of a cut reply to its next overlap.
    for batch in feed.readings(since, reached + feed.overlap):
        progress(f"Backfilling {feed.name}", 0.0)
        # What an old reading says of its station may be out of date.
        batch.stations = None
        with database.write() as connection:
            dialect.take_turn(connection, "intake")
            before = {mark.id for mark in scoring.marks(connection)}
            intake.save(connection, batch)
            ours = [mark for mark in scoring.marks(connection) if mark.id not in before]
            start = scoring.position(connection).start
            scoring.clear_marks(connection, [mark.id for mark in ours if mark.first < start])
    with database.write() as connection:
        # A training under way has missed this stretch and bars another, so the step is taken again later.
        dialect.take_turn(connection, "runs")
        if unfinished_run(connection):
            return
        heartbeats.update_feed(connection, feed.name, history_from=since)
        if not missing_history(connection, settings):
            request_run(connection, actor="backfill")
