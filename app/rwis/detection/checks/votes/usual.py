"""How far a predictor usually errs, and evidence that gathers while it errs by more."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rwis.detection.checks.evidence import CONFIRM, RAISE, Evidence
from rwis.predictors.bundle import PerSensor
from rwis.weather.sensors import Floats, Mask, Rows

MEMORY_READINGS = 30 * 24
_GUESS_READINGS = 12
"""What the first guess at an error is worth."""
_MOST_ERRORS = 4
"""No reading counts as more than this many usual errors, so that a fault teaches little."""
_LEAST_ERROR = 0.05


def learn_usual(usual: Floats, learned: Floats, error: NDArray[np.floating], trusted: Mask) -> None:
    """Move the running mean `usual`, of so many `learned` readings, towards this hour's absolute error."""
    counted = trusted & ~np.isnan(error)
    learned += counted & (learned < MEMORY_READINGS)
    step = (np.clip(error, _LEAST_ERROR, _MOST_ERRORS * usual) - usual) / (learned + _GUESS_READINGS)
    np.add(usual, step, out=usual, where=counted)


@dataclass
class Tally(PerSensor):
    """Page's cumulative sum, as a multiple of its limit."""

    level: Floats
    first: Rows
    """The hour in which it last left 0."""

    def add(self, hour: int, score: NDArray[np.floating], cause: Rows | int, size: Floats) -> Evidence:
        """`score` is NaN without a vote. Only an hour that adds to the sum objects."""
        self.first[self.level == 0] = hour
        np.clip(self.level + np.nan_to_num(score), 0, CONFIRM, out=self.level)
        strength = np.where(score > 0, self.level, np.nan)
        return Evidence.of(strength, cause, hour - self.first, size, self.level < RAISE)
