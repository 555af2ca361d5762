"""What the agency knows of its instruments: their records, the changes to those, and field checks."""

from collections.abc import Sequence
from datetime import date
from typing import Any

import pyarrow as pa
import sqlalchemy as sa

from rwis.store import dialect
from rwis.store.frames import frame
from rwis.store.selection import Selection
from rwis.store.tables import (
    WITH_A_REASON,
    field_checks,
    instrument_log,
    instruments,
    sensors,
    stations,
    statuses,
)

FACTS = ("make", "model", "serial", "installed", "calibration_due")


def find_records(
    connection: sa.Connection, selection: Selection, due_by: date | None = None
) -> Sequence[sa.Row[Any]]:
    """All, or those whose calibration falls due by a day."""
    return connection.execute(_records(selection, due_by).order_by(*instruments.primary_key)).all()


def recorded(connection: sa.Connection, selection: Selection, due_by: date | None = None) -> pa.Table:
    """The `station` and `instrument` of `find_records`. Select by `serial`, too."""
    return frame(connection, _records(selection, due_by).with_only_columns(*instruments.primary_key))


def _records(selection: Selection, due_by: date | None) -> sa.Select[*tuple[Any, ...]]:
    query = sa.select(instruments).join(stations).where(*selection.conditions(serial=instruments.c.serial))
    return query if due_by is None else query.where(instruments.c.calibration_due <= due_by)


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


def fitted_sensors(connection: sa.Connection, selection: Selection) -> pa.Table:
    """Each one's `station` and `column`, without the empty slots that a feed sends placeholders for."""
    query = sa.select(*sensors.c["station", "column"]).join(stations)
    absent = sa.exists().where(
        statuses.c.sensor == sensors.c.id, WITH_A_REASON, statuses.c.why == "not_fitted"
    )
    return frame(connection, query.where(~absent, *selection.conditions(variable=sensors.c.variable)))
