"""Which model scores each hour, and when the next is trained. The schedule is that of `rwis check`."""

from rwis.detection.model import Model
from rwis.detection.relocation import records_changed
from rwis.detection.training.promotion import next_training
from rwis.errors import DamagedModelError
from rwis.jobs.train import see_through
from rwis.jobs.upgrade import current_model
from rwis.progress import Progress
from rwis.settings import Settings
from rwis.store import runs, versions
from rwis.store.bundles import is_outdated
from rwis.store.daily import list_stale
from rwis.store.database import Database
from rwis.store.scoring import position
from rwis.store.stations import load_stations
from rwis.weather.daily import DAY

_LEAST_HOURS_APART = 6
"""A corrected record brings the next training forward, but a feed that keeps changing one must not."""
_BACKFILLED_DAYS = 14


class ModelSchedule:
    def __init__(
        self, database: Database, settings: Settings, progress: Progress, loaded: dict[str, Model]
    ) -> None:
        """`loaded` holds the model that was used last, by its folder."""
        self._database, self._settings, self._progress = database, settings, progress
        self._loaded = loaded

    def beginning(self, stored: range) -> int:
        """The first hour to score: where a model that was trained beforehand stops, or else the first."""
        with self._database.read() as connection:
            _, trained = versions.version_at(connection, stored.start - 1)
        return trained if trained is not None and trained < stored.stop else stored.start

    def began_trained(self, start: int) -> bool:
        with self._database.read() as connection:
            return versions.version_at(connection, start)[0] is not None

    def at(self, hour: int, *, new: bool) -> tuple[Model | None, int | None, int | None]:
        """The model for this hour, its version, and the hour at which to ask again.

        Before a `new` hour, a training that is due is done first.
        """
        while True:
            with self._database.read() as connection:
                version, takeover = versions.version_at(connection, hour)
                attempt, start = runs.last_attempt(connection), position(connection).start
            try:
                model = None if version is None else self._load(version)
            except DamagedModelError:
                self.repair()
                continue
            number = None if version is None else version.id
            if not new or takeover is not None or (version is not None and version.pinned):
                return model, number, takeover
            attempted = (attempt and attempt.until) or 0
            due = next_training(model, self._settings.detection, attempted, began=start or hour)
            if model is not None and attempted <= model.stop and self._records_changed(model):
                due = min(due, model.stop + _LEAST_HOURS_APART)
            if model is not None and attempted <= model.stop and self._history_arrived(model):
                due = min(due, model.stop + DAY)
            if hour < due:
                return model, number, due
            self._train(hour, "scheduled")

    def repair(self) -> None:
        """Replace a live version that is damaged. If that fails, scoring stops rather than go on without.

        One of an earlier release is upgraded.
        """
        while True:
            with self._database.read() as connection:
                problem = versions.version_problem(connection, self._settings.model_dir)
                live, stop = versions.live_version(connection), position(connection).stop
            if live is None:
                return
            if problem is None:
                try:
                    if is_outdated(self._settings.model_dir / live.folder):
                        self._load(live)
                    return
                except DamagedModelError as error:
                    problem = str(error)
            with self._database.write() as connection:
                versions.report_damage(connection, live.id, problem)
            run = self._train(max(live.stop, stop or 0), "repair")
            if run.reason == "repair" and run.state != "succeeded":
                raise DamagedModelError(f"Version {live.id}: {problem} Retraining failed: {run.message}")

    def _records_changed(self, model: Model) -> bool:
        with self._database.read() as connection:
            return records_changed(model, load_stations(connection))

    def _history_arrived(self, model: Model) -> bool:
        """Whether readings have come for many days that the model's drift reference could have had."""
        with self._database.read() as connection:
            return len(list_stale(connection, model.stop // DAY)) >= _BACKFILLED_DAYS

    def _load(self, version: versions.Version) -> Model:
        if version.folder not in self._loaded:
            self._loaded.clear()
            self._loaded[version.folder] = current_model(
                self._database, self._settings, version, self._progress
            )
        return self._loaded[version.folder]

    def _train(self, until: int, reason: str) -> runs.Run:
        """See a run through: this one, or the one that is ahead of it."""
        self._loaded.clear()
        with self._database.write() as connection:
            run = runs.request_run(connection, until=until, reason=reason)
        return see_through(self._database, self._settings, run, self._progress)
