"""When stations reported, without what they reported. Stations go by number, and times are microseconds."""

from collections.abc import Collection
from datetime import datetime
from typing import Any

import numpy as np
import pyarrow as pa
import sqlalchemy as sa

from rwis.store import dialect
from rwis.store.reading_rows import KEY_SCHEMA
from rwis.store.tables import readings, stations
from rwis.weather.grid import Micros, instant_of
from rwis.weather.sensors import Rows
from rwis.weather.variables import VARIABLES

NEVER = np.iinfo(np.int64).max
_RECENT_READINGS = 200
_OWN = sa.select(readings.c.time).where(readings.c.station == stations.c.number).correlate(stations).limit(1)
_FIRST, _LAST = _OWN.order_by(readings.c.time), _OWN.order_by(readings.c.time.desc())


def first_times(connection: sa.Connection, numbers: Collection[int]) -> Micros:
    """In order of number; `NEVER` for a station without readings."""
    return _of_each(connection, numbers, _FIRST)[1]


def stored_spans(
    connection: sa.Connection, numbers: Collection[int], until: int | None
) -> tuple[Rows, Micros, Micros]:
    """The stations that have readings before `until`, each with its first and last such time."""
    when = [] if until is None else [readings.c.time < instant_of(until)]
    station, first, last = _of_each(connection, numbers, _FIRST.where(*when), _LAST.where(*when))
    return station[first != NEVER], first[first != NEVER], last[first != NEVER]


def next_outside(
    connection: sa.Connection, numbers: Collection[int], since: int, until: int
) -> tuple[Rows, Micros, Micros]:
    """For each station, the span widened to take in one more of its readings at either end, if it has one."""
    station, before, after = _of_each(
        connection,
        numbers,
        _LAST.where(readings.c.time < instant_of(since)),
        _FIRST.where(readings.c.time >= instant_of(until)),
    )
    return station, np.where(before == NEVER, since, before), np.where(after == NEVER, until - 1, after) + 1


def times_between(
    connection: sa.Connection, numbers: Collection[int], since: datetime, until: datetime
) -> dict[int, Micros]:
    """In order."""
    chosen = dialect.among(connection, readings.c.station, numbers)
    query = sa.select(readings.c.station, readings.c.time)
    return _by_station(connection, query.where(chosen, readings.c.time >= since, readings.c.time < until))


def times_before(connection: sa.Connection, numbers: Collection[int], until: datetime) -> dict[int, Micros]:
    """Of each station's last readings before a time, in order."""
    earlier = readings.c.time < until
    oldest = _LAST.where(earlier).offset(_RECENT_READINGS - 1).scalar_subquery()
    since = sa.func.coalesce(oldest, _FIRST.scalar_subquery())
    chosen = dialect.among(connection, stations.c.number, numbers)
    each = sa.select(stations.c.number, since.label("since")).where(chosen).cte().prefix_with("MATERIALIZED")
    query = sa.select(readings.c.station, readings.c.time).join(each, each.c.number == readings.c.station)
    return _by_station(connection, query.where(readings.c.time >= each.c.since, earlier))


def reported_before(
    connection: sa.Connection, numbers: Collection[int], column: str, until: datetime
) -> list[int]:
    """Those of the stations that have a reading of this column before a time."""
    own = (
        readings.c[column].is_not(None) if column in VARIABLES else readings.c.twins.contains(f'"{column}":')
    )
    earliest = _FIRST.where(readings.c.time < until, own).scalar_subquery()
    chosen = dialect.among(connection, stations.c.number, numbers)
    found = connection.execute(sa.select(stations.c.number, earliest).where(chosen))
    return [number for number, time in found if time is not None]


def _of_each(connection: sa.Connection, numbers: Collection[int], *times: sa.Select[Any]) -> list[Micros]:
    """The stations in order, and for each these times, at one step into the index each."""
    columns = [time.label(f"time_{place}") for place, time in enumerate(times)]
    schema = pa.schema({"station": pa.int64()} | {one.name: KEY_SCHEMA.field("time").type for one in columns})
    query = sa.select(stations.c.number, *columns).where(
        dialect.among(connection, stations.c.number, numbers)
    )
    table = dialect.fetch(connection, query.order_by(stations.c.number), schema)
    return [column.cast(pa.int64()).fill_null(NEVER).to_numpy() for column in table.columns]


def _by_station(connection: sa.Connection, query: sa.Select[Any, Any]) -> dict[int, Micros]:
    table = dialect.fetch(connection, query, KEY_SCHEMA)
    station, time = table["station"].to_numpy(), table["time"].cast(pa.int64()).to_numpy()
    order = np.lexsort((time, station))
    numbers, starts = np.unique(station[order], return_index=True)
    return dict(zip(numbers.tolist(), np.split(time[order], starts)[1:], strict=True))
