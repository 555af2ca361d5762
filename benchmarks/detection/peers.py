"""Two published spatial tests, written from their descriptions, each with a range and a flat-line check.

A peer gives every reading a departure, in which 1 is its published limit.
"""

import numpy as np
import pandas as pd
from rwis.evaluation.trial.scoring import Truth, spans
from rwis.weather.grid import Grid, possible
from rwis.weather.neighbours import EARTH_KM, nearest, places
from rwis.weather.sensors import Floats, Mask
from scipy.ndimage import maximum_filter1d, minimum_filter1d

_CLARUS_FLOORS = {
    "air_temp": 3.5, "dew_point": 7.0, "road_temp": 10.0, "subsurface_temp": 3.0,
    "wind_speed": 4.5, "humidity": 15.0, "pressure": 7.5,
}  # fmt: skip
_SCALE_HEIGHT_M = 8200
_LIMITS = np.geomspace(0.15, 6, 21)
_PERSISTENCE_HOURS = (1, 3, 6, 12, 24)
_HOLD_HOURS = 24


def clarus(grid: Grid, stations: pd.DataFrame, cut: int) -> Floats:
    """The interquartile-range test of FHWA-JPO-11-075, with pressure reduced to sea level.

    It takes the nearest 20 sensors within 111 km and 350 m of height, and needs 5 of them.
    """
    sensors, place = grid.sensors, places(grid.sensors, stations)
    values, height = possible(grid.values, sensors), np.nan_to_num(place[:, 2])
    values *= np.where(sensors.measuring("pressure"), np.exp(height / _SCALE_HEIGHT_M), 1)[:, None]
    lat, lon = np.radians(place[:, :2].T)
    departure = np.full(values.shape, np.nan, np.float32)
    candidates = nearest(sensors, place * [1, 1, 0], 60)
    for row in np.flatnonzero(sensors.measuring(*_CLARUS_FLOORS)):
        others, name = candidates[row][candidates[row] >= 0], sensors.variables[row].name
        km = EARTH_KM * np.hypot(lat[others] - lat[row], (lon[others] - lon[row]) * np.cos(lat[row]))
        others = others[(km <= 111) & (np.abs(height[others] - height[row]) <= 350)][:20]
        ranked = np.sort(values[others], axis=0)
        count = (~np.isnan(ranked)).sum(axis=0)
        hours = np.flatnonzero((count >= 5) & (np.arange(grid.start, grid.stop) >= cut))
        rank = np.outer([0.25, 0.5, 0.75], count[hours] - 1)
        below, above = (ranked[whole(rank).astype(int), hours] for whole in (np.floor, np.ceil))
        low, median, high = below + (above - below) * (rank % 1)
        limit = np.maximum((2.5 if name == "humidity" else 3) * 0.7413 * (high - low), _CLARUS_FLOORS[name])
        departure[row, hours] = np.abs(values[row, hours] - median) / limit
    return departure


def hubbard(grid: Grid, stations: pd.DataFrame, cut: int) -> Floats:
    """The spatial regression test of Hubbard and others (2005), with a limit of 3 standard errors.

    Each week the sensor is regressed on each neighbour over the last 30 days. The five best fits
    are weighted by 1 / RMSE².
    """
    sensors, values = grid.sensors, possible(grid.values, grid.sensors)
    departure = np.full(values.shape, np.nan, np.float32)
    candidates = nearest(sensors, places(sensors, stations), 14)
    for row in np.flatnonzero(sensors.compared_by("level", "speed")):
        own, others = values[row].astype(float), values[candidates[row][candidates[row] >= 0]].astype(float)
        for first in range(cut - grid.start, grid.hours, 168):
            past, week = slice(max(first - 720, 0), first), slice(first, first + 168)
            both = ~np.isnan(others[:, past] + own[past])
            pairs = np.where(both, [others[:, past], np.broadcast_to(own[past], both.shape)], 0)
            with np.errstate(divide="ignore", invalid="ignore"):
                count = both.sum(axis=1)
                means = pairs.sum(axis=2) / count
                x, y = (pairs - means[:, :, None]) * both
                slope = (x * y).sum(axis=1) / (x * x).sum(axis=1)
                error = np.maximum(((y - slope[:, None] * x) ** 2).sum(axis=1) / count, 1e-4)
                best = np.argsort(np.where(count >= 72, error, np.nan))[:5]
                guesses = means[1, best, None] + slope[best, None] * (
                    others[best, week] - means[0, best, None]
                )
                used = ~np.isnan(guesses) & (count[best, None] >= 72)
                weights = np.where(used, 1 / error[best, None], 0)
                estimate = np.nansum(weights * guesses, axis=0) / weights.sum(axis=0)
                departure[row, week] = np.abs(own[week] - estimate) / (
                    3 * np.sqrt(used.sum(0) / weights.sum(0))
                )
    return departure


PEERS = {"Clarus": (clarus, tuple(_CLARUS_FLOORS)), "Hubbard": (hubbard, (*_CLARUS_FLOORS, "wind_gust"))}


def rule_failures(grid: Grid) -> Mask:
    """Readings that are impossible, or end a flat run that is too long for the variable."""
    failed = np.isnan(possible(grid.values, grid.sensors)) & ~np.isnan(grid.values)
    for row, variable in enumerate(grid.sensors.variables):
        if variable.stuck_hours:
            window = pd.Series(grid.values[row]).rolling(variable.stuck_hours, variable.stuck_hours * 2 // 3)
            resting = np.isnan(grid.values[row]) | (grid.values[row] == variable.ceiling)
            failed[row] |= (window.max() == window.min()).to_numpy() & ~resting
    return failed


def alerts(departure: Floats, failed: Mask, limit: float = 1.0, hours: int = 1) -> pd.DataFrame:
    """An alert opens after `hours` readings running over the limit, and closes after a day without."""
    filled = pd.DataFrame(departure.T).ffill(limit=3).to_numpy().T if hours > 1 else departure
    over = minimum_filter1d(filled > limit, hours, origin=(hours - 1) // 2, mode="constant") & (
        departure > limit
    )
    return spans(maximum_filter1d(over | failed, _HOLD_HOURS, origin=(_HOLD_HOURS - 1) // 2, mode="constant"))


def tuned_alerts(
    departure: Floats, failed: Mask, truth: Truth, rows: Mask, false_per_year: float
) -> pd.DataFrame:
    """For these sensors, the limit and persistence that catch most within the budget, chosen in hindsight."""
    results, chosen = [], np.flatnonzero(rows)
    for hours in _PERSISTENCE_HOURS:
        for limit in _LIMITS[::-1]:
            found = alerts(departure[chosen], failed[chosen], limit, hours)
            found["row"] = chosen[found["row"]]
            excess = max(truth.false_alerts(found).sum() / truth.years[rows].sum() - false_per_year, 0)
            results.append((-excess, truth.catches(found)["caught"].sum(), found))
            if excess > 3 * false_per_year:
                break
    return max(results, key=lambda result: result[:2])[2]
