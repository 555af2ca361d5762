"""The baseline's daily refit, from its running sums."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import joblib
import numpy as np

from rwis.predictors.neighbours.baseline import (
    MEMORY_DAYS,
    Baseline,
    Surroundings,
    chunks,
    robust_weight,
)
from rwis.predictors.neighbours.ridge import products, solve
from rwis.predictors.neighbours.spread import (
    DEVIATION_PER_ERROR,
    bounded_residual,
    colocated_residuals,
    colocated_weather,
    learn_colocated,
    least_error,
    site_doubt,
)
from rwis.weather.sensors import Floats, Rows, take_rows

_RUNNING = ("sums", "weights", "hours", "usual_error", "colocated_sums", "colocated_weights")


def learn(
    around: Surroundings, first: int, stop: int, target: Floats, residual: Floats, sigma: Floats
) -> Baseline:
    """The baseline after it has also learned from these columns; `target` is NaN where it must not."""
    old = around.baseline
    new = replace(old, **{name: getattr(old, name).copy() for name in _RUNNING})
    usable = ~np.isnan(target + residual)
    around.read_weather(first, stop)
    bounded = bounded_residual(residual, sigma)

    def refit(rows: Rows) -> None:
        count, usual = usable[rows].sum(axis=1), old.usual_error[rows]
        x, conditions = around.describe(rows, first, stop)
        fresh = products(
            x, around.departures(target[rows], rows, first, stop), robust_weight(residual[rows], 1.2 * usual)
        )
        kept = np.exp(-count / (24 * MEMORY_DAYS)).astype(np.float32)
        new.sums[rows] = old.sums[rows] * kept[:, None] + fresh
        new.colocated_sums[rows] *= kept[:, None, None]
        others = colocated_residuals(
            take_rows(bounded, around.layout.colocated[rows]), colocated_weather(conditions)
        )
        learn_colocated(new, rows, others, residual[rows], sigma[rows])
        new.weights[rows] = solve(new.sums[rows])
        new.hours[rows] += count
        factor = (
            np.sqrt(np.maximum(sigma[rows] ** 2 - site_doubt(old, rows)[:, None] ** 2, 1e-6))
            / DEVIATION_PER_ERROR
        )
        ratio = np.where(usable[rows], np.minimum(np.abs(residual[rows]) / factor, 5), 0).sum(axis=1) / count
        share = count / (count + 48 + np.minimum(old.hours[rows], 12 * MEMORY_DAYS))
        new.usual_error[rows] = np.maximum(
            usual * (1 + share * (ratio - 1)), least_error(around.layout)[rows]
        )

    learners = np.flatnonzero(usable.any(axis=1) & ~around.layout.sensors.compared_by("events"))
    with ThreadPoolExecutor(joblib.cpu_count()) as threads:
        list(threads.map(refit, chunks(learners, 256)))
    return new
