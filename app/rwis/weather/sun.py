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


Site = tuple[float, float, float, float]
"""The sine and cosine of the latitude, and of the longitude."""
Sky = tuple[float, float, float]
"""In one hour: the sun's declination, and the cosine and sine of the time of day at Greenwich."""


@compiled
def site_of(lat: float, lon: float) -> Site:
    north, east = math.radians(np.float64(lat)), math.radians(np.float64(lon))
    return math.sin(north), math.cos(north), math.sin(east), math.cos(east)


@compiled
def skies_of(first: int, stop: int) -> list[Sky]:
    """Of these grid hours."""
    skies = []
    for hour in range(first, stop):
        season, turn = 2 * math.pi * (hour / 24 + 10) / 365.2422, 2 * math.pi * (hour % 24) / 24
        skies.append((-_TILT * math.cos(season), math.cos(turn), math.sin(turn)))
    return skies


@compiled
def sun_over(site: Site, sky: Sky) -> tuple[float, float, float, float]:
    """The sine of the sun's height, or 0 at night; the same at noon; the local time's cosine and sine."""
    (sin_lat, cos_lat, sin_lon, cos_lon), (tilt, cos_time, sin_time) = site, sky
    cos, sin = cos_time * cos_lon - sin_time * sin_lon, sin_time * cos_lon + cos_time * sin_lon
    middle, swing = sin_lat * tilt, cos_lat * (1 - tilt * tilt / 2)
    return max(middle - swing * cos, 0.0), middle + swing, cos, sin


@compiled
def sunshine_of_days(starts: Rows, place: Floats) -> Floats:
    """Places by the 24 hours from each one's start: 0 at night and 1 at noon, or less if that sun is low."""
    days = np.empty((len(starts), 24), np.float32)
    first = last = starts[0] if len(starts) else 0
    for start in starts:
        first, last = min(first, start), max(last, start)
    skies = skies_of(first, last + 24)
    for row in range(len(starts)):
        site = site_of(place[row, 0], place[row, 1])
        for hour in range(24):
            now, noon, _, _ = sun_over(site, skies[starts[row] - first + hour])
            days[row, hour] = now / max(noon, _LOW_NOON)
    return days
