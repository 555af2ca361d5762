"""When stations reported, without what they reported. Stations go by their numbers."""

from collections.abc import Collection
from datetime import datetime

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from rwis.store import dialect
from rwis.store.reading_rows import KEY_SCHEMA
from rwis.store.tables import readings, stations
from rwis.weather.variables import VARIABLES

_RECENT_READINGS = 200


def first_times(connection: sa.Connection, numbers: Collection[int]) -> dict[int, datetime | None]:
    first = sa.select(readings.c.time).where(readings.c.station == stations.c.number)
    query = sa.select(stations.c.number, first.order_by(readings.c.time).limit(1).scalar_subquery())
    found = connection.execute(query.where(dialect.among(connection, stations.c.number, numbers)))
    return {row[0]: row[1] for row in found}


def times_between(
    connection: sa.Connection, numbers: Collection[int], since: datetime, until: datetime
) -> dict[int, NDArray[np.datetime64]]:
    """In order, in UTC."""
    query = sa.select(readings.c.station, readings.c.time).where(
        dialect.among(connection, readings.c.station, numbers),
        readings.c.time >= since,
        readings.c.time < until,
    )
    table = dialect.fetch(connection, query, KEY_SCHEMA).to_pandas()
    return {
        number: np.sort(times.to_numpy("datetime64[us]"))
        for number, times in table.groupby("station")["time"]
    }


def times_before(connection: sa.Connection, number: int, until: datetime) -> NDArray[np.datetime64]:
    """Of a station's last readings before a time, in order."""
    query = sa.select(readings.c.time).where(readings.c.station == number, readings.c.time < until)
    times = connection.scalars(query.order_by(readings.c.time.desc()).limit(_RECENT_READINGS))
    return np.array([time.replace(tzinfo=None) for time in times], "datetime64[us]")[::-1]


def reported_before(connection: sa.Connection, number: int, column: str, until: datetime) -> bool:
    own = (
        readings.c[column].is_not(None) if column in VARIABLES else readings.c.twins.contains(f'"{column}":')
    )
    earlier = sa.exists().where(readings.c.station == number, readings.c.time < until, own)
    return bool(connection.scalar(sa.select(earlier)))
