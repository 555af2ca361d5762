"""Store the readings of files: all of them or, if a file is refused, none."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import sqlalchemy as sa

from rwis.sources.batch import Batch, Spellings, no_readings
from rwis.store import dialect, tables
from rwis.store.database import Database
from rwis.store.depths import save_depths
from rwis.store.readings import Intake, Saved
from rwis.store.renames import current_ids
from rwis.store.stations import save_stations, station_numbers

_ROWS_WORTH_ANALYSING = 100_000


def spell_as_stored(connection: sa.Connection, batch: Batch) -> Batch:
    """Gives `mn065` the id of the stored station `MN065`."""
    dialect.take_turn(connection, "intake")
    parts = [batch.readings] if batch.stations is None else [batch.readings, batch.stations]
    ids = {name for table in parts for name in table["station"].unique().tolist()}
    if len(station_numbers(connection, ids)) < len(ids):
        Spellings([*current_ids(connection), *station_numbers(connection)]).apply(batch)
    return batch


def save_batch(connection: sa.Connection, intake: Intake, batch: Batch) -> Saved:
    spell_as_stored(connection, batch)
    saved = intake.save(connection, batch.readings, batch.stations)
    save_depths(connection, batch.depths)
    return saved


def import_stations(connection: sa.Connection, stations: pd.DataFrame, by_hand: bool = False) -> None:
    """The table's ids are respelt in place."""
    spell_as_stored(connection, Batch(no_readings(), stations))
    save_stations(connection, stations, by_hand=by_hand)


def import_batches(
    database: Database, batches: Iterable[Batch], stations: pd.DataFrame | None = None
) -> Saved:
    """What `stations` says outranks what the files of readings say about a station in passing."""
    saved, intake = Saved(), Intake(flag_each=False)
    with database.write() as connection:
        if stations is not None:
            import_stations(connection, stations)
        for batch in _one_ahead(iter(batches)):
            if batch.stations is not None and stations is not None:
                spell_as_stored(connection, batch)
                listed = stations.set_index("station").reindex(batch.stations["station"])
                batch.stations = listed.combine_first(batch.stations.set_index("station")).reset_index()
            saved += save_batch(connection, intake, batch)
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
