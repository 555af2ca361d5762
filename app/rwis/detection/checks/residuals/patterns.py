"""Measures how well a sensor's last week fits each kind of fault.

For every kind, a scan back through the week finds the onset and size that explain the misses best
(a generalised likelihood ratio). Healthy misses linger from hour to hour, so they are whitened
first. The judge weighs these figures; nothing is decided here.
"""

import math
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from rwis.compiled import compiled, inner
from rwis.predictors.neighbours.inputs import ANGLE, SPEED, median, wrapped
from rwis.weather.sensors import Floats, Rows

WINDOW = 168
PATTERNS = ("offset", "drift", "gain", "noise", "spikes", "clock", "stuck")
OFFSET, DRIFT, GAIN, NOISE, SPIKES, CLOCK, STUCK = range(len(PATTERNS))
_EDGES = np.array([2, 5, 10, 20, 40, 80, WINDOW])
"""Readings are summed up in stretches that end this many readings back."""
_CLOCK_SHIFTS = np.array([2, 3, 4, 6, -2, -3])
_CLOCK_READINGS = 96
_GAINS = np.array([0.4, 0.6, 1.7], np.float32)
_PER_STRETCH = 6
# Where each scan's figures begin.
_STEP, _RAMP, _GAIN, _NOISE, _SPIKES, _CLOCK, _FLAT, _LAST, FIGURES = accumulate(
    [_PER_STRETCH * len(_EDGES), 12, 6, 10, 6, 10, 6, 5, 6]
)
RECENT_MISS, RECENT_LEVEL = FIGURES - 2, FIGURES - 1
"""The median miss of the last 12 readings, in deviations: its size, and its signed value."""

Work = NDArray[np.float32]
"""One window's readings, newest first, with a 0 after the oldest. Its rows are named below."""
AGE, Y, E, DY, DE = range(5)  # hours ago; observed and expected; their change since the reading before
RAW, OWN, WEIGHT = range(5, 8)  # the miss; less what the station's other instruments share; 1 / deviation
NOW, BEFORE, U, RAW_U, RAW_LOSS, TRIAL, SPARE = range(8, 15)  # whitening; OWN and RAW whitened; scratch
# Single precision throughout lets the loops run eight readings at a time.
_ZERO, _HALF, _ONE, _HUBER, _LATER, _SIX, _FAR, _NAN = np.array(
    [0, 0.5, 1, 2.5, 3.5, 6, 24, np.nan], np.float32
)


@dataclass
class Series:
    """Rows by hours, and per row what the scans need to know of its sensor."""

    observed: Floats
    expected: Floats
    local: Floats
    sigma: Floats
    carry: Floats
    tolerance: Floats
    method: Rows
    ceiling: Floats

    def measure(self, rows: Rows, ends: Rows, spans: Rows) -> tuple[Floats, Floats]:
        """Figures for the `spans` hours up to and including column `ends` of these rows.

        Also returns, for each pattern, the hours since its best onset and its size. The reading at
        `ends` and its expected value must exist.
        """
        figures = np.zeros((len(rows), FIGURES), np.float32)
        fits = np.zeros((len(rows), len(PATTERNS), 2), np.float32)
        _measure(
            self.observed, self.expected, self.local, self.sigma, self.carry, self.tolerance, self.method,
            self.ceiling, rows, ends, np.minimum(spans, WINDOW), figures, fits,
        )  # fmt: skip
        return figures, fits


@inner
def _loss(u: np.float32) -> np.float32:
    """Huber's loss: the negative log-likelihood of a miss with heavy tails."""
    near = min(abs(u), _HUBER)
    return np.float32(near * (abs(u) - _HALF * near))


@inner
def _sum(w: Work, row: int, n: int) -> np.float32:
    total = _ZERO
    for k in range(n):
        total += w[row, k]
    return np.float32(total)


