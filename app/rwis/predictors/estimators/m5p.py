"""M5P model trees (Quinlan 1992; Wang and Witten 1997)."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.validation import check_is_fitted, validate_data

from rwis.predictors.estimators.pruned_tree import Array, pruned_nodes

_LEAST_SPREAD = 0.05
"""A node whose standard deviation is under this share of the whole is not split."""
_RIDGE = 1e-3


class M5P(RegressorMixin, BaseEstimator):
    """A pruned regression tree with smoothed linear models in its leaves.

    Each node gets a linear model on the inputs that its subtree tests. The node becomes a leaf if
    that model's error, inflated for its parameters, is no more than the subtree's. A leaf's
    prediction p is blended with each ancestor's q as (n p + k q) / (n + k), where n counts the
    samples of the node below and k is `smoothing`.
    """

    def __init__(self, min_samples_leaf: int = 4, smoothing: float = 15.0, random_state: int | None = 0):
        self.min_samples_leaf = min_samples_leaf
        self.smoothing = smoothing
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        matrix, target = validate_data(self, X, y, y_numeric=True, dtype=np.float64)
        self.grown_ = DecisionTreeRegressor(
            min_samples_leaf=self.min_samples_leaf, random_state=self.random_state
        ).fit(matrix, target)
        tree = self.grown_.tree_
        models, is_leaf = self._node_models(matrix, target.astype(np.float64))
        nodes = pruned_nodes(tree, is_leaf)
        leaves, self.leaf_of_node_ = np.unique(
            np.where(is_leaf[nodes], nodes, nodes[-1]), return_inverse=True
        )
        self.coef_ = self._smoothed(models)[leaves]
        """For each leaf, the slopes and then the intercept."""
        self.n_leaves_ = len(leaves)
        return self

    def predict(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        matrix = validate_data(self, X, reset=False, dtype=np.float64)
        coef = self.coef_[self.leaf_of_node_[self.grown_.apply(matrix)]]
        return np.asarray((matrix * coef[:, :-1]).sum(axis=1) + coef[:, -1])

    def _node_models(self, matrix: Array, target: Array) -> tuple[Array, Array]:
        tree, members = self.grown_.tree_, self.grown_.decision_path(matrix).tocsc()
        splits = (tree.children_left >= 0) & (tree.impurity > _LEAST_SPREAD**2 * tree.impurity[0])
        models = np.zeros((tree.node_count, matrix.shape[1] + 1))
        models[:, -1] = tree.value[:, 0, 0]
        tested = np.zeros((tree.node_count, matrix.shape[1]), bool)
        squares, parameters = tree.impurity.clip(0) * tree.n_node_samples, np.ones(tree.node_count)
        is_leaf, scale = ~splits, np.where(matrix.std(axis=0) > 0, matrix.std(axis=0), 1)
        for node in np.flatnonzero(splits)[::-1]:  # Children are numbered after their parents.
            children = [tree.children_left[node], tree.children_right[node]]
            tested[node] = tested[children].any(axis=0)
            tested[node, tree.feature[node]] = True
            rows = members.indices[members.indptr[node] : members.indptr[node + 1]]
            columns = np.flatnonzero(tested[node])
            slopes, intercept, missed = _line(matrix[np.ix_(rows, columns)], target[rows], scale[columns])
            models[node, columns], models[node, -1] = slopes, intercept
            own, below = (missed, len(columns) + 1), (squares[children].sum(), parameters[children].sum() + 1)
            is_leaf[node] = _inflated(*own, len(rows)) <= _inflated(*below, len(rows))
            squares[node], parameters[node] = own if is_leaf[node] else below
        return models, is_leaf

    def _smoothed(self, models: Array) -> Array:
        """Smoothing is linear, so each node's blend with its ancestors folds into one model."""
        tree: Any = self.grown_.tree_
        kept = tree.n_node_samples / (tree.n_node_samples + self.smoothing)
        share, inherited = np.ones(tree.node_count), np.zeros_like(models)
        for node in np.flatnonzero(tree.children_left >= 0):
            for child in (tree.children_left[node], tree.children_right[node]):
                share[child] = share[node] * kept[child]
                inherited[child] = inherited[node] + (share[node] - share[child]) * models[node]
        return np.asarray(inherited + share[:, None] * models)


def _line(matrix: Array, target: Array, scale: Array) -> tuple[Array, float, float]:
    """Slopes, intercept and the sum of squared errors of a least-squares fit."""
    centre, level = matrix.mean(axis=0), target.mean()
    x, y = (matrix - centre) / scale, target - level
    slopes = np.linalg.solve(x.T @ x + _RIDGE * np.eye(len(scale)), x.T @ y)
    return slopes / scale, float(level - centre @ (slopes / scale)), float(((y - x @ slopes) ** 2).sum())


def _inflated(squares: float, parameters: float, samples: int) -> float:
    if samples <= parameters:
        return np.inf
    return float(np.sqrt(squares / samples) * (samples + 2 * parameters) / (samples - parameters))
