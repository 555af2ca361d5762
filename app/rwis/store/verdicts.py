"""Verdicts on disk: one row for a station's sensors over a run of hours within a day.

A row for each sensor and hour would be ten times the rows to write and 240 times the rows to keep.
In format 1, `codes` is bytes shaped [sensor, 2, hour]: the status, plus 16 times `flagged`, plus 128 if there
was a reading; and the reason. `numbers` is Zstandard over little-endian float32
shaped [sensor, NUMBERS, hour]. `wrong_side` spares reports the unpacking of those: it is little-endian uint16
places in [sensor, hour], where a road read on the wrong side of freezing.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa
from numpy.typing import NDArray

from rwis.detection.alerts.priority import wrong_side_of_freezing
from rwis.detection.verdicts import STATUSES, UNCHECKED, WHY, Verdicts
from rwis.store import dialect, wire
from rwis.store.stations import station_numbers
from rwis.store.tables import sensors, statuses, verdicts
from rwis.weather.daily import DAY
from rwis.weather.sensors import Floats, Mask, Rows, Sensors, sensor_id

FORMAT = 1
NUMBERS = ("observed", "expected", "low", "high", "regression", "observed_class", "classification", "hmm")
_FLAGGED, _REPORTED = 16, 128
_CODEC = pa.Codec("zstd")
_STORED = pa.schema(
    dict.fromkeys(("station", "start", "hours", "version"), pa.int32())
    | {"columns": pa.string(), "codes": pa.binary(), "numbers": pa.binary()}
)


def save_verdicts(connection: sa.Connection, block: Verdicts, version: int | None) -> None:
    """Replace the verdicts of a block of hours. No stored row may reach across either end of it."""
    stop = block.start + block.status.shape[1]
    connection.execute(verdicts.delete().where(verdicts.c.start >= block.start, verdicts.c.start < stop))
    _append(connection, block, version)


def save_statuses(
    connection: sa.Connection, block: Verdicts, detectable: Floats, version: int | None
) -> None:
    """Make the block's last hour the current status of every sensor."""
    status, why = block.status[:, -1], block.why[:, -1]
    table = pa.table(
        {
            "sensor": pa.array(block.sensors.ids, pa.string()),
            "hour": np.full(len(why), block.start + block.status.shape[1] - 1),
            "version": pa.repeat(pa.scalar(version, pa.int32()), len(why)),
            "status": pa.array(STATUSES).take(status),
            "why": pa.array(list(UNCHECKED)).take(why),
            "flagged": block.flagged[:, -1].astype(np.int16),
            "detectable_error": pa.array(detectable, from_pandas=True),
        }
        | {name: pa.array(getattr(block, name)[:, -1], from_pandas=True) for name in NUMBERS}
    )
    connection.execute(statuses.delete())
    dialect.append(connection, statuses, table.filter(why != WHY["unknown"]))


def save_neighbours(connection: sa.Connection, neighbours: dict[str, list[str]]) -> None:
    query = sa.select(sensors.c.id, sa.cast(sensors.c.neighbours, sa.Text))
    stored = dialect.fetch(connection, query, pa.schema({"id": pa.string(), "neighbours": pa.string()}))
    now = pa.array(
        [json.dumps(neighbours.get(sensor, [])) for sensor in stored["id"].to_pylist()], pa.string()
    )
    changed = stored.set_column(1, "neighbours", now).filter(
        pc.not_equal(now, stored["neighbours"].fill_null("[]"))
    )
    if len(changed):
        with dialect.staged(connection, sensors, changed) as new:
            connection.execute(
                sensors.update().where(sensors.c.id == new.c.id).values(neighbours=new.c.neighbours)
            )