@inner
def _gather(
    observed: Floats, expected: Floats, local: Floats, sigma: Floats, span: int, rho: float, how: int, w: Work
) -> int:  # fmt: skip
    """Copy the readings that end these arrays into `w`, newest first and without gaps. Returns how many."""
    n, end = 0, len(observed) - 1
    for back in range(span):
        t = np.uintp(end - back)
        miss = observed[t] - expected[t]
        w[AGE, n], w[Y, n], w[E, n], w[RAW, n], w[OWN, n], w[WEIGHT, n] = (
            back,
            observed[t],
            expected[t],
            miss,
            local[t],
            sigma[t],
        )
        n += miss == miss
    if how == ANGLE:
        for k in range(n):
            w[RAW, k] = wrapped(w[RAW, k], how)
    for k in range(n):
        w[OWN, k], w[WEIGHT, k] = w[RAW, k] - w[OWN, k], _ONE / w[WEIGHT, k]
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
        w[RAW_LOSS, k], w[DY, k], w[DE, k] = _loss(w[RAW_U, k]), w[Y, k] - w[Y, k + 1], w[E, k] - w[E, k + 1]
    w[DY, n - 1] = w[DE, n - 1] = 0
    if how == ANGLE:
        for k in range(n):
            w[DY, k], w[DE, k] = wrapped(w[DY, k], how), wrapped(w[DE, k], how)
    return n


@inner
def _sized_scan(w: Work, misses: int, n: int) -> tuple[float, int, float, float]:
    """The best onset for misses proportional to `TRIAL`: ratio, reading, size, and evidence of an end."""
    for k in range(n):
        w[SPARE, k] = w[TRIAL, k] * w[NOW, k] - w[TRIAL, k + 1] * w[BEFORE, k]
    best, onset, size, top, bottom = _ZERO, 0, _ZERO, _ZERO, np.float32(1e-9)
    for k in range(n):
        first, miss = w[TRIAL, k] * w[NOW, k], min(max(w[misses, k], -_SIX), _SIX)
        a, b = top + first * miss, bottom + first * first
        if a * a > best * b:
            best, onset, size = a * a / b, k, a / b
        top += w[SPARE, k] * min(max(miss, -_LATER), _LATER)
        bottom += w[SPARE, k] * w[SPARE, k]
    ended = total = _ZERO
    for k in range(min(onset, 36)):
        total += _loss(w[misses, k]) - _loss(w[misses, k] - size * w[SPARE, k])
        ended = min(ended, total)
    return best / 2, onset, size, ended


@inner
def _fixed_scan(w: Work, n: int, bonus: float) -> tuple[float, int, float]:
    """The best onset for a fault that would leave the misses `TRIAL`: ratio, reading, evidence of an end."""
    for k in range(n):
        gained = w[RAW_LOSS, k] - _loss(w[TRIAL, k] * w[NOW, k] - w[TRIAL, k + 1] * w[BEFORE, k])
        w[SPARE, k] = min(max(gained, -_SIX), _SIX) + np.float32(bonus)
    best, onset, total, ended = np.float32(-1e9), 0, _ZERO, _ZERO
    for k in range(n):
        total += w[SPARE, k]
        if total > best:
            best, onset = total, k
        if k < 24:
            ended = min(ended, total)
    return float(best), onset, ended


@inner
def _step(w: Work, n: int, unit: float, s: Floats, fit: Floats) -> float:
    """A sudden offset. Returns its sign, by which every signed figure is turned upward."""
    for k in range(n):
        w[TRIAL, k] = 1
    ratio, onset, size, ended = _sized_scan(w, U, n)
    sign = 1.0 if size >= 0 else -1.0
    top = bottom = told = wobble = _ZERO
    for k in range(onset + 1):
        square = w[WEIGHT, k] * w[WEIGHT, k]
        top, told, bottom = top + w[OWN, k] * square, told + w[RAW, k] * square, bottom + square
    level = top / bottom
    for k in range(onset + 1):
        wobble += min(abs(w[OWN, k] - level) * w[WEIGHT, k], _SIX)
    earlier = earlier_weight = leap = 0.0
    for k in range(onset + 1, min(onset + 37, n)):
        earlier += w[OWN, k] * w[WEIGHT, k] ** 2
        earlier_weight += w[WEIGHT, k] ** 2
    for k in range(min(3, onset + 1, n - onset - 1)):
        leap += (w[OWN, onset - k] - w[OWN, onset + 1 + k]) * w[WEIGHT, onset] / 3
    s[0], s[1], s[2], s[3], s[4] = ratio, onset, sign * level * unit, ended, sign
    s[5], s[6] = sign * level * math.sqrt(bottom / (onset + 1)), wobble / (onset + 1)
    s[7], s[8], s[9] = sign * earlier / (earlier_weight + 1e-9) * unit, sign * w[U, onset], sign * leap
    s[10], s[11] = sign * told / bottom * unit, sign * w[DY, onset] * unit
    fit[0], fit[1] = w[AGE, onset], told / bottom
    return sign


