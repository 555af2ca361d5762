"""Classification trees that are grown in full by scikit-learn and then pruned, in two ways."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import betaincinv
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.model_selection import KFold
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

Array = NDArray[Any]
_PENALTIES = 24


def pruned_nodes(tree: Any, is_leaf: Array) -> Array:
    """For each node of a grown tree, the node that stands for it once those marked become leaves."""
    nodes = np.arange(tree.node_count)
    for level in _inner_levels(tree):
        cut = level[is_leaf[nodes[level]]]
        nodes[tree.children_left[cut]] = nodes[tree.children_right[cut]] = nodes[cut]
    return nodes


class _PrunedTree(ClassifierMixin, BaseEstimator):
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        matrix, labels = validate_data(self, X, y, ensure_all_finite="allow-nan")
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        self.grown_ = self._grow(matrix, codes)
        tree = self.grown_.tree_
        is_leaf, _ = _cheapest(tree, self._leaf_costs(matrix, codes)[:, None])
        nodes = pruned_nodes(tree, is_leaf[:, 0])
        self.shares_ = tree.value[nodes, 0]
        self.n_leaves_ = len(np.unique(nodes[tree.children_left < 0]))
        return self

    def predict_proba(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        matrix = validate_data(self, X, reset=False, ensure_all_finite="allow-nan")
        return np.asarray(self.shares_[self.grown_.apply(matrix)])

    def predict(self, X: ArrayLike) -> Array:
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _grow(self, matrix: Array, codes: Array) -> Any:
        raise NotImplementedError

    def _leaf_costs(self, matrix: Array, codes: Array) -> Array:
        """What each node of the grown tree would cost as a leaf."""
        raise NotImplementedError


class J48(_PrunedTree):
    """A tree in the manner of C4.5 (Quinlan 1993): entropy splits and error-based pruning.

    A subtree becomes a leaf where that does not raise the pessimistic count of errors: the upper
    limit of the binomial error rate at `confidence`. A lower confidence prunes more.
    """

    def __init__(self, confidence: float = 0.25, min_samples_leaf: int = 2, random_state: int | None = 0):
        self.confidence = confidence
        self.min_samples_leaf = min_samples_leaf
        self.random_state = random_state

    def _grow(self, matrix: Array, codes: Array) -> Any:
        return DecisionTreeClassifier(
            criterion="entropy", min_samples_leaf=self.min_samples_leaf, random_state=self.random_state
        ).fit(matrix, codes)

    def _leaf_costs(self, matrix: Array, codes: Array) -> Array:
        samples, errors = self.grown_.tree_.n_node_samples, _errors(self.grown_.tree_)
        return np.asarray(samples * betaincinv(errors + 1, samples - errors, 1 - self.confidence))


class CrossValidatedTree(_PrunedTree):
    """CART (Breiman et al. 1984): Gini splits, and the penalty per leaf that cross-validates best.

    Each fold grows one tree and scores every penalty on it. Of equals, the largest penalty wins.
    """

    def __init__(self, folds: int = 10, random_state: int | None = 0):
        self.folds = folds
        self.random_state = random_state

    def _grow(self, matrix: Array, codes: Array) -> Any:
        return DecisionTreeClassifier(random_state=self.random_state).fit(matrix, codes)

    def _leaf_costs(self, matrix: Array, codes: Array) -> Array:
        penalties = np.geomspace(len(codes) / 2, 0.25, _PENALTIES)  # in misclassified samples
        missed = np.zeros(_PENALTIES)
        if len(codes) > 1:
            folds = KFold(min(self.folds, len(codes)), shuffle=True, random_state=self.random_state)
            for train, test in folds.split(matrix):
                grown = self._grow(matrix[train], codes[train])
                missed += _held_out_errors(grown, matrix[test], codes[test], penalties)
        self.penalty_ = float(penalties[missed.argmin()])
        return _errors(self.grown_.tree_) + self.penalty_


def _held_out_errors(grown: Any, matrix: Array, codes: Array, penalties: Array) -> Array:
    tree = grown.tree_
    samples, nodes = grown.decision_path(matrix).nonzero()
    wrong = grown.classes_[tree.value[:, 0].argmax(axis=1)][nodes] != codes[samples]
    missed = np.tile(np.bincount(nodes, wrong, tree.node_count)[:, None], len(penalties))
    is_leaf, levels = _cheapest(tree, _errors(tree)[:, None] + penalties)
    for level in levels:
        below = missed[tree.children_left[level]] + missed[tree.children_right[level]]
        missed[level] = np.where(is_leaf[level], missed[level], below)
    return np.asarray(missed[0])


def _errors(tree: Any) -> Array:
    return np.asarray(np.rint(tree.n_node_samples * (1 - tree.value[:, 0].max(axis=1))))


def _cheapest(tree: Any, leaf_costs: Array) -> tuple[Array, list[Array]]:
    """For each column of costs, the nodes that are no dearer as leaves; and the levels, deepest first."""
    cost, is_leaf = leaf_costs.copy(), np.ones(leaf_costs.shape, bool)
    levels = _inner_levels(tree)[::-1]
    for level in levels:
        below = cost[tree.children_left[level]] + cost[tree.children_right[level]]
        is_leaf[level] = cost[level] <= below
        cost[level] = np.minimum(cost[level], below)
    return is_leaf, levels


def _inner_levels(tree: Any) -> list[Array]:
    depths = tree.compute_node_depths()
    return [np.flatnonzero((depths == depth) & (tree.children_left >= 0)) for depth in range(1, depths.max())]
