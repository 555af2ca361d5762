"""What the life of an alert remembers of each sensor."""

from dataclasses import dataclass

import numpy as np

from rwis.predictors.bundle import PerSensor
from rwis.weather.sensors import Floats, Mask, Rows


@dataclass
class Holds(PerSensor):
    held: Mask
    """Sensors by checks: those that have objected, and not seen the sensor recover."""
    muted_until: Rows
    """A dismissed finding raises nothing before this hour, which moves on while the finding lasts."""
    dismissed_size: Floats
    """While an alert is open, its largest size so far: dismissing it accepts that much."""
    dismissed_code: Rows
    """Of the dismissed alert's cause."""
    namer: Rows
    named_at: Rows
    """The check that last named the open alert, and the hour in which it did."""
    broken_since: Rows
    """When a fault began that is older than the scoring; 0 if there is none."""
    since: Rows
    """Readings before this hour belong to a closed alert, and are not evidence any more."""

    @classmethod
    def fresh(cls, count: int, checks: int) -> "Holds":
        never = np.zeros((6, count), np.intp)
        return cls(np.zeros((count, checks), bool), never[0], np.zeros(count, np.float32), *never[1:])
