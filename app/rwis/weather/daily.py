"""Daily means: small enough to keep for years. Days are UTC days, counted from 1970-01-01."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rwis.weather.grid import HALF_HOUR, HOUR_US, Grid, possible
from rwis.weather.sensors import Floats, Sensors

DAY = 24
DAY_US = DAY * HOUR_US
_QUARTERS = 4
_CELLS_AT_ONCE = 4_000_000
"""Averaging takes several copies of the hours."""


@dataclass
class DailyMeans:
    sensors: Sensors
    start: int
    values: Floats
    """Sensors by days, from the day `start`; NaN for none."""

    @property
    def stop(self) -> int:
        return self.start + int(self.values.shape[1])

    def before(self, hour: int) -> "DailyMeans":
        """The days that were over by this hour."""
        return DailyMeans(self.sensors, self.start, self.values[:, : max(hour // DAY - self.start, 0)])


def days_of(times: "pd.Series[pd.Timestamp]") -> list[int]:
    """The days whose means readings at these times may enter."""
    days = (
        (times + HALF_HOUR - pd.Timedelta(microseconds=1)).to_numpy("datetime64[us]").astype("datetime64[D]")
    )
    return sorted(pd.unique(days.astype(np.int64)).tolist())


def day_means(hours: Floats) -> Floats:
    """Rows by whole days of hours, as rows by days.

    Each quarter of a day counts alike and needs a reading, or a station that sleeps at night would seem warm.
    """
    quarters = hours.reshape(len(hours), hours.shape[1] // DAY, _QUARTERS, DAY // _QUARTERS)
    with np.errstate(invalid="ignore"):
        each = np.nansum(quarters, axis=3) / (~np.isnan(quarters)).sum(axis=3, dtype=np.float32)
    means: Floats = each.mean(axis=2)
    return means


def daily_means(grid: Grid) -> DailyMeans:
    """Of the sensors that can drift, on every day that the grid touches."""
    rows = np.flatnonzero(grid.sensors.fact("least_drift") > 0)
    sensors, start = Sensors(grid.sensors.ids[row] for row in rows), grid.start // DAY
    bare = Grid(grid.sensors, grid.start, grid.values)
    means = np.empty((len(rows), -(-grid.stop // DAY) - start), np.float32)
    step = max(_CELLS_AT_ONCE // (DAY * max(len(grid.sensors), 1)), 1)
    for first in range(0, means.shape[1], step):
        days = means[:, first : first + step]
        hours = bare.between(DAY * (start + first), DAY * (start + first + days.shape[1]))
        days[:] = day_means(possible(hours.values[rows], sensors))
    return DailyMeans(sensors, start, means)
