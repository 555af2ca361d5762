"""What every scan of a sensor's last week works on, and the two ways to search it for an onset.

A scan finds the onset and size that explain the residuals best (a generalised likelihood ratio).
Healthy residuals linger from hour to hour, so they are whitened first.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rwis.compiled import compiled
from rwis.predictors.neighbours.inputs import ANGLE, wrapped
from rwis.weather.sensors import Floats

ONSET, SIZE = range(2)  # of a pattern's fit
Record = Any
"""One item of an array of `SCANS` or of `STRETCH`."""
Work = NDArray[np.float32]
"""One window's readings, newest first, with a 0 after the oldest. Its rows are named below."""
AGE, Y, E, DY, DE = range(5)  # hours ago; observed and expected; their change since the reading before
RAW, OWN, WEIGHT = range(5, 8)  # the residual; less what the station's other instruments share; 1 / deviation
NOW, BEFORE, U, RAW_U, RAW_LOSS, TRIAL, SPARE = range(8, 15)  # whitening; OWN and RAW whitened; scratch
PARTNER_Y, PARTNER_E = range(15, 17)  # observed and expected of `Variable.partner`, or NaN
WORK_ROWS = 17
# In deviations: where Huber's loss turns linear, and the most that one whitened residual counts for, at
# the onset and after it. Single precision lets loops run eight readings at a time.
_HUBER_KNEE, WHITENED_CAP, _AFTER_ONSET_CAP = np.array([2.5, 6, 3.5], np.float32)


@compiled
def loss(u: np.float32) -> np.float32:
    """Huber's loss: the negative log-likelihood of a residual with heavy tails."""
    near = min(abs(u), _HUBER_KNEE)
    return np.float32(near * (abs(u) - np.float32(0.5) * near))


@compiled
def row_sum(w: Work, row: int, n: int) -> np.float32:
    total = np.float32(0)
    for k in range(n):
        total += w[row, k]
    return np.float32(total)


@compiled
def gather(
    observed: Floats, expected: Floats, local: Floats, sigma: Floats, span: int, rho: float, how: int, w: Work
) -> int:  # fmt: skip
    """Copy the readings that end these arrays into `w`, newest first and without gaps. Returns how many."""
    n, end = 0, len(observed) - 1
    for back in range(span):
        t = np.uintp(end - back)
        residual = observed[t] - expected[t]
        w[AGE, n], w[Y, n], w[E, n], w[RAW, n], w[OWN, n], w[WEIGHT, n] = (
            back,
            observed[t],
            expected[t],
            residual,
            local[t],
            sigma[t],
        )
        n += residual == residual
    if how == ANGLE:
        for k in range(n):
            w[RAW, k] = wrapped(w[RAW, k], how)
    for k in range(n):
        w[OWN, k], w[WEIGHT, k] = w[RAW, k] - w[OWN, k], np.float32(1) / w[WEIGHT, k]
    for row in range(len(w)):
        w[row, n] = 0
    # Whitened, a series v becomes v[k] * NOW[k] - v[k + 1] * BEFORE[k].
    boost = np.float32(1 / math.sqrt(1 - rho * rho))
    for k in range(n):
        w[NOW, k], w[BEFORE, k] = w[WEIGHT, k] * boost, w[WEIGHT, k + 1] * boost * np.float32(rho)
    for k in range(n):
        if w[AGE, k + 1] - w[AGE, k] != 1:
            link = rho ** (w[AGE, k + 1] - w[AGE, k]) if k + 1 < n else 0.0
            w[NOW, k] = w[WEIGHT, k] / math.sqrt(1 - link * link)
            w[BEFORE, k] = w[WEIGHT, k + 1] * link / math.sqrt(1 - link * link)
    for k in range(n):
        w[U, k] = w[OWN, k] * w[NOW, k] - w[OWN, k + 1] * w[BEFORE, k]
        w[RAW_U, k] = w[RAW, k] * w[NOW, k] - w[RAW, k + 1] * w[BEFORE, k]
    for k in range(n):
        w[RAW_LOSS, k], w[DY, k], w[DE, k] = loss(w[RAW_U, k]), w[Y, k] - w[Y, k + 1], w[E, k] - w[E, k + 1]
    w[DY, n - 1] = w[DE, n - 1] = 0
    if how == ANGLE:
        for k in range(n):
            w[DY, k], w[DE, k] = wrapped(w[DY, k], how), wrapped(w[DE, k], how)
    return n


@compiled
def sized_scan(w: Work, residuals: int, n: int) -> tuple[np.float32, int, np.float32, np.float32]:
    """The best onset for residuals proportional to `TRIAL`: ratio, reading, size, and evidence of an end."""
    for k in range(n):
        w[SPARE, k] = w[TRIAL, k] * w[NOW, k] - w[TRIAL, k + 1] * w[BEFORE, k]
    best, onset, size, top, bottom = np.float32(0), 0, np.float32(0), np.float32(0), np.float32(1e-9)
    for k in range(n):
        first, residual = w[TRIAL, k] * w[NOW, k], min(max(w[residuals, k], -WHITENED_CAP), WHITENED_CAP)
        a, b = top + first * residual, bottom + first * first
        if a * a > best * b:
            best, onset, size = a * a / b, k, a / b
        top += w[SPARE, k] * min(max(residual, -_AFTER_ONSET_CAP), _AFTER_ONSET_CAP)
        bottom += w[SPARE, k] * w[SPARE, k]
    ended = total = np.float32(0)
    for k in range(min(onset, 36)):
        total += loss(w[residuals, k]) - loss(w[residuals, k] - size * w[SPARE, k])
        ended = min(ended, total)
    return best / 2, onset, size, ended


@compiled
def full_size(w: Work, onset: int) -> float:
    """The multiple of `TRIAL` that the residuals are since this reading. `sized_scan` caps a large one."""
    top, bottom = 0.0, 1e-9
    for k in range(onset + 1):
        weighted = w[TRIAL, k] * w[WEIGHT, k] ** 2
        top, bottom = top + weighted * w[RAW, k], bottom + weighted * w[TRIAL, k]
    return top / bottom


@compiled
def fixed_scan(w: Work, n: int, bonus: float) -> tuple[float, int, np.float32]:
    """The best onset for a fault that leaves the residuals `TRIAL`: ratio, reading, evidence of an end."""
    for k in range(n):
        gained = w[RAW_LOSS, k] - loss(w[TRIAL, k] * w[NOW, k] - w[TRIAL, k + 1] * w[BEFORE, k])
        w[SPARE, k] = min(max(gained, -WHITENED_CAP), WHITENED_CAP) + np.float32(bonus)
    best, onset, total, ended = np.float32(-1e9), 0, np.float32(0), np.float32(0)
    for k in range(n):
        total += w[SPARE, k]
        if total > best:
            best, onset = total, k
        if k < 24:
            ended = min(ended, total)
    return float(best), onset, ended
