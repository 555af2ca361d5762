"""Spikes that never reach the hourly grid, because a good reading of the same hour stands in for them."""

from dataclasses import dataclass

import numpy as np

from rwis.detection.checks.evidence import Cause, Evidence
from rwis.detection.checks.protocol import Check, Hour
from rwis.predictors.bundle import PerSensor
from rwis.weather.sensors import Floats, Rows

STRAY_READINGS = Cause(
    "stray_readings",
    "spikes",
    "jumps by as much as {amount} and back in single readings",
    "medium",
    "difference",
)
_HALF_LIFE_HOURS = 48
_EPISODES = 3.5
"""Raises an alert: four within a day. Twice as many confirm it."""
_APART_HOURS = 2
"""Flagged readings in hours that adjoin are one burst, or one front."""
_LEAST_TOLERANCES = 2.5
"""Smaller jumps are often a shower or the sun."""
_QUIET_HOURS = 30
"""Only the absence of the next spike shows a repair."""


@dataclass
class Episodes(PerSensor):
    count: Floats
    """Older ones count less."""
    first: Rows
    last: Rows
    size: Floats


class BetweenHoursCheck(Check[Episodes]):
    name, causes = "between_hours", (STRAY_READINGS,)
    discredits = False
    yields = True

    @classmethod
    def fresh(cls, count: int, hour: int) -> Episodes:
        first, last = np.zeros((2, count), np.intp)
        return Episodes(np.zeros(count, np.float32), first, last, np.zeros(count, np.float32))

    def step(self, now: Hour) -> Evidence:
        seen, jump = self.memory, np.zeros_like(now.values)
        jump[list(now.passed_over)] = list(now.passed_over.values())
        spiked = jump >= _LEAST_TOLERANCES * self.scene.sensors.fact("tolerance")
        seen.count *= np.float32(0.5 ** (1 / _HALF_LIFE_HOURS))
        anew = spiked & (seen.count < 0.5)
        seen.first[anew], seen.size[anew] = now.hour, 0
        seen.count += spiked & (now.hour - seen.last >= _APART_HOURS)
        np.minimum(seen.count, 2 * _EPISODES, out=seen.count)
        seen.last[spiked] = now.hour
        np.maximum(seen.size, jump, out=seen.size, where=spiked)
        strength = np.where(spiked, seen.count / _EPISODES, np.nan)
        quiet = now.hour - seen.last >= _QUIET_HOURS
        return Evidence.of(strength, STRAY_READINGS.code, now.hour - seen.first, seen.size, quiet)
