"""What a check found in one hour, in the form that the alert state machine weighs."""

import zlib
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rwis.detection.verdicts import Kind, Severity
from rwis.predictors.bundle import PerSensor
from rwis.weather.sensors import Floats, Mask, Rows

RAISE = 1.0
CONFIRM = 2.0


def limit_factor(false_alerts_per_year: float) -> float:
    """For a limit on a run of disagreement. Weather persists, so runs thin out as a power of their length."""
    return float(false_alerts_per_year**-0.35)


@dataclass(frozen=True)
class Cause:
    """A finding that an alert can rest on, and how to say it. Stored alerts hold its name: keep it.

    The sentence continues "Air temperature ..." and is followed by ", since 14 January.". It may
    quote the alert's size as {value} (a reading), {amount} with {direction} (a difference: "2.1 °C",
    "warmer"), {percent} (a ratio), {count} (a whole number) or {category} (a class), and also
    {neighbours} ("9 neighbours"), {detail} and {rate} (a difference in a month).
    """

    name: str
    kind: Kind
    sentence: str
    severity: Severity | None = None
    """None where it follows from the size, as a multiple of the variable's tolerance."""
    quantity: Literal["value", "difference", "ratio", "hours"] | None = None
    """What the size is; None where it has no unit to show."""
    explains: tuple[Kind, ...] = ()
    """Once it reaches back over a week, it names a fault that more specific checks take for one of these."""

    @cached_property
    def code(self) -> int:
        """What stands for it in an array, whatever other causes there are."""
        return zlib.crc32(self.name.encode())


@dataclass
class Evidence(PerSensor):
    """One entry per sensor."""

    strength: Floats
    """`RAISE` opens an alert as suspect and `CONFIRM` makes it faulty. NaN: the check could not run."""
    cause: Rows
    """A `Cause.code`."""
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
        return cls(unknown, zeros.astype(np.intp), zeros, unknown.copy(), zeros.astype(bool))

    @classmethod
    def of(
        cls, strength: ArrayLike, cause: ArrayLike, age: ArrayLike, size: ArrayLike, recovered: Mask
    ) -> "Evidence":
        return cls(
            np.asarray(strength, np.float32),
            np.full(len(recovered), cause, np.intp),
            np.asarray(age, np.int32),
            np.asarray(size, np.float32),
            recovered,
        )
