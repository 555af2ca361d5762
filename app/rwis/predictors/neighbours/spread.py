"""How far a healthy sensor misses its baseline, and how much of that its station's other sensors share."""

import numpy as np

from rwis.predictors.neighbours import inputs
from rwis.predictors.neighbours.baseline import MEMORY_DAYS, SIBLING_INPUTS, Baseline, Layout
from rwis.weather.sensors import Floats, Rows, take_rows

UNREST_HOURS = 6
SETTLED_HOURS = 240
"""With fewer hours learned than this, the spread allows for a site that is not known yet."""
DEVIATION_PER_MISS = 1.25


def relative_miss(miss: Floats, baseline: Baseline) -> Floats:
    return np.minimum(np.abs(miss) / baseline.usual_miss[:, None], np.float32(6))


def unrest(relative: Floats, baseline: Baseline, rows: Rows) -> Floats:
    """How far these rows' neighbours miss in each hour, as a multiple of what is usual for them."""
    around = take_rows(relative, baseline.neighbours[rows])
    known = ~np.isnan(around)
    mean: Floats = (np.where(known, around, 0).sum(axis=1) + 1) / (known.sum(axis=1) + 1)
    return mean.astype(np.float32)


def spread_inputs(conditions: Floats, departure: Floats, unrest: Floats) -> Floats:
    """`unrest` ends with the same hours as the others, and has up to `UNREST_HOURS` more before them."""
    hours = departure.shape[1]
    padded = np.concatenate([np.ones((len(unrest), UNREST_HOURS), np.float32), unrest], axis=1)
    totals = padded[:, -hours - UNREST_HOURS :].cumsum(axis=1)
    means = [(totals[:, -hours:] - totals[:, -hours - span : -span]) / span for span in (1, UNREST_HOURS)]
    more = np.moveaxis(np.log(np.array([np.abs(departure) + 0.1, *means]) + np.float32(0.1)), 0, -1)
    return np.concatenate([conditions, more, np.ones_like(more[..., :1])], axis=-1, dtype=np.float32)


def spread_factor(baseline: Baseline, rows: Rows, figures: Floats) -> Floats:
    """How many times its usual miss a sensor may be expected to miss in each hour."""
    factor: Floats = np.exp(
        np.clip(np.einsum("stf,sf->st", figures, baseline.spread_weights[rows]), -1.2, 2.5)
    )
    return factor


def deviation(baseline: Baseline, rows: Rows, factor: Floats) -> Floats:
    """The standard deviation of a healthy sensor's miss in each hour."""
    settled = DEVIATION_PER_MISS * baseline.usual_miss[rows, None] * factor
    sigma: Floats = np.hypot(settled, site_doubt(baseline, rows)[:, None])
    return sigma


def site_doubt(baseline: Baseline, rows: Rows) -> Floats:
    doubt: Floats = baseline.allowance[rows] * np.maximum(1 - baseline.hours[rows] / SETTLED_HOURS, 0) ** 2
    return doubt


def bounded_miss(miss: Floats, sigma: Floats) -> Floats:
    """A miss as its siblings hear of it: fading beyond a few deviations, so a broken one misleads little."""
    excess = np.square(miss / (3.5 * sigma))
    bounded: Floats = miss / np.sqrt(1 + excess * excess)
    return bounded


def sibling_weather(conditions: Floats) -> Floats:
    """Those of the conditions that decide what siblings share."""
    return conditions[..., [inputs.DRYNESS, inputs.CALM, inputs.DAYLIGHT]]


def sibling_misses(bounded: Floats, siblings: Rows, weather: Floats) -> Floats:
    """The siblings' misses by weather: dew point follows the air when it is moist, and on calm nights."""
    others = np.nan_to_num(take_rows(bounded, siblings))
    dryness, calm, daylight = np.moveaxis(weather[:, None].astype(np.float32), -1, 0)
    moist, calm_night = np.exp(-0.5 * np.square(dryness)), 2 * calm * (1 - daylight)
    return np.concatenate([others * moist, others * (1 - moist), others * calm_night], axis=1)


def learn_siblings(baseline: Baseline, rows: Rows, others: Floats, miss: Floats, sigma: Floats) -> None:
    """Add these hours to the regression of a sensor's miss on its siblings'. Later hours count more."""
    recency = np.exp(np.arange(-miss.shape[1], 0, dtype=np.float32) / (48 * MEMORY_DAYS))
    both = np.concatenate([others, np.clip(miss, -4 * sigma, 4 * sigma)[:, None]], axis=1)
    both = np.where(np.isnan(miss + sigma)[:, None], np.float32(0), both * (recency / sigma)[:, None])
    baseline.sibling_sums[rows] += both[:, :-1] @ both.swapaxes(1, 2)
    sums = baseline.sibling_sums[rows]
    baseline.sibling_weights[rows] = np.linalg.solve(
        sums[..., :-1] + 10 * np.eye(SIBLING_INPUTS), sums[..., -1:]
    )[..., 0]


def least_miss(layout: Layout) -> Floats:
    return np.float32(0.05) * layout.tolerance
