"""The sun's height, to within 0.07 in its sine.

The library astral takes 12 µs a value, or two minutes for each training of 5,000 stations, and pvlib
weighs 32 MB.
"""

import math

import numpy as np

from rwis.compiled import compiled
from rwis.weather.sensors import Floats, Rows

_TILT = 0.409  # radians: of the earth's axis
_LOW_NOON = 0.3


@compiled
def sun_height(hour: int, lat: float, lon: float) -> tuple[float, float]:
    """The sine of the sun's height at this grid hour, or 0 at night; and the same at that day's noon."""
    tilt = -_TILT * math.cos(2 * math.pi * (hour / 24 + 10) / 365.2422)
    middle, swing = math.sin(math.radians(lat)) * tilt, math.cos(math.radians(lat)) * (1 - tilt * tilt / 2)
    return max(middle - swing * math.cos(2 * math.pi * (hour % 24 / 24 + lon / 360)), 0.0), middle + swing


@compiled
def sunshine(hour: int, lat: float, lon: float) -> float:
    """From 0 at night to 1 at noon; less where even the noon sun is low."""
    now, noon = sun_height(hour, lat, lon)
    return now / max(noon, _LOW_NOON)


@compiled
def sunshine_of_days(starts: Rows, place: Floats) -> Floats:
    """Places by the 24 hours from each one's start."""
    days = np.empty((len(starts), 24), np.float32)
    for row in range(len(starts)):
        for hour in range(24):
            days[row, hour] = sunshine(starts[row] + hour, place[row, 0], place[row, 1])
    return days
