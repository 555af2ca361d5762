"""A single conjunctive rule for a numeric target, with reduced-error pruning."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

Array = NDArray[Any]
Condition = tuple[int, int, float]
"""An input's column, a sign and a threshold. It holds where sign * input <= threshold."""


class ConjunctiveRule(RegressorMixin, BaseEstimator):
    """If every condition holds, predict the mean of the covered samples; otherwise that of the rest.

    Conditions are added while they lower the squared error of the two means. One of `folds` parts
    of the samples is held out, and the rule is cut back to the length that does best on it.
    """

    def __init__(self, folds: int = 3, min_covered: int = 2, random_state: int | None = 0):
        self.folds = folds
        self.min_covered = min_covered
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        matrix, target = validate_data(self, X, y, y_numeric=True, dtype=np.float64)
        target = target.astype(np.float64)
        held = check_random_state(self.random_state).permutation(len(target)) < len(target) // self.folds
        # The two sides of the first cut gain the same, so a rule is grown from each.
        _, rule = max(
            self._grow(matrix[~held], target[~held] - target[~held].mean(), side) for side in (1, -1)
        )
        errors = []
        for length in range(len(rule) + 1):
            covered = _covers(rule[:length], matrix)
            predicted = np.where(covered[held], *_means(covered[~held], target[~held]))
            errors.append(((predicted - target[held]) ** 2).sum())
        self.conditions_ = rule[: np.argmin(errors)]
        self.covered_mean_, self.other_mean_ = _means(_covers(self.conditions_, matrix), target)
        return self

    def predict(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        covered = _covers(self.conditions_, validate_data(self, X, reset=False, dtype=np.float64))
        return np.where(covered, self.covered_mean_, self.other_mean_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True  # It has only two answers.
        return tags

    def _grow(self, matrix: Array, centred: Array, side: int) -> tuple[float, list[Condition]]:
        """The squared error that a rule explains, and the rule. Its first condition has the sign `side`."""
        signed, signs = np.hstack([matrix, -matrix]), np.repeat([1, -1], matrix.shape[1])
        rule: list[Condition] = []
        explained = 0.0
        while (covered := _covers(rule, matrix)).sum() > self.min_covered:
            order = signed[covered].argsort(axis=0, kind="stable")
            values = np.take_along_axis(signed[covered], order, axis=0)
            sums, counts = centred[covered][order].cumsum(axis=0)[:-1], np.arange(1, len(order))[:, None]
            gains = sums**2 * (1 / counts + 1 / (len(centred) - counts))
            gains[(values[:-1] == values[1:]) | (counts < self.min_covered)] = 0
            if not rule:
                gains[:, signs != side] = 0
            last, column = np.unravel_index(gains.argmax(), gains.shape)
            if gains[last, column] <= explained * (1 + 1e-9):
                break
            explained = gains[last, column]
            threshold = float(values[last : last + 2, column].mean())
            rule.append((int(column) % matrix.shape[1], int(signs[column]), threshold))
        return explained, rule


def _covers(rule: list[Condition], matrix: Array) -> Array:
    covered = np.ones(len(matrix), bool)
    for column, sign, threshold in rule:
        covered &= sign * matrix[:, column] <= threshold
    return covered


def _means(covered: Array, target: Array) -> tuple[float, float]:
    return float(target[covered].mean()), float(
        target[~covered].mean() if not covered.all() else target.mean()
    )
