"""A device that reports a fault of its own."""

import numpy as np

from rwis.detection.checks.evidence import Cause, Evidence
from rwis.detection.checks.protocol import Hour
from rwis.detection.checks.streaks import StreakCheck

DEVICE_ERROR = Cause("device_error", "device_error", "reports its own fault ({detail})", "high")


class DeviceCheck(StreakCheck):
    name, causes = "device", (DEVICE_ERROR,)
    raise_at, confirm_at = 2, 6  # One error is often a restart.

    def step(self, now: Hour) -> Evidence:
        size = np.full_like(now.values, np.nan)
        size[list(now.errors)] = 0
        return self.count(now, size, now.seen, DEVICE_ERROR.code)

    def detail(self, now: Hour, row: int) -> str:
        return now.errors[row]
