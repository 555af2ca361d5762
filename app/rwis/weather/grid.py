"""The hourly grid: hour t is the reading nearest to t within 30 minutes, the later one on a tie.

Hours are counted from 1970-01-01 00:00 UTC. A reading at half past belongs to the hour before it,
so hour t takes the readings in (t - 30 min, t + 30 min] and closes at t + 30 min.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd

from rwis.weather.sensors import Floats, Mask, Sensors, sensor_id, take_rows
from rwis.weather.variables import ERROR_SUFFIX, variable_of

HALF_HOUR = timedelta(minutes=30)
CALM = 0.3  # m/s: too little to turn a vane
_STRAY_DAYS = 90
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_HOUR_US = 3_600_000_000


def hour_of(time: datetime) -> int:
    """The hour that a reading taken at this time belongs to."""
    return -((_EPOCH + HALF_HOUR - time) // timedelta(hours=1))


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
        return Grid(self.sensors, start, values, impossible, errors)

    def of(self, sensors: Sensors) -> Floats:
        """The values in another order of sensors."""
        return take_rows(self.values, self.sensors.rows(sensors.ids))


def possible(values: Floats, sensors: Sensors) -> Floats:
    """The values, with NaN for those outside their variable's range, and for a direction in a calm."""
    low, high = sensors.fact("low")[:, None], sensors.fact("high")[:, None]
    outside = (high > low) & ((values < low) | (values > high))
    vanes = sensors.compared_by("angle")
    outside[vanes] |= take_rows(values, sensors.beside("wind_speed")[vanes]) < CALM
    return np.where(outside, np.float32(np.nan), values)


def strays(times: "pd.Series[pd.Timestamp]") -> Mask:
    """The few times that lie months from all the rest, as from a logger whose clock was reset."""
    days, codes = np.unique(times.to_numpy("datetime64[us]").astype("datetime64[D]"), return_inverse=True)
    spell = np.r_[0, np.cumsum(np.diff(days) > np.timedelta64(_STRAY_DAYS, "D"))][codes]
    solid = np.flatnonzero(np.bincount(spell) >= 0.01 * len(spell))
    outside: Mask = (spell < solid.min(initial=len(spell))) | (spell > solid.max(initial=-1))
    return outside & (len(solid) > 0)


def hourly_grid(readings: pd.DataFrame, start: int | None = None, stop: int | None = None) -> Grid:
    """A readings table as a grid, by default over all its hours. Sensors are sorted by id.

    Of two readings with the same station and time, the later row counts.
    """
    micros = pd.DatetimeIndex(readings["time"]).as_unit("us").to_numpy("datetime64[us]").astype(np.int64)
    hours = -((_HOUR_US // 2 - micros) // _HOUR_US)
    if start is None:
        start = int(hours.min()) if len(hours) else 0
    if stop is None:
        stop = int(hours.max()) + 1 if len(hours) else start
    codes, stations = pd.factorize(readings["station"])
    away = micros - hours * _HOUR_US
    # The best reading of each station and hour comes last.
    order = np.lexsort((away, -np.abs(away), hours, codes))
    order = order[(hours[order] >= start) & (hours[order] < stop)]
    codes, hours, names = codes[order], hours[order], list(stations)
    cells = codes * (stop - start) + (hours - start)

    series: dict[str, Floats] = {}
    impossible: dict[tuple[str, int], float] = {}
    errors: dict[tuple[str, int], str] = {}
    for column in dict.fromkeys(name.removesuffix(ERROR_SUFFIX) for name in readings.columns):
        variable = variable_of(column)
        if variable is None:
            continue
        values = _numbers(readings, column, variable.classes)[order]
        seen = ~np.isnan(values)
        best = np.flatnonzero(seen)
        best = best[np.diff(cells[best], append=-1) != 0]
        table = np.full((len(names), stop - start), np.nan, np.float32)
        table.reshape(-1)[cells[best]] = values[best]
        if not variable.classes:
            for row in np.flatnonzero((values < variable.low) | (values > variable.high)):
                impossible[sensor_id(names[codes[row]], column), int(hours[row])] = float(values[row])
        if column + ERROR_SUFFIX in readings:
            texts = readings[column + ERROR_SUFFIX].to_numpy(object)[order]
            for row in np.flatnonzero(pd.notna(texts)):
                errors[sensor_id(names[codes[row]], column), int(hours[row])] = str(texts[row])
                seen[row] = True
        for code in np.unique(codes[seen]):
            series[sensor_id(names[code], column)] = table[code]
    ids = sorted(series)
    stacked = np.array([series[sensor] for sensor in ids], np.float32).reshape(len(ids), stop - start)
    return Grid(Sensors(ids), start, stacked, impossible, errors)


def join_grids(grids: Sequence[Grid]) -> Grid:
    """One grid from several that cover different hours."""
    sensors = Sensors(sorted({sensor for grid in grids for sensor in grid.sensors.ids}))
    start, stop = min(grid.start for grid in grids), max(grid.stop for grid in grids)
    joined = Grid(sensors, start, np.full((len(sensors), stop - start), np.nan, np.float32))
    for grid in grids:
        joined.values[sensors.rows(grid.sensors.ids), grid.start - start : grid.stop - start] = grid.values
        joined.impossible |= grid.impossible
        joined.errors |= grid.errors
    return joined


def _numbers(readings: pd.DataFrame, column: str, classes: tuple[str, ...]) -> Floats:
    if column not in readings:
        return np.full(len(readings), np.nan, np.float32)
    if not classes:
        return readings[column].to_numpy(np.float32, na_value=np.nan)
    places = pd.Index(classes).get_indexer(pd.Index(readings[column], dtype="str"))
    return np.where(places < 0, np.nan, places).astype(np.float32)
