"""Storing readings so that storing them again changes nothing, and reading them back."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import sqlalchemy as sa

from rwis.progress import Progress, quiet
from rwis.store import dialect, untallied
from rwis.store.daily import mark_stale
from rwis.store.flagging import Flagging, spans_of
from rwis.store.flags import doubted_rows
from rwis.store.fresh_rows import FreshRows
from rwis.store.reading_rows import KEY, KEY_SCHEMA, coded, read_between, read_rows, sensor_column, write_rows
from rwis.store.renames import under_current_ids
from rwis.store.scoring import mark_changed
from rwis.store.stations import enrol_sensors, save_stations, station_numbers
from rwis.store.tables import readings
from rwis.store.tables import stations as stations_table
from rwis.weather.daily import days_of
from rwis.weather.grid import HALF_HOUR, Grid, hour_of, hourly_grid, join_grids, time_of
from rwis.weather.sensors import Mask
from rwis.weather.variables import ERROR_SUFFIX, TEXT_SUFFIX, variable_of

_STATION_HOURS_PER_QUERY = 100_000


@dataclass(frozen=True)
class Saved:
    """Counts of rows, each one station at one time."""

    new: int = 0
    changed: int = 0
    unchanged: int = 0

    def __str__(self) -> str:
        return f"{self.new:,} new, {self.changed:,} changed and {self.unchanged:,} unchanged rows"

    def __add__(self, other: "Saved") -> "Saved":
        return Saved(self.new + other.new, self.changed + other.changed, self.unchanged + other.unchanged)


class Intake:
    """Saves the batches of one source. It remembers what it has registered: drop it after a rollback."""

    def __init__(self, source: str | None = None, flag_each: bool = True) -> None:
        """Without `flag_each`, call `flag` before the commit: that spares judging neighbours repeatedly."""
        self._source, self._flag_each = source, flag_each
        self._saved: list[pd.DataFrame] = []
        self._corrected: list[pd.DataFrame] = []
        self._fresh = FreshRows()
        self._numbers: dict[str, int] = {}
        self._enrolled: dict[str, set[int]] = {}

    def save(
        self, connection: sa.Connection, table: pd.DataFrame, stations: pd.DataFrame | None = None
    ) -> Saved:
        """A cell replaces the stored one, and an empty cell erases nothing. Of two rows, the later counts."""
        dialect.take_turn(connection, "intake")
        if stations is not None and len(stations):
            save_stations(connection, stations, self._source)
        if table.empty:
            return Saved()
        table = under_current_ids(connection, table)
        places, names = pd.factorize(table["station"])
        numbers = self._register(connection, names.tolist())
        rows = coded(table, np.array(numbers, np.int32)[places])
        rows = _distinct(rows.dropna(how="all", subset=rows.columns.drop(KEY)))
        if rows.empty:
            return Saved()
        self._enrol(connection, rows, dict(zip(numbers, names.tolist(), strict=True)))

        count, changed = len(rows), 0
        stored = _stored_under(connection, rows)
        if len(stored):
            rows, replaced = _merged(rows, stored)
            if changed := len(replaced):
                with _keys(connection, replaced) as matching:
                    connection.execute(readings.delete().where(matching))
                self._corrected.append(replaced[KEY])
        if len(rows):
            self._fresh.keep(rows, replacing=changed > 0)
            write_rows(connection, rows)
            mark_changed(connection, hour_of(rows["time"].min()), hour_of(rows["time"].max()))
            mark_stale(connection, days_of(rows["time"]))
            self._saved.append(spans := spans_of(rows["station"], rows["time"]))
            untallied.mark(connection, *(spans[name].to_numpy() for name in ("station", "first", "last")))
        if self._flag_each:
            self.flag(connection)
        return Saved(len(rows) - changed, changed, count - len(rows))

    def flag(self, connection: sa.Connection) -> None:
        """Flag what has been saved, and revise the flags that it bears on."""
        if self._saved:
            corrected = pd.concat(self._corrected) if self._corrected else None
            Flagging(connection, corrected, self._fresh).after_saving(
                pd.concat(self._saved, ignore_index=True)
            )
        self._saved, self._corrected, self._fresh = [], [], FreshRows()

    def _register(self, connection: sa.Connection, names: list[str]) -> list[int]:
        if unknown := [name for name in names if name not in self._numbers]:
            save_stations(connection, pd.DataFrame({"station": unknown}), self._source)
            self._numbers |= station_numbers(connection, unknown)
        return [self._numbers[name] for name in names]

    def _enrol(self, connection: sa.Connection, rows: pd.DataFrame, names: dict[int, str]) -> None:
        columns: dict[str, list[str]] = {}
        stations = rows["station"].to_numpy()
        for name in rows.columns.drop(KEY):
            if not name.endswith(TEXT_SUFFIX):
                column = sensor_column(name)
                known = self._enrolled.setdefault(column, set())
                fresh = set(np.flatnonzero(np.bincount(stations[rows[name].notna()])).tolist()) - known
                columns.setdefault(column, []).extend(names[number] for number in fresh)
                known |= fresh
        enrol_sensors(connection, columns)


def save_readings(
    connection: sa.Connection,
    table: pd.DataFrame,
    stations: pd.DataFrame | None = None,
    source: str | None = None,
) -> Saved:
    return Intake(source).save(connection, table, stations)


def load_readings(
    connection: sa.Connection, since: datetime, until: datetime, stations: Iterable[str] | None = None
) -> pd.DataFrame:
    """The readings from `since` up to but not including `until`, by station and time."""
    table = read_between(connection, station_numbers(connection, stations), since, until)
    return table.sort_values(KEY, ignore_index=True)


def load_grid(connection: sa.Connection, start: int, stop: int, progress: Progress = quiet) -> Grid:
    """Read a few stations at a time, so that memory holds little but the grid."""
    since, until = (time_of(hour) - HALF_HOUR + timedelta(microseconds=1) for hour in (start, stop))
    numbers = list(station_numbers(connection).items())
    step = max(1, _STATION_HOURS_PER_QUERY // max(stop - start, 1))
    grids = []
    for first in range(0, max(len(numbers), 1), step):
        progress("Loading readings", first / max(len(numbers), 1))
        some = dict(numbers[first : first + step])
        table = read_between(connection, some, since, until)
        grids.append(hourly_grid(table, start, stop, doubted_rows(connection, table, some)))
    progress("Loading readings", 1.0)
    return grids[0] if len(grids) == 1 else join_grids(grids)


def station_spans(connection: sa.Connection, numbers: Iterable[int], since: datetime) -> pd.DataFrame:
    """The `first` and `last` time from `since` on, of each `station` that has one."""
    return _spans_of(connection, numbers, readings.c.time >= since)


def _spans_of(
    connection: sa.Connection, numbers: Iterable[int], when: sa.ColumnElement[bool]
) -> pd.DataFrame:
    query = _spans(when).where(dialect.among(connection, stations_table.c.number, numbers))
    time = KEY_SCHEMA.field("time").type
    schema = pa.schema({"station": pa.int32(), "first": time, "last": time})
    spans: pd.DataFrame = dialect.fetch(connection, query, schema).drop_null().to_pandas()
    return spans


def _spans(when: sa.ColumnElement[bool]) -> sa.Select[int, datetime, datetime]:
    """Each station's first and last reading that meets a condition, at one step into the index each."""
    times = sa.select(readings.c.time).where(readings.c.station == stations_table.c.number, when).limit(1)
    first, last = times.order_by(readings.c.time), times.order_by(readings.c.time.desc())
    return sa.select(stations_table.c.number, first.label("first"), last.label("last"))


