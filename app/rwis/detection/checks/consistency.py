"""Readings of one station that cannot all be true, and which of them is to blame."""

import numpy as np

from rwis.detection.checks.evidence import Cause, Evidence
from rwis.detection.checks.protocol import Hour, Scene
from rwis.detection.checks.streaks import Streak, StreakCheck
from rwis.weather.sensors import Floats, Mask, Rows
from rwis.weather.variables import VARIABLES

DEW_OVER_AIR = 1.5  # °C; less is within what two sound instruments differ by in fog
GUST_UNDER_MEAN = 1.0  # m/s
WARM_ROAD = 5.0  # °C
TWINS_APART = 7  # tolerances; a bridge deck and a shaded lane really do differ by several
ROAD_AT_FAULT = 3  # deviations from its neighbours at which the road's temperature is doubted, not the ice
_WINTRY = [VARIABLES["surface_state"].classes.index(name) for name in ("frost", "snow", "ice")]

DEW, GUST, TWINS = (
    Cause(name, "inconsistent", sentence, quantity="difference")
    for name, sentence in {
        "dew_over_air": "cannot be right: the dew point is {amount} above the air",
        "gust_under_mean": "cannot be right: the gust is {amount} below the mean wind",
        "twins_differ": "reads {amount} {direction} than its twin at the station",
    }.items()
)
ICE = Cause("warm_ice", "inconsistent", "shows ice or snow on a road that is too warm for it", "medium")


class ConsistencyCheck(StreakCheck):
    """The first sensor of a pair is blamed unless the neighbours say otherwise."""

    name, causes, yields = "consistency", (DEW, GUST, TWINS, ICE), True
    raise_at, confirm_at = 6, 24

    def __init__(self, scene: Scene, memory: Streak) -> None:
        super().__init__(scene, memory)
        sensors, layout, own = scene.sensors, scene.layout, np.arange(len(scene.sensors))

        def pairs(name: str, other: Rows) -> tuple[Rows, Rows]:
            rows = np.flatnonzero((sensors.beside(name) == own) & (other >= 0))
            return rows, other[rows]

        self.dew = pairs("dew_point", sensors.beside("air_temp"))
        self.gust = pairs("wind_gust", sensors.beside("wind_speed"))
        self.ice = pairs("surface_state", sensors.beside("road_temp"))
        later = np.flatnonzero(sensors.compared_by("level") & (layout.twins >= 0) & (layout.twins < own))
        self.twins, self.twins_apart = (later, layout.twins[later]), TWINS_APART * layout.tolerance[later]

    def step(self, now: Hour) -> Evidence:
        values, deviations = now.values, np.nan_to_num(np.abs(now.residual / now.sigma))
        size, codes = np.full(len(values), np.nan, np.float32), np.zeros(len(values), np.intp)
        explained = self.scene.held_before(self) | now.paused

        def blame(pair: tuple[Rows, Rows], broken: Mask, amount: Floats, cause: Cause) -> None:
            broken = broken & ~explained[pair[0]] & ~explained[pair[1]]
            if not broken.any():
                return
            first, second, either = pair[0][broken], pair[1][broken], cause is not ICE
            swap = deviations[second] > (deviations[first] if either else ROAD_AT_FAULT)
            rows = np.where(swap, second, first)[either | ~swap]
            size[rows] = np.where(swap, -amount[broken], amount[broken])[either | ~swap]
            codes[rows] = cause.code

        twins, dew, gust = (
            values[first] - values[second] for first, second in (self.twins, self.dew, self.gust)
        )
        blame(self.twins, np.abs(twins) > self.twins_apart, twins, TWINS)
        blame(self.dew, dew > DEW_OVER_AIR, dew, DEW)
        # Many stations write a gust of 0 when there was none to report.
        blame(self.gust, (gust < -GUST_UNDER_MEAN) & (values[self.gust[0]] > 0), gust, GUST)
        state, road = values[self.ice[0]], values[self.ice[1]]
        blame(self.ice, (state[:, None] == _WINTRY).any(axis=1) & (road > WARM_ROAD), road, ICE)
        return self.count(now, size, ~np.isnan(values), codes)
