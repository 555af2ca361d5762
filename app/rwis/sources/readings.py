"""A table's chunks, turned into batches of readings."""

from collections.abc import Iterator
from functools import reduce

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rwis.errors import InputError
from rwis.sources.batch import Batch, Skipped, Understood, no_readings, prefixed
from rwis.sources.cells import autumn
from rwis.sources.cells.numbers import Numbers
from rwis.sources.cells.texts import distinct, free_text, left_out
from rwis.sources.cells.times import Clock, Micros
from rwis.sources.formats.table import Cells, Chunk, Table, join_chunks
from rwis.sources.layout import STATION_FACTS, Layout
from rwis.sources.mapping import Mapping
from rwis.sources.stations import station_facts
from rwis.sources.wrong_units import check_values
from rwis.weather.sensors import Mask

_REPEATED = (
    "is in the hour that autumn repeats, and the order of rows does not show which pass; "
    'repeated_hour = "first" or "second" in a mapping file settles it'
)
_SAMPLE_ROWS = 5000


class Reader:
    def __init__(self, table: Table, mapping: Mapping) -> None:
        self.layout = Layout(table, mapping)
        self.mapping = mapping
        self.clock = Clock(mapping, self.layout.zone()[0], self.layout.all_times)
        self.numbers = Numbers(mapping.decimal, table.delimiter)
        self.rows = 0

    def batches(self) -> Iterator[Batch]:
        """At least one. Rows in a repeated hour come last, when all of that hour has been seen."""
        held: list[Chunk] = []
        direction = 0
        unread = Skipped()
        for chunk in self.layout.table.chunks(self.layout.places):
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
            if repeated.any():
                held.append(chunk.take(np.flatnonzero(repeated)))
                usable = usable & ~repeated
                direction += autumn.direction(distinct(ids)[1][usable], times.first[usable])
            if not (self.rows or held or usable.any()):
                unread.extend(chunk.skipped)
                if unread.rows > _SAMPLE_ROWS:
                    break
                continue
            chunk.skipped.extend(unread)
            unread = Skipped()
            if usable.all():
                yield self._batch(chunk, ids, times.first)
            else:
                kept = np.flatnonzero(usable)
                yield self._batch(chunk.take(kept), ids.take(kept), times.first[kept])
        if unread:
            raise InputError(f"no row can be read; {unread.first()[0]}".replace(", whole row", ""))
        if held:
            yield self._repeated_hour(join_chunks(held), direction >= 0)
        elif not self.rows:
            yield Batch(no_readings(), understood=self._understood())
        if self.layout.long and self.rows and not self.layout.sensors:
            names = ", ".join(repr(name) for name, _ in list(self.layout.named)[:20])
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
        if self.mapping.repeated_hour:
            passes[passes == autumn.UNKNOWN] = (
                autumn.FIRST if self.mapping.repeated_hour == "first" else autumn.SECOND
            )
        chunk.skipped = left_out(passes == autumn.UNKNOWN, cells, chunk.lines, "", _REPEATED)
        kept = np.flatnonzero(passes != autumn.UNKNOWN)
        instants = np.where(passes == autumn.SECOND, times.second, times.first)
        return self._batch(chunk.take(kept), ids.take(kept), instants[kept])

    def _batch(self, chunk: Chunk, ids: Cells, times: Micros) -> Batch:
        layout, dialect = self.layout, self.layout.dialect
        keys = {"station": ids, "time": pa.array(times, pa.timestamp("us", "UTC"))}
        numeric = (
            [layout.roles["value"]] if layout.long else [at for at, c in layout.columns.items() if c.numeric]
        )
        self.numbers.learn(chunk.cells[place] for place in numeric)
        if not self.rows:
            self._check_distinct(chunk, keys)
        self.rows += len(chunk)
        readings = pa.table(self._long(chunk, keys) if layout.long else self._wide(chunk, keys)).to_pandas(
            use_threads=False
        )
        check_values(readings, layout.sensors)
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
        return Batch(readings, stations, chunk.skipped, self._understood(), done=chunk.done)

    def _wide(self, chunk: Chunk, keys: dict[str, Cells]) -> dict[str, Cells]:
        found = dict(keys)
        # A file's own `_text` column comes after its sensor's, and overrides the wording found there.
        for place, column in sorted(
            self.layout.columns.items(), key=lambda entry: entry[1].rule.to.endswith(("_text", "_error"))
        ):
            values, skipped = column.read(chunk.cells[place], chunk.lines, self.numbers)
            chunk.skipped.extend(skipped)
            for name, cells in values.items():
                found[name] = pc.coalesce(cells, found[name]) if name in found else cells
        return found

    def _long(self, chunk: Chunk, keys: dict[str, Cells]) -> dict[str, Cells]:
        roles = self.layout.roles
        names, name_places = distinct(chunk.cells[roles["variable"]])
        units, unit_places = distinct(
            chunk.cells[roles["unit"]] if "unit" in roles else pa.nulls(len(chunk), pa.string())
        )
        kinds, pairs = pd.factorize(name_places.astype(np.int64) * len(units) + unit_places)
        columns = self.layout.columns_named(
            [(names[pair // len(units)], units[pair % len(units)]) for pair in pairs]
        )
        targets = _row_numbers(keys["station"], keys["time"])
        firsts = np.unique(targets, return_index=True)[1]
        found = {name: cells.take(firsts) for name, cells in keys.items()}
        for kind, column in enumerate(columns):
            if column is None:
                continue
            rows = np.flatnonzero(kinds == kind)
            values, skipped = column.read(
                chunk.cells[roles["value"]].take(rows), chunk.lines[rows], self.numbers
            )
            chunk.skipped.extend(skipped)
            for name, cells in values.items():
                valid = np.flatnonzero(cells.is_valid().to_numpy(zero_copy_only=False))
                source = np.full(len(firsts), -1)
                np.maximum.at(source, targets[rows[valid]], valid)
                placed = cells.take(pa.array(source, mask=source < 0))
                found[name] = pc.coalesce(placed, found[name]) if name in found else placed
        return found

    def _check_distinct(self, chunk: Chunk, keys: dict[str, Cells]) -> None:
        """A few rows may correct others. If most do, a column that tells them apart has been missed."""
        roles = self.layout.roles
        names = [
            keys["station"],
            keys["time"],
            *([chunk.cells[roles["variable"]]] if self.layout.long else []),
        ]
        places = [roles["value"]] if self.layout.long else list(self.layout.columns)
        rows = _row_numbers(*(cells.slice(0, _SAMPLE_ROWS) for cells in names))
        if len(rows) < 20 or rows.max() + 1 > 0.7 * len(rows):
            return
        for place in places:
            texts, values = distinct(chunk.cells[place].slice(0, _SAMPLE_ROWS))
            filled = values < len(texts) - 1
            different = pd.Series(values[filled]).groupby(rows[filled]).nunique()
            if (different > 1).sum() > 0.6 * (rows.max() + 1) and different.sum() >= 20:
                raise InputError(
                    "most stations and times have several rows with different values of "
                    f"{self.layout.table.header[place]!r}; the time may lack its hour, or a station's sensors "
                    "may stand on separate rows and need a column or a variable name each"
                )

    def _stations(self, chunk: Chunk, ids: Cells) -> pd.DataFrame | None:
        kind = self.layout.dialect.kind if self.layout.dialect else None
        if not len(chunk) or not (kind or self.layout.roles.keys() & set(STATION_FACTS)):
            return None
        places = distinct(ids)[1]
        last = len(places) - 1 - np.unique(places[::-1], return_index=True)[1]
        stations = station_facts(self.layout.header, chunk.take(last), ids.take(last), self.numbers)
        return stations.fillna({"kind": kind}) if kind else stations

    def _understood(self) -> Understood:
        layout, table = self.layout, self.layout.table
        shape = "one value per row" if layout.long else "one column per sensor"
        name = f"{layout.dialect.name}, as {table.format}" if layout.dialect else table.format
        meanings = {place: role for role, place in layout.roles.items()}
        meanings |= {place: f"METAR {extra}" for extra, place in layout.extras.items()}
        meanings |= {place: str(column) for place, column in layout.columns.items()}
        columns = {table.header[place]: meanings[place] for place in sorted(meanings)}
        unused = [name for place, name in enumerate(table.header) if name and place not in meanings]
        for (variable, unit), column in layout.named.items():
            if column:
                columns[f"{variable} {unit}".strip()] = str(column)
            else:
                unused.append(variable)
        unused = [name for name in unused if not self.mapping.rule(name)]
        notes = list(table.notes)
        if self.clock.used_zone:
            notes.append("Times without an offset are in {}, as {}.".format(*layout.zone()))
        if "station" not in layout.roles:
            notes.append(f"Every row is of the station {layout.station}.")
        if layout.dialect and "pressure" in layout.header.places and "elevation" not in layout.roles:
            notes.append(
                "The altimeter setting gives no pressure without the elevation (ask IEM with elev=yes)."
            )
        return Understood(f"{name}, {shape}", columns, unused, notes)


def _filled(cells: Cells) -> Mask:
    if pa.types.is_string(cells.type):
        return np.asarray(pc.match_substring_regex(cells, r"\S").fill_null(False))
    return np.asarray(cells.is_valid())


def _row_numbers(*columns: Cells) -> Micros:
    """A number that equal rows share, counting from 0 in the order met."""
    numbers = np.zeros(len(columns[0]), np.int64)
    for cells in columns:
        encoded = cells.dictionary_encode(null_encoding="encode")
        numbers = pd.factorize(numbers * len(encoded.dictionary) + encoded.indices.to_numpy())[0]
    return numbers
