"""The hourly grid: hour t is the reading nearest to t within 30 minutes, the later one on a tie.

Hours are counted from 1970-01-01 00:00 UTC. A reading at half past belongs to the hour before it,
so hour t takes the readings in (t - 30 min, t + 30 min] and closes at t + 30 min. A reading that is known
by then to be wrong is taken only if the hour has no other.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rwis.weather.sensors import Floats, Mask, Rows, Sensors, sensor_id, take_rows
from rwis.weather.variables import ERROR_SUFFIX, variable_of

Micros = NDArray[np.int64]
"""Times as microseconds since 1970."""
HALF_HOUR = timedelta(minutes=30)
CALM = 0.3  # m/s: too little to turn a vane
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
HOUR_US = 3_600_000_000


def hour_of(time: datetime) -> int:
    """The hour that a reading taken at this time belongs to."""
    return -((_EPOCH + HALF_HOUR - time) // timedelta(hours=1))


def hours_of(times: Micros) -> NDArray[np.int64]:
    """`hour_of` for many times."""
    return -((HOUR_US // 2 - times) // HOUR_US)


def hour_opens(hour: int) -> int:
    """The first microsecond that belongs to an hour."""
    return hour * HOUR_US - HOUR_US // 2 + 1


def micros_of(time: datetime) -> int:
    return (time - _EPOCH) // timedelta(microseconds=1)


def micros_in(readings: pd.DataFrame) -> Micros:
    """The times of a readings table."""
    return pd.DatetimeIndex(readings["time"]).as_unit("us").to_numpy("datetime64[us]").view(np.int64)


def instant_of(micros: int) -> datetime:
    return _EPOCH + timedelta(microseconds=int(micros))


def time_of(hour: int) -> datetime:
    return _EPOCH + timedelta(hours=int(hour))


def first_hour_from(time: datetime) -> int:
    """The first hour at or after this time: where "until" this time stops."""
    return -((_EPOCH - time) // timedelta(hours=1))


def last_closed_hour(now: datetime) -> int:
    return hour_of(now) - 1


@dataclass
class Grid:
    sensors: Sensors
    start: int
    values: Floats
    """Sensors by hours. NaN is no reading; a category is its place in the variable's classes."""
    impossible: dict[tuple[str, int], float] = field(default_factory=dict)
    """By sensor and hour: a value outside the variable's range, from any reading of that hour."""
    errors: dict[tuple[str, int], str] = field(default_factory=dict)
    """By sensor and hour: a fault that the device reported, in any reading of that hour."""
    flagged: set[tuple[str, int]] = field(default_factory=set)
    """The sensors and hours whose value was flagged as a jump when the hour closed."""
    passed_over: dict[tuple[str, int], float] = field(default_factory=dict)
    """By sensor and hour: how far from its sound value a reading was that was flagged as a jump."""

    @property
    def hours(self) -> int:
        return int(self.values.shape[1])

    @property
    def stop(self) -> int:
        """The first hour after the grid."""
        return self.start + self.hours

    def between(self, start: int, stop: int) -> "Grid":
        """The hours from `start` up to but not including `stop`; those outside this grid are empty."""
        values = np.full((len(self.sensors), max(stop - start, 0)), np.nan, np.float32)
        first, last = max(start, self.start), min(stop, self.stop)
        if first < last:
            values[:, first - start : last - start] = self.values[:, first - self.start : last - self.start]
        impossible = {key: value for key, value in self.impossible.items() if start <= key[1] < stop}
        errors = {key: text for key, text in self.errors.items() if start <= key[1] < stop}
        flagged = {key for key in self.flagged if start <= key[1] < stop}
        passed_over = {key: jump for key, jump in self.passed_over.items() if start <= key[1] < stop}
        return Grid(self.sensors, start, values, impossible, errors, flagged, passed_over)

    def of(self, sensors: Sensors) -> Floats:
        """The values in another order of sensors."""
        return take_rows(self.values, self.sensors.rows(sensors.ids))


def possible(values: Floats, sensors: Sensors, rows: Rows | slice = slice(None)) -> Floats:
    """These rows, with NaN for values outside their variable's range, and for a direction in a calm."""
    own, low, high = values[rows], sensors.fact("low")[rows, None], sensors.fact("high")[rows, None]
    outside = (high > low) & ((own < low) | (own > high))
    vanes = sensors.compared_by("angle")[rows]
    outside[vanes] |= take_rows(values, sensors.beside("wind_speed")[rows][vanes]) < CALM
    return np.where(outside, np.float32(np.nan), own)


