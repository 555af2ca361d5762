"""Spikes that never reach the hourly grid, because a good reading of the same hour stands in for them."""

import numpy as np

from rwis.detection.checks.episodes import EpisodeCheck
from rwis.detection.checks.evidence import Cause, Evidence
from rwis.detection.checks.protocol import Hour

STRAY_READINGS = Cause(
    "stray_readings",
    "spikes",
    "jumps by as much as {amount} and back in single readings",
    "medium",
    "difference",
)
_LEAST_TOLERANCES = 2.5
"""Smaller jumps are often a shower or the sun."""


class BetweenHoursCheck(EpisodeCheck):
    name, causes = "between_hours", (STRAY_READINGS,)
    discredits, yields = False, True
    raise_at = 3.5  # four within a day

    def step(self, now: Hour) -> Evidence:
        jump = np.zeros_like(now.values)
        jump[list(now.passed_over)] = list(now.passed_over.values())
        return self.count(now.hour, jump >= _LEAST_TOLERANCES * self.scene.sensors.fact("tolerance"), jump)
