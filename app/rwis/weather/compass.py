"""Levels, speeds and angles as compiled code compares them."""

import math

import numpy as np

from rwis.compiled import compiled
from rwis.weather.sensors import Floats, Rows, Sensors

LEVEL, SPEED, ANGLE = range(3)
_CIRCLE, _HALF_RADIANS = np.float32(360), np.float32(math.pi / 360)
_SINE, _COSINE = (
    tuple(np.float32((-1) ** term / math.factorial(2 * term + odd)) for term in range(6)) for odd in (1, 0)
)
"""Taylor's coefficients. Up to a right angle they err by under a millionth."""


def methods(sensors: Sensors) -> Rows:
    return np.where(sensors.compared_by("speed"), SPEED, np.where(sensors.compared_by("angle"), ANGLE, LEVEL))


def on_compass(degrees: Floats) -> Floats:
    """From 0 up to 360. NumPy's `%` is slow on floats."""
    turned: Floats = degrees - _CIRCLE * np.floor(degrees / _CIRCLE)
    return turned


@compiled
def wrapped(difference: np.float32, method: int) -> np.float32:
    """A difference, the short way round if it is one of angles."""
    turns = np.floor(difference * np.float32(1 / _CIRCLE) + np.float32(0.5))
    return np.float32(difference - _CIRCLE * turns if method == ANGLE else difference)


@compiled
def _series(terms: tuple[np.float32, ...], x: np.float32) -> np.float32:
    a, b, c, d, e, f = terms
    return a + x * (b + x * (c + x * (d + x * (e + x * f))))


@compiled
def arrow_of(degrees: np.float32) -> tuple[np.float32, np.float32]:
    """The cosine and the sine. A loop that calls the C library's can no longer take eight values at once."""
    half = wrapped(degrees, ANGLE) * _HALF_RADIANS
    sin, cos = half * _series(_SINE, half * half), _series(_COSINE, half * half)
    return cos * cos - sin * sin, (sin + sin) * cos
