"""The schedule. Every worker looks for work; a lock picks one for each job, and the others stand by.

What is due is read from the database, never remembered, so a restart or a takeover misses nothing.
"""

import logging
import os
import signal
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from apscheduler.schedulers.background import BackgroundScheduler

from rwis.detection.training.promotion import MIN_HOURS
from rwis.errors import RwisError
from rwis.jobs.backfill import backfill_step, missing_history
from rwis.jobs.flag_history import flag_history
from rwis.jobs.notify import notify_due, open_channel
from rwis.jobs.pull import backfilling, due_feeds, last_slot, pull_feeds
from rwis.jobs.saved import InMemory
from rwis.jobs.score import score_due
from rwis.jobs.tally import tally
from rwis.jobs.tidy import tidy
from rwis.jobs.train import see_through, train_now
from rwis.services.context import Service
from rwis.services.register.field_checks import settle_checks
from rwis.settings import Settings
from rwis.store import heartbeats
from rwis.store.clock import hours_with_readings
from rwis.store.database import DatabaseDownError
from rwis.store.runs import unfinished_run
from rwis.store.scoring import marks, position
from rwis.store.versions import live_version, version_problem
from rwis.weather.grid import hour_of, time_of

log = logging.getLogger(__name__)
_TIDY_EVERY = timedelta(hours=6)
_TALLY_EVERY = timedelta(minutes=20)
_BACKFILL_RETRY = timedelta(minutes=15)
_POLLS_BETWEEN_RESCORES = 12
"""Pushed readings can trickle in late all hour. This gathers them into one replay."""
_POLLS_AFTER_FAILURE = 60


class Stopping(BaseException):
    """Leaves a job at its next report of progress. Whatever it has committed stays."""


