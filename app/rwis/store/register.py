"""What the agency knows of its instruments: their records, the changes to those, and field checks."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
import sqlalchemy as sa

from rwis.store import dialect
from rwis.store.frames import frame
from rwis.store.selection import Selection
from rwis.store.tables import field_checks, instrument_log, instruments, sensors, stations, statuses

FACTS = ("make", "model", "serial", "installed", "calibration_due")


def find_records(connection: sa.Connection, selection: Selection) -> Sequence[sa.Row[Any]]:
    query = sa.select(instruments).join(stations).where(*selection.conditions())
    return connection.execute(query.order_by(*instruments.primary_key)).all()


def save_records(connection: sa.Connection, records: Sequence[dict[str, Any]]) -> None:
    """Each has `station`, `instrument` and every one of `FACTS`."""
    if records:
        insert = dialect.insert(connection, instruments)
        facts = {name: insert.excluded[name] for name in FACTS}
        upsert = insert.on_conflict_do_update(index_elements=list(instruments.primary_key), set_=facts)
        connection.execute(upsert, records)


def log_changes(connection: sa.Connection, entries: Sequence[dict[str, Any]]) -> None:
    if entries:
        connection.execute(instrument_log.insert(), entries)


def log_of(connection: sa.Connection, station: str, instrument: str) -> Sequence[sa.Row[Any]]:
    query = instrument_log.select().filter_by(station=station, instrument=instrument)
    return connection.execute(query.order_by(instrument_log.c.id)).all()


def add_check(connection: sa.Connection, **columns: Any) -> int:
    number: int = connection.execute(
        field_checks.insert().values(columns).returning(field_checks.c.id)
    ).scalar_one()
    return number


def change_check(connection: sa.Connection, number: int, **columns: Any) -> None:
    connection.execute(field_checks.update().where(field_checks.c.id == number).values(columns))


def find_checks(
    connection: sa.Connection, selection: Selection, *, before_id: int | None = None, limit: int | None = None
) -> Sequence[sa.Row[Any]]:
    """Newest first. Select by `check`, `sensor` or `result`, too."""
    own = {"check": field_checks.c.id, "sensor": field_checks.c.sensor, "result": field_checks.c.result}
    joined = field_checks.join(sensors).join(stations)
    query = sa.select(field_checks).select_from(joined).where(*selection.conditions(**own))
    if before_id is not None:
        query = query.where(field_checks.c.id < before_id)
    return connection.execute(query.order_by(field_checks.c.id.desc()).limit(limit)).all()


def fitted_sensors(connection: sa.Connection, selection: Selection) -> Sequence[sa.Row[Any]]:
    """In order of id, without the empty slots that a feed sends placeholders for."""
    return connection.execute(_fitted(selection).order_by(sensors.c.id)).all()


def fitted_table(connection: sa.Connection, selection: Selection) -> pd.DataFrame:
    """The `station`, `column` and `variable` of `fitted_sensors`, in no order."""
    return frame(
        connection, _fitted(selection).with_only_columns(*sensors.c["station", "column", "variable"])
    )


def _fitted(selection: Selection) -> sa.Select[*tuple[Any, ...]]:
    query = sa.select(*sensors.c["id", "station", "column", "variable"]).join(stations)
    absent = sa.exists().where(statuses.c.sensor == sensors.c.id, statuses.c.why == "not_fitted")
    return query.where(~absent, *selection.conditions())
