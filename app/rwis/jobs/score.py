"""Score the hours that have no verdict yet, after scoring again those whose readings or orders changed.

Each block of new hours is one transaction: verdicts, alerts, notifications and the name of its
checkpoint. Scoring again changes alerts only at its end, so nobody sees them go back in time.
"""

import logging
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from typing import Any

import numpy as np
import sqlalchemy as sa

from rwis.detection.checks.drift.check import DriftCheck, last_year
from rwis.detection.engine import Scored, score
from rwis.detection.model import Model
from rwis.detection.state import State
from rwis.detection.verdicts import Alert
from rwis.jobs.incident_messages import incident_messages
from rwis.jobs.model_schedule import ModelSchedule
from rwis.jobs.saved import InMemory, newest_state, save_state
from rwis.jobs.upgrade import current_state
from rwis.predictors.bundle import Bundle
from rwis.progress import Progress, quiet
from rwis.settings import Settings
from rwis.store import outbox, scoring, verdicts
from rwis.store.actions import load_actions, with_repairs_ahead
from rwis.store.alerts import record_alerts
from rwis.store.checkpoints import list_checkpoints, set_checkpoints, worth_keeping
from rwis.store.clock import hours_with_readings, stray_notice
from rwis.store.daily import save_residuals
from rwis.store.database import Database
from rwis.store.incidents.regroup import regroup
from rwis.store.readings import load_grid
from rwis.store.renames import list_renames
from rwis.store.stations import count_sensors, load_stations
from rwis.store.versions import delete_folders
from rwis.weather.daily import DAY
from rwis.weather.grid import first_hour_from, last_closed_hour, time_of

log = logging.getLogger(__name__)
_CELLS_PER_BLOCK = 2_500_000
_DAYS_PER_BLOCK = 14


def score_due(
    database: Database,
    settings: Settings,
    until: datetime | None = None,
    progress: Progress = quiet,
    *,
    again: bool = False,
    memory: InMemory | None = None,
) -> range:
    """Score up to the network's last closed hour, or `until`. Returns the hours scored.

    Given the same `memory` each time, it need not load the model and the state again.
    """
    with database.turn("score", progress):
        scorer = _Scorer(database, settings, progress, again, memory or InMemory())
        try:
            return scorer.run(until, again)
        finally:
            scorer.delete_unused()


