"""Ridge regression from running sums, for many sensors at once.

The sums are the upper triangle, row by row, of the weighted products of the inputs and then the target.
"""

import numpy as np

from rwis.compiled import compiled
from rwis.predictors.neighbours.inputs import INPUTS
from rwis.weather.sensors import Floats

PENALTY = 15.0
_PENALTIES = np.r_[PENALTY / 20, np.full(INPUTS - 1, PENALTY)]
"""The constant is held back less."""
_UPPER = np.ravel_multi_index(np.triu_indices(INPUTS + 1), (INPUTS + 1, INPUTS + 1))
SUMS = len(_UPPER)
_SYSTEMS = 32
"""Solved side by side. So many fit in a processor's cache."""


def products(x: Floats, target: Floats, weight: Floats) -> Floats:
    """The running sums of hours (the last axis of `target`); a NaN target or weight adds nothing."""
    sums = np.empty((*target.shape[:-1], SUMS), np.float32)
    target, weight = (np.ascontiguousarray(part).reshape(-1, part.shape[-1]) for part in (target, weight))
    _sum_products(
        np.ascontiguousarray(x).reshape(*target.shape, INPUTS), target, weight, sums.reshape(-1, SUMS)
    )
    return sums


def solve(sums: Floats) -> Floats:
    """The ridge weights that running sums imply."""
    weights = np.empty((*sums.shape[:-1], INPUTS), np.float32)
    _eliminate(np.ascontiguousarray(sums).reshape(-1, SUMS), weights.reshape(-1, INPUTS))
    return weights


@compiled
def _sum_products(x: Floats, target: Floats, weight: Floats, sums: Floats) -> None:
    both = np.empty((x.shape[1], INPUTS + 1), np.float32)
    for run in range(len(x)):
        for t in range(len(both)):
            known = not np.isnan(target[run, t] + weight[run, t])
            root = np.sqrt(weight[run, t]) if known else np.float32(0)
            for k in range(x.shape[2]):
                both[t, k] = root * x[run, t, k]
            both[t, INPUTS] = root * target[run, t] if known else 0
        square = (both.T @ both).ravel()
        for place in range(SUMS):
            sums[run, place] = square[np.uintp(_UPPER[place])]


@compiled
def _eliminate(sums: Floats, weights: Floats) -> None:
    """Gaussian elimination, which a ridge's penalty makes safe without pivoting.

    LAPACK takes one system at a time, and several times as long on such small ones.
    """
    a = np.empty((INPUTS, INPUTS + 1, _SYSTEMS))
    for first in range(0, len(sums), _SYSTEMS):
        own = sums[first : first + _SYSTEMS]
        lanes, place = len(own), 0
        for row in range(INPUTS):
            for column in range(row, INPUTS + 1):
                penalty = _PENALTIES[row] if column == row else 0.0
                for i in range(lanes):
                    a[row, column, i] = own[i, np.uintp(place)] + penalty
                place += 1
        for row in range(INPUTS):
            r = np.uintp(row)
            for pivot in range(row):
                # The factor goes in the lower triangle, which is otherwise unused.
                for i in range(lanes):
                    a[r, pivot, i] = a[pivot, r, i] / a[pivot, pivot, i]
                for column in range(r, np.uintp(INPUTS + 1)):
                    for i in range(lanes):
                        a[r, column, i] -= a[r, pivot, i] * a[pivot, column, i]
        for row in range(INPUTS - 1, -1, -1):
            r = np.uintp(row)
            for column in range(r + np.uintp(1), np.uintp(INPUTS)):
                for i in range(lanes):
                    a[r, INPUTS, i] -= a[r, column, i] * a[column, INPUTS, i]
            for i in range(lanes):
                a[r, INPUTS, i] /= a[r, r, i]
                weights[first + i, r] = a[r, INPUTS, i]
