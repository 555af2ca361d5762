"""Which sensors can vouch for which: near in distance and height, and alike in their readings."""

from typing import Any

import numpy as np
import pandas as pd
import scipy
from numpy.typing import NDArray

from rwis.compiled import LANES, compiled, pick
from rwis.weather.sensors import Floats, Mask, Rows, Sensors, sensor_id

EARTH_KM = 6371.0
REACH_KM = 300.0
KM_PER_KM_OF_HEIGHT = 100.0
"""300 m of height sets two stations as far apart as 30 km of distance."""
_PAIR_HOURS = 72
_ROUNDING = np.array([0.02, 0.02, 30])
"""Degrees of latitude and of longitude, and metres."""


def places(sensors: Sensors, stations: pd.DataFrame) -> NDArray[np.float64]:
    """Latitude, longitude and elevation of each sensor; NaN where unknown."""
    table = stations.set_index("station").reindex(
        index=sensors.station_ids, columns=["lat", "lon", "elevation"]
    )
    return table.to_numpy(np.float64, na_value=np.nan)[sensors.station_codes]


def points_km(place: NDArray[np.float64]) -> NDArray[np.float64]:
    """Places as points in space, between which straight distances are nearly those on the ground."""
    lat, lon = np.radians(place[:, 0]), np.radians(place[:, 1])
    unit = np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])
    return np.asarray(EARTH_KM * unit, np.float64)


def same_place(place: NDArray[np.floating[Any]], other: NDArray[np.floating[Any]]) -> Mask:
    """Whether rows differ by no more than lists do that round them. The unknown equals only itself."""
    unknown = np.isnan(place) & np.isnan(other)
    return np.asarray(((np.abs(place - other) <= _ROUNDING[: place.shape[1]]) | unknown).all(axis=1))


def nearest_stations(place: NDArray[np.float64], count: int) -> Rows:
    """`nearest` for one place per station."""
    return nearest(Sensors(sensor_id(str(row), "air_temp") for row in range(len(place))), place, count)


def nearest(
    sensors: Sensors,
    place: NDArray[np.float64],
    count: int,
    targets: Rows | None = None,
    reach_km: float = REACH_KM,
) -> Rows:
    """For each target, the nearest sensors of its variable at other stations, padded with -1.

    A station lends one sensor of a variable, so that its twins cannot outvote other stations.
    """
    targets = np.arange(len(sensors)) if targets is None else targets
    found = np.full((len(targets), count), -1, np.intp)
    points = points_km(place)
    placed = ~np.isnan(points.sum(axis=1))
    for code in np.unique(sensors.variable_codes[targets]):
        pool = np.flatnonzero(placed & (sensors.variable_codes == code))
        pool = pool[np.unique(sensors.station_codes[pool], return_index=True)[1]]
        asking = np.flatnonzero(placed[targets] & (sensors.variable_codes[targets] == code))
        if not len(asking):
            continue
        rows = targets[asking]
        km, index = scipy.spatial.KDTree(points[pool]).query(
            points[rows], 2 * count + 1, distance_upper_bound=reach_km
        )
        others = pool[np.minimum(index, len(pool) - 1)]
        climb_km = np.nan_to_num(place[others, 2] - place[rows, None, 2]) / 1000
        apart = np.hypot(km, KM_PER_KM_OF_HEIGHT * climb_km)
        apart[sensors.station_codes[others] == sensors.station_codes[rows, None]] = np.inf
        found[asking] = _best(others, apart, count)
    return found


def best_fitting(values: Floats, candidates: Rows, count: int) -> Rows:
    """Of each sensor's candidates (nearest first), the `count` that follow it most closely.

    Nearness keeps a vote, since a few weeks of fit can mislead; a candidate that seldom reports
    ranks last. A sensor with no history of its own keeps the nearest.
    """
    shared, _, _, misfit = pair_sums(np.ascontiguousarray(values, np.float32), candidates)
    shared = np.maximum(shared, 1)
    misfit *= (shared.max(axis=1, keepdims=True, initial=1) / shared) ** 0.5 / shared
    fit_rank = np.where(shared >= _PAIR_HOURS, misfit, np.inf).argsort(kind="stable").argsort()
    cost = np.where(candidates >= 0, fit_rank + 0.7 * np.arange(candidates.shape[1]), np.inf)
    return _best(candidates, cost, count)


@compiled
def pair_sums(values: Floats, others: Rows) -> NDArray[np.float64]:
    """Four arrays of rows by their `others`, over the hours in which both have a value: how many those are,
    the sum of each one's values, and the sum of how far their difference lies from its mean.
    """
    sums = np.zeros((4, *others.shape))
    hours, own, theirs = np.empty(LANES, np.float32), np.empty(LANES, np.float32), np.empty(LANES, np.float32)
    for pair in range(others.size):
        row, slot = divmod(pair, others.shape[1])
        if others[row, slot] < 0:
            continue
        hours[:] = own[:] = theirs[:] = 0
        for first in range(0, values.shape[1], LANES):
            a, b = values[row, first : first + LANES], values[others[row, slot], first : first + LANES]
            for i in range(len(a)):
                both = not np.isnan(a[i] + b[i])
                hours[i] += np.float32(both)
                own[i] += pick(both, a[i], np.float32(0))
                theirs[i] += pick(both, b[i], np.float32(0))
        for i in range(LANES):
            sums[0, row, slot] += hours[i]
            sums[1, row, slot] += own[i]
            sums[2, row, slot] += theirs[i]
        usual, own[:] = np.float32((sums[1, row, slot] - sums[2, row, slot]) / sums[0, row, slot]), 0
        for first in range(0, values.shape[1], LANES):
            a, b = values[row, first : first + LANES], values[others[row, slot], first : first + LANES]
            for i in range(len(a)):
                off = abs(a[i] - b[i] - usual)
                own[i] += pick(off == off, off, np.float32(0))
        for i in range(LANES):
            sums[3, row, slot] += own[i]
    return sums


def _best(candidates: Rows, cost: NDArray[np.float64], count: int) -> Rows:
    order = np.argsort(cost, axis=1, kind="stable")[:, :count]
    usable = np.isfinite(np.take_along_axis(cost, order, axis=1))
    return np.where(usable, np.take_along_axis(candidates, order, axis=1), -1)
