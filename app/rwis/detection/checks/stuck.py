"""A sensor that repeats one value for longer than weather can explain, and a station that does so as a whole.

The fault classifier usually sees a flat line sooner. These rules need no training and no neighbours.
"""

import numpy as np

from rwis.detection.checks.evidence import CONFIRM, Cause, Evidence
from rwis.detection.checks.protocol import Check, Hour, Scene
from rwis.detection.checks.runs import FINE_REPEATS, FOG_WITHIN, WEATHER_MOVED, Runs
from rwis.weather.sensors import Mask

FROZEN_READINGS = 6
_FROZEN_SENSORS = 3
_CALM_HOURS = 22
_MELTING_WITHIN = 1  # °C of freezing
_RESTING_FACTOR = 4
"""Melting ice holds a road near 0 °C, and fog holds humidity at its top, for days."""
_COARSE_FACTOR = 2
"""Where the neighbours hardly moved either, a coarse sensor may rightly stand still."""
_EARLY_SHARE = 0.75
"""While the weather moves, this share of `stuck_hours` is enough."""

STUCK = Cause(
    "stuck", "stuck", "is stuck at {value} while the weather at {neighbours} changes", "high", "value"
)
FLAT = Cause("flat", "stuck", "is stuck at {value}", "high", "value")
FROZEN = Cause(
    "frozen_station", "stuck", "repeats {value}, and nothing else at the station changes", "high", "value"
)


class StuckCheck(Check[Runs]):
    name, causes = "stuck", (STUCK, FLAT, FROZEN)

    def __init__(self, scene: Scene, memory: Runs) -> None:
        super().__init__(scene, memory)
        sensors = scene.sensors
        self.limit, self.tolerance = sensors.fact("stuck_hours"), sensors.fact("tolerance")
        self.ceiling, self.station = sensors.fact("ceiling"), sensors.station_codes
        self.wind, self.road = sensors.compared_by("speed"), sensors.measuring("road_temp")
        self.restless, self.continuous = ~np.isnan(self.limit), ~sensors.compared_by("events")

    @classmethod
    def fresh(cls, count: int, hour: int) -> Runs:
        return Runs.fresh(count)

    def step(self, now: Hour) -> Evidence:
        runs, seen = self.memory, ~np.isnan(now.values)
        self.earlier_readings = runs.readings.copy()
        changed = runs.extend(now.hour, now.values, self.scene.window.expected[:, now.column])

        calm = self.wind & (runs.value == 0)
        resting = self.road & (np.abs(runs.value) <= _MELTING_WITHIN)
        resting |= runs.value >= self.ceiling - FOG_WITHIN
        span = np.where(calm, runs.high, runs.high - runs.low) / self.tolerance
        moved, coarse = span >= WEATHER_MOVED, calm | (runs.usual > 1 / (1 - FINE_REPEATS))
        excused = np.where(coarse & (span < WEATHER_MOVED), _COARSE_FACTOR, 1)
        excused[resting & ~(span > 2 * WEATHER_MOVED)] = _RESTING_FACTOR
        strength = runs.readings / (np.where(calm, _CALM_HOURS, self.limit) * excused)
        strength = np.where(
            moved & ~resting & ~calm, CONFIRM * strength * (strength >= _EARLY_SHARE), strength
        )
        cause = np.where(moved, STUCK.code, FLAT.code)

        frozen = self._frozen(seen & self.restless, calm | resting)
        inside = frozen[self.station] & self.continuous & (runs.readings >= FROZEN_READINGS)
        strength = np.where(inside, np.fmax(strength, runs.readings / FROZEN_READINGS), strength)
        cause[inside] = FROZEN.code
        return Evidence.of(
            np.where(seen, strength, np.nan), cause, now.hour - runs.first, runs.value, changed
        )

    def _frozen(self, reporting: Mask, at_rest: Mask) -> Mask:
        """Per station: several sensors that ought to move, and not one that does."""
        moving = np.bincount(self.station, reporting & (self.memory.readings < FROZEN_READINGS))
        frozen: Mask = (moving == 0) & (np.bincount(self.station, reporting & ~at_rest) >= _FROZEN_SENSORS)
        return frozen
