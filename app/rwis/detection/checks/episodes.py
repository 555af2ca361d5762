"""Turns spikes into evidence: a few within a day or two raise an alert."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from rwis.detection.checks.evidence import CONFIRM, Evidence
from rwis.detection.checks.protocol import Check
from rwis.predictors.bundle import PerSensor
from rwis.weather.sensors import Floats, Mask, Rows

_HALF_LIFE_HOURS = 48
_APART_HOURS = 2
"""Spikes in hours that adjoin are one burst, or one front."""
_QUIET_HOURS = 30
"""Only the absence of the next spike shows a repair."""


@dataclass
class Episodes(PerSensor):
    count: Floats
    """Older ones count less."""
    first: Rows
    last: Rows
    size: Floats


class EpisodeCheck(Check[Episodes]):
    raise_at: ClassVar[float]
    """The count that raises an alert, of its only cause. Twice as many confirm it."""

    @classmethod
    def fresh(cls, count: int, hour: int) -> Episodes:
        first, last = np.zeros((2, count), np.intp)
        return Episodes(np.zeros(count, np.float32), first, last, np.zeros(count, np.float32))

    def count(self, hour: int, spiked: Mask, jump: Floats) -> Evidence:
        seen = self.memory
        seen.count *= np.float32(0.5 ** (1 / _HALF_LIFE_HOURS))
        anew = spiked & (seen.count < 0.5)
        seen.first[anew], seen.size[anew] = hour, 0
        seen.count += spiked & (hour - seen.last >= _APART_HOURS)
        np.minimum(seen.count, CONFIRM * self.raise_at, out=seen.count)
        seen.last[spiked] = hour
        np.maximum(seen.size, jump, out=seen.size, where=spiked)
        strength = np.where(spiked, seen.count / self.raise_at, np.nan)
        quiet = hour - seen.last >= _QUIET_HOURS
        return Evidence.of(strength, self.causes[0].code, hour - seen.first, seen.size, quiet)
