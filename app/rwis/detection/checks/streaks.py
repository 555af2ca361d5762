"""Turns a rule that single readings break into evidence that neither jumps at one nor flaps."""

from dataclasses import dataclass

import numpy as np

from rwis.detection.checks.evidence import Evidence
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

    @classmethod
    def fresh(cls, count: int) -> "Streak":
        return cls(
            np.zeros(count, np.intp),
            np.zeros(count, np.intp),
            np.zeros(count, np.intp),
            np.zeros(count, np.float32),
        )

    def step(
        self, hour: int, size: Floats, tested: Mask, cause: Rows | int, to_raise: int, to_confirm: int
    ) -> Evidence:
        """`size` is NaN where the rule was kept or not tested; the counts are hours with a breach."""
        broken = ~np.isnan(size)
        self.first[broken & (self.breaches == 0)] = hour
        self.breaches += broken
        self.clean += tested
        self.clean[broken] = 0
        self.breaches[self.clean >= CLEAN_READINGS] = 0
        np.copyto(self.size, size, where=broken)
        strength = np.where(broken, 1 + (self.breaches - to_raise) / (to_confirm - to_raise), np.nan)
        return Evidence.of(strength, cause, hour - self.first, self.size, self.breaches == 0)
