"""What a fitted random forest says about itself, from the samples that each tree did not see.

`X` and `y` are those that the forest was fitted to. The error is the share misclassified for a
classifier, and the mean absolute error for a regressor.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import is_classifier

Array = NDArray[Any]


def error_curve(forest: Any, X: ArrayLike, y: ArrayLike) -> Array:
    """The out-of-bag error of the first 1, 2, ... trees, by majority vote or by their mean."""
    matrix, target = _prepared(forest, X, y)
    classifies = is_classifier(forest)
    votes = np.zeros((len(target), len(forest.classes_) if classifies else 1))
    voters, curve = np.zeros(len(target)), np.full(len(forest.estimators_), np.nan)
    for place, (tree, unseen) in enumerate(_bags(forest, len(target))):
        predicted = tree.predict(matrix[unseen], check_input=False)
        votes[unseen, predicted.astype(np.intp) if classifies else 0] += 1 if classifies else predicted
        voters[unseen] += 1
        if (voted := voters > 0).any():
            verdicts = votes[voted].argmax(axis=1) if classifies else votes[voted, 0] / voters[voted]
            curve[place] = _losses(forest, verdicts, target[voted]).mean()
    return curve


def enough_trees(curve: Array, tolerance: float = 0.05) -> int:
    """Where the error stops falling: the first count within `tolerance` of the last quarter's mean."""
    settled = np.nanmean(curve[len(curve) * 3 // 4 :])
    return int(np.argmax(curve <= settled * (1 + tolerance))) + 1


def importance(forest: Any, X: ArrayLike, y: ArrayLike, seed: int = 0) -> Array:
    """For each predictor, how a tree's out-of-bag error rises when it is shuffled: mean over SD."""
    matrix, target = _prepared(forest, X, y)
    random, rises = np.random.default_rng(seed), np.zeros((len(forest.estimators_), matrix.shape[1]))
    for place, (tree, unseen) in enumerate(_bags(forest, len(target))):
        if not len(unseen):
            continue
        held = matrix[unseen]
        before = _losses(forest, tree.predict(held, check_input=False), target[unseen]).mean()
        for column in np.unique(tree.tree_.feature[tree.tree_.feature >= 0]):
            held[:, column] = random.permutation(held[:, column])
            after = _losses(forest, tree.predict(held, check_input=False), target[unseen]).mean()
            rises[place, column] = after - before
            held[:, column] = matrix[unseen, column]
    spread = rises.std(axis=0)
    return np.asarray(rises.mean(axis=0) / np.where(spread > 0, spread, np.inf))


def _prepared(forest: Any, X: ArrayLike, y: ArrayLike) -> tuple[Array, Array]:
    """The trees take single precision, and answer with a class's place."""
    target = np.searchsorted(forest.classes_, y) if is_classifier(forest) else np.asarray(y)
    return np.ascontiguousarray(X, np.float32), np.asarray(target)


def _bags(forest: Any, samples: int) -> Iterator[tuple[Any, Array]]:
    for tree, drawn in zip(forest.estimators_, forest.estimators_samples_, strict=True):
        yield tree, np.flatnonzero(np.bincount(drawn, minlength=samples) == 0)


def _losses(forest: Any, predicted: Array, target: Array) -> Array:
    return np.asarray(predicted != target if hasattr(forest, "classes_") else np.abs(predicted - target))
