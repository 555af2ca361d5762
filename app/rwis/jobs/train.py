"""Carry out training runs: fit a model, keep it as a version, and let it go live if it is no worse."""

import logging
import time
from collections.abc import Sequence
from dataclasses import asdict
from datetime import datetime
from typing import Any

from rwis.detection.model import Model
from rwis.detection.training.promotion import MIN_HOURS, compare
from rwis.errors import DamagedModelError, RwisError
from rwis.jobs.fitting import fit_model
from rwis.jobs.saved import newest_state
from rwis.jobs.upgrade import current_model
from rwis.progress import Progress, quiet
from rwis.settings import Settings
from rwis.store import runs, versions
from rwis.store.clock import hours_with_readings
from rwis.store.database import Database, DatabaseDownError
from rwis.store.runs import Run
from rwis.store.scoring import position
from rwis.store.stations import load_stations
from rwis.weather.grid import first_hour_from, time_of

log = logging.getLogger(__name__)
_MOST_CRASHES = 3


def train_now(
    database: Database,
    settings: Settings,
    until: datetime | None = None,
    progress: Progress = quiet,
    stations: Sequence[str] | None = None,
) -> Run:
    """Train in this process on the hours before `until`, after any run that is ahead in the queue."""
    hour = None if until is None else first_hour_from(until)
    while True:
        with database.write() as connection:
            run = runs.request_run(connection, stations, until=hour)
        finished = see_through(database, settings, run, progress)
        if (run.until, set(run.stations or ())) == (hour, set(stations or ())):
            return finished


def see_through(database: Database, settings: Settings, run: Run, progress: Progress = quiet) -> Run:
    """Carry out a run, or wait for the process that does. One that a crash cut short starts again."""
    with database.turn("train", progress):
        with database.write() as connection:
            if started := runs.start_run(connection, run.id):
                run = started
            if not started or run.attempts > _MOST_CRASHES:
                message = f"The process died {_MOST_CRASHES} times during this run. Is it short of memory?"
                return runs.finish_run(connection, run.id, "failed", message)
        log.info("training", extra={"run": run.id, "reason": run.reason})
        try:
            finished = _train(database, settings, run, _recorded(database, run, progress))
        except DatabaseDownError:
            raise
        except Exception as error:
            if not isinstance(error, RwisError):
                log.exception("training crashed", extra={"run": run.id})
            message = str(error) if isinstance(error, RwisError) else f"{type(error).__name__}: {error}"
            with database.write() as connection:
                finished = runs.finish_run(connection, run.id, "failed", message)
        except BaseException:
            with database.write() as connection:
                runs.update_run(connection, run.id, state="queued", attempts=run.attempts - 1)
            raise
    log.info(f"training {finished.state}", extra={"run": run.id, "outcome": finished.message})
    return finished


def _train(database: Database, settings: Settings, run: Run, progress: Progress) -> Run:
    tuning = settings.detection
    with database.read() as connection:
        hours = hours_with_readings(connection, run.until)
        stop = hours.stop
        if run.until is None and position(connection).stop is None:
            # Scoring begins where the first model stops, so leave it the last week. Training keeps
            # a day more than it needs, since the hours just before the cut may have no reading.
            stop -= min(max(len(hours) - MIN_HOURS - 24, 0), MIN_HOURS)
        version, stations = versions.live_version(connection), load_stations(connection)
    try:
        live = None if version is None else current_model(database, settings, version, progress)
    except DamagedModelError:
        live = None
    history = range(stop - 24 * tuning.history_days, stop)
    model = fit_model(database, settings, tuning, history, progress, run.stations if live else None, live)
    progress("Comparing with the live version", 0.0)
    state = None if live is None else newest_state(database, settings)
    comparison = None if live is None else asdict(compare(model, live, state, stations))
    return _keep(database, settings, run, model, comparison, replaces_damaged=live is None)


def _keep(
    database: Database,
    settings: Settings,
    run: Run,
    model: Model,
    comparison: dict[str, Any] | None,
    replaces_damaged: bool,
) -> Run:
    folder = versions.write_folder(settings.model_dir, "versions", model.to_bundle())
    with database.write() as connection:
        if runs.update_run(connection, run.id, step="Saving") is None:
            return runs.finish_run(connection, run.id, "failed", "Another process finished this run.")
        versions.lock_versions(connection)
        live = versions.live_version(connection)
        number = versions.add_version(
            connection,
            folder=folder,
            start=model.start,
            stop=model.stop,
            settings=model.tuning.model_dump(mode="json"),
            figures=model.figures,
            comparison=comparison,
        )
        if live and live.pinned and not replaces_damaged:
            state, outcome = "rejected", f"is kept, but version {live.id} stays live until it is released"
        elif live and comparison and not comparison["accepted"]:
            state, outcome = "rejected", comparison["worse"]
        else:
            state, outcome = (
                "succeeded",
                f"is live. It learned from the hours before {time_of(model.stop):%Y-%m-%d %H:%M} UTC",
            )
            # Never before its own last hour, or a verdict would rest on later readings.
            hour = max(model.stop, position(connection).stop or model.stop)
            versions.go_live(connection, number, hour, run.actor, pinned=False)
        return runs.finish_run(connection, run.id, state, f"Version {number} {outcome}.", number)


def _recorded(database: Database, run: Run, progress: Progress) -> Progress:
    """Progress that also reaches the run's row, at each new step and once a second."""
    last = "", 0.0

    def report(step: str, done: float) -> None:
        nonlocal last
        progress(step, done)
        if step != last[0] or time.monotonic() - last[1] >= 1:
            last = step, time.monotonic()
            with database.write() as connection:
                runs.update_run(connection, run.id, step=step, progress=float(done))

    return report
