"""Fitting the baseline to history, with every hour's prediction made without that hour."""

from typing import Any

import joblib
import numpy as np
from numpy.typing import NDArray

from rwis.predictors.neighbours import spread
from rwis.predictors.neighbours.baseline import MEMORY_DAYS, Baseline, Layout, Surroundings, chunks
from rwis.predictors.neighbours.hindcast import Hindcast
from rwis.predictors.neighbours.inputs import CONDITIONS, NEIGHBOURS
from rwis.predictors.neighbours.ridge import products, solve
from rwis.weather.compass import ANGLE, SPEED
from rwis.weather.neighbours import best_fitting, nearest, pair_sums
from rwis.weather.sensors import Floats, Rows, take_rows

CANDIDATES = NEIGHBOURS + 10
BLOCK_HOURS = 120
_SENSORS_PER_TASK = 16
_LEAST_PAST_HOURS = 21 * 24
_SPREAD_HOURS, _SPREAD_PENALTY = 40_000, 20
_OUTLIER = 6  # times the size that the conditions lead one to expect


def link(layout: Layout, values: Floats, place: NDArray[np.float64]) -> Baseline:
    """Choose neighbours by position, height and fit, and learn each one's usual difference."""
    sensors = layout.sensors
    candidates = nearest(sensors, place, CANDIDATES)
    neighbours = candidates[:, :NEIGHBOURS].copy()
    by_fit = sensors.compared_by("level", "speed")
    neighbours[by_fit] = best_fitting(values, np.where(by_fit[:, None], candidates, -1), NEIGHBOURS)[by_fit]
    baseline = Baseline.unfitted(sensors, place, np.arange(len(sensors)), neighbours)
    linked = np.full_like(neighbours, -1)
    linked[layout.rows] = neighbours[layout.rows]
    hours, own, theirs, _ = pair_sums(values, linked)
    shift = (own - theirs) / np.maximum(hours, 1)
    for rows in chunks(layout.rows[layout.method[layout.rows] == ANGLE], 8):
        turn = np.radians(values[rows, None] - take_rows(values, neighbours[rows]))
        shift[rows] = np.degrees(np.arctan2(np.nansum(np.sin(turn), axis=2), np.nansum(np.cos(turn), axis=2)))
    known, speed = hours >= 24, layout.method[:, None] == SPEED
    np.copyto(baseline.shift, shift, where=known & ~speed)
    np.copyto(baseline.gain, np.clip((own + 5) / (np.abs(theirs) + 5), 0.1, 6), where=known & speed)
    return baseline


def fit_weights(around: Surroundings, target: Floats, weight: Floats) -> tuple[Floats, Floats, Floats]:
    """Fit every sensor's regression. Returns held-out expected values, departures, and conditions."""
    shape, hours = target.shape, target.shape[1]
    expected, departure = np.full(shape, np.nan, np.float32), np.zeros(shape, np.float32)
    conditions: NDArray[Any] = np.zeros((*shape, CONDITIONS), np.float16)  # Halves the bulk.
    parts, baseline = chunks(around.layout.rows, _SENSORS_PER_TASK), around.baseline
    tasks = (
        joblib.delayed(_fit_chunk)(
            x, around.departures(target[rows], rows, 0, hours), weight[rows].astype(np.float32)
        )
        for rows in parts
        for x in [_keep_conditions(around, rows, conditions)]
    )
    results = joblib.Parallel(n_jobs=-1, prefer="threads", return_as="generator")(tasks)
    for rows, (held_out, sums, weights, learned) in zip(parts, results, strict=True):
        departure[rows], baseline.sums[rows], baseline.weights[rows] = held_out, sums, weights
        baseline.hours[rows] = learned
        expected[rows] = around.expected(rows, 0, hours, held_out)
    return expected, departure, conditions


def _keep_conditions(around: Surroundings, rows: Rows, conditions: Floats) -> Floats:
    x, conditions[rows] = around.describe(rows, 0, conditions.shape[1])
    return x


