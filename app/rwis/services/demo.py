"""The demo's simulated network: a past that is trained on and scored, and a future that arrives on time."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime

from rwis.errors import UnavailableError
from rwis.evaluation.faults import seed_faults
from rwis.evaluation.simulation import Simulated, simulate
from rwis.jobs.score import score_due
from rwis.jobs.train import train_now
from rwis.progress import Progress, quiet
from rwis.services.context import Service
from rwis.services.register.demo import fill_register
from rwis.settings import Settings
from rwis.store.database import Database
from rwis.store.readings import save_readings
from rwis.weather.grid import last_closed_hour, time_of

log = logging.getLogger(__name__)
STATIONS = 24
_TRAINING_HOURS = 21 * 24
_SCORED_HOURS = 11 * 24
"""The simulator's faults lie in the last week, so plots show healthy days before them."""
_FUTURE_HOURS = 90 * 24
_LOOK_SECONDS = 30


class Demo:
    def __init__(self, database: Database, settings: Settings, now: datetime) -> None:
        self._database, self._settings = database, settings
        self._opening = last_closed_hour(now) + 1
        past = _TRAINING_HOURS + _SCORED_HOURS
        planned = simulate(STATIONS, past, time_of(self._opening - 1)).faults
        end = self._opening + _FUTURE_HOURS
        healthy = simulate(STATIONS, past + _FUTURE_HOURS, time_of(end - 1), faults=False)
        # Open faults go on, except a drift: stretched over months, it would not have begun to show.
        self.faults = [
            replace(fault, stop=end) if fault.stop == self._opening and fault.kind != "drift" else fault
            for fault in planned
        ]
        self._stations, self._grid = healthy.stations, seed_faults(healthy.grid, self.faults)
        self._stored = self._grid.start

    def prepare(self, progress: Progress = quiet) -> None:
        self._deliver(self._opening)
        run = train_now(self._database, self._settings, time_of(self._opening - _SCORED_HOURS), progress)
        if run.state != "succeeded":
            raise UnavailableError(f"The demo's training failed: {run.message}")
        score_due(self._database, self._settings, progress=progress)
        with Service(self._settings, self._database).write("demo") as context:
            fill_register(context)

    def catch_up(self, now: datetime) -> None:
        """Store the hours that have closed since the last call, for the worker to score."""
        self._deliver(min(last_closed_hour(now) + 1, self._grid.stop))

    @contextmanager
    def running(self) -> Iterator[None]:
        """Keep catching up, as a feed would."""
        stopping = threading.Event()

        def keep_up() -> None:
            while not stopping.wait(_LOOK_SECONDS):
                try:
                    self.catch_up(datetime.now(UTC))
                except UnavailableError as error:
                    log.warning("simulated readings put off", extra={"error": str(error)})

        thread = threading.Thread(target=keep_up, name="simulated feed")
        thread.start()
        try:
            yield
        finally:
            stopping.set()
            thread.join()

    def _deliver(self, stop: int) -> None:
        if stop > self._stored:
            readings = Simulated(self._stations, self._grid.between(self._stored, stop), []).readings
            # Only at first, so that a visitor's changes to stations stay.
            stations = self._stations if self._stored == self._grid.start else None
            with self._database.write() as connection:
                save_readings(connection, readings, stations)
            self._stored = stop