class Worker:
    def __init__(self, settings: Settings) -> None:
        for name in settings.channels:
            open_channel(settings, name)
        self.settings, self.database = settings, settings.database()
        self.name = f"{socket.gethostname()}:{os.getpid()}"
        self.stopping = threading.Event()
        self._memory = InMemory()

    def stop_on(self, *signals: int) -> None:
        """Finish the step at hand on the first signal, and die on the second."""

        def stop(number: int, frame: object) -> None:
            signal.signal(number, signal.SIG_DFL)
            self.stopping.set()

        for number in signals:
            signal.signal(number, stop)

    def run(self) -> None:
        """Until `stopping` is set."""
        scheduler = BackgroundScheduler(timezone=UTC, job_defaults={"misfire_grace_time": None})
        for job in (
            self._beat,
            self._cycle,
            self._backfill,
            self._train,
            self._flag,
            self._tally,
            self._settle,
            self._notify,
        ):
            seconds, now = self.settings.poll_seconds, datetime.now(UTC)
            scheduler.add_job(self._guarded, "interval", [job], seconds=seconds, next_run_time=now)
        scheduler.start()
        log.info("worker started", extra={"worker": self.name})
        self.stopping.wait()
        scheduler.shutdown()
        self.database.close()
        log.info("worker stopped", extra={"worker": self.name})

    def train_once(self) -> None:
        with self.database:
            self._guarded(self._train)

    def _train(self) -> None:
        with self.database.read() as connection:
            run = unfinished_run(connection)
        if run:
            see_through(self.database, self.settings, run, self._progress)

    def _flag(self) -> None:
        flag_history(self.database, self._progress)

    def _tally(self) -> None:
        """After each scoring, and now and then for the readings that are pushed in between."""
        with self.database.read() as connection:
            jobs = heartbeats.job_states(connection)
        last, scored = jobs.get("tally"), jobs["score"].succeeded_at if "score" in jobs else None
        if last is None or last.started_at < max(filter(None, [datetime.now(UTC) - _TALLY_EVERY, scored])):
            self._recorded("tally", lambda: tally(self.database, self.settings, self._progress))

    def _beat(self) -> None:
        with self.database.write() as connection:
            heartbeats.record_job(connection, "worker", self.name, datetime.now(UTC), None)

    def _cycle(self) -> None:
        """Pull, then score: an hour that was scored before its readings came would look silent."""
        with self.database.lock("cycle") as held:
            if not held:
                return
            database, settings, now = self.database, self.settings, datetime.now(UTC)
            with database.read() as connection:
                feeds = due_feeds(connection, settings, now)
            if feeds:
                self._recorded("pull", lambda: pull_feeds(database, settings, feeds, None, self._progress))
            slot = last_slot(settings, now)
            if feeds or self._scoring_due(slot):
                self._recorded("score", lambda: self._score(time_of(hour_of(slot))))
            with database.read() as connection:
                tidied = heartbeats.job_states(connection).get("tidy")
            if tidied is None or now - tidied.started_at > _TIDY_EVERY:
                self._recorded("tidy", lambda: tidy(database, settings, self._progress))

    def _score(self, until: datetime) -> None:
        with self.database.read() as connection:
            fresh = position(connection).stop is None
            if fresh and backfilling(connection, self.settings, datetime.now(UTC)):
                return
            untrained = fresh and live_version(connection) is None
            # One training on all that history is quicker than living through it with several.
            train_first = untrained and len(hours_with_readings(connection)) > 2 * MIN_HOURS
        if train_first:
            train_now(self.database, self.settings, progress=self._progress)
        score_due(self.database, self.settings, until, self._progress, memory=self._memory)

    def _scoring_due(self, slot: datetime) -> bool:
        with self.database.read() as connection:
            job = heartbeats.job_states(connection).get("score")
            if job is None or job.started_at < slot:
                return True
            polls = (datetime.now(UTC) - job.started_at).total_seconds() / self.settings.poll_seconds
            if job.error:
                return bool(polls >= _POLLS_AFTER_FAILURE + job.seconds / self.settings.poll_seconds)
            if version_problem(connection, self.settings.model_dir):
                return True
            stop, changed = position(connection).stop or 0, marks(connection)
            if stop < hour_of(slot) and stop < hours_with_readings(connection).stop:
                return True
            return position(connection).redo_from is not None or bool(
                changed and polls >= _POLLS_BETWEEN_RESCORES
            )

    def _settle(self) -> None:
        settle_checks(Service(self.settings, self.database))

    def _backfill(self) -> None:
        with self.database.read() as connection:
            job = heartbeats.job_states(connection).get("backfill")
            due = bool(missing_history(connection, self.settings))
        if job and job.error:
            due = datetime.now(UTC) - job.started_at > _BACKFILL_RETRY
        if due:
            with self.database.lock("backfill") as held:
                if held:
                    self._recorded(
                        "backfill", lambda: backfill_step(self.database, self.settings, self._progress)
                    )

    def _notify(self) -> None:
        if self.settings.channels:
            with self.database.lock("notify") as held:
                if held:
                    self._recorded("notify", lambda: notify_due(self.database, self.settings, self._progress))

    def _recorded(self, job: str, work: Callable[[], object]) -> None:
        started_at, problem = datetime.now(UTC), None
        try:
            work()
        except DatabaseDownError:
            raise
        except (RwisError, OSError) as error:
            problem = str(error)
            log.error("job failed", extra={"job": job, "error": problem})
        except Exception as error:
            problem = f"Unexpected {type(error).__name__}; see the worker's log."
            log.exception("job crashed", extra={"job": job})
        with self.database.write() as connection:
            heartbeats.record_job(connection, job, self.name, started_at, problem)

    def _guarded(self, job: Callable[[], None]) -> None:
        with suppress(Stopping):
            try:
                job()
            except RwisError as error:
                log.warning("job put off", extra={"job": job.__name__.lstrip("_"), "error": str(error)})

    def _progress(self, step: str, done: float) -> None:
        if self.stopping.is_set():
            raise Stopping
