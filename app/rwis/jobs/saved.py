"""What training and scoring both start from: a saved model and saved state."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from rwis.detection.model import Model
from rwis.detection.state import State
from rwis.errors import DamagedModelError
from rwis.predictors.bundle import Bundle
from rwis.settings import Settings
from rwis.store.bundles import Earlier, is_outdated, read_bundle
from rwis.store.checkpoints import list_checkpoints
from rwis.store.database import Database
from rwis.store.renames import list_renames, with_current_ids
from rwis.store.versions import Version, report_damage, write_folder
from rwis.weather.daily import DAY

log = logging.getLogger(__name__)
Loaded = TypeVar("Loaded")


@dataclass
class InMemory:
    """What a process keeps from one scoring to the next, by its folder's name.

    A folder is never rewritten and the database says which counts, so nothing here can be out of date,
    whatever other processes have done. Only a station's new id changes what a folder means.
    """

    models: dict[str, Model] = field(default_factory=dict)
    states: dict[str, State] = field(default_factory=dict)
    renames: int = 0

    def follow_renames(self, count: int) -> None:
        if count != self.renames:
            self.models.clear()
            self.states.clear()
            self.renames = count


def load_model(database: Database, settings: Settings, version: Version) -> Model:
    """A version that cannot be loaded is marked as damaged before the error is passed on."""
    try:
        return _load(database, settings.model_dir / version.folder, Model.from_bundle)
    except DamagedModelError as error:
        log.error("damaged model", extra={"version": version.id, "error": str(error)})
        with database.write() as connection:
            report_damage(connection, version.id, str(error))
        raise


def newest_state(
    database: Database,
    settings: Settings,
    by: int | None = None,
    upgrade: Callable[[Bundle], State] | None = None,
    loaded: Mapping[str, State] | None = None,
) -> State | None:
    """The newest checkpoint that loads, of those that stop no later than the hour `by`.

    Without `upgrade`, those of an earlier release are passed over.
    """
    with database.read() as connection:
        checkpoints = list_checkpoints(connection)
    for stop, folder in reversed(checkpoints.items()):
        path = settings.model_dir / folder
        if by is not None and stop > by:
            continue
        if loaded and folder in loaded:
            return loaded[folder]
        try:
            if not is_outdated(path):
                return _load(database, path, State.from_bundle)
            old = _read(database, path)
        except DamagedModelError as error:
            log.error("damaged checkpoint", extra={"error": str(error)})
            continue
        if upgrade:
            return upgrade(old)
    return None


def save_state(settings: Settings, state: State, checkpoints: Mapping[int, str]) -> str:
    """Write a checkpoint as the changes since the last of its day, and return its folder.

    A day's first is written whole. Its refit changes most of the state anyway, and so a file that goes bad
    takes no other day's checkpoints with it.
    """
    bundle, earlier = state.to_bundle(), None
    today = [
        stop for stop in checkpoints if stop < state.stop and (stop - 1) // DAY == (state.stop - 1) // DAY
    ]
    if today:
        shifts = {f"window.{name}": state.stop - max(today) for name in state.window.arrays()}
        earlier = Earlier(settings.model_dir / checkpoints[max(today)], shifts)
    return write_folder(settings.model_dir, "state", bundle, earlier)


def _read(database: Database, folder: Path) -> Bundle:
    with database.read() as connection:
        renames = list_renames(connection)
    return with_current_ids(read_bundle(folder), renames)


def _load(database: Database, folder: Path, assemble: Callable[[Bundle], Loaded]) -> Loaded:
    try:
        return assemble(_read(database, folder))
    except (KeyError, TypeError, ValueError) as error:
        raise DamagedModelError(f"{folder} is not in a form that this release reads: {error!r}") from error
