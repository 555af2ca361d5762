"""Each sensor's newest reading with its flag, kept beside the readings so that a poll reads nothing else."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from rwis.detection.flags.readings import Flagged
from rwis.store import dialect
from rwis.store.selection import Selection
from rwis.store.tables import latest, sensors, stations
from rwis.weather.sensors import Mask, sensor_id

_SCHEMA = pa.schema(
    {
        "sensor": pa.string(),
        "time": pa.timestamp("us", "UTC"),
        "interval_seconds": pa.float32(),
        "observed": pa.float32(),
        "code": pa.int32(),
        "estimate": pa.float32(),
    }
)
_GAPS = 3
"""A sensor's interval is the median of this many last gaps, so that one outage does not lengthen it."""


def save_latest(connection: sa.Connection, flagged: Flagged, judged: Mask, coming: Mask) -> None:
    """Take each sensor's last reading among the `judged` rows, unless a newer one is there.

    A sensor is left for later if the rows that are `coming` next show both its reading and its interval.
    """
    present = ~np.isnan(flagged.observed)
    waits = np.add.reduceat(present & coming, flagged.starts[:-1], axis=1, dtype=np.int32) > 1
    new = _newest(flagged, present & ~waits[:, flagged.station], judged)
    query = latest.select().where(dialect.among(connection, latest.c.sensor, new["sensor"].to_pylist()))
    old = dialect.fetch(connection, query, _SCHEMA)
    old = old.take(pc.index_in(new["sensor"], old["sensor"].combine_chunks()))
    apart = pc.subtract(new["time"], old["time"]).cast(pa.int64()).to_numpy() / 1e6
    # One that reports too seldom to have two readings in view shows its interval against the last.
    gap = pa.array(np.where(apart > 0, apart, np.nan), pa.float32(), from_pandas=True)
    place = _SCHEMA.get_field_index("interval_seconds")
    new = new.set_column(place, "interval_seconds", pc.coalesce(new[place], old[place], gap))
    same = apart == 0
    for name in ("observed", "code", "estimate"):
        same &= np.isclose(new[name].to_numpy(), old[name].to_numpy(), 0, 0, equal_nan=True)
    if len(new := new.filter(~same & ~(apart < 0))):
        dialect.replace(connection, latest, new)


def find_latest(connection: sa.Connection, selection: Selection, after: str | None, limit: int) -> pa.Table:
    """In order of sensor, with the `source` of each one's station. Retired stations are left out."""
    joined = latest.join(sensors, sensors.c.id == latest.c.sensor).join(stations)
    chosen = selection.conditions(sensor=sensors.c.id, variable=sensors.c.variable)
    query = sa.select(latest, stations.c.source).select_from(joined)
    query = query.where(*chosen, stations.c.retired_at.is_(None))
    if after is not None:
        query = query.where(latest.c.sensor > after)
    schema = _SCHEMA.append(pa.field("source", pa.string()))
    return dialect.fetch(connection, query.order_by(latest.c.sensor).limit(limit), schema)


def _newest(flagged: Flagged, present: Mask, judged: Mask) -> pa.Table:
    column, row = np.nonzero(present)
    sensor = flagged.station[row] * len(flagged.columns) + column
    gaps = np.diff(flagged.time[row], prepend=0) / 1e6
    gaps[np.diff(sensor, prepend=-1) != 0] = np.nan
    ends = np.flatnonzero(judged[row])
    ends = ends[np.diff(sensor[ends], append=-1) != 0]
    recent = np.maximum(ends[:, None] - np.arange(_GAPS), 0)
    recent_gaps = np.sort(np.where(sensor[recent] == sensor[ends, None], gaps[recent], np.nan), axis=1)
    middle = np.maximum((~np.isnan(recent_gaps)).sum(axis=1) - 1, 0) // 2
    last = column[ends], row[ends]
    of = flagged.station[row[ends]].tolist(), column[ends].tolist()
    arrays = (
        [sensor_id(flagged.stations[s], flagged.columns[c]) for s, c in zip(*of, strict=True)],
        flagged.time[row[ends]],
        recent_gaps[np.arange(len(ends)), middle],
        flagged.observed[last],
        flagged.code[last],
        flagged.estimate[last],
    )
    typed = zip(arrays, _SCHEMA.types, strict=True)
    return pa.table([pa.array(array, kind, from_pandas=True) for array, kind in typed], schema=_SCHEMA)