@inner
def _stretches(w: Work, n: int, unit: float, sign: float, how: int, s: Floats) -> None:
    """Level and roughness in ever longer stretches back from now."""
    for j in range(n):
        w[SPARE, j] = min(max(w[OWN, j] * w[WEIGHT, j], -_FAR), _FAR) * w[WEIGHT, j]
    first = 0
    for stretch in range(len(_EDGES)):
        count = min(_EDGES[stretch], n) - first
        if count <= 0:
            break
        mean = shared = total = rough = moved = should = _ZERO
        for j in range(count):
            k = np.uintp(first + j)
            weight = w[WEIGHT, k]
            mean, shared, total = (
                mean + w[SPARE, k],
                shared + (w[RAW, k] - w[OWN, k]) * weight,
                total + weight * weight,
            )
            rough += min(abs(w[U, k]), _SIX)
            moved, should = moved + abs(w[DY, k]) * weight, should + abs(w[DE, k]) * weight
        at = _PER_STRETCH * stretch
        s[at], s[at + 1] = sign * mean / math.sqrt(total * count), sign * mean / total * unit
        s[at + 2], s[at + 3], s[at + 4], s[at + 5] = (
            sign * shared / count,
            rough / count,
            moved / count,
            should / count,
        )
        first += count
        if how == SPEED:  # It has no siblings, so their figure's place goes to the ratio so far.
            s[at + 2] = (
                4 * sign * math.log((_sum(w, Y, first) + 0.2 * first) / (_sum(w, E, first) + 0.2 * first))
            )


@inner
def _ramp(w: Work, n: int, unit: float, sign: float, rho: float, s: Floats, fit: Floats) -> None:
    """A drift: a line from zero at each onset, and one through the whole window. Follows `_stretches`."""
    best = slope = w0 = w1 = w2 = r0 = r1 = 0.0
    onset = 0
    for k in range(n):
        age = np.float64(w[AGE, k])
        top, bottom = age * r0 - r1, age * (age * w0 - 2 * w1) + w2
        if top * top > best * bottom and k >= 6:
            best, onset, slope = top * top / bottom, k, top / bottom
        square = w[WEIGHT, k] * w[WEIGHT, k]
        w0, w1, w2 = w0 + square, w1 + square * age, w2 + square * age * age
        r0, r1 = r0 + w[SPARE, k], r1 + w[SPARE, k] * age
    tilt = (r0 * w1 - r1 * w0) / (w0 * w2 - w1 * w1 + w0 * w0)
    s[0], s[1], s[2] = best * (1 - rho) / 4, onset, sign * slope * w[AGE, onset] * unit
    s[3], s[4], s[5] = sign * tilt * 100 * unit, sign * r0 / math.sqrt(w0 * n), math.sqrt(n / w0) * unit * 3
    # A ramp that began before the window is read off the whole line.
    fit[0], fit[1] = w[AGE, onset], (r0 + tilt * w1) / w0 if onset > n - 12 else slope * w[AGE, onset]


