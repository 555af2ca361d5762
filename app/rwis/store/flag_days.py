"""Flags on disk: one row for a station's readings of one UTC day.

Nearly all readings are good, so a day packs into little. `cells` is Zstandard over little-endian
arrays: the steps between the `readings` times in microseconds (int64, the first from 1970), and then
`CELL` shaped [column, time].
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import sqlalchemy as sa
from numpy.typing import NDArray

from rwis.store import dialect, untallied
from rwis.store.tables import flag_sequence, flags
from rwis.weather.grid import Micros
from rwis.weather.sensors import Mask, Rows

DAY_US = 86_400_000_000
CELL = np.dtype([("code", "<u2"), ("on_arrival", "<u2"), ("estimate", "<f4"), ("sequence", "<i8")])
"""`sequence` numbers the cell's last change. Where there is no reading, all is zero."""
_CODEC = pa.Codec("zstd")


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
        keys = pd.MultiIndex.from_arrays([self.station, self.time])
        rows = keys.get_indexer(pd.MultiIndex.from_arrays([station, time]))
        return self._taken(columns, rows)

    def with_rows(self, keep: Mask, new: "Sheet") -> "Sheet":
        columns = sorted({*self.columns, *new.columns})
        station, time = np.r_[self.station[keep], new.station], np.r_[self.time[keep], new.time]
        parts = self._taken(columns, np.flatnonzero(keep)), new._taken(columns, np.arange(len(new.time)))
        order = np.lexsort((time, station))
        return Sheet(station[order], time[order], columns, np.hstack(parts).take(order, axis=1))

    def _taken(self, columns: list[str], rows: Rows) -> NDArray[np.void]:
        cells = np.zeros((len(columns), len(rows)), CELL)
        for place, column in enumerate(columns):
            if column in self.columns:
                cells[place] = self.cells[self.columns.index(column)].take(rows)
        cells[:, rows < 0] = np.zeros((), CELL)
        return cells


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
    query = flags.select().where(dialect.among(connection, flags.c.station, numbers))
    query = query.where(flags.c.day >= since // DAY_US)
    if until is not None:
        query = query.where(flags.c.day <= (until - 1) // DAY_US)
    return unpacked(connection.execute(query).all())


def unpacked(rows: Sequence[sa.Row[Any]]) -> Sheet:
    rows = sorted(rows, key=lambda row: (row.station, row.day))
    layouts = {text: text.split(",") for text in {row.columns for row in rows}}
    columns = sorted({column for layout in layouts.values() for column in layout})
    places = {text: np.array([columns.index(name) for name in layout]) for text, layout in layouts.items()}
    counts = [row.readings for row in rows]
    time, cells = np.empty(sum(counts), np.int64), np.zeros((len(columns), sum(counts)), CELL)
    # As plain 16-byte items NumPy copies them at once, and not field by field.
    items, first = cells.view(np.complex128), 0
    for row, count in zip(rows, counts, strict=True):
        own = places[row.columns]
        raw = _CODEC.decompress(row.cells, count * (8 + CELL.itemsize * len(own)), asbytes=True)
        np.frombuffer(raw, "<i8", count).cumsum(out=time[first : first + count])
        items[own, first : first + count] = np.frombuffer(raw, np.complex128, offset=8 * count).reshape(
            -1, count
        )
        first += count
    return Sheet(np.repeat(np.array([row.station for row in rows], np.intp), counts), time, columns, cells)


def save_sheet(connection: sa.Connection, sheet: Sheet, sequence: int) -> None:
    """Write the days in which a cell has this sequence number."""
    day = sheet.time // DAY_US
    firsts = np.flatnonzero((np.diff(sheet.station, prepend=-1) != 0) | (np.diff(day, prepend=-1) != 0))
    if not len(firsts):
        return
    newest = np.maximum.reduceat(sheet.cells["sequence"], firsts, axis=1).T
    steps, items = np.diff(sheet.time, prepend=0).astype("<i8"), sheet.cells.view(np.complex128)
    steps[firsts] = sheet.time[firsts]
    rows = []
    for (first, stop), sequences in zip(pairwise([*firsts.tolist(), len(day)]), newest.tolist(), strict=True):
        if sequence in sequences:
            own = [place for place, number in enumerate(sequences) if number]
            raw = steps[first:stop].tobytes() + items[own, first:stop].tobytes()
            rows.append(
                {
                    "station": int(sheet.station[first]),
                    "day": int(day[first]),
                    "sequence": sequence,
                    "readings": stop - first,
                    "columns": ",".join(sheet.columns[place] for place in own),
                    "cells": _CODEC.compress(raw, asbytes=True),
                }
            )
    if rows:
        dialect.replace(connection, flags, pa.Table.from_pylist(rows))
        changed = (sheet.cells["sequence"] == sequence).any(axis=0)
        untallied.mark_rows(connection, sheet.station[changed], sheet.time[changed])
