"""A table's chunks, turned into batches of readings."""

from collections.abc import Iterator
from functools import reduce

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rwis.errors import InputError
from rwis.sources.batch import Batch, Skipped, no_readings, prefixed
from rwis.sources.columns.cells import autumn
from rwis.sources.columns.cells.numbers import Numbers
from rwis.sources.columns.cells.texts import distinct, free_text, left_out
from rwis.sources.columns.cells.times import Clock, Micros
from rwis.sources.columns.layout import Layout
from rwis.sources.columns.stations import STATION_FACTS, station_facts
from rwis.sources.columns.values import check_counter, readings_table
from rwis.sources.columns.wrong_units import check_settled, check_values
from rwis.sources.files.table import Cells, Chunk, Table, join_chunks
from rwis.sources.mapping import Mapping
from rwis.weather.sensors import Mask

_REPEATED = (
    "is in the hour that autumn repeats, and the order of rows does not show which pass; "
    'repeated_hour = "first" or "second" in a mapping file settles it'
)
_HOPELESS_ROWS = 5000


class Reader:
    def __init__(self, table: Table, mapping: Mapping, agreed_units: bool = False) -> None:
        """`agreed_units`: the sender follows a specification, and is doubted only as a whole network."""
        self.agreed_units = agreed_units
        self.layout = Layout(table, mapping)
        self.mapping = mapping
        order = mapping.date_order or (self.layout.dialect.date_order if self.layout.dialect else None)
        self.clock = Clock(mapping.time_format, order, self.layout.zone()[0], self.layout.all_times)
        self.numbers = Numbers(mapping.decimal, table.delimiter)
        self.rows = self.rows_met = 0

    def batches(self) -> Iterator[Batch]:
        """At least one. Rows in a repeated hour come last, when all of that hour has been seen."""
        held: list[Chunk] = []
        direction, starts, unread = 0, list[int](), Skipped()
        for chunk in self.layout.table.chunks(self.layout.places):
            self.rows_met += len(chunk) + chunk.skipped.rows
            ids, cells = self.layout.stations(chunk), self.layout.times(chunk)
            times = self.clock.read(cells, chunk.lines)
            usable = ids.is_valid().to_numpy(zero_copy_only=False)
            if not usable.all() or any(rows.any() for rows in times.faults.values()):
                filled = reduce(np.logical_or, map(_filled, chunk.cells.values()))
                for reason, rows in times.faults.items():
                    chunk.skipped.extend(left_out(rows & filled, cells, chunk.lines, "", reason))
                    filled &= ~rows
                reason = "has no usable station id"
                chunk.skipped.extend(left_out(filled & ~usable, cells, chunk.lines, "", reason))
                usable = usable & filled
            repeated = usable & (times.first != times.second)
            usable = usable & ~repeated
            starts += times.first[usable][:1].tolist()
            if repeated.any():
                held.append(chunk.filter(repeated))
                direction += autumn.direction(distinct(ids)[1][usable], times.first[usable])
            if not (self.rows or held or usable.any()):
                unread.extend(chunk.skipped)
                if unread.rows > _HOPELESS_ROWS:
                    break
                continue
            chunk.skipped.extend(unread)
            unread = Skipped()
            yield self._batch(chunk, ids, times.first, usable)
        if unread:
            raise InputError(f"no row can be read; {unread.first()[0]}".replace(", whole row", ""))
        if held:
            yield self._repeated_hour(join_chunks(held), direction + np.sign(np.diff(starts)).sum() >= 0)
        elif not self.rows:
            yield Batch(no_readings(), understood=self.layout.understood(self.clock.used_zone))
        if self.layout.long and self.rows and not self.layout.sensors:
            names = ", ".join(repr(name) for name, _ in self.layout.named)
            raise InputError(
                f"none of the variables {names} is known; name them in a mapping file, under [columns]"
            )

    def _repeated_hour(self, chunk: Chunk, forwards: bool) -> Batch:
        ids, cells = self.layout.stations(chunk), self.layout.times(chunk)
        times = self.clock.read(cells, chunk.lines)
        variables = [chunk.cells[self.layout.roles["variable"]]] if self.layout.long else []
        series, contents = (
            list(zip(*(distinct(column)[1].tolist() for column in columns), strict=True))
            for columns in ([ids, *variables], chunk.cells.values())
        )
        passes = autumn.passes(series, times.first, contents, forwards)
        if which := self.mapping.repeated_hour:
            passes[passes == autumn.UNKNOWN] = autumn.FIRST if which == "first" else autumn.SECOND
        chunk.skipped = left_out(passes == autumn.UNKNOWN, cells, chunk.lines, "", _REPEATED)
        instants = np.where(passes == autumn.SECOND, times.second, times.first)
        return self._batch(chunk, ids, instants, passes != autumn.UNKNOWN)

    def _batch(self, chunk: Chunk, ids: Cells, times: Micros, usable: Mask) -> Batch:
        if not usable.all():
            chunk, ids, times = chunk.filter(usable), ids.filter(usable), times[usable]
        layout, dialect = self.layout, self.layout.dialect
        keys = {"station": ids, "time": pa.array(times, pa.timestamp("us", "UTC"))}
        first = not self.rows
        if first:
            check_counter(layout, ids)
        self.rows += len(chunk)
        readings = readings_table(layout, self.numbers, chunk, keys, first)
        check_settled(readings, layout.sensors)
        if not layout.table.fixed_units:
            check_values(readings, layout.sensors, alone=first and not self.agreed_units)
        stations = self._stations(chunk, ids)
        if dialect and dialect.finish and len(readings):
            extras = pd.DataFrame(
                {name: free_text(chunk.cells[at]).to_pandas() for name, at in layout.extras.items()}
            )
            if stations is not None:
                extras["elevation"] = readings["station"].map(stations.set_index("station")["elevation"])
            readings = dialect.finish(readings, extras)
        for table in (readings, stations):
            if table is not None:
                table["station"] = prefixed(table["station"], self.mapping.prefix)
        depths = {
            (prefixed(ids[row].as_py(), self.mapping.prefix), column): depth
            for row in np.flatnonzero(np.isin(chunk.lines, list(layout.table.depths)))
            for column, depth in layout.table.depths[chunk.lines[row]].items()
        }
        understood = layout.understood(self.clock.used_zone)
        return Batch(readings, stations, chunk.skipped, understood, done=chunk.done, depths=depths)

    def _stations(self, chunk: Chunk, ids: Cells) -> pd.DataFrame | None:
        layout = self.layout
        kind = layout.dialect.kind if layout.dialect else None
        if not len(chunk) or not (kind or layout.roles.keys() & set(STATION_FACTS)):
            return None if layout.described is None else layout.described.copy()
        last = ~ids.to_pandas().duplicated(keep="last").to_numpy()
        stations = station_facts(layout.header, chunk.filter(last), ids.filter(last), self.numbers)
        return stations.fillna({"kind": kind}) if kind else stations


def _filled(cells: Cells) -> Mask:
    if pa.types.is_string(cells.type):
        return np.asarray(pc.match_substring_regex(cells, r"\S").fill_null(False))
    return np.asarray(cells.is_valid())
