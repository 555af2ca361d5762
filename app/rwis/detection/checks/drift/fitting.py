"""Fits the reference to the days on which a sensor was healthy, out of all that are stored.

Retraining cannot teach it a drift. It leaves out the days under an alert, the days on which the sensor
stood off its own reference, and the newest days, in which a drift may have begun that does not show yet.
"""

import numpy as np
import pandas as pd

from rwis.detection.checks.drift.elements import sources
from rwis.detection.checks.drift.reference import (
    CONSTANT,
    DISTRUST,
    INPUTS,
    MONTHS,
    NEIGHBOURS,
    SEASON,
    SLOPE,
    Reference,
    in_chunks,
    month_of,
)
from rwis.weather.daily import DailyMeans
from rwis.weather.medians import DEVIATIONS_PER_MAD, median, running_median
from rwis.weather.neighbours import nearest, places
from rwis.weather.sensors import Floats, Mask, Rows, take_rows

LEAST_DAYS = 40
FIRST_DAYS = 90
"""A sensor's first healthy days count at once; later ones only when they are `PROBATION_DAYS` old."""
PROBATION_DAYS = 75
_REACH_KM = 400.0
"""A day's mean carries about twice as far as an hour's reading."""
_CANDIDATES, _LEAST_OVERLAP, _LEAST_SHARED_DAYS = 16, 0.5, 10
_FIRST_LOOK_DAYS, _ROUNDS = 180, 3
_LEAVING, _AT_REFERENCE = 0.5, 0.0  # of the limit
_LEVEL_DAYS = 15
_OUTLIER_DEVIATIONS, _HUBER_DEVIATIONS = 4.0, 2.0
_LEAST_SIGMA = 0.05  # of the floor
_MONTH_DAYS, _SEASONAL_MONTHS = 7, 9
"""With this many days in this many months, it learns the seasons too."""
# Ridge penalties, as days of data that say "no effect": a share of the days, and a number besides.
_NEIGHBOUR_SHARE, _NEIGHBOUR_DAYS = 0.05, 20
_SEASON_SHARES = 0.02 * np.array([1, 1, 3, 3])
_SLOPE_DAYS = 20_000
_RULED_OUT = 1e12
_SEA_LEVEL = 1013.25  # hPa
_THINNING = 0.9 / 288
"""The share of its weight that the air between a station and the sea loses as it warms by 1 °C."""


def fit_reference(daily: DailyMeans, stations: pd.DataFrame, barred: Mask) -> tuple[Reference, Floats]:
    """The reference, and every day's residual against it. `barred` days are known to be bad."""
    days, sound = np.arange(daily.start, daily.stop), ~np.isnan(daily.values) & ~barred
    first = sound & (sound.cumsum(axis=1) <= FIRST_DAYS)
    settled = first | (sound & (days < daily.stop - PROBATION_DAYS))
    reference = _linked(daily, stations, sound, settled)
    residuals, levels = np.full((2, *daily.values.shape), np.nan, np.float32)

    def refit(healthy: Mask, distrusted: Mask, seasons: bool) -> None:
        means = reference.reduced(daily.values)
        own, trusted = (np.where(kept, means, np.float32(np.nan)) for kept in (healthy, ~distrusted))
        filled = np.where(np.isnan(trusted), means - residuals, trusted)
        for rows in in_chunks(means):
            _measure_gaps(reference, rows, own[rows], trusted)
            fitted = _regress(reference, rows, own[rows], filled, days, residuals[rows], seasons)
            residuals[rows] = means[rows] - fitted
            level = running_median(residuals[rows], _LEVEL_DAYS)
            levels[rows] = reference.weighed(level, rows) / reference.limit[rows, None]

    # A season that has been seen only once would pass for whatever drift fell into it. So the first
    # look goes without seasons and without the last half year, to find the drifts that are under way.
    refit(first | (sound & (days < daily.stop - _FIRST_LOOK_DAYS)), barred, seasons=False)
    leaving = _leaving(levels)
    settled = first | (settled & ~leaving)
    healthy, distrusted = settled, barred | (leaving & (np.abs(levels) > DISTRUST))
    for _ in range(_ROUNDS):
        refit(healthy, distrusted, seasons=True)
        odd = np.abs(residuals) > np.maximum(_OUTLIER_DEVIATIONS * reference.sigma, reference.floor)[:, None]
        off = np.abs(levels) > 1
        healthy, distrusted = settled & ~off, barred | odd | off
    return reference, reference.residuals(daily.values, days, barred | (np.abs(levels) > DISTRUST))


def _leaving(levels: Floats) -> Mask:
    """For a sensor whose last level is off, the days since it left its reference."""
    newest_first = levels[:, ::-1]
    last = np.take_along_axis(newest_first, np.isnan(newest_first).argmin(axis=1)[:, None], axis=1)
    away = np.logical_and.accumulate(~(newest_first * np.sign(last) <= _AT_REFERENCE), axis=1)
    leaving: Mask = away[:, ::-1] & (np.abs(last) > _LEAVING)
    return leaving


