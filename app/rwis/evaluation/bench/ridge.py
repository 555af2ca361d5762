"""The product's default regression, fitted once to a round's training hours."""

from collections.abc import Callable

import numpy as np

from rwis.evaluation.bench.rounds import Round
from rwis.predictors.neighbours.baseline import Layout, Surroundings
from rwis.predictors.neighbours.fitting import fit_spread, fit_weights, link
from rwis.predictors.sites import earlier
from rwis.weather.sensors import Floats


def fit_ridge(posed: Round) -> Callable[[], Floats]:
    """The neighbours' expected value, plus the share of the last hour's residual that usually stays."""
    grid = posed.case.around
    rows = grid.sensors.rows([posed.case.sensor])
    layout, known = Layout(grid.sensors), posed.known(grid.values, rows[0])
    layout.rows = rows
    baseline = link(layout, known, posed.case.place)

    def surveyed(values: Floats) -> Surroundings:
        around = Surroundings(layout, baseline, values, grid.start)
        around.survey(0, values.shape[1])
        around.read_weather(0, values.shape[1])
        return around

    fitted = fit_weights(surveyed(known), known, np.ones_like(known))
    fit_spread(layout, baseline, known, *fitted, np.random.default_rng(0))

    def predict() -> Floats:
        around = surveyed(grid.values)
        inputs, _ = around.describe(rows, 0, grid.hours)
        expected = around.expected(rows, 0, grid.hours, inputs @ baseline.weights[rows[0]])
        last_residual = np.nan_to_num(earlier(grid.values[rows] - expected, 1))
        predicted: Floats = (
            expected + posed.plan.own_lags * baseline.autocorrelation[rows[0]] * last_residual
        )[0]
        return predicted[posed.test]

    return predict