def load_verdicts(
    connection: sa.Connection, stations: Iterable[str] | None, start: int, stop: int
) -> tuple[Verdicts, NDArray[np.int32]]:
    """The verdicts of these stations, and the model version behind each (0: none)."""
    numbers = station_numbers(connection, stations)
    found, groups = _grouped(_rows(connection, list(numbers.values()), start, stop), numbers)
    # With a day to spare on both sides, every row fits whole.
    width = max(stop - start, 0) + 2 * DAY
    codes = np.zeros((2, len(found), width), np.uint8)
    codes[1] = WHY["unknown"]
    values = np.full((len(NUMBERS), len(found), width), np.nan, np.float32)
    versions = np.zeros((len(found), width), np.int32)
    for group, places, hours in groups:
        cells = places[:, :, None], hours[:, None, :] - start + DAY
        shape = (*places.shape, -1, hours.shape[1])
        # Zstandard unpacks many rows in one call.
        size = 4 * len(NUMBERS) * places.size * hours.shape[1]
        packed = _CODEC.decompress(wire.joined(group["numbers"]).as_buffer(), size)
        values[:, *cells] = np.moveaxis(np.frombuffer(packed, "<f4").reshape(shape), 2, 0)
        packed = wire.joined(group["codes"]).as_buffer()
        codes[:, *cells] = np.moveaxis(np.frombuffer(packed, np.uint8).reshape(shape), 2, 0)
        versions[cells] = group["version"].fill_null(0).to_numpy()[:, None, None]
    status, why = (codes[:, :, DAY:-DAY] % _REPORTED).astype(np.int8)
    flagged, status = np.divmod(status, _FLAGGED)
    arrays = dict(zip(NUMBERS, values[:, :, DAY:-DAY], strict=True))
    return Verdicts(found, start, status, why, flagged, **arrays), versions[:, DAY:-DAY]


