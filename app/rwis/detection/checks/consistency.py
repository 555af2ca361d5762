"""Readings of one station that cannot all be true, and which of them is to blame."""

import numpy as np

from rwis.detection.alerts.sentences import CAUSE
from rwis.predictors.neighbours.baseline import Layout
from rwis.weather.sensors import Floats, Mask, Rows
from rwis.weather.variables import VARIABLES

DEW_OVER_AIR = 1.5  # °C; less is within what two sound instruments differ by in fog
GUST_UNDER_MEAN = 1.0  # m/s
WARM_ROAD = 5.0  # °C
TWINS_APART = 7  # tolerances; a bridge deck and a shaded lane really do differ by several
_WINTRY = [VARIABLES["surface_state"].classes.index(name) for name in ("frost", "snow", "ice")]


class Consistency:
    """The pairs of sensors to compare. The first of a pair is blamed unless neighbours say otherwise."""

    def __init__(self, layout: Layout) -> None:
        sensors, own = layout.sensors, np.arange(len(layout.sensors))

        def pairs(name: str, other: Rows) -> tuple[Rows, Rows]:
            rows = np.flatnonzero((sensors.beside(name) == own) & (other >= 0))
            return rows, other[rows]

        self.dew = pairs("dew_point", sensors.beside("air_temp"))
        self.gust = pairs("wind_gust", sensors.beside("wind_speed"))
        self.ice = pairs("surface_state", sensors.beside("road_temp"))
        later = np.flatnonzero(sensors.compared_by("level") & (layout.twins >= 0) & (layout.twins < own))
        self.twins, self.twins_apart = (later, layout.twins[later]), TWINS_APART * layout.tolerance[later]

    def breaches(self, values: Floats, deviations: Floats, accused: Mask) -> tuple[Floats, Rows, Mask]:
        """Per sensor: the size of a breach that it is blamed for (or NaN), its cause, and if it was tested.

        `deviations` is how far each is from what its neighbours imply. A pair with a sensor that
        another check has `accused` is explained already.
        """
        size, cause = np.full(len(values), np.nan, np.float32), np.zeros(len(values), np.intp)
        tested, deviations = ~np.isnan(values), np.nan_to_num(np.abs(deviations))

        def blame(
            pair: tuple[Rows, Rows], broken: Mask, amount: Floats, name: str, either: bool = True
        ) -> None:
            broken = broken & ~accused[pair[0]] & ~accused[pair[1]]
            if not broken.any():
                return
            first, second = pair[0][broken], pair[1][broken]
            swap = deviations[second] > (deviations[first] if either else 3)
            rows = np.where(swap, second, first)[either | ~swap]
            size[rows], cause[rows] = (
                np.where(swap, -amount[broken], amount[broken])[either | ~swap],
                CAUSE[name],
            )

        def gap(pair: tuple[Rows, Rows]) -> Floats:
            return values[pair[0]] - values[pair[1]]

        blame(self.twins, np.abs(gap(self.twins)) > self.twins_apart, gap(self.twins), "twins_differ")
        blame(self.dew, gap(self.dew) > DEW_OVER_AIR, gap(self.dew), "dew_over_air")
        # Many stations write a gust of 0 when there was none to report.
        blame(
            self.gust,
            (gap(self.gust) < -GUST_UNDER_MEAN) & (values[self.gust[0]] > 0),
            gap(self.gust),
            "gust_under_mean",
        )
        state, road = values[self.ice[0]], values[self.ice[1]]
        blame(
            self.ice,
            (state[:, None] == _WINTRY).any(axis=1) & (road > WARM_ROAD),
            road,
            "warm_ice",
            either=False,
        )
        return size, cause, tested
