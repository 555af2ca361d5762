"""Brings model folder format 1 up to date, each version and checkpoint when it is first needed."""

import logging
from dataclasses import replace

from rwis.detection.model import Model
from rwis.detection.settings import Tuning
from rwis.detection.state import State
from rwis.detection.upgrade import upgraded_state
from rwis.errors import DamagedModelError, InputError
from rwis.jobs.fitting import fit_model
from rwis.jobs.saved import load_model
from rwis.predictors.bundle import Bundle
from rwis.progress import Progress
from rwis.settings import Settings
from rwis.store import versions
from rwis.store.actions import load_actions
from rwis.store.alerts import alerts_since, dismissed_before
from rwis.store.bundles import is_outdated, read_bundle
from rwis.store.clock import hours_with_readings
from rwis.store.database import Database
from rwis.store.readings import load_grid
from rwis.store.scoring import position
from rwis.store.stations import load_stations

log = logging.getLogger(__name__)


def current_model(
    database: Database, settings: Settings, version: versions.Version, progress: Progress
) -> Model:
    """The version's model. One of format 1 is first trained again, and keeps its number."""
    stored = settings.model_dir / version.folder
    if stored.is_dir() and not is_outdated(stored):
        return load_model(database, settings, version)
    # Another process may be upgrading it, or have just done so.
    with database.turn("retrain", progress):
        with database.read() as connection:
            version = versions.get_version(connection, version.id)
        if not is_outdated(settings.model_dir / version.folder):
            return load_model(database, settings, version)
        log.info("upgrading a model version", extra={"version": version.id})
        try:
            model = _retrained(database, settings, version, progress)
        except (InputError, DamagedModelError) as error:
            problem = f"It is of an earlier release, and cannot be trained again: {error}"
            with database.write() as connection:
                versions.report_damage(connection, version.id, problem)
            raise DamagedModelError(problem) from error
        folder = versions.write_folder(settings.model_dir, "versions", model.to_bundle())
        with database.write() as connection:
            facts = {"start": model.start, "stop": model.stop, "figures": model.figures}
            versions.update_version(connection, version.id, folder=folder, **facts)
        versions.delete_folders(settings.model_dir, [version.folder])
    return model


def _retrained(
    database: Database, settings: Settings, version: versions.Version, progress: Progress
) -> Model:
    """On its own hours or, if retention has deleted most of them, on the newest that have been scored."""
    facts = read_bundle(settings.model_dir / version.folder).facts
    tuning = Tuning.model_validate(facts["tuning"])
    own = range(version.start, version.stop)
    with database.read() as connection:
        left = hours_with_readings(connection, version.stop, back=len(own))
        stop = position(connection).stop or hours_with_readings(connection).stop
    if 2 * len(left) >= len(own):
        try:
            model = fit_model(database, settings, tuning, own, progress)
            return replace(model, renewed=facts["renewed"])
        except InputError:
            pass  # Less than a week of them is left.
    return fit_model(database, settings, tuning, range(stop - 24 * tuning.history_days, stop), progress)


def current_state(
    database: Database, settings: Settings, old: Bundle, model: Model | None, progress: Progress
) -> State:
    """From a checkpoint of format 1, and the model that scores the hour after it."""
    tuning, stop = settings.detection, old.facts["stop"]

    def model_until(hour: int) -> Model | None:
        try:
            return fit_model(
                database, settings, tuning, range(hour - 24 * tuning.history_days, hour), progress
            )
        except InputError:
            return None

    log.info("upgrading a checkpoint")
    with database.read() as connection:
        return upgraded_state(
            old,
            model,
            readings=lambda first, last: load_grid(connection, first, last, progress),
            model_until=model_until,
            stations=load_stations(connection),
            tuning=tuning,
            alerts_since=lambda hour: alerts_since(connection, hour) + dismissed_before(connection, stop),
            actions=load_actions(connection),
        )