@inner
def _gain(w: Work, n: int, how: int, s: Floats, fit: Floats) -> None:
    """Gain: of a speed itself, or of a level's swing about the week's mean."""
    middle = _ZERO if how == SPEED else _sum(w, E, n) / np.float32(n)
    for k in range(n):
        w[TRIAL, k] = w[E, k] - middle
    s[0], onset, size, s[3] = _sized_scan(w, RAW_U, n)
    s[1], s[2] = onset, min(max(size, -2), 2)
    fit[0], fit[1] = w[AGE, onset], 1 + size
    best = 0.0
    for slot in range(len(_GAINS) if how == SPEED else 0):
        for k in range(n):
            w[TRIAL, k] = w[Y, k] / _GAINS[slot] - w[E, k]
        s[4 + slot], onset, ended = _fixed_scan(w, n, -math.log(_GAINS[slot]))
        if s[4 + slot] > best:
            best, s[7], s[8] = s[4 + slot], onset, ended
            s[9] = (_sum(w, Y, onset + 1) + 1e-6) / (_sum(w, E, onset + 1) + 1e-3)
            fit[0], fit[1] = w[AGE, onset], s[9]


@inner
def _noise(w: Work, n: int, unit: float, s: Floats, fit: Floats) -> None:
    """Whitened misses two, or four, times as wide as they should be, and no longer lingering."""
    mild = wild = most_mild = most_wild = ended = 0.0
    onset = wild_onset = 0
    for k in range(n):
        square = w[U, k] * w[U, k]
        mild += 0.375 * min(square, 12.0) - 0.693
        wild += 0.469 * min(square, 20.0) - 1.386
        if wild > most_wild:
            most_wild, wild_onset = wild, k
        if mild > most_mild:
            most_mild, onset = mild, k
        if k < 24:
            ended = min(ended, mild)
        elif mild < -20:
            break
    onset = wild_onset if most_wild > most_mild else onset
    power = echo = jitter = 1e-6
    for k in range(onset):
        power += (w[OWN, k] * w[WEIGHT, k]) ** 2
        echo += w[OWN, k] * w[OWN, k + 1] * w[WEIGHT, k] * w[WEIGHT, k + 1]
        jitter += abs(w[OWN, k] - w[OWN, k + 1]) / onset
    s[0], s[1], s[2], s[3], s[4], s[5] = (
        most_wild,
        most_mild,
        ended,
        onset,
        3 * echo / (power + 1),
        jitter * unit,
    )
    fit[0], fit[1] = w[AGE, onset], jitter / 1.13


@inner
def _spikes(w: Work, n: int, unit: float, s: Floats, fit: Floats) -> None:
    """Readings that leap away from what is expected, and from the readings on both sides."""
    for k in range(n):
        if abs(w[RAW, k]) * w[WEIGHT, k] <= 2.5:
            continue
        leap, up = abs(w[RAW, k]), np.sign(w[RAW, k])
        if k + 1 < n:
            leap = min(leap, (w[RAW, k] - w[RAW, k + 1]) * up)
            leap = min(leap, w[DY, k] * up) if w[AGE, k + 1] - w[AGE, k] == 1 else leap
        if k > 0:
            leap = min(leap, (w[RAW, k] - w[RAW, k - 1]) * up)
            leap = min(leap, -w[DY, k - 1] * up) if w[AGE, k] - w[AGE, k - 1] == 1 else leap
        height = leap * w[WEIGHT, k]
        if height > 2.5:
            slot = 0 if k == 0 else 2 if k < 12 else 4 if k < 30 else 6
            s[slot], s[slot + 1] = max(s[slot], height), max(s[slot + 1], leap * unit)
            s[8] += min(height - 2.5, 2) * (1 if k < 72 else 0.5)
        if height > 3.5 and leap * unit > 2:
            s[9] = s[9] or 30 / (k + 1)
            if fit[1] == 0 or w[AGE, k] - fit[0] <= 60:
                fit[0], fit[1] = w[AGE, k], max(fit[1], leap)