def _fit_chunk(x: Floats, target: Floats, weight: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """Each block of hours is predicted from the blocks before it, as it would be live.

    While the past is too short for that, later blocks help.
    """
    count, hours = target.shape
    pad = -hours % BLOCK_HOURS
    x = np.pad(x, ((0, 0), (pad, 0), (0, 0))).reshape(count, -1, BLOCK_HOURS, x.shape[2])
    target, weight = (
        np.pad(part, ((0, 0), (pad, 0)), constant_values=np.nan).reshape(count, -1, BLOCK_HOURS)
        for part in (target, weight)
    )
    sums = products(x, target, weight)
    learned = (~np.isnan(target + weight)).sum(axis=2)
    # Age counts in hours learned, so that a sensor under a long alert forgets nothing.
    before = learned.cumsum(axis=1) - learned
    before = np.concatenate([before, learned.sum(axis=1, keepdims=True)], axis=1)
    ahead = np.arange(before.shape[1])[:, None] - np.arange(learned.shape[1])
    share = np.exp(-np.abs(before[:, :, None] - before[:, None, :-1]) / (24 * MEMORY_DAYS))
    share *= (ahead > 0) | ((ahead < 0) & (before[:, :, None] < _LEAST_PAST_HOURS))
    pooled = share.astype(np.float32) @ sums
    weights = solve(pooled)
    held_out = (x @ weights[:, :-1, :, None]).reshape(count, -1)[:, pad:]
    return held_out, pooled[:, -1].copy(), weights[:, -1].copy(), before[:, -1].astype(np.float32)


def fit_spread(
    layout: Layout,
    baseline: Baseline,
    target: Floats,
    expected: Floats,
    departure: Floats,
    conditions: Floats,
    rng: np.random.Generator,
) -> tuple[Floats, Floats]:
    """Learn how far healthy sensors err, and when. Returns the deviations and the neighbours' error."""
    residual = layout.difference(target, expected)
    sigma, neighbour_error = np.full(residual.shape, np.nan, np.float32), np.ones(residual.shape, np.float32)
    codes = layout.sensors.variable_codes
    groups = [layout.rows[codes[layout.rows] == code] for code in np.unique(codes[layout.rows])]
    for group in groups:
        baseline.usual_error[group] = _usual(np.abs(residual[group]), layout, group)
    relative = spread.relative_residual(residual, baseline)
    for rows in chunks(layout.rows):
        neighbour_error[rows] = spread.neighbour_error(relative, baseline, rows)
    del relative

    def features(rows: Rows) -> Floats:
        return spread.spread_inputs(
            conditions[rows].astype(np.float32), departure[rows], neighbour_error[rows]
        )

    for group in groups:
        sample = rng.permutation(group)[:150]
        size = np.abs(residual[sample]) / baseline.usual_error[sample, None]
        baseline.spread_weights[group] = _gamma_regression(features(sample), size)
        for rows in chunks(group):
            sigma[rows] = spread.spread_factor(baseline, rows, features(rows))
        baseline.usual_error[group] = _usual(np.abs(residual[group]) / sigma[group], layout, group)
        sigma[group] = spread.deviation(baseline, group, sigma[group])
        pairs, power = np.hstack([_echoes(residual[rows] / sigma[rows]) for rows in chunks(group)])
        pooled = (pairs.sum() + 0.7) / (power.sum() + 1)
        baseline.autocorrelation[group] = np.clip((pairs + 200 * pooled) / (power + 200), 0, 0.95)
    return sigma, neighbour_error


def _echoes(scores: Floats) -> Floats:
    """Each row's sum of the products of adjoining hours, and of their squares."""
    z = np.clip(scores, -4, 4)
    pairs = z[:, 1:] * z[:, :-1]
    return np.stack([np.nansum(pairs, axis=1), np.where(np.isnan(pairs), 0, z[:, 1:] ** 2).sum(axis=1)])


def fit_colocated(
    layout: Layout, baseline: Baseline, target: Floats, hindcast: Hindcast, weather: Floats
) -> None:
    """Learn what residuals a station's instruments share, and fill in that part of each.

    `weather` is the `colocated_weather` of the hindcast's rows.
    """

    def residuals(rows: Rows) -> tuple[Floats, Floats]:
        expected, _, sigma = hindcast.of(rows)
        return layout.difference(take_rows(target, rows), expected, rows), sigma

    # In their own order a station's sensors come together, and each is read once.
    for rows in chunks(layout.rows[(layout.colocated[layout.rows] >= 0).any(axis=1)]):
        lenders, places = np.unique(layout.colocated[rows], return_inverse=True)
        bounded, own = spread.bounded_residual(*residuals(lenders)), hindcast.places[rows]
        others = spread.colocated_residuals(bounded[places], weather[own].astype(np.float32))
        spread.learn_colocated(baseline, rows, others, *residuals(rows))
        hindcast.local[own] = np.einsum("sk,skt->st", baseline.colocated_weights[rows], others)


def _usual(size: Floats, layout: Layout, rows: Rows) -> Floats:
    """Each sensor's mean residual, the recent weeks counting most, drawn towards its variable's."""
    recency = np.exp(np.arange(-size.shape[1], 0, dtype=np.float32) / (24 * MEMORY_DAYS))
    known = ~np.isnan(size)
    size, total = np.where(known, size, 0), known.astype(np.float32) @ recency
    plain = size @ recency / np.maximum(total, 1e-9)
    typical = np.median(plain[total > 24]) if (total > 24).any() else 0.6 * layout.tolerance[rows]
    trimmed = np.minimum(size, 5 * plain[:, None], out=size) @ recency
    usual: Floats = np.maximum(
        (trimmed + 24 * typical) / (total + 24), spread.least_error(layout)[rows]
    ).astype(np.float32)
    return usual


def _gamma_regression(features: Floats, size: Floats) -> Floats:
    """Weights whose exponential predicts the size of a residual. The second fit discounts outliers."""
    from sklearn.linear_model import GammaRegressor  # Slow to import, and scoring does without.

    cells = np.flatnonzero(~np.isnan(size))
    cells = cells[:: len(cells) // _SPREAD_HOURS + 1]
    if not len(cells):
        return np.zeros(features.shape[-1], np.float32)
    x = features.reshape(size.size, -1)[cells].astype(np.float64)
    y = np.maximum(size.reshape(-1)[cells], 1e-3)
    # Its penalty is on the mean of half the deviance.
    fit = GammaRegressor(
        alpha=_SPREAD_PENALTY / len(y), fit_intercept=False, solver="newton-cholesky", tol=1e-3
    )
    usual = fit.fit(x, np.minimum(y, _OUTLIER**2)).predict(x)
    weights: Floats = fit.fit(x, np.minimum(y, _OUTLIER * usual)).coef_.astype(np.float32)
    return weights
