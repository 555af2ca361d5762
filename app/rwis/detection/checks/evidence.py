"""What a check found in one hour, in the form that the alert state machine weighs."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rwis.predictors.bundle import PerSensor
from rwis.weather.sensors import Floats, Mask

RAISE = 1.0
CONFIRM = 2.0


@dataclass
class Evidence(PerSensor):
    """One entry per sensor."""

    strength: Floats
    """`RAISE` opens an alert as suspect and `CONFIRM` makes it faulty. NaN: the check could not run."""
    cause: NDArray[np.int16]
    """A place in `causes.CAUSES`."""
    age: NDArray[np.int32]
    """Hours since the estimated onset."""
    size: Floats
    """The number that the cause's sentence quotes."""
    recovered: Mask
    """The latest readings show that the sensor works. An alert clears once its check says so."""

    @classmethod
    def none(cls, count: int) -> "Evidence":
        unknown = np.full(count, np.nan, np.float32)
        zeros = np.zeros(count, np.int32)
        return cls(unknown, zeros.astype(np.int16), zeros, unknown.copy(), zeros.astype(bool))

    @classmethod
    def of(
        cls, strength: ArrayLike, cause: ArrayLike, age: ArrayLike, size: ArrayLike, recovered: Mask
    ) -> "Evidence":
        return cls(
            np.asarray(strength, np.float32),
            np.full(len(recovered), cause, np.int16),
            np.asarray(age, np.int32),
            np.asarray(size, np.float32),
            recovered,
        )