@inner
def _clock(w: Work, n: int, how: int, expected: Floats, s: Floats, fit: Floats) -> None:
    """The readings match what was expected some hours before, or after."""
    n = min(n, _CLOCK_READINGS)
    for hours in _CLOCK_SHIFTS:
        for k in range(n + 1):
            t = len(expected) - 1 - int(w[AGE, k]) - hours
            then = w[Y, k] - expected[np.uintp(t)] if 0 <= t < len(expected) else _NAN
            w[TRIAL, k] = then if then == then else w[RAW, k]
        if how == ANGLE:
            for k in range(n + 1):
                w[TRIAL, k] = wrapped(w[TRIAL, k], how)
        ratio, onset, ended = _fixed_scan(w, n, 0.0)
        if ratio > max(s[0], s[1]):
            s[2], s[3], fit[0], fit[1] = onset, ended, w[AGE, onset], hours
            left = before = _ZERO
            for k in range(onset + 1):
                left += min(abs(w[TRIAL, k] * w[NOW, k] - w[TRIAL, k + 1] * w[BEFORE, k]), _SIX)
                before += min(abs(w[RAW_U, k]), _SIX)
            s[4], s[5] = 2 * left / (onset + 1), 2 * before / (onset + 1)
        s[0 if hours > 0 else 1] = max(s[0 if hours > 0 else 1], ratio)


@inner
def _flat(w: Work, n: int, unit: float, resting: bool, s: Floats, fit: Floats) -> None:
    """A flat line, against how much the weather moved and how often this sensor repeats itself."""
    run, low, high, moved, repeats = 1, w[E, 0], w[E, 0], 0.0, 0
    while run < n and w[Y, run] == w[Y, 0]:
        low, high = min(low, w[E, run]), max(high, w[E, run])
        moved += min(abs(w[DE, run - 1]) * w[WEIGHT, run], 3)
        run += 1
    for k in range(n):
        repeats += w[DY, k] == 0
    s[0], s[1], s[2], s[3], s[4] = (
        run - 1,
        moved,
        (high - low) * unit,
        5 * max(repeats - run, 0) / (n - run + 5),
        resting,
    )
    fit[0], fit[1] = w[AGE, run - 1], w[Y, 0]


@compiled
def _measure(
    observed: Floats, expected: Floats, local: Floats, sigma: Floats, carry: Floats, tolerance: Floats,
    method: Rows, ceiling: Floats, rows: Rows, ends: Rows, spans: Rows, figures: Floats, fits: Floats,
) -> None:  # fmt: skip
    w = np.zeros((SPARE + 1, WINDOW + 8), np.float32)
    for i in range(len(rows)):
        row, f, fit = rows[i], figures[i], fits[i]
        first, stop = max(ends[i] + 1 - WINDOW, 0), ends[i] + 1
        how, unit, rho, told = (
            method[row],
            1 / np.float64(tolerance[row]),
            np.float64(carry[row]),
            expected[row, first:stop],
        )
        span = min(spans[i], stop - first)
        n = _gather(
            observed[row, first:stop], told, local[row, first:stop], sigma[row, first:stop], span, rho, how, w
        )
        sign = _step(w, n, unit, f[_STEP:], fit[OFFSET])
        _stretches(w, n, unit, sign, how, f)
        _ramp(w, n, unit, sign, rho, f[_RAMP:], fit[DRIFT])
        if how != ANGLE:
            _gain(w, n, how, f[_GAIN:], fit[GAIN])
        _noise(w, n, unit, f[_NOISE:], fit[NOISE])
        _spikes(w, n, unit, f[_SPIKES:], fit[SPIKES])
        _clock(w, n, how, told, f[_CLOCK:], fit[CLOCK])
        resting = w[Y, 0] >= ceiling[row] - 1 or abs(w[Y, 0]) * unit < (0.01 if how == SPEED else 0.7)
        _flat(w, n, unit, resting, f[_FLAT:], fit[STUCK])
        f[_LAST], f[_LAST + 1], f[_LAST + 2], f[_LAST + 3] = (
            sign * w[OWN, 0] * w[WEIGHT, 0],
            sign * w[U, 0],
            n / 24,
            3 * rho,
        )
        recent = min(n, 12)
        if recent >= 6:
            for k in range(recent):
                w[TRIAL, k] = w[RAW, k] * w[WEIGHT, k]
                w[SPARE, k] = abs(w[TRIAL, k])
            f[RECENT_LEVEL], f[RECENT_MISS] = median(w[TRIAL], recent), median(w[SPARE], recent)