class _Scorer:
    def __init__(
        self, database: Database, settings: Settings, progress: Progress, again: bool, memory: InMemory
    ) -> None:
        self.database, self.settings, self.progress = database, settings, progress
        with database.read() as connection:
            self.position = scoring.position(connection)
            self.marks = scoring.marks(connection)
            start = self.position.start
            self.looks_back = again or start is None or any(mark.first < start for mark in self.marks)
            self.stored = hours_with_readings(connection, back=None if self.looks_back else 0)
            self.checkpoints = list_checkpoints(connection)
            sensors = count_sensors(connection)
            memory.follow_renames(len(list_renames(connection)))
        self.block_days = min(max(_CELLS_PER_BLOCK // (DAY * max(sensors, 1)), 1), _DAYS_PER_BLOCK)
        self.revision: int = self.position.revision
        self.start: int | None = self.position.start
        self.in_memory = memory.states
        self.schedule = ModelSchedule(database, settings, progress, memory.models)
        self.committed = set(self.checkpoints.values())
        self.folders = set(self.committed)
        self.state: State | None = None
        # The state of the last commit, if it is in memory, says what neighbours the database lists.
        last = self.in_memory.get(self.checkpoints.get(self.position.stop, ""))
        self.listed = (last.sensors.ids, last.baseline.neighbours) if last else None
        self.found: dict[tuple[str, int], Alert] = {}

    def run(self, until: datetime | None, again: bool) -> range:
        if not self.stored:
            return range(0)
        self._report_strays()
        end = self.stored.stop if until is None else min(self.stored.stop, first_hour_from(until))
        self.schedule.repair()
        if self.position.stop is None:
            first = done = self.schedule.beginning(range(self.stored.start, end))
        else:
            done = self.position.stop
            changed = self._first_change(again)
            if changed == done and end <= done:
                if self.marks:
                    with self.database.write() as connection:
                        scoring.clear_marks(connection, [mark.id for mark in self.marks])
                return range(0)
            first = self._rewind(changed)
        end = max(end, done)
        self.checkpoints = {stop: folder for stop, folder in self.checkpoints.items() if stop <= first}
        landmarks = (
            worth_keeping(range(first, end + 1), self.settings.rescore_hours) if first < end else set()
        )

        hour = since = first
        while hour < end:
            self.progress("Scoring", (hour - first) / (end - first))
            # A training that is due comes first, because it leaves a mark of its own.
            self.schedule.at(hour, new=hour >= done)
            self._note_marks(hour)
            model, version, change = self.schedule.at(hour, new=hour >= done)
            full = hour - hour % DAY + DAY * self.block_days
            stop = min(h for h in (end, done, full, change or end, *landmarks) if h > hour)
            scored = self._score(model, hour, stop)
            if stop < done:
                if stop in landmarks:
                    self._save_checkpoint(scored.state)
                with self.database.write() as connection:
                    self._save_verdicts(connection, scored, version, redo_from=first)
            else:
                self._commit(scored, version, since)
                since = stop
            hour = stop
        self.progress("Scoring", 1.0)
        return range(first, end)

    def _report_strays(self) -> None:
        with self.database.read() as connection:
            found = {"late_strays": stray_notice(connection, self.stored.stop, None)}
            if self.looks_back:
                found["early_strays"] = stray_notice(connection, None, self.stored.start)
        if news := {side: text for side, text in found.items() if text != getattr(self.position, side)}:
            with self.database.write() as connection:
                scoring.note_strays(connection, **news)
            for text in filter(None, news.values()):
                log.warning("stray readings", extra={"detail": text})

    def _first_change(self, again: bool) -> int:
        """The first hour that needs scoring."""
        start, stop = self.position.start, self.position.stop
        # History that arrives during the first weeks, from a feed that was down, say, is all scored.
        young = stop - start <= DAY * self.settings.detection.history_days
        if again or (young and any(mark.first < start for mark in self.marks)):
            beginning = start if self.schedule.began_trained(start) else self.stored.start
            if again or beginning < start:
                return int(max(beginning, self.stored.start))
        window = max(stop - self.settings.rescore_hours, start)
        hours = [max(mark.first, window) for mark in self.marks if mark.last >= window]
        first: int = min(stop, self.position.redo_from or stop, *hours)
        return first

    def _rewind(self, hour: int) -> int:
        """Take up the newest state from before `hour`, or else start afresh, early enough to warm up."""
        self.state = newest_state(self.database, self.settings, hour, self._upgrade, self.in_memory)
        self.in_memory.clear()
        if self.state is not None:
            return self.state.stop
        early = self.position.stop - DAY * self.settings.detection.history_days
        # No stored row of verdicts reaches across the start of a day.
        first: int = min(hour, max(self.position.start, early))
        return first if first <= self.position.start else max(first - first % DAY, self.position.start)

    def _upgrade(self, old: Bundle) -> State:
        """The new checkpoint takes the old one's place with the next block."""
        model, _, _ = self.schedule.at(old.facts["stop"], new=False)
        state = current_state(self.database, self.settings, old, model, self.progress)
        self._save_checkpoint(state)
        return state

    def _save_checkpoint(self, state: State) -> None:
        self.checkpoints[state.stop] = save_state(self.settings, state, self.checkpoints)
        self.folders.add(self.checkpoints[state.stop])

    def _note_marks(self, hour: int) -> None:
        """Whatever changed from this hour on is about to be read, so its marks can go with the block."""
        with self.database.read() as connection:
            self.marks += [mark for mark in scoring.marks(connection) if mark.first >= hour]

    def _score(self, model: Model | None, start: int, stop: int) -> Scored:
        with self.database.read() as connection:
            grid = load_grid(connection, start, stop)
            stations, orders = load_stations(connection), load_actions(connection, start)

        def still_wanted(step: str, done: float) -> None:
            self.progress("Current block", done)

        scored = score(model, self.state, grid, stations, self.settings.detection, orders, still_wanted)
        self.state = scored.state
        self.found |= {(alert.sensor, alert.raised_at): alert for alert in scored.alerts}
        return scored

    def _save_verdicts(
        self, connection: sa.Connection, scored: Scored, version: int | None, **position: Any
    ) -> None:
        self.start = min(self.start or scored.verdicts.start, scored.verdicts.start)
        self.revision = scoring.advance(connection, self.revision, start=self.start, **position)
        verdicts.save_verdicts(connection, scored.verdicts, version)

    def _save_neighbours(self, connection: sa.Connection, state: State) -> None:
        ids, neighbours = state.sensors.ids, state.baseline.neighbours
        if not (self.listed and self.listed[0] == ids and np.array_equal(self.listed[1], neighbours)):
            verdicts.save_neighbours(connection, state.all_neighbours())
        self.listed = ids, neighbours

    def _commit(self, scored: Scored, version: int | None, since: int) -> None:
        now, stop = datetime.now(UTC), scored.state.stop
        watching_from = self.position.watching_from or last_closed_hour(now)
        position = {"stop": stop, "redo_from": None, "watching_from": watching_from}
        if stop != self.position.stop:
            position["scored_at"] = now
        with ThreadPoolExecutor(1) as disk, self.database.write() as connection:
            # The files are written while the database works, and are safe before it names them.
            checkpoint = disk.submit(self._save_checkpoint, scored.state)
            self._save_verdicts(connection, scored, version, **position)
            verdicts.save_statuses(connection, scored.verdicts, scored.detectable, version)
            self._save_neighbours(connection, scored.state)
            if since // DAY < stop // DAY or not self.position.stop:
                save_residuals(
                    connection, *last_year(scored.state.sensors, scored.state.memory[DriftCheck.name], stop)
                )
            checkpoint.result()
            kept = worth_keeping(self.checkpoints, self.settings.rescore_hours)
            self.checkpoints = {hour: self.checkpoints[hour] for hour in kept}
            set_checkpoints(connection, self.checkpoints)
            scoring.clear_marks(connection, [mark.id for mark in self.marks])
            record_alerts(connection, with_repairs_ahead(connection, self.found.values(), stop), since)
            news = regroup(connection, scored_from=since)
            outbox.enqueue(connection, incident_messages(connection, news, self.settings, watching_from))
        self.marks, self.found = [], {}
        self.in_memory.clear()
        self.in_memory[self.checkpoints[stop]] = scored.state
        log.info("scored", extra={"first": time_of(since).isoformat(), "hours": stop - since})
        self.committed = set(self.checkpoints.values())
        self.delete_unused()

    def delete_unused(self) -> None:
        delete_folders(self.settings.model_dir, self.folders - self.committed)
        self.folders &= self.committed
