"""Least median of squares regression (Rousseeuw and Leroy 1987)."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import LinearRegression
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

_JUDGED_SAMPLES = 2000
"""Candidates are compared on at most this many samples, which pins a median well enough."""
_OUTLIER_SDS = 2.5


class LeastMedianSquares(RegressorMixin, BaseEstimator):
    """A line that up to half of the samples cannot pull away.

    Of exact fits to `subsamples` random minimal subsets, the one with the least median squared
    residual tells the outliers from the rest, and least squares is then fitted to the rest.
    """

    def __init__(self, subsamples: int = 500, random_state: int | None = 0):
        self.subsamples = subsamples
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        matrix, target = validate_data(self, X, y, y_numeric=True, dtype=np.float64)
        target, random = target.astype(np.float64), check_random_state(self.random_state)
        spread = np.where(matrix.std(axis=0) > 0, matrix.std(axis=0), 1)
        design = np.column_stack([(matrix - matrix.mean(axis=0)) / spread, np.ones(len(matrix))])
        samples, size = design.shape

        subsets = random.randint(samples, size=(self.subsamples, size))
        x, xt = design[subsets], design[subsets].swapaxes(1, 2)
        # A trace of ridge gives a subset with repeated or collinear rows an answer too.
        lines = np.linalg.solve(xt @ x + 1e-9 * np.eye(size), xt @ target[subsets][:, :, None])[:, :, 0]
        judged = random.permutation(samples)[:_JUDGED_SAMPLES]
        best = lines[np.median((lines @ design[judged].T - target[judged]) ** 2, axis=1).argmin()]

        misses = np.abs(design @ best - target)
        sd = 1.4826 * (1 + 5 / max(samples - size, 1)) * np.median(misses)
        self.inlier_mask_ = misses <= max(_OUTLIER_SDS * sd, 1e-6 * target.std())
        line = LinearRegression().fit(matrix[self.inlier_mask_], target[self.inlier_mask_])
        self.coef_, self.intercept_ = line.coef_, line.intercept_
        return self

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        check_is_fitted(self)
        return np.asarray(
            validate_data(self, X, reset=False, dtype=np.float64) @ self.coef_ + self.intercept_
        )
