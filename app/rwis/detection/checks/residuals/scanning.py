"""What every scan of a sensor's last week works on, and the two ways to search it for an onset.

A scan finds the onset and size that explain the residuals best (a generalised likelihood ratio).
Healthy residuals linger from hour to hour, so they are whitened first.

Weeks of one variable are scanned side by side. `k` counts a week's readings back from the newest, and `i`
counts the weeks: in a loop over `i` the processor steps eight at once. That takes a short loop body with no
branch, numbers in single precision, and a count that is a local variable.
"""

from typing import Any

import numpy as np

from rwis.compiled import clipped, compiled, pick
from rwis.predictors.interface import WEEK
from rwis.weather.compass import wrapped
from rwis.weather.sensors import Floats

ONSET, SIZE = range(2)  # of a pattern's fit
MOST_WEEKS = 32
_OF_READINGS = {
    "there": "1 for a reading. After the oldest, this and the rest are 0",
    "age": "hours ago",
    "y": "observed",
    "e": "expected",
    "dy": "the change in y since the reading before",
    "de": "the change in e",
    "raw": "the residual",
    "own": "the residual less what the station's other instruments share",
    "weight": "1 / deviation",
    "precision": "1 / variance",
    "link": "the share of the residual before that is expected to linger",
    "now": "whitened, a series v becomes v[k] * now[k] - v[k + 1] * before[k]",
    "before": "see `now`",
    "u": "own, whitened",
    "raw_u": "raw, whitened",
    "raw_loss": "the loss of raw_u",
    "partner_y": "observed of `Variable.partner`, or NaN",
    "partner_e": "expected of it",
    "trial": "what a scan supposes",
    "spare": "scratch",
}
WEEKS = np.dtype(
    [
        *((name, "f4", (WEEK + 1, MOST_WEEKS)) for name in _OF_READINGS),
        ("n", np.int32, MOST_WEEKS),  # readings
        ("span", np.intp, MOST_WEEKS),  # the hours to look back
        ("day_before", np.intp, MOST_WEEKS),  # the grid hour 23 before the newest reading
        ("column", np.intp, MOST_WEEKS),  # of the newest reading
        ("end", np.intp, MOST_WEEKS),  # its cell in the flattened rows by hours
        ("to_partner", np.intp, MOST_WEEKS),  # how much further the partner's cell is; 0 without one
        ("rho", "f4", MOST_WEEKS),  # autocorrelation
        ("sign", "f4", MOST_WEEKS),  # of the step, by which every signed feature is turned upward
        ("count", np.intp),  # weeks in use
        ("longest", np.intp),  # the largest n
        ("method", np.intp),
        ("unit", "f8"),  # 1 / tolerance
    ]
)
Weeks = Any
"""An item of `WEEKS`."""
Records = Any
"""Items of `SCANS`, `STRETCH` or `SPAN`, by week."""
# In deviations: where Huber's loss turns linear, and the most that one whitened residual counts for, at
# the onset and after it.
_HUBER_KNEE, WHITENED_CAP, _AFTER_ONSET_CAP = np.array([2.5, 6, 3.5], np.float32)
_SIZED_END_READINGS, _FIXED_END_READINGS = 36, 24
"""The newest so many may show that a fault has ended."""


@compiled
def each(w: Weeks, value: float) -> Floats:
    """This number for each week."""
    numbers = np.empty(w.count, np.float32)
    for i in range(len(numbers)):
        numbers[i] = value
    return numbers


@compiled
def zeros(w: Weeks) -> Floats:
    return each(w, 0.0)


@compiled
def loss(u: np.float32) -> np.float32:
    """Huber's loss: the negative log-likelihood of a residual with heavy tails."""
    near = min(abs(u), _HUBER_KNEE)
    return np.float32(near * (abs(u) - np.float32(0.5) * near))


@compiled
def whitened(w: Weeks, values: Floats, k: int, i: int) -> np.float32:
    return np.float32(values[k, i] * w.now[k, i] - values[k + 1, i] * w.before[k, i])


@compiled
def total(w: Weeks, values: Floats, weights: Floats, last: Floats) -> Floats:
    """Each week's weighted sum, from the newest reading back to its `last`."""
    weeks = w.count
    sums = zeros(w)
    for k in range(w.longest):
        for i in range(weeks):
            sums[i] += values[k, i] * weights[k, i] * np.float32(np.float32(k) <= last[i])
    return sums


