"""How far a healthy sensor misses its baseline, and how much of that its station's other sensors share."""

import numpy as np

from rwis.predictors.neighbours.baseline import COLOCATED_INPUTS, MEMORY_DAYS, Baseline, Layout
from rwis.predictors.neighbours.inputs import CONDITION_NAMES
from rwis.weather.sensors import Floats, Rows, take_rows

NEIGHBOUR_ERROR_HOURS = 6
SETTLED_HOURS = 240
"""With fewer hours learned than this, the spread allows for a site that is not known yet."""
DEVIATION_PER_ERROR = 1.25  # of a normal distribution, per mean absolute error
_LOG_FACTOR_RANGE = -1.2, 2.5
"""Conditions may narrow the spread to a third, or widen it twelvefold."""
_FADING_DEVIATIONS = 3.5
_LEAST_TOLERANCES = np.float32(0.05)
"""No sensor is taken to err by less, however well its history fits."""


def relative_residual(residual: Floats, baseline: Baseline) -> Floats:
    return np.minimum(np.abs(residual) / baseline.usual_error[:, None], np.float32(6))


def neighbour_error(relative: Floats, baseline: Baseline, rows: Rows) -> Floats:
    """How far these rows' neighbours miss in each hour, as a multiple of what is usual for them."""
    around = take_rows(relative, baseline.neighbours[rows])
    known = ~np.isnan(around)
    mean: Floats = (np.where(known, around, 0).sum(axis=1) + 1) / (known.sum(axis=1) + 1)
    return mean.astype(np.float32)


def spread_inputs(conditions: Floats, departure: Floats, neighbour_error: Floats) -> Floats:
    """`neighbour_error` ends with the same hour as the others, and may begin earlier."""
    hours = departure.shape[1]
    padded = np.concatenate(
        [np.ones((len(neighbour_error), NEIGHBOUR_ERROR_HOURS), np.float32), neighbour_error], axis=1
    )
    totals = padded[:, -hours - NEIGHBOUR_ERROR_HOURS :].cumsum(axis=1)
    means = [
        (totals[:, -hours:] - totals[:, -hours - span : -span]) / span for span in (1, NEIGHBOUR_ERROR_HOURS)
    ]
    more = np.moveaxis(np.log(np.array([np.abs(departure) + 0.1, *means]) + np.float32(0.1)), 0, -1)
    return np.concatenate([conditions, more, np.ones_like(more[..., :1])], axis=-1, dtype=np.float32)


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
    """Those of the conditions that decide what co-located sensors share."""
    return conditions[..., [CONDITION_NAMES.index(name) for name in ("dryness", "calm", "daylight")]]


def colocated_residuals(bounded: Floats, colocated: Rows, weather: Floats) -> Floats:
    """Their residuals by weather: instruments share more when it is moist, and on calm nights."""
    others = np.nan_to_num(take_rows(bounded, colocated))
    dryness, calm, daylight = np.moveaxis(weather[:, None].astype(np.float32), -1, 0)
    moist, calm_night = np.exp(-0.5 * np.square(dryness)), 2 * calm * (1 - daylight)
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
