"""A network that faults are seeded into, and the hours in it that were healthy to begin with."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rwis.evaluation.faults import Fault
from rwis.weather.grid import Grid, possible
from rwis.weather.neighbours import nearest, places
from rwis.weather.sensors import Floats, Mask, Sensors, take_rows

_MARGIN_HOURS = 48
_RECOVERY_HOURS = 72
_MOST_MISSING = 0.4
_TRIES = 10


@dataclass(frozen=True)
class Network:
    stations: pd.DataFrame
    grid: Grid
    cut: int
    """The first scored hour."""
    doubtful: Mask
    """By sensor and hour: looks faulty before any seeding, so is neither seeded nor scored."""

    @property
    def monitored(self) -> Mask:
        return np.isin(self.grid.sensors.stations, self.stations["station"][self.stations["kind"] == "rwis"])

    def place(self, row: int, shape: str, hours: int, size: float, rng: np.random.Generator) -> Fault | None:
        """The fault at a random time when the sensor is healthy and mostly reporting, if one is found."""
        grid = self.grid
        latest = grid.stop - hours - _RECOVERY_HOURS
        for start in rng.integers(self.cut, latest, _TRIES).tolist() if latest > self.cut else ():
            during = slice(start - grid.start, start - grid.start + hours)
            missing = np.isnan(grid.values[row, during]).mean()
            if missing <= _MOST_MISSING and not self.doubtful[row, during].any():
                return Fault(grid.sensors.ids[row], shape, start, start + hours, size)
        return None


def with_margin(doubtful: Mask) -> Mask:
    """Those hours, and two days around them."""
    around = pd.DataFrame(doubtful.T).rolling(2 * _MARGIN_HOURS + 1, center=True, min_periods=1).max()
    return around.to_numpy(bool).T


def neighbours_median(values: Floats, grid: Grid, stations: pd.DataFrame, count: int) -> Floats:
    """The median of the nearest sensors that report; for a yes-or-no value, their majority vote."""
    others = nearest(grid.sensors, places(grid.sensors, stations), count)
    medians = [pd.DataFrame(take_rows(values, rows)).median() for rows in others]
    return np.array(medians, np.float32).reshape(values.shape)


def gross_errors(grid: Grid, stations: pd.DataFrame) -> Mask:
    """Hours that are plainly wrong in hindsight, by rules that share nothing with any detector here.

    They are impossible, in a day that is 4 tolerances off the neighbours' median or does not move at
    all, or in a week when a vane is mostly 60° off, or rain or fog shows in half of the hours when
    the neighbours had none.
    """
    sensors, values = grid.sensors, possible(grid.values, grid.sensors)
    # Sites at different heights differ for good, in pressure above all.
    level = np.where(sensors.compared_by("level"), pd.DataFrame(values.T).median(), 0).astype(np.float32)
    usual = neighbours_median(values - level[:, None], grid, stations, 7) + level[:, None]
    day = pd.DataFrame(values.T).rolling(24, center=True, min_periods=12)
    flat = (day.max() == day.min()).to_numpy().T & ~np.isnan(sensors.fact("stuck_hours"))[:, None]
    miss = (
        pd.DataFrame(np.abs(values - usual).T).rolling(24, center=True, min_periods=12).median().to_numpy().T
    )
    far = (miss > 4 * sensors.fact("tolerance")[:, None]) & sensors.compared_by("level", "speed")[:, None]
    clear = np.nan_to_num(sensors.fact("ceiling"))[:, None]
    alone = pd.DataFrame(np.where((usual == clear) & ~np.isnan(values), values != clear, np.nan).T)
    phantom = alone.rolling(168, center=True, min_periods=24).mean().to_numpy().T >= 0.5
    wrong: Mask = (
        flat | far | phantom & sensors.measuring("precip_type", "precip_rate", "visibility")[:, None]
    )
    vanes = np.flatnonzero(sensors.compared_by("angle"))
    angles = Grid(Sensors(sensors.ids[row] for row in vanes), grid.start, np.radians(values[vanes]))
    east, north = (neighbours_median(part(angles.values), angles, stations, 7) for part in (np.sin, np.cos))
    agreement = pd.DataFrame(np.cos(angles.values - np.arctan2(east, north)).T)
    wrong[vanes] |= agreement.rolling(168, center=True, min_periods=24).median().to_numpy().T < 0.5
    for sensor, hour in grid.impossible:
        wrong[sensors.rows([sensor]), hour - grid.start] = True
    return wrong
