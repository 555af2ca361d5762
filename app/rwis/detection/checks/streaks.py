"""Turns a rule that single readings break into evidence that neither jumps at one nor flaps."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from rwis.detection.checks.evidence import RAISE, Evidence
from rwis.detection.checks.protocol import Check, Hour
from rwis.predictors.bundle import PerSensor
from rwis.weather.sensors import Floats, Mask, Rows

CLEAN_READINGS = 24
"""A streak ends after this many readings in a row that keep the rule."""


@dataclass
class Streak(PerSensor):
    breaches: Rows
    first: Rows
    clean: Rows
    size: Floats


class StreakCheck(Check[Streak]):
    raise_at: ClassVar[int]
    confirm_at: ClassVar[int]
    """Hours with a breach."""

    @classmethod
    def fresh(cls, count: int, hour: int) -> Streak:
        breaches, first, clean = np.zeros((3, count), np.intp)
        return Streak(breaches, first, clean, np.zeros(count, np.float32))

    def count(self, now: Hour, size: Floats, tested: Mask, cause: Rows | int) -> Evidence:
        """`size` is NaN where the rule was kept or not tested."""
        streak, broken = self.memory, ~np.isnan(size)
        now.failed |= broken
        streak.first[broken & (streak.breaches == 0)] = now.hour
        streak.breaches += broken
        streak.clean += tested
        streak.clean[broken] = 0
        streak.breaches[streak.clean >= CLEAN_READINGS] = 0
        np.copyto(streak.size, size, where=broken)
        strength = RAISE + (streak.breaches - self.raise_at) / (self.confirm_at - self.raise_at)
        age = now.hour - streak.first
        return Evidence.of(np.where(broken, strength, np.nan), cause, age, streak.size, streak.breaches == 0)
