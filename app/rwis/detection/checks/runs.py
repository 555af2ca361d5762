"""Runs of one value. Whatever asks if a sensor is stuck measures the run here, and sets its own limits."""

from dataclasses import dataclass

import numpy as np

from rwis.compiled import compiled
from rwis.predictors.bundle import PerSensor
from rwis.weather.sensors import Floats, Mask, Rows

FINE_REPEATS = 0.35
"""A sensor that repeats fewer of its readings than this resolves small changes."""
WEATHER_MOVED = 2
"""Tolerances. Where what was expected spans this much, a sound sensor would have changed."""
FOG_WITHIN = 6
"""% of saturation. In fog a sound element rests at its own top, which may be as low as 94 %."""
_USUAL_RATE, _LONGEST_USUAL = 0.03, 6  # The usual run is of the last 30 or so, and no fault stretches it.

Run = tuple[np.float32, int, np.float32, np.float32]
"""Its value, its readings, and the least and most that was expected meanwhile."""
NO_RUN: Run = np.float32(np.nan), 0, np.float32(np.nan), np.float32(np.nan)


@compiled
def extended(run: Run, reading: np.float32, expected: np.float32) -> Run:
    """The run after one more reading: a new one, of length 1, if that differs."""
    value, readings, low, high = run
    if reading != value:
        return reading, 1, expected, expected
    return value, readings + 1, np.fmin(low, expected), np.fmax(high, expected)


@dataclass
class Runs(PerSensor):
    """Each sensor's current `Run`."""

    value: Floats
    readings: Rows
    low: Floats
    high: Floats
    first: Rows
    """The hour in which it began."""
    usual: Floats
    """How many readings the sensor's earlier runs have had, on average."""

    @classmethod
    def fresh(cls, count: int) -> "Runs":
        value, low, high = np.full((3, count), np.nan, np.float32)
        readings, first = np.zeros((2, count), np.intp)
        return cls(value, readings, low, high, first, np.full(count, 2, np.float32))

    def extend(self, hour: int, values: Floats, expected: Floats) -> Mask:
        """Take in an hour, and say which sensors changed."""
        ended = np.clip(self.readings, 1, _LONGEST_USUAL)
        _extend_each(self.value, self.readings, self.low, self.high, values, np.ascontiguousarray(expected))
        changed: Mask = ~np.isnan(values) & (self.readings == 1)
        self.usual += _USUAL_RATE * (ended - self.usual) * changed
        self.first[changed] = hour
        return changed


@compiled
def _extend_each(value: Floats, count: Rows, low: Floats, high: Floats, read: Floats, due: Floats) -> None:
    for i in range(len(read)):
        if not np.isnan(read[i]):
            value[i], count[i], low[i], high[i] = extended(
                (value[i], count[i], low[i], high[i]), read[i], due[i]
            )
