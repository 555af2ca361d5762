"""The neighbour regression at work: an expected value each hour, and a refit each day."""

from dataclasses import replace

import numpy as np

from rwis.predictors.interface import BARRED, KEPT_HOURS, LEARNING_DELAY, Window
from rwis.predictors.neighbours import spread
from rwis.predictors.neighbours.baseline import Baseline, Layout, Surroundings
from rwis.predictors.neighbours.learning import learn
from rwis.predictors.votes import Votes
from rwis.weather.sensors import Floats, Mask, Rows, take_rows


class NeighbourPredictor:
    def __init__(self, layout: Layout, baseline: Baseline, window: Window, votes: Votes, start: int) -> None:
        """`start` is the hour of the first vote."""
        self.layout, self.window, self.votes = layout, window, votes
        known = window.centre, window.scatter
        self.around = Surroundings(layout, baseline, window.trusted(slice(None)), start - KEPT_HOURS, known)

    @property
    def baseline(self) -> Baseline:
        return self.around.baseline

    def predict(self, column: int) -> None:
        around, window, layout, baseline = self.around, self.window, self.layout, self.baseline
        rows, t, now = layout.rows, column, slice(column, column + 1)
        around.trusted[:, t] = window.trusted(t)
        around.survey(t, t + 1)
        around.read_weather(t, t + 1)
        x, conditions = around.describe(rows, t, t + 1)
        departure = np.einsum("stf,sf->st", x, baseline.weights[rows])
        window.expected[rows, now] = around.expected(rows, t, t + 1, departure)
        vouched = layout.difference(around.trusted[:, now], window.expected[:, now])

        relative = spread.relative_residual(vouched, baseline)
        window.neighbour_error[rows, now] = spread.neighbour_error(relative, baseline, rows)
        lately = window.neighbour_error[rows, t - spread.NEIGHBOUR_ERROR_HOURS : t + 1]
        factor = spread.spread_factor(baseline, rows, spread.spread_inputs(conditions, departure, lately))
        window.sigma[rows, now] = spread.deviation(baseline, rows, factor)
        bounded = spread.bounded_residual(vouched, window.sigma[:, now])
        others = spread.colocated_residuals(
            take_rows(bounded, layout.colocated[rows]), spread.colocated_weather(conditions)
        )
        window.local[rows, t] = np.einsum("sk,sk->s", baseline.colocated_weights[rows], others[:, :, 0])

        # The default lagged regression: some of the last hour's residual is still there.
        before, expected = (window.expected[:, hour] + window.local[:, hour] for hour in (t - 1, t))
        last = np.nan_to_num(layout.difference(window.observed[:, t - 1], before))
        vote = self.votes.regression[:, t - KEPT_HOURS]
        np.copyto(vote, expected + baseline.autocorrelation * last, where=np.isnan(vote))

    def move(self, rows: Rows, amounts: Floats) -> None:
        """Expect this much more of these sensors from now on, and judge their last week by that too."""
        shift = self.baseline.shift.copy()
        for levels in (shift, self.window.expected, self.window.centre):
            levels[rows] += amounts[:, None]
        self.around.baseline = replace(self.baseline, shift=shift)

    def learn(self, column: int, since: Rows, broken: Mask) -> None:
        """Refit to one more day, from each sensor's hour `since` on, unless it is `broken` now."""
        first, stop, window = column - LEARNING_DELAY - 24, column - LEARNING_DELAY, self.window
        hours = np.arange(first, stop) + self.around.start
        usable = (window.standing[:, first:stop] != BARRED) & (hours >= since[:, None]) & ~broken[:, None]
        target = np.where(usable, window.observed[:, first:stop], np.float32(np.nan))
        residual = self.layout.difference(target, window.expected[:, first:stop])
        self.around.baseline = learn(self.around, first, stop, target, residual, window.sigma[:, first:stop])
