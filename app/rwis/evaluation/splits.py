"""Ways to divide samples into a part to train on and a part to test on."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.model_selection import RepeatedKFold, TimeSeriesSplit

from rwis.errors import InputError

Split = tuple[NDArray[np.intp], NDArray[np.intp]]
"""The places of the training samples, and of the test samples."""


def time_ordered(samples: int, folds: int) -> Iterator[Split]:
    """Cut the samples into `folds` + 1 blocks; each but the first is tested on what came before it."""
    yield from TimeSeriesSplit(folds).split(np.arange(samples))


def shuffled(samples: int, folds: int, repeats: int = 1, seed: int = 0) -> Iterator[Split]:
    """Repeated n-fold cross-validation. In a time series it leaks between adjacent samples."""
    yield from RepeatedKFold(n_splits=folds, n_repeats=repeats, random_state=seed).split(np.arange(samples))


def balanced_monte_carlo(
    labels: ArrayLike, splits: int = 150, test_share: float = 0.1, seed: int = 0, least_samples: int = 2
) -> Iterator[Split]:
    """Random splits whose test part holds equally many of each class (Havens et al. 2013).

    No class gives up more than half of its samples, so a rare one makes the test part smaller than
    `test_share`. A class with fewer than `least_samples` is trained on but never tested.
    """
    codes = np.unique(np.asarray(labels), return_inverse=True)[1]
    members = [np.flatnonzero(codes == code) for code in np.flatnonzero(np.bincount(codes) >= least_samples)]
    if not members:
        raise InputError(f"Monte Carlo splits need a class with at least {least_samples} samples.")
    each = max(min(round(len(codes) * test_share / len(members)), min(map(len, members)) // 2), 1)
    random = np.random.default_rng(seed)
    for _ in range(splits):
        test = np.sort(np.concatenate([random.choice(places, each, replace=False) for places in members]))
        yield np.delete(np.arange(len(codes)), test), test
