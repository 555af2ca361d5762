"""Figures of a classifier, all read off a confusion matrix: rows actual, columns predicted.

A matrix may be a sum or a mean over splits. A figure with nothing to count is NaN.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone

from rwis.evaluation.splits import Split

Confusion = NDArray[np.float64]


def confusion(actual: ArrayLike, predicted: ArrayLike, classes: Sequence[Any]) -> Confusion:
    """Counts, in the order of `classes`, which must name every label."""
    index = pd.Index(classes)
    rows, columns = (index.get_indexer(pd.Index(np.asarray(labels))) for labels in (actual, predicted))
    cells = np.ravel_multi_index((rows, columns), (len(index), len(index)))
    return np.bincount(cells, minlength=len(index) ** 2).reshape(len(index), -1).astype(np.float64)


def cross_validated(estimator: Any, X: ArrayLike, y: ArrayLike, splits: Iterable[Split]) -> Confusion:
    """The mean confusion matrix of a copy fitted for each split. Classes are in sorted order."""
    matrix, labels = np.asarray(X), np.asarray(y)
    classes = list(np.unique(labels))
    found = [
        confusion(
            labels[test], clone(estimator).fit(matrix[train], labels[train]).predict(matrix[test]), classes
        )
        for train, test in splits
    ]
    return np.asarray(np.mean(found, axis=0))


def error(matrix: Confusion) -> float:
    return 1 - _share(np.trace(matrix), matrix.sum())


def balanced_error(matrix: Confusion) -> float:
    """The mean error of the classes that occur, each counting alike."""
    sizes = matrix.sum(axis=1)
    return 1 - _share((matrix.diagonal()[sizes > 0] / sizes[sizes > 0]).sum(), (sizes > 0).sum())


def class_distance(matrix: Confusion) -> float:
    """For ordered classes: the mean absolute distance between the actual and the predicted class."""
    actual, predicted = np.indices(matrix.shape)
    return _share((matrix * np.abs(actual - predicted)).sum(), matrix.sum())


def wet_and_dry_accuracy(matrix: Confusion) -> tuple[float, float]:
    """With class 0 as dry: the share of wet samples called wet, of any type, and of dry ones called dry."""
    return _share(matrix[1:, 1:].sum(), matrix[1:].sum()), _share(matrix[0, 0], matrix[0].sum())


def against_rest(matrix: Confusion, classes: Sequence[Any]) -> pd.DataFrame:
    """For each class that occurs, how well the same predictions tell it from all the others."""
    figures = {}
    for place in np.flatnonzero(matrix.sum(axis=1)):
        hits, actual, called = matrix[place, place], matrix[place].sum(), matrix[:, place].sum()
        rest = matrix.sum() - actual
        recall, specificity = _share(hits, actual), _share(rest - called + hits, rest)
        figures[classes[int(place)]] = (recall, _share(hits, called), 1 - (recall + specificity) / 2)
    return pd.DataFrame.from_dict(figures, "index", columns=["recall", "precision", "balanced_error"])


def _share(part: float, whole: float) -> float:
    return float(part / whole) if whole else np.nan
