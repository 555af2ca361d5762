"""Counts of the network's readings by station and hour, in one row for each day.

The hours begin `phase` microseconds past the full hour of UTC, as the agency's do, and are counted from 1970.
So they add up to the days of any zone that is whole hours from the agency's.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
import sqlalchemy as sa
from numpy.typing import NDArray

from rwis.store import dialect
from rwis.store.tables import tallies, tally_phase, untallied
from rwis.weather.sensors import Mask, Rows

Counts = NDArray[np.int32]


@dataclass(frozen=True)
class Tally:
    """Named series of counts, each by hour and station.

    At a station, a series nearly always counts every row of readings or none. Only that choice is kept, and
    the hours in which the series departs from it.
    """

    stations: Rows
    """Their numbers, in order."""
    names: Sequence[str]
    rows: NDArray[Any]
    """Hours by stations."""
    follows: Mask
    """Series by stations: whether it counts every row."""
    series: NDArray[Any]
    cell: NDArray[Any]
    extra: NDArray[Any]
    """For each departure: its series, its place in the flattened `rows`, and how many more it counts."""

    @classmethod
    def empty(cls, stations: Rows, hours: int) -> Self:
        rows, none = np.zeros((hours, len(stations)), np.int8), np.zeros(0, np.int32)
        return cls(stations, [], rows, np.zeros((0, len(stations)), bool), none, none, none)

    def sums(self) -> Counts:
        """Series by stations."""
        sums: Counts = np.multiply(self.follows, self.rows.sum(axis=0, dtype=np.int32))
        places = self.series * np.intp(len(self.stations)) + self.cell % len(self.stations)
        np.add.at(sums.reshape(-1), places, self.extra.astype(np.int32))
        return sums

    def at(self, cells: Rows) -> Counts:
        """Series by these places in the flattened `rows`, of which none may recur."""
        follows = self.follows.take(cells % len(self.stations), axis=1)
        counts: Counts = np.multiply(follows, self.rows.take(cells), dtype=np.int32)
        places = np.full(self.rows.size, -1, np.int32)
        places[cells] = np.arange(len(cells))
        own = self._keeping(places[self.cell] >= 0)
        np.add.at(counts, (own.series, places[own.cell]), own.extra.astype(np.int32))
        return counts

    def of(self, places: Rows) -> Counts:
        """Series by hours by these places in `stations`."""
        cells = np.arange(len(self.rows))[:, None] * len(self.stations) + places
        return self.at(cells.ravel()).reshape(len(self.names), *cells.shape)

    def hours(self, start: int, stop: int) -> Self:
        """By their places."""
        if (start, stop) == (0, len(self.rows)):
            return self
        first, end = start * len(self.stations), stop * len(self.stations)
        within = self._keeping((self.cell >= first) & (self.cell < end))
        return replace(within, rows=self.rows[start:stop], cell=within.cell - first)

    def followed_by(self, later: Self) -> Self:
        """It has the same series and stations. Where its choice is the other, each of its hours departs."""
        series, place = np.divmod(np.flatnonzero(self.follows != later.follows), len(self.stations))
        extra = np.where(later.follows[series, place], 1, -1) * later.rows[:, place]
        cells = np.arange(len(later.rows))[:, None] * len(self.stations) + place
        return replace(
            self,
            rows=np.concatenate([self.rows, later.rows]),
            series=np.concatenate([self.series, later.series, np.tile(series, len(later.rows))]),
            cell=np.concatenate([self.cell, later.cell + self.rows.size, cells.ravel() + self.rows.size]),
            extra=np.concatenate([self.extra, later.extra, extra.ravel()]),
        )

    def named(self, names: Sequence[str]) -> Self:
        """With these series. One that it lacks counts nothing."""
        places = {name: place for place, name in enumerate(names)}
        moved = np.array([places.get(name, -1) for name in self.names], np.int16)
        follows = np.zeros((len(names), len(self.stations)), bool)
        follows[moved[moved >= 0]] = self.follows[moved >= 0]
        series = moved[self.series]
        return replace(self, names=names, follows=follows, series=series)._keeping(series >= 0)

    def among(self, stations: Rows) -> Self:
        """With these stations. One that it lacks has no readings."""
        if np.array_equal(stations, self.stations):
            return self
        width, own = len(stations), len(self.stations)
        # Stations that have joined since come last, as a rule, and a slice is far quicker.
        joined = np.array_equal(stations[:own], self.stations)
        kept = np.isin(self.stations, stations)
        moved = stations.searchsorted(self.stations)
        target, source = (slice(own), slice(own)) if joined else (moved[kept], kept)
        rows, follows = (np.zeros((len(one), width), one.dtype) for one in (self.rows, self.follows))
        rows[:, target], follows[:, target] = self.rows[:, source], self.follows[:, source]
        hour, place = np.divmod(self.cell.astype(np.intp), own)
        widened = replace(
            self, stations=stations, rows=rows, follows=follows, cell=hour * width + moved[place]
        )
        return widened._keeping(kept[place])

    def with_stations(self, places: Rows, rows: Counts, counts: Counts) -> Self:
        """With other `rows` and `counts` at these places in `stations`, shaped as `of` gives them."""
        follows = (counts == rows).sum(axis=1) > (counts == 0).sum(axis=1)
        extra = counts - follows[:, None] * rows
        series, hour, place = np.nonzero(extra)
        others = self._keeping(~np.isin(self.cell % len(self.stations), places))
        changed = replace(
            self,
            rows=self.rows.astype(np.int32),
            follows=self.follows.copy(),
            series=np.r_[others.series, series],
            cell=np.r_[others.cell, hour * len(self.stations) + places[place]],
            extra=np.r_[others.extra, extra[series, hour, place]],
        )
        changed.rows[:, places], changed.follows[:, places] = rows, follows
        return changed

    def packed(self) -> bytes:
        """An Arrow stream of one row, with each field as a list."""
        arrays = {field.name: _narrowed(np.ravel(getattr(self, field.name))) for field in fields(self)}
        batch = pa.record_batch(
            {name: pa.ListArray.from_arrays([0, len(a)], a) for name, a in arrays.items()}
        )
        sink = pa.BufferOutputStream()
        options = pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)
        with pa.ipc.new_stream(sink, batch.schema, options=options) as writer:
            writer.write_batch(batch)
        return bytes(sink.getvalue())

    @classmethod
    def unpacked(cls, packed: bytes) -> Self:
        batch = pa.ipc.open_stream(packed, options=pa.ipc.IpcReadOptions(use_threads=False)).read_next_batch()
        stations, names, rows, follows, series, cell, extra = (
            batch[field.name].values.to_numpy(zero_copy_only=False) for field in fields(cls)
        )
        rows, follows = (one.reshape(-1, len(stations)) for one in (rows, follows.astype(bool, copy=False)))
        return cls(
            stations.astype(np.intp),
            names.tolist(),
            rows,
            follows,
            series,
            cell.astype(np.int32, copy=False),
            extra,
        )

    def _keeping(self, departures: Mask) -> Self:
        kept = np.flatnonzero(departures)
        return replace(self, series=self.series[kept], cell=self.cell[kept], extra=self.extra[kept])


def load_tallies(connection: sa.Connection, days: Iterable[int]) -> dict[int, bytes]:
    """Packed, by day."""
    query = tallies.select().where(dialect.among(connection, tallies.c.day, days))
    return {row.day: row.counts for row in connection.execute(query)}


def save_tallies(connection: sa.Connection, days: Mapping[int, Tally]) -> None:
    connection.execute(tallies.delete().where(dialect.among(connection, tallies.c.day, days)))
    if rows := [{"day": day, "counts": one.packed()} for day, one in days.items() if one.rows.any()]:
        connection.execute(tallies.insert(), rows)


def stored_phase(connection: sa.Connection) -> int | None:
    """None until tallying has begun."""
    phase: int | None = connection.scalar(sa.select(tally_phase.c.micros))
    return phase


def begin_anew(connection: sa.Connection, phase: int) -> None:
    """The caller then marks every stored reading."""
    for table in (tallies, tally_phase, untallied):
        connection.execute(table.delete())
    connection.execute(tally_phase.insert().values(micros=phase))


def _narrowed(array: NDArray[Any]) -> NDArray[Any]:
    """Integers in the fewest bytes, and truths as those too, since Arrow's bits are slow to unpack."""
    if array.dtype.kind not in "ib":
        return array
    return array.astype(np.min_scalar_type(-1 - int(np.abs(array).max(initial=0))))
