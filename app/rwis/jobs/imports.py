"""Store the readings of files: all of them or, if a file is refused, none."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

import pandas as pd

from rwis.sources.batch import Batch
from rwis.store import dialect, tables
from rwis.store.database import Database
from rwis.store.readings import Intake, Saved
from rwis.store.stations import save_stations

_ROWS_WORTH_ANALYSING = 100_000


def import_batches(
    database: Database, batches: Iterable[Batch], stations: pd.DataFrame | None = None
) -> Saved:
    """What `stations` says outranks what the files of readings say about a station in passing."""
    saved, intake = Saved(), Intake(flag_each=False)
    with database.write() as connection:
        if stations is not None:
            save_stations(connection, stations)
        for batch in _one_ahead(iter(batches)):
            passing = batch.stations
            if passing is not None and stations is not None:
                listed = stations.set_index("station").reindex(passing["station"])
                passing = listed.combine_first(passing.set_index("station")).reset_index()
            saved += intake.save(connection, batch.readings, passing)
        if saved.new >= _ROWS_WORTH_ANALYSING:
            dialect.refresh_statistics(connection, tables.readings, "station", "time")
        intake.flag(connection)
    return saved


def _one_ahead(batches: Iterator[Batch]) -> Iterator[Batch]:
    """Parse the next batch while the database takes this one."""
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(next, batches, None)
        while (batch := coming.result()) is not None:
            coming = reader.submit(next, batches, None)
            yield batch
