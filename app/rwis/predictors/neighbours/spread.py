"""How far a healthy sensor misses its baseline, and how much of that its station's other sensors share."""

import math

import numpy as np

from rwis.compiled import compiled, pick
from rwis.predictors.neighbours.baseline import COLOCATED_INPUTS, MEMORY_DAYS, SPREAD_INPUTS, Baseline, Layout
from rwis.predictors.neighbours.inputs import CONDITION_NAMES, CONDITIONS
from rwis.weather.sensors import Floats, Rows

NEIGHBOUR_ERROR_HOURS = 6
SETTLED_HOURS = 240
"""With fewer hours learned than this, the spread allows for a site that is not known yet."""
DEVIATION_PER_ERROR = 1.25  # of a normal distribution, per mean absolute error
_LOG_FACTOR_RANGE = -1.2, 2.5
"""Conditions may narrow the spread to a third, or widen it twelvefold."""
_FADING_DEVIATIONS = 3.5
_COLOCATED_CONDITIONS = [CONDITION_NAMES.index(name) for name in ("dryness", "calm", "daylight")]
_LEAST_TOLERANCES = np.float32(0.05)
"""No sensor is taken to err by less, however well its history fits."""


def relative_residual(residual: Floats, baseline: Baseline) -> Floats:
    return np.minimum(np.abs(residual) / baseline.usual_error[:, None], np.float32(6))


def neighbour_error(relative: Floats, baseline: Baseline, rows: Rows) -> Floats:
    """How far these rows' neighbours miss in each hour, as a multiple of what is usual for them."""
    return _mean_around(relative, baseline.neighbours, rows)


@compiled
def _mean_around(relative: Floats, neighbours: Rows, rows: Rows) -> Floats:
    """With one more value of 1."""
    hours = relative.shape[1]
    total, count = np.ones((len(rows), hours), np.float32), np.empty(hours, np.float32)
    for i, row in enumerate(rows):
        count[:] = 1
        for k in range(neighbours.shape[1]):
            other = neighbours[row, k]
            for t in range(hours if other >= 0 else 0):
                value = relative[np.uintp(other), t]
                total[i, t] += pick(value == value, value, np.float32(0))
                count[t] += np.float32(value == value)
        for t in range(hours):
            total[i, t] /= count[t]
    return total


@compiled
def spread_inputs(conditions: Floats, departure: Floats, neighbour_error: Floats) -> Floats:
    """As in `SPREAD_NAMES`. `neighbour_error` ends with the others' last hour, and may begin earlier."""
    count, hours = departure.shape
    features, earlier = np.ones((count, hours, SPREAD_INPUTS), np.float32), neighbour_error.shape[1] - hours
    for i in range(count):
        for t in range(hours):
            for k in range(CONDITIONS):
                features[i, t, k] = conditions[i, t, k]
            lately = 0.0
            for hour in range(earlier + t + 1 - NEIGHBOUR_ERROR_HOURS, earlier + t + 1):
                lately += neighbour_error[i, hour] if hour >= 0 else 1
            sizes = (
                abs(departure[i, t]) + 0.1,
                np.float64(neighbour_error[i, earlier + t]),
                lately / NEIGHBOUR_ERROR_HOURS,
            )
            for k, size in enumerate(sizes):
                features[i, t, CONDITIONS + k] = math.log(np.float32(size + 0.1))
    return features


def spread_factor(baseline: Baseline, rows: Rows, features: Floats) -> Floats:
    """How many times its usual residual a sensor may be expected to miss in each hour."""
    factor: Floats = np.exp(
        np.clip(np.einsum("stf,sf->st", features, baseline.spread_weights[rows]), *_LOG_FACTOR_RANGE)
    )
    return factor


def deviation(baseline: Baseline, rows: Rows, factor: Floats) -> Floats:
    """The standard deviation of a healthy sensor's residual in each hour."""
    settled = DEVIATION_PER_ERROR * baseline.usual_error[rows, None] * factor
    sigma: Floats = np.hypot(settled, site_doubt(baseline, rows)[:, None])
    return sigma


def site_doubt(baseline: Baseline, rows: Rows) -> Floats:
    doubt: Floats = baseline.allowance[rows] * np.maximum(1 - baseline.hours[rows] / SETTLED_HOURS, 0) ** 2
    return doubt


def bounded_residual(residual: Floats, sigma: Floats) -> Floats:
    """A residual as others at the station hear of it: fading when large, so a fault misleads little."""
    excess = np.square(residual / (_FADING_DEVIATIONS * sigma))
    bounded: Floats = residual / np.sqrt(1 + excess * excess)
    return bounded


def colocated_weather(conditions: Floats) -> Floats:
    """Rows by 2 by hours: how moist it is, and how far a calm night. Instruments share more then."""
    dryness, calm, daylight = (conditions[..., place].astype(np.float32) for place in _COLOCATED_CONDITIONS)
    return np.stack([np.exp(-0.5 * np.square(dryness)), 2 * calm * (1 - daylight)], axis=1)


def colocated_residuals(others: Floats, weather: Floats) -> Floats:
    """The regression's inputs, from the bounded residuals as rows by `COLOCATED` by hours."""
    others, moist, calm_night = np.where(np.isnan(others), 0, others), weather[:, :1], weather[:, 1:]
    return np.concatenate([others * moist, others * (1 - moist), others * calm_night], axis=1)


def learn_colocated(baseline: Baseline, rows: Rows, others: Floats, residual: Floats, sigma: Floats) -> None:
    """Add these hours to the regression of a residual on the co-located ones. Later ones count more."""
    recency = np.exp(np.arange(-residual.shape[1], 0, dtype=np.float32) / (48 * MEMORY_DAYS))
    both = np.concatenate([others, np.clip(residual, -4 * sigma, 4 * sigma)[:, None]], axis=1)
    both = np.where(np.isnan(residual + sigma)[:, None], np.float32(0), both * (recency / sigma)[:, None])
    baseline.colocated_sums[rows] += both[:, :-1] @ both.swapaxes(1, 2)
    sums = baseline.colocated_sums[rows]
    baseline.colocated_weights[rows] = np.linalg.solve(
        sums[..., :-1] + 10 * np.eye(COLOCATED_INPUTS), sums[..., -1:]
    )[..., 0]


def least_error(layout: Layout) -> Floats:
    return _LEAST_TOLERANCES * layout.tolerance