@compiled
def gather(w: Weeks, read: Floats, due: Floats, shared: Floats, deviation: Floats) -> None:
    """Copy in each week's readings, without gaps, and whiten them."""
    weeks, method, w.longest = w.count, w.method, 0
    for k in range(WEEK + 1):
        for i in range(weeks):
            w.link[k, i] = w.rho[i]
    for i in range(weeks):
        end, span, n, latest = w.end[i], min(w.span[i], w.column[i] + 1), 0, -1
        for back in range(span):
            if not np.isnan(read[np.uintp(end - back)] - due[np.uintp(end - back)]):
                if back - latest > 1:
                    w.link[n - 1, i] = w.rho[i] ** (back - latest)
                w.age[np.uintp(n), i], n, latest = back, n + 1, back
        w.n[i], w.longest = n, max(w.longest, n)
        for k in range(n, WEEK + 1):
            w.age[k, i] = w.link[k - 1, i] = 0
    for k in range(w.longest + 1):
        for i in range(weeks):
            cell = cell_of(w, k, i)
            w.y[k, i], w.e[k, i] = read[cell], due[cell]
            w.own[k, i], w.weight[k, i] = shared[cell], deviation[cell]
    for k in range(w.longest + 1):
        for i in range(weeks):
            w.there[k, i] = there = np.float32(np.int32(k) < w.n[i])
            w.y[k, i], w.e[k, i] = w.y[k, i] * there, w.e[k, i] * there
            w.raw[k, i] = wrapped(w.y[k, i] - w.e[k, i], method)
            w.own[k, i], w.weight[k, i] = w.raw[k, i] - w.own[k, i] * there, there / w.weight[k, i]
    for k in range(w.longest):
        for i in range(weeks):
            boost = np.float32(1) / np.sqrt(np.float32(1) - w.link[k, i] * w.link[k, i])
            w.now[k, i], w.before[k, i] = w.weight[k, i] * boost, w.weight[k + 1, i] * boost * w.link[k, i]
            w.precision[k, i] = w.weight[k, i] * w.weight[k, i]
        for i in range(weeks):
            w.u[k, i], w.raw_u[k, i] = whitened(w, w.own, k, i), whitened(w, w.raw, k, i)
            w.raw_loss[k, i] = loss(w.raw_u[k, i])
        for i in range(weeks):
            w.dy[k, i] = wrapped(w.y[k, i] - w.y[k + 1, i], method) * w.there[k + 1, i]
            w.de[k, i] = wrapped(w.e[k, i] - w.e[k + 1, i], method) * w.there[k + 1, i]
    for i in range(weeks):
        w.dy[w.longest, i] = 0


@compiled
def gather_partners(w: Weeks, read: Floats, due: Floats) -> None:
    for k in range(w.longest):
        for i in range(w.count):
            cell, nothing = cell_of(w, k, i) + np.uintp(w.to_partner[i]), np.float32(np.nan)
            w.partner_y[k, i], w.partner_e[k, i] = (
                (read[cell], due[cell]) if w.to_partner[i] else (nothing, nothing)
            )


@compiled
def cell_of(w: Weeks, k: int, i: int) -> np.uintp:
    """Where a reading is in the flattened rows by hours."""
    return np.uintp(w.end[i] - np.int32(w.age[k, i]))


@compiled
def sized_scan(w: Weeks, trial: Floats, residuals: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """The best onset for residuals proportional to `trial`: ratio, reading, size, and evidence of an end."""
    weeks = w.count
    best, onset, size, top, bottom = zeros(w), zeros(w), zeros(w), zeros(w), each(w, 1e-9)
    for k in range(w.longest):
        for i in range(weeks):
            first, residual = trial[k, i] * w.now[k, i], clipped(residuals[k, i], WHITENED_CAP)
            agreement = top[i] + first * residual
            fitted = agreement / (bottom[i] + first * first)
            ratio = np.float32(0.5) * agreement * fitted * w.there[k, i]
            better = ratio > best[i]
            best[i], size[i] = pick(better, ratio, best[i]), pick(better, fitted, size[i])
            onset[i], later = pick(better, np.float32(k), onset[i]), whitened(w, trial, k, i)
            top[i] += later * clipped(residual, _AFTER_ONSET_CAP)
            bottom[i] += later * later
    ended, gained = zeros(w), zeros(w)
    for k in range(min(_SIZED_END_READINGS, w.longest)):
        for i in range(weeks):
            gain = loss(residuals[k, i]) - loss(residuals[k, i] - size[i] * whitened(w, trial, k, i))
            gained[i] += gain * np.float32(np.float32(k) < onset[i])
            ended[i] = pick(gained[i] < ended[i], gained[i], ended[i])
    return best, onset, size, ended


@compiled
def full_size(w: Weeks, onset: Floats) -> Floats:
    """The multiple of `w.trial` that the residuals are since the onset. `sized_scan` caps a large one."""
    weeks = w.count
    for k in range(w.longest):
        for i in range(weeks):
            w.spare[k, i] = w.trial[k, i] * w.precision[k, i]
    size, power = total(w, w.raw, w.spare, onset), total(w, w.trial, w.spare, onset)
    for i in range(weeks):
        size[i] /= power[i] + 1e-9
    return size


@compiled
def fixed_scan(w: Weeks, readings: int, bonus: float) -> tuple[Floats, Floats, Floats]:
    """The best onset for a fault that leaves the residuals `w.trial`: ratio, reading, evidence of an end."""
    weeks = w.count
    best, onset, gained, ended = each(w, -1e9), zeros(w), zeros(w), zeros(w)
    for k in range(readings):
        for i in range(weeks):
            gain = clipped(w.raw_loss[k, i] - loss(whitened(w, w.trial, k, i)), WHITENED_CAP)
            gained[i] += (gain + np.float32(bonus)) * w.there[k, i]
            better = gained[i] > best[i]
            best[i], onset[i] = pick(better, gained[i], best[i]), pick(better, np.float32(k), onset[i])
            ended[i] = pick((gained[i] < ended[i]) & (k < _FIXED_END_READINGS), gained[i], ended[i])
    return best, onset, ended