def _distinct(rows: pd.DataFrame) -> pd.DataFrame:
    """In the order of the index, and one row for each key."""
    stations, times = rows["station"].to_numpy(), rows["time"].to_numpy("datetime64[us]")
    order = np.lexsort((times, stations))
    if ((np.diff(stations[order]) == 0) & (np.diff(times[order].view(np.int64)) == 0)).any():
        return rows.groupby(KEY, as_index=False).last()
    return rows.take(order)


def _stored_under(connection: sa.Connection, rows: pd.DataFrame) -> pd.DataFrame:
    """The stored rows that have one of these keys. For new hours that costs one look per station."""
    window = readings.c.time.between(rows["time"].min().to_pydatetime(), rows["time"].max().to_pydatetime())
    spans = _spans_of(connection, rows["station"].unique().tolist(), window)
    keys = rows[KEY].merge(spans, on="station")
    if (keys := keys[keys["time"].between(keys["first"], keys["last"])]).empty:
        return rows.iloc[:0]
    with _keys(connection, keys) as matching:
        return read_rows(connection, matching)


@contextmanager
def _keys(connection: sa.Connection, rows: pd.DataFrame) -> Iterator[sa.ColumnElement[bool]]:
    """A condition that picks the stored rows with these keys."""
    wanted = pa.Table.from_pandas(rows[KEY], KEY_SCHEMA, preserve_index=False)
    with dialect.staged(connection, readings, wanted) as keys:
        yield sa.tuple_(readings.c.station, readings.c.time).in_(keys.select())


def _merged(rows: pd.DataFrame, stored: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows to write, completed from the stored ones, and those of them that replace a stored row."""
    rows = rows.reset_index(drop=True)
    old = rows[KEY].merge(stored.assign(known=True), how="left", on=KEY)
    known = old.pop("known").notna().to_numpy()
    merged, differs = rows.copy(), ~known

    def corrected(name: str) -> Mask:
        if name not in rows:
            return np.zeros(len(rows), bool)
        return (rows[name].notna() & (rows[name] != old.get(name))).to_numpy()

    for name in old.columns.drop(KEY):
        kept = old[name]
        if variable_of(name) is None:
            # What was said about a value goes when the value is corrected.
            column = sensor_column(name)
            spoken_of = name.endswith(ERROR_SUFFIX) or (old[column].notna() if column in old else False)
            kept = kept.mask(corrected(column) & spoken_of)
        merged[name] = rows[name].fillna(kept) if name in rows else kept
    for name in rows.columns.drop(KEY):
        differs = differs | corrected(name)
    return merged[differs], merged[differs & known]
