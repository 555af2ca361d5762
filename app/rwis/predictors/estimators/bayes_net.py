"""A tree-augmented naive Bayes network (Friedman, Geiger and Goldszmidt 1997)."""

from itertools import combinations
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse.csgraph import breadth_first_order, minimum_spanning_tree
from scipy.special import softmax, xlogy
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

Array = NDArray[Any]


class TreeAugmentedBayes(ClassifierMixin, BaseEstimator):
    """Each input depends on the class and on at most one other input.

    The links are the spanning tree with the most mutual information given the class. An input with
    more than `bins` values is cut at its quantiles. `prior_samples` draws each table towards the
    one that ignores the linked input.
    """

    def __init__(self, bins: int = 12, prior_samples: float = 5.0):
        self.bins = bins
        self.prior_samples = prior_samples

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        matrix, labels = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(labels)
        self.classes_, codes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        self.log_prior_ = np.log(sizes / len(codes))
        self.edges_ = np.array([self._edges(column) for column in matrix.T])
        binned = self._binned(matrix)
        self.parents_ = self._links(binned, codes)
        """Each input's linked input; -1 for the root."""
        tables = []
        for column, parent in zip(binned, self._parent_bins(binned), strict=True):
            counts = self._counts(codes, parent, column)
            plain = counts.sum(axis=1, keepdims=True) + 0.5
            counts = counts + self.prior_samples * plain / plain.sum(axis=2, keepdims=True)
            tables.append(np.log(counts / counts.sum(axis=2, keepdims=True)))
        self.log_tables_ = np.array(tables)
        return self

    def predict_proba(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        binned = self._binned(validate_data(self, X, reset=False, dtype=np.float64))
        terms = zip(self.log_tables_, self._parent_bins(binned), binned, strict=True)
        evidence = sum(table[:, parent, column].T for table, parent, column in terms)
        return np.asarray(softmax(self.log_prior_ + evidence, axis=1))

    def predict(self, X: ArrayLike) -> Array:
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def _edges(self, column: Array) -> Array:
        values = np.unique(column)
        if len(values) > self.bins:
            return np.quantile(column, np.arange(1, self.bins) / self.bins)
        return np.pad((values[:-1] + values[1:]) / 2, (0, self.bins - len(values)), constant_values=np.inf)

    def _binned(self, matrix: Array) -> Array:
        return np.array([np.searchsorted(*pair) for pair in zip(self.edges_, matrix.T, strict=True)])

    def _parent_bins(self, binned: Array) -> Array:
        return np.where(self.parents_[:, None] >= 0, binned[self.parents_], 0)

    def _counts(self, codes: Array, first: Array, second: Array) -> Array:
        cells = (codes * self.bins + first) * self.bins + second
        return np.bincount(cells, minlength=len(self.classes_) * self.bins**2).reshape(
            -1, self.bins, self.bins
        )

    def _links(self, binned: Array, codes: Array) -> Array:
        information = np.zeros((len(binned), len(binned)))
        for first, second in combinations(range(len(binned)), 2):
            joint = self._counts(codes, binned[first], binned[second])
            both, one, other, neither = (
                xlogy(counts, counts).sum()
                for counts in (joint, joint.sum(axis=2), joint.sum(axis=1), joint.sum(axis=(1, 2)))
            )
            information[first, second] = both - one - other + neither
        # To SciPy a zero is no edge, so every cost is kept positive.
        tree = minimum_spanning_tree(np.triu(information.max() + 1 - information, 1))
        return np.asarray(breadth_first_order(tree, 0, directed=False)[1], np.intp).clip(-1)