def wrong_sides(
    connection: sa.Connection, spans: Sequence[tuple[int, range]]
) -> Iterator[tuple[int, str, int]]:
    """Within spans of a station's number and hours: a span's place, a road sensor's column, and an hour."""
    rows = [(place, number, hours.start, hours.stop) for place, (number, hours) in enumerate(spans)]
    span = dialect.listed(connection, ("place", "station", "start", "stop"), rows)
    older = sa.case((verdicts.c.wrong_side.is_(None), verdicts.c.numbers))
    query = sa.select(span.c.place, *verdicts.c["start", "hours", "columns", "wrong_side"], older).where(
        verdicts.c.station == span.c.station,
        verdicts.c.start > span.c.start - DAY,
        verdicts.c.start < span.c.stop,
        verdicts.c.wrong_side.is_distinct_from(b""),
    )
    found: Sequence[Any] = connection.execute(query).all()
    for place, start, hours, names, packed, numbers in found:
        columns = names.split(",")
        if packed is None:
            values = _CODEC.decompress(numbers, 4 * len(NUMBERS) * len(columns) * hours, asbytes=True)
            roads = np.array([column.startswith("road_temp") for column in columns])
            packed = _places(
                _wrong_side(np.frombuffer(values, "<f4").reshape(len(columns), -1, hours), roads)
            )
        for cell in np.frombuffer(packed, "<u2").tolist():
            if (hour := start + cell % hours) in spans[place][1]:
                yield place, columns[cell // hours], hour


def scattered_day(connection: sa.Connection, start: int, stop: int) -> int | None:
    """The first hour of the first day between these hours that was written in several pieces."""
    within = verdicts.c.start >= start, verdicts.c.start < stop - stop % DAY, verdicts.c.start % DAY != 0
    hour: int | None = connection.scalar(sa.select(sa.func.min(verdicts.c.start)).where(*within))
    return None if hour is None else hour - hour % DAY


def compact_day(connection: sa.Connection, day: int) -> None:
    """Join the hourly rows of a day that will not be scored again: one for each station and version."""
    within = verdicts.c.start >= day, verdicts.c.start < day + DAY
    pieces = (
        sa.select(verdicts.c.start, verdicts.c.version).where(*within).distinct().order_by(verdicts.c.start)
    )
    rows = connection.execute(pieces).all()
    runs = [row for place, row in enumerate(rows) if place == 0 or row.version != rows[place - 1].version]
    stops = [run.start for run in runs[1:]] + [day + DAY]
    for run, stop in zip(runs, stops[: len(runs)], strict=True):
        if sum(run.start <= row.start < stop for row in rows) > 1:
            save_verdicts(connection, load_verdicts(connection, None, run.start, stop)[0], run.version)


def _append(connection: sa.Connection, block: Verdicts, version: int | None) -> None:
    members = defaultdict(list)
    for place, station in enumerate(block.sensors.stations):
        members[station].append(place)
    numbers = station_numbers(connection, members)
    order = np.array([place for station in numbers for place in members[station]], np.intp)
    ends = np.cumsum([0, *(len(members[station]) for station in numbers)]).tolist()
    columns = [",".join(block.sensors.columns[place] for place in members[station]) for station in numbers]
    roads = block.sensors.measuring("road_temp")[order]

    start, stop = block.start, block.start + block.status.shape[1]
    while start < stop:
        end = min(stop, start - start % DAY + DAY)
        cells = order, slice(start - block.start, end - block.start)
        values = np.stack([getattr(block, name)[cells] for name in NUMBERS], axis=1).astype("<f4", copy=False)
        status = block.status[cells].astype(np.uint8) + ~np.isnan(values[:, 0]) * np.uint8(_REPORTED)
        status += block.flagged[cells].astype(np.uint8) * np.uint8(_FLAGGED)
        codes = np.stack([status, block.why[cells].astype(np.uint8)], axis=1)
        known = (codes[:, 1] != WHY["unknown"]).any(axis=1).tolist()
        wrong = _wrong_side(values, roads)
        rows = [
            {
                "station": number,
                "start": start,
                "hours": end - start,
                "format": FORMAT,
                "version": version,
                "columns": names,
                "codes": codes[first:last].tobytes(),
                "numbers": _CODEC.compress(values[first:last].tobytes(), asbytes=True),
                "wrong_side": _places(wrong[first:last]),
            }
            for number, names, first, last in zip(numbers.values(), columns, ends[:-1], ends[1:], strict=True)
            if any(known[first:last])
        ]
        if rows:
            dialect.append(connection, verdicts, pa.Table.from_pylist(rows))
        start = end


def _wrong_side(values: Floats, roads: Mask) -> Mask:
    """`values` are shaped [sensor, NUMBERS, hour]."""
    return wrong_side_of_freezing(values[:, 0], values[:, 1]) & roads[:, None]


def _places(mask: Mask) -> bytes:
    return mask.ravel().nonzero()[0].astype("<u2").tobytes()


def _rows(connection: sa.Connection, numbers: list[int], start: int, stop: int) -> pa.Table:
    query = sa.select(*verdicts.c[tuple(_STORED.names)]).where(
        dialect.among(connection, verdicts.c.station, numbers),
        verdicts.c.start >= start - start % DAY,
        verdicts.c.start < stop,
        verdicts.c.start + verdicts.c.hours > start,
    )
    return dialect.fetch(connection, query, _STORED) if start < stop else _STORED.empty_table()


def _grouped(
    rows: pa.Table, numbers: dict[str, int]
) -> tuple[Sensors, Iterator[tuple[pa.Table, Rows, Rows]]]:
    """The rows' sensors, and the rows in groups of one shape, with each row's sensor places and hours."""
    names, shapes = {number: name for name, number in numbers.items()}, []
    keys = rows.select(["hours", "columns"]).to_pandas()
    for (count, layout), places in keys.groupby(["hours", "columns"]).indices.items():
        group, columns = rows.take(places), layout.split(",")
        own, stations = pd.factorize(group["station"].to_numpy())
        ids = [sensor_id(names[station], column) for station in stations.tolist() for column in columns]
        hours = group["start"].to_numpy()[:, None] + np.arange(count)
        shapes.append((group, ids, own, hours))
    found = Sensors(sorted({sensor for _, ids, _, _ in shapes for sensor in ids}))
    return found, (
        (group, found.rows(ids).reshape(own.max() + 1, -1)[own], hours) for group, ids, own, hours in shapes
    )