def hourly_grid(
    readings: pd.DataFrame,
    start: int | None = None,
    stop: int | None = None,
    doubted: Mapping[str, Mask] | None = None,
) -> Grid:
    """A readings table as a grid, by default over all its hours. Sensors are sorted by id.

    Of two readings with the same station and time, the later row counts. `doubted` gives by column the
    rows that were flagged as jumps when their hour closed.
    """
    micros = micros_in(readings)
    hours = hours_of(micros)
    if start is None:
        start = int(hours.min()) if len(hours) else 0
    if stop is None:
        stop = int(hours.max()) + 1 if len(hours) else start
    codes, stations = pd.factorize(readings["station"])
    away = micros - hours * HOUR_US
    # The best reading of each station and hour comes last.
    order = np.lexsort((away, -np.abs(away), hours, codes))
    order = order[(hours[order] >= start) & (hours[order] < stop)]
    codes, hours, names = codes[order], hours[order], list(stations)
    cells = codes * (stop - start) + (hours - start)

    series: dict[str, Floats] = {}
    impossible: dict[tuple[str, int], float] = {}
    errors: dict[tuple[str, int], str] = {}
    flagged: set[tuple[str, int]] = set()
    passed_over: dict[tuple[str, int], float] = {}
    for column in dict.fromkeys(name.removesuffix(ERROR_SUFFIX) for name in readings.columns):
        variable = variable_of(column)
        if variable is None:
            continue
        values = column_numbers(readings, column)[order]
        present, seen = ~np.isnan(values), ~np.isnan(values)
        jumped = doubted[column][order] if doubted and column in doubted else np.zeros_like(seen)
        wrong, ids = jumped.copy(), [sensor_id(name, column) for name in names]
        if not variable.classes:
            for row in np.flatnonzero((values < variable.low) | (values > variable.high)):
                impossible[ids[codes[row]], int(hours[row])], wrong[row] = float(values[row]), True
        if column + ERROR_SUFFIX in readings:
            texts = readings[column + ERROR_SUFFIX].to_numpy(object)[order]
            for row in np.flatnonzero(pd.notna(texts)):
                errors[ids[codes[row]], int(hours[row])] = str(texts[row])
                seen[row] = wrong[row] = True
        table = np.full((len(names), stop - start), np.nan, np.float32)
        by_cell = table.reshape(-1)
        best = _last_of_each(cells, present & ~wrong)
        by_cell[cells[best]] = values[best]
        jumps = np.flatnonzero(jumped)
        for row, size in zip(jumps, np.abs(values[jumps] - by_cell[cells[jumps]]).tolist(), strict=True):
            key = ids[codes[row]], int(hours[row])
            if np.isnan(size):
                flagged.add(key)
            else:
                passed_over[key] = max(size, passed_over.get(key, 0.0))
        best = _last_of_each(cells, present & wrong)
        best = best[np.isnan(by_cell[cells[best]])]
        by_cell[cells[best]] = values[best]
        for code in np.unique(codes[seen]):
            series[ids[code]] = table[code]
    ids = sorted(series)
    stacked = np.array([series[sensor] for sensor in ids], np.float32).reshape(len(ids), stop - start)
    return Grid(Sensors(ids), start, stacked, impossible, errors, flagged, passed_over)


def join_grids(grids: Sequence[Grid]) -> Grid:
    """One grid from several that cover different hours."""
    sensors = Sensors(sorted({sensor for grid in grids for sensor in grid.sensors.ids}))
    start, stop = min(grid.start for grid in grids), max(grid.stop for grid in grids)
    joined = Grid(sensors, start, np.full((len(sensors), stop - start), np.nan, np.float32))
    for grid in grids:
        joined.values[sensors.rows(grid.sensors.ids), grid.start - start : grid.stop - start] = grid.values
        joined.impossible |= grid.impossible
        joined.errors |= grid.errors
        joined.flagged |= grid.flagged
        joined.passed_over |= grid.passed_over
    return joined


def _last_of_each(cells: Rows, chosen: Mask) -> Rows:
    """Of the chosen rows, which are in order of cell, the last of each cell."""
    rows = np.flatnonzero(chosen)
    last: Rows = rows[np.diff(cells[rows], append=-1) != 0]
    return last


def column_numbers(readings: pd.DataFrame, column: str) -> Floats:
    """A sensor's column, with a category as its place in the variable's classes."""
    classes = variable.classes if (variable := variable_of(column)) else ()
    if column not in readings:
        return np.full(len(readings), np.nan, np.float32)
    if not classes:
        return readings[column].to_numpy(np.float32, na_value=np.nan)
    codes, names = pd.factorize(readings[column])
    places = [classes.index(name) if name in classes else np.nan for name in names]
    return np.array([*places, np.nan], np.float32)[codes]
