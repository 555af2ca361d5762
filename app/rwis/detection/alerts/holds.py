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
    largest: Floats
    """The largest difference that the open alert has quoted: dismissing it accepts that much."""
    of_level: Mask
    """The open alert is of one of the `LEVEL_KINDS`."""
    dismissed_size: Floats
    dismissed_code: Rows
    """The size and the cause of the dismissed alert."""
    namer: Rows
    named_at: Rows
    """The check that last named the open alert, and the hour in which it did."""
    broken_since: Rows
    """When a fault began that is older than the scoring; 0 if there is none."""
    since: Rows
    """Readings before this hour belong to a closed alert, and are not evidence any more."""
    first_scored: Rows
    first_trained: Rows
    """Where the view of the sensor begins: its first scored hour, and the history of its first model."""

    @classmethod
    def fresh(cls, count: int, checks: int, hour: int) -> "Holds":
        never, (largest, size) = np.zeros((6, count), np.intp), np.zeros((2, count), np.float32)
        return cls(
            np.zeros((count, checks), bool),
            never[0],
            largest,
            np.zeros(count, bool),
            size,
            *never[1:],
            *np.full((2, count), hour, np.intp),
        )
