"""Fit a model to stored hours, on this machine's cores or on a Dask cluster."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import joblib

from rwis.detection.model import Model
from rwis.detection.settings import Tuning
from rwis.detection.training.train import train
from rwis.errors import InputError, UnavailableError
from rwis.jobs.summarise import Loaded, summarise
from rwis.progress import Progress
from rwis.settings import Settings
from rwis.store.actions import load_actions
from rwis.store.alerts import alerts_since, dismissed_before
from rwis.store.clock import hours_with_readings
from rwis.store.daily import list_stale, load_means
from rwis.store.database import Database
from rwis.store.readings import load_grid
from rwis.store.stations import load_stations
from rwis.weather.daily import DAY

_MOST_THREADS = 4
"""Each one holds its own share of the history in memory."""


def fit_model(
    database: Database,
    settings: Settings,
    tuning: Tuning,
    hours: range,
    progress: Progress,
    only: Sequence[str] | None = None,
    live: Model | None = None,
) -> Model:
    with database.read() as connection:
        stored = hours_with_readings(connection, hours.stop, back=len(hours))
        start, stop = max(hours.start, stored.start), hours.stop
        if start >= stop:
            raise InputError("There are no readings to train on. Run `rwis import` or `rwis pull` first.")
        stale = list_stale(connection, stop // DAY)
        grid, stations = load_grid(connection, start, stop, progress), load_stations(connection)
        excluded = alerts_since(connection, 0) + dismissed_before(connection, stop)
        actions = load_actions(connection)
    summarise(database, stop // DAY, progress, Loaded(grid, stale))
    with database.read() as connection:
        daily = load_means(connection, stop // DAY)
    with _workers(settings):
        return train(
            grid,
            stations,
            tuning,
            daily=daily,
            excluded=excluded,
            actions=actions,
            only=only,
            live=live,
            progress=progress,
        )


@contextmanager
def _workers(settings: Settings) -> Iterator[None]:
    if settings.dask_scheduler is None:
        with joblib.parallel_config(backend="threading", n_jobs=min(joblib.cpu_count(), _MOST_THREADS)):
            yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError("dask_scheduler is set, but Dask is missing: install rwis-monitor[dask].") from None
    try:
        client = Client(settings.dask_scheduler)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise UnavailableError(f"The Dask scheduler cannot be reached: {error}") from error
    with client, joblib.parallel_config(backend="dask", n_jobs=-1):
        yield
