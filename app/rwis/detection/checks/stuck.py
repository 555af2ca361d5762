"""A sensor that repeats one value for longer than weather can explain, and a station that does so as a whole.

The judge usually sees a flat line sooner. These rules need no training and no neighbours.
"""

from dataclasses import dataclass

import numpy as np

from rwis.detection.alerts.sentences import CAUSE
from rwis.detection.checks.evidence import Evidence
from rwis.predictors.bundle import PerSensor
from rwis.weather.sensors import Floats, Mask, Rows, Sensors

FROZEN_READINGS = 6
FINE_REPEATS = 0.35
"""A sensor that repeats fewer of its readings than this resolves small changes."""
_FROZEN_SENSORS = 3
_CALM_HOURS = 22
_RESTING_FACTOR = 4
"""Melting ice holds a road near 0 °C, and fog holds humidity at 100 %, for days."""


@dataclass
class Runs(PerSensor):
    """Each sensor's current run of one value, and the span of what was expected meanwhile."""

    value: Floats
    first: Rows
    readings: Rows
    low: Floats
    high: Floats
    usual: Floats
    """How many readings its earlier runs have had, on average."""

    @classmethod
    def fresh(cls, count: int) -> "Runs":
        unknown = np.full(count, np.nan, np.float32)
        return cls(
            unknown,
            np.zeros(count, np.intp),
            np.zeros(count, np.intp),
            unknown.copy(),
            unknown.copy(),
            np.full(count, 2, np.float32),
        )


class StuckCheck:
    def __init__(self, sensors: Sensors) -> None:
        self.limit, self.tolerance = sensors.fact("stuck_hours"), sensors.fact("tolerance")
        self.ceiling, self.station = sensors.fact("ceiling"), sensors.station_codes
        self.wind, self.road = sensors.compared_by("speed"), sensors.measuring("road_temp")
        self.restless, self.continuous = ~np.isnan(self.limit), ~sensors.compared_by("events")

    def step(self, runs: Runs, hour: int, values: Floats, expected: Floats) -> Evidence:
        seen = ~np.isnan(values)
        changed = seen & (values != runs.value)
        runs.usual += 0.03 * (np.clip(runs.readings, 1, 6) - runs.usual) * changed
        np.copyto(runs.value, values, where=changed)
        runs.first[changed], runs.readings[changed] = hour, 0
        runs.low[changed] = runs.high[changed] = np.nan
        runs.readings += seen
        np.fmin(runs.low, expected, out=runs.low, where=seen)
        np.fmax(runs.high, expected, out=runs.high, where=seen)

        calm = self.wind & (runs.value == 0)
        resting = (self.road & (np.abs(runs.value) <= 1)) | (runs.value >= self.ceiling - 1)
        moved = np.where(calm, runs.high, runs.high - runs.low) / self.tolerance
        limit = np.where(calm, _CALM_HOURS, self.limit)
        # Where the neighbours hardly moved either, a coarse sensor may rightly stand still.
        coarse = calm | (runs.usual > 1 / (1 - FINE_REPEATS))
        excused = np.where(resting & ~(moved > 4), _RESTING_FACTOR, np.where(coarse & (moved < 2), 2, 1))
        strength = runs.readings / (limit * excused)
        strength = np.where((moved >= 2) & ~resting & ~calm, 2 * strength * (strength >= 0.75), strength)
        cause = np.where(moved >= 2, CAUSE["stuck"], CAUSE["flat"])

        frozen = self._frozen(seen & self.restless, calm | resting, runs.readings)
        inside = frozen[self.station] & self.continuous & (runs.readings >= FROZEN_READINGS)
        strength = np.where(inside, np.fmax(strength, runs.readings / FROZEN_READINGS), strength)
        cause[inside] = CAUSE["frozen_station"]
        return Evidence.of(np.where(seen, strength, np.nan), cause, hour - runs.first, runs.value, changed)

    def _frozen(self, reporting: Mask, at_rest: Mask, readings: Rows) -> Mask:
        """Per station: several sensors that ought to move, and not one that does."""
        moving = np.bincount(self.station, reporting & (readings < FROZEN_READINGS))
        frozen: Mask = (moving == 0) & (np.bincount(self.station, reporting & ~at_rest) >= _FROZEN_SENSORS)
        return frozen
