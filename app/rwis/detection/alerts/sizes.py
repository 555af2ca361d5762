"""A finding's size, set against the readings: whether it can be said, and whether it was dismissed."""

import numpy as np

from rwis.detection.checks.evidence import Cause
from rwis.detection.verdicts import LEVEL_KINDS
from rwis.weather.sensors import Floats
from rwis.weather.variables import Variable

GROWTH = 2
"""A dismissed finding is news again at this many times its size."""
_LEAST_TOLERANCES = 0.25
"""A smaller difference would be shown as next to nothing."""
_LEAST_RATIO, _LEAST_GAIN_ERROR = 0.01, 0.05
_LEAST_REPEATS = 3


def bears_out(cause: Cause, size: float, variable: Variable, readings: Floats) -> bool:
    """Whether the cause's sentence is true with this size. `readings` are the latest, oldest first."""
    if cause.quantity == "difference":
        return abs(size) >= _LEAST_TOLERANCES * variable.tolerance
    if cause.quantity == "ratio" and cause.kind in ("gain", "sluggish"):
        return (
            size >= (0 if variable.method == "speed" else _LEAST_RATIO) and abs(size - 1) >= _LEAST_GAIN_ERROR
        )
    if cause.quantity == "hours":
        return abs(size) > 0.5
    if cause.quantity == "value" and "stuck at" in cause.sentence:
        return (
            int((readings[~np.isnan(readings)][-_LEAST_REPEATS:] == np.float32(size)).sum()) == _LEAST_REPEATS
        )
    return True


def signed(cause: Cause) -> bool:
    """Whether its size says to which side the sensor errs."""
    return "{direction}" in cause.sentence


def covers(
    dismissed: Cause, allowed: float, found: Cause, size: float, variable: Variable, expected: Floats
) -> bool:
    """Whether a finding is the dismissed one: of its kind, to its side, and under `GROWTH` times its size.

    Offset, drift and gain pass for one another, so they are compared by the error that they make
    where the week's `expected` values are read.
    """
    quantities = {dismissed.quantity, found.quantity}
    if dismissed.kind != found.kind and not {dismissed.kind, found.kind} <= set(LEVEL_KINDS):
        return False
    if quantities == {"value"}:
        return True
    if not quantities <= {"difference", "ratio"}:
        return dismissed == found and (found.quantity != "hours" or abs(size) <= GROWTH * abs(allowed))
    growth, sided = GROWTH, signed(dismissed) and signed(found)
    if quantities == {"ratio"}:
        allowed, size = np.log(np.maximum([allowed, size], _LEAST_RATIO))
        sided = True
    elif "ratio" in quantities:
        known, speed = expected[~np.isnan(expected)], variable.method == "speed"
        scale = np.abs(known - (0 if speed else known.mean())).mean() if len(known) else 0
        allowed, size = (
            (value - 1) * scale if cause.quantity == "ratio" else value
            for cause, value in ((dismissed, allowed), (found, size))
        )
        # A wrong swing errs to both sides, and moves no mean: it excuses no more than its own error.
        growth, sided = GROWTH if speed else 1, speed and (signed(dismissed) or signed(found))
    return bool(abs(size) <= growth * abs(allowed) and not (sided and size * allowed < 0))
