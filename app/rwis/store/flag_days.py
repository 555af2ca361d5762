"""Flags on disk: one row for a station's readings of one UTC day.

Nearly all readings are good, so a day packs into little. `cells` is Zstandard over little-endian
arrays: the steps between the `readings` times in microseconds (int64, the first from 1970), and then
`CELL` shaped [column, time].
"""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import sqlalchemy as sa
from numpy.typing import NDArray

from rwis.store import dialect, untallied, wire
from rwis.store.tables import flag_sequence, flags
from rwis.weather.daily import DAY_US
from rwis.weather.grid import Micros
from rwis.weather.sensors import Mask, Rows

CELL = np.dtype([("code", "<u2"), ("on_arrival", "<u2"), ("estimate", "<f4"), ("sequence", "<i8")])
"""`sequence` numbers the cell's last change. Where there is no reading, all is zero."""
_ITEM = np.dtype("<c16")
"""As plain 16-byte items NumPy copies cells at once, and not field by field."""
_CODEC = pa.Codec("zstd")
PACKED = pa.schema(
    dict.fromkeys(("station", "day", "readings"), pa.int32()) | {"columns": pa.string(), "cells": pa.binary()}
)


@dataclass
class Sheet:
    """Whole days of flags, in order of station and time."""

    station: Rows
    """`stations.number`"""
    time: Micros
    columns: list[str]
    cells: NDArray[np.void]
    """Columns by rows."""

    def at(self, station: Rows, time: Micros, columns: list[str]) -> NDArray[np.void]:
        """The cells of other rows and columns, zero where there is none."""
        cells = np.zeros((len(columns), len(time)), _ITEM)
        if len(self.time):
            own, wanted = _keys(np.r_[self.station, station], np.r_[self.time, time], len(self.time))
            rows = own.searchsorted(wanted).clip(max=len(own) - 1)
            found = np.flatnonzero(own[rows] == wanted)
            self._copy(rows[found], cells, columns, found)
        return cells.view(CELL)

    def with_rows(self, keep: Mask, new: "Sheet") -> "Sheet":
        columns = sorted({*self.columns, *new.columns})
        station, time = np.r_[self.station[keep], new.station], np.r_[self.time[keep], new.time]
        order = np.lexsort((time, station))
        places, cells = np.empty_like(order), np.zeros((len(columns), len(order)), _ITEM)
        places[order], kept = np.arange(len(order)), np.flatnonzero(keep)
        self._copy(kept, cells, columns, places[: len(kept)])
        new._copy(slice(None), cells, columns, places[len(kept) :])
        return Sheet(station[order], time[order], columns, cells.view(CELL))

    def _copy(self, rows: Rows | slice, into: NDArray[Any], columns: list[str], places: Rows) -> None:
        for column, items in zip(self.columns, self.cells.view(_ITEM), strict=True):
            if column in columns:
                into[columns.index(column)][places] = items[rows]


def _keys(station: Rows, time: Micros, cut: int) -> list[NDArray[np.int64]]:
    """One number for a station and a time, which sorts as they do, for the rows before and from `cut`."""
    rank, times = pd.factorize(time, sort=True)
    return np.split(station * len(times) + rank, [cut])


def next_sequence(connection: sa.Connection) -> int:
    """Call it before reading what is to be changed: its lock holds until commit, so numbers show in order."""
    update = flag_sequence.update().values(last=flag_sequence.c.last + 1)
    number: int = connection.execute(update.returning(flag_sequence.c.last)).scalar_one()
    return number


def last_sequence(connection: sa.Connection) -> int:
    last: int = connection.execute(sa.select(flag_sequence.c.last)).scalar_one()
    return last


def load_sheet(connection: sa.Connection, numbers: Collection[int], since: int, until: int | None) -> Sheet:
    """The days that reach into this span of microseconds."""
    query = sa.select(*flags.c[tuple(PACKED.names)]).where(
        dialect.among(connection, flags.c.station, numbers)
    )
    query = query.where(flags.c.day >= since // DAY_US)
    if until is not None:
        query = query.where(flags.c.day <= (until - 1) // DAY_US)
    return unpacked(dialect.fetch(connection, query, PACKED))


def unpacked(rows: pa.Table) -> Sheet:
    station, day, counts = (rows[name].to_numpy().astype(np.intp) for name in PACKED.names[:3])
    order, firsts = np.lexsort((day, station)), np.empty_like(counts)
    firsts[order] = counts[order].cumsum() - counts[order]
    shapes = defaultdict(list)
    for place, shape in enumerate(zip(rows["columns"].to_pylist(), counts.tolist(), strict=True)):
        shapes[shape].append(place)
    columns = sorted({column for layout, _ in shapes for column in layout.split(",")})
    time, items = np.empty(counts.sum(), np.int64), np.zeros((len(columns), counts.sum()), _ITEM)
    for (layout, count), places in shapes.items():
        own, into = (
            [columns.index(name) for name in layout.split(",")],
            firsts[places, None] + np.arange(count),
        )
        form = _day_form(len(own), count)
        frames = wire.joined(rows["cells"].take(places)).as_buffer()  # Zstandard unpacks many in one call.
        days = np.frombuffer(_CODEC.decompress(frames, form.itemsize * len(places)), form)
        time[into] = days["steps"].cumsum(axis=1)
        for place, column in enumerate(own):
            items[column][into] = days["items"][:, place]
    return Sheet(np.repeat(station[order], counts[order]), time, columns, items.view(CELL))


def _day_form(columns: int, readings: int) -> np.dtype[np.void]:
    return np.dtype([("steps", "<i8", (readings,)), ("items", _ITEM, (columns, readings))])


def save_sheet(connection: sa.Connection, sheet: Sheet, sequence: int) -> None:
    """Write the days in which a cell has this sequence number."""
    day = sheet.time // DAY_US
    firsts = np.flatnonzero((np.diff(sheet.station, prepend=-1) != 0) | (np.diff(day, prepend=-1) != 0))
    if not len(firsts):
        return
    newest = np.maximum.reduceat(sheet.cells["sequence"], firsts, axis=1).T
    counts, shapes = np.diff(firsts, append=len(day)), defaultdict(list)
    for place in np.flatnonzero((newest == sequence).any(axis=1)).tolist():
        shapes[(newest[place] > 0).tobytes(), int(counts[place])].append(place)
    rows = []
    for (present, count), places in shapes.items():
        own, taken = np.flatnonzero(np.frombuffer(present, bool)), firsts[places, None] + np.arange(count)
        days = np.empty(len(places), _day_form(len(own), count))
        days["steps"] = np.diff(sheet.time[taken], prepend=0)
        for place, column in enumerate(own):
            days["items"][:, place] = sheet.cells[column].view(_ITEM)[taken]
        layout, raw = (
            ",".join(sheet.columns[column] for column in own),
            days.view(np.uint8).reshape(len(days), -1),
        )
        keys = zip(sheet.station[taken[:, 0]].tolist(), day[taken[:, 0]].tolist(), strict=True)
        rows += [
            (*key, count, layout, _CODEC.compress(one.data, asbytes=True), sequence)
            for key, one in zip(keys, raw, strict=True)
        ]
    if rows:
        dialect.replace(
            connection, flags, pa.table(list(zip(*sorted(rows), strict=True)), [*PACKED.names, "sequence"])
        )
        changed = (sheet.cells["sequence"] == sequence).any(axis=0)
        untallied.mark_rows(connection, sheet.station[changed], sheet.time[changed])