def _linked(daily: DailyMeans, stations: pd.DataFrame, sound: Mask, settled: Mask) -> Reference:
    """Unfitted, with the nearest neighbours that reported on most of each sensor's days."""
    sensors, count = daily.sensors, len(daily.sensors)
    candidates = nearest(sensors, places(sensors, stations), _CANDIDATES, reach_km=_REACH_KM)
    shared = np.column_stack([(sound[others] & settled).sum(axis=1) for others in candidates.T])
    candidates[shared < _LEAST_OVERLAP * settled.sum(axis=1, keepdims=True)] = -1
    order = np.argsort(candidates < 0, axis=1, kind="stable")[:, :NEIGHBOURS]
    reference = Reference(
        neighbours=np.take_along_axis(candidates, order, axis=1),
        gaps=np.zeros((count, NEIGHBOURS), np.float32),
        usual=np.zeros(count, np.float32),
        weights=np.zeros((count, INPUTS), np.float32),
        sigma=np.zeros(count, np.float32),
        floor=sensors.fact("least_drift"),
        speed=sensors.compared_by("speed"),
        in_ground=sensors.measuring("road_temp", "subsurface_temp"),
        months=np.zeros((count, MONTHS), bool),
        sources=sources(sensors),
        dew_gap=np.full(count, np.nan, np.float32),
        air=sensors.beside("air_temp"),
        hydrostatic=np.zeros(count, np.float32),
    )
    own, trusted = (np.where(kept, daily.values, np.float32(np.nan)) for kept in (settled, sound))
    for rows in in_chunks(own):
        _measure_gaps(reference, rows, own[rows], trusted)
    dew = np.flatnonzero(sensors.measuring("dew_point") & (reference.sources >= 0).all(axis=1))
    reference.dew_gap[dew] = median(own[dew] - reference.dew_points(own, dew), _LEAST_SHARED_DAYS)
    # The pressure itself tells the height: a recorded one may be wrong, or the pressure reduced already.
    warmed = sensors.measuring("pressure") & ~np.isnan(take_rows(reference.gaps, reference.air)).all(axis=1)
    reference.hydrostatic[warmed] = np.nan_to_num(_THINNING * (_SEA_LEVEL - reference.usual[warmed]))
    return reference


def _measure_gaps(reference: Reference, rows: slice, own: Floats, trusted: Floats) -> None:
    gaps = own[:, None] - take_rows(trusted, reference.neighbours[rows])
    reference.gaps[rows], reference.usual[rows] = median(gaps, _LEAST_SHARED_DAYS), median(own)


def _regress(
    reference: Reference,
    rows: slice,
    own: Floats,
    means: Floats,
    days: Rows,
    last_residuals: Floats,
    seasons: bool,
) -> Floats:
    """Fit these rows to their healthy days `own`, by one step of Huber's regression. Returns the fit."""
    inputs, centre = reference.inputs(means, days, rows)
    departure, least = own - centre, _LEAST_SIGMA * reference.floor[rows]
    known = ~np.isnan(departure)
    count = known.sum(axis=1)
    months = known.astype(np.float32) @ np.eye(MONTHS, dtype=np.float32)[month_of(days)] >= _MONTH_DAYS

    def deviation(errors: Floats) -> Floats:
        spread: Floats = np.fmax(DEVIATIONS_PER_MAD * median(np.abs(errors)), least)
        return spread

    variance, penalty = deviation(departure) ** 2, np.zeros((len(own), INPUTS))
    penalty[:, :NEIGHBOURS] = (variance * (_NEIGHBOUR_SHARE * count + _NEIGHBOUR_DAYS))[:, None]
    penalty[:, SLOPE], penalty[:, CONSTANT] = variance * _SLOPE_DAYS, 1e-3
    seasonal = seasons & (months.sum(axis=1, keepdims=True) >= _SEASONAL_MONTHS)
    penalty[:, SEASON] = np.where(seasonal, _SEASON_SHARES * count[:, None], _RULED_OUT)

    errors = np.where(known & ~np.isnan(last_residuals), last_residuals, departure)
    pull = known / np.fmax(np.abs(errors) / (_HUBER_DEVIATIONS * deviation(errors)[:, None]), 1)
    weighted = inputs * pull[:, None]
    gram = weighted @ inputs.swapaxes(1, 2) + penalty[:, :, None] * np.eye(INPUTS)
    weights = np.linalg.solve(gram, weighted @ np.nan_to_num(departure)[..., None])[..., 0].astype(np.float32)
    weights[count < LEAST_DAYS] = np.nan
    fitted: Floats = centre + np.einsum("skd,sk->sd", inputs, weights)
    reference.weights[rows], reference.months[rows] = weights, months
    reference.sigma[rows] = deviation(own - fitted)
    return fitted
