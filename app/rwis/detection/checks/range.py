"""A value outside what its variable can physically be."""

import numpy as np

from rwis.detection.checks.evidence import Cause, Evidence
from rwis.detection.checks.protocol import Hour
from rwis.detection.checks.streaks import StreakCheck

IMPOSSIBLE = Cause("impossible", "out_of_range", "reports impossible values such as {value}", "high", "value")


class RangeCheck(StreakCheck):
    name, causes = "range", (IMPOSSIBLE,)
    raise_at, confirm_at = 1, 3

    def step(self, now: Hour) -> Evidence:
        size = np.full_like(now.values, np.nan)
        size[list(now.impossible)] = list(now.impossible.values())
        return self.count(now, size, now.seen, IMPOSSIBLE.code)
