"""Daily means, which outlive their readings, and each sensor's last year of daily residuals."""

import numpy as np
import pyarrow as pa
import sqlalchemy as sa

from rwis.store import dialect
from rwis.store.tables import daily_means, daily_residuals, stale_days
from rwis.weather.daily import DailyMeans
from rwis.weather.sensors import Floats, Sensors

BLOCK_DAYS = 128
_GAP_BLOCKS = 4
"""What lies before so long a gap does not count: a reset logger dates its rows to 2000."""
_MEAN, _RESIDUAL = np.dtype("<f4"), np.dtype("<f2")


def mark_stale(connection: sa.Connection, days: list[int]) -> None:
    """The caller has the turn "intake"."""
    insert = dialect.insert(connection, stale_days)
    again = insert.on_conflict_do_update(index_elements=["day"], set_={"changes": stale_days.c.changes + 1})
    connection.execute(again, [{"day": day, "changes": 1} for day in days])


def list_stale(connection: sa.Connection, stop: int) -> dict[int, int]:
    """The days before `stop` whose means are out of date, and how often each has changed."""
    query = stale_days.select().where(stale_days.c.day < stop).order_by(stale_days.c.day)
    return {row.day: row.changes for row in connection.execute(query)}


def save_means(connection: sa.Connection, parts: list[DailyMeans], stale: dict[int, int]) -> None:
    """Write the means of `stale` days of one block. Where the readings are gone, the stored mean stays."""
    dialect.take_turn(connection, "intake")
    start = min(stale) - min(stale) % BLOCK_DAYS
    stored = _block(connection, start)
    sensors = Sensors(sorted({sensor for part in (stored, *parts) for sensor in part.sensors.ids}))
    means = _merged(sensors, start, start + BLOCK_DAYS, [stored, *parts]).values.astype(_MEAN)
    kept = np.flatnonzero(~np.isnan(means).all(axis=1))
    connection.execute(daily_means.delete().where(daily_means.c.start == start))
    if len(kept):
        rows = {"start": np.full(len(kept), start), "sensor": [sensors.ids[row] for row in kept]}
        dialect.append(
            connection, daily_means, pa.table(rows | {"means": [row.tobytes() for row in means[kept]]})
        )
    # A day that changed again while it was being read stays stale.
    unchanged = sa.tuple_(stale_days.c.day, stale_days.c.changes).in_(list(stale.items()))
    connection.execute(stale_days.delete().where(unchanged))


def load_means(connection: sa.Connection, stop: int) -> DailyMeans:
    """Of every day before `stop`."""
    query = sa.select(daily_means.c.start).where(daily_means.c.start < stop).distinct()
    starts: list[int] = []
    for start in connection.scalars(query.order_by(daily_means.c.start)).all():
        starts = [*starts, start] if starts and start - starts[-1] <= _GAP_BLOCKS * BLOCK_DAYS else [start]
    blocks = [_block(connection, start) for start in starts]
    sensors = Sensors(sorted({sensor for block in blocks for sensor in block.sensors.ids}))
    return _merged(sensors, min(starts, default=stop), stop, blocks)


def save_residuals(connection: sa.Connection, residuals: DailyMeans, limits: Floats) -> None:
    rows = np.flatnonzero(~np.isnan(residuals.values).all(axis=1) & ~np.isnan(limits))
    connection.execute(daily_residuals.delete())
    if len(rows):
        table = {
            "sensor": [residuals.sensors.ids[row] for row in rows],
            "start": np.full(len(rows), residuals.start),
            "limit": limits[rows],
            "residuals": [row.tobytes() for row in residuals.values[rows].astype(_RESIDUAL)],
        }
        dialect.append(connection, daily_residuals, pa.table(table))


def load_residuals(connection: sa.Connection, sensor: str) -> tuple[int, Floats, float] | None:
    """The first day, each day's residual, and the level at which the sensor is off."""
    row = connection.execute(daily_residuals.select().where(daily_residuals.c.sensor == sensor)).first()
    return (
        None
        if row is None
        else (row.start, np.frombuffer(row.residuals, _RESIDUAL).astype(np.float32), row.limit)
    )


def _block(connection: sa.Connection, start: int) -> DailyMeans:
    rows = connection.execute(daily_means.select().where(daily_means.c.start == start)).all()
    means = np.frombuffer(b"".join(row.means for row in rows), _MEAN).reshape(len(rows), BLOCK_DAYS)
    return DailyMeans(Sensors(row.sensor for row in rows), start, means)


def _merged(sensors: Sensors, start: int, stop: int, parts: list[DailyMeans]) -> DailyMeans:
    """No part begins before `start`. Where two have a mean, the later counts."""
    means = np.full((len(sensors), stop - start), np.nan, np.float32)
    for part in parts:
        new = part.values[:, : stop - part.start]
        cells = sensors.rows(part.sensors.ids), slice(part.start - start, part.start - start + new.shape[1])
        means[cells] = np.where(np.isnan(new), means[cells], new)
    return DailyMeans(sensors, start, means)
