"""Measures how well a sensor's last week fits each kind of fault.

For every kind, a scan back through the week finds the onset and size that explain the residuals best
(a generalised likelihood ratio). Healthy residuals linger from hour to hour, so they are whitened
first. The fault classifier weighs these features; nothing is decided here.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rwis.compiled import compiled
from rwis.detection.checks.residuals.features import FEATURE_NAMES, SCANS, SPIKE_AGES, STRETCH, STRETCH_ENDS
from rwis.detection.checks.runs import NO_RUN, extended
from rwis.predictors.interface import WEEK
from rwis.predictors.neighbours.inputs import ANGLE, SPEED, median, wrapped
from rwis.weather.sensors import Floats, Rows

WINDOW = WEEK
PATTERNS = ("offset", "drift", "gain", "noise", "spikes", "clock", "stuck")
OFFSET, DRIFT, GAIN, NOISE, SPIKES, CLOCK, STUCK = range(len(PATTERNS))
ONSET, SIZE = range(2)  # of a pattern's fit
_CLOCK_SHIFTS = np.array([2, 3, 4, 6, -2, -3])
_CLOCK_READINGS = 96
_GAINS = np.array([0.4, 0.6, 1.7], np.float32)
RECENT_READINGS = 12
RECENT_ERROR, RECENT_LEVEL = FEATURE_NAMES.index("recent_error"), FEATURE_NAMES.index("recent_level")

Record = Any
"""One item of an array of `SCANS` or of `STRETCH`."""
Work = NDArray[np.float32]
"""One window's readings, newest first, with a 0 after the oldest. Its rows are named below."""
AGE, Y, E, DY, DE = range(5)  # hours ago; observed and expected; their change since the reading before
RAW, OWN, WEIGHT = range(5, 8)  # the residual; less what the station's other instruments share; 1 / deviation
NOW, BEFORE, U, RAW_U, RAW_LOSS, TRIAL, SPARE = range(8, 15)  # whitening; OWN and RAW whitened; scratch
# In deviations: where Huber's loss turns linear, and the most that one reading counts for: as a whitened
# residual, as one after the onset, and as a level. Single precision lets loops run eight readings at a time.
_HUBER_KNEE, _WHITENED_CAP, _AFTER_ONSET_CAP, _LEVEL_CAP = np.array([2.5, 6, 3.5, 24], np.float32)
# In deviations: a leap that is noted, and one that dates and sizes the spikes if it is also 2 tolerances.
_LEAP, _SPIKE, _SPIKE_TOLERANCES = 2.5, 3.5, 2
_SPIKE_GAP_HOURS = 60
"""Spikes further apart belong to different faults."""


@dataclass
class Series:
    """Rows by hours, and per row what the scans need to know of its sensor."""

    observed: Floats
    expected: Floats
    local: Floats
    sigma: Floats
    autocorrelation: Floats
    tolerance: Floats
    method: Rows
    ceiling: Floats

    def measure(self, rows: Rows, ends: Rows, spans: Rows) -> tuple[Floats, Floats]:
        """Features for the `spans` hours up to and including column `ends` of these rows.

        Also returns, for each pattern, the hours since its best onset and its size. The reading at
        `ends` and its expected value must exist.
        """
        stretches, scans = np.zeros((len(rows), len(STRETCH_ENDS)), STRETCH), np.zeros((len(rows), 1), SCANS)
        fits = np.zeros((len(rows), len(PATTERNS), 2), np.float32)
        _measure(
            self.observed, self.expected, self.local, self.sigma, self.autocorrelation, self.tolerance,
            self.method, self.ceiling, rows, ends, np.minimum(spans, WINDOW), stretches, scans[:, 0], fits,
        )  # fmt: skip
        return np.hstack([stretches.view(np.float32), scans.view(np.float32)]), fits


@compiled
def _loss(u: np.float32) -> np.float32:
    """Huber's loss: the negative log-likelihood of a residual with heavy tails."""
    near = min(abs(u), _HUBER_KNEE)
    return np.float32(near * (abs(u) - np.float32(0.5) * near))


@compiled
def _sum(w: Work, row: int, n: int) -> np.float32:
    total = np.float32(0)
    for k in range(n):
        total += w[row, k]
    return np.float32(total)


@compiled
def _gather(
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
        w[RAW_LOSS, k], w[DY, k], w[DE, k] = _loss(w[RAW_U, k]), w[Y, k] - w[Y, k + 1], w[E, k] - w[E, k + 1]
    w[DY, n - 1] = w[DE, n - 1] = 0
    if how == ANGLE:
        for k in range(n):
            w[DY, k], w[DE, k] = wrapped(w[DY, k], how), wrapped(w[DE, k], how)
    return n


@compiled
def _sized_scan(w: Work, residuals: int, n: int) -> tuple[np.float32, int, np.float32, np.float32]:
    """The best onset for residuals proportional to `TRIAL`: ratio, reading, size, and evidence of an end."""
    for k in range(n):
        w[SPARE, k] = w[TRIAL, k] * w[NOW, k] - w[TRIAL, k + 1] * w[BEFORE, k]
    best, onset, size, top, bottom = np.float32(0), 0, np.float32(0), np.float32(0), np.float32(1e-9)
    for k in range(n):
        first, residual = w[TRIAL, k] * w[NOW, k], min(max(w[residuals, k], -_WHITENED_CAP), _WHITENED_CAP)
        a, b = top + first * residual, bottom + first * first
        if a * a > best * b:
            best, onset, size = a * a / b, k, a / b
        top += w[SPARE, k] * min(max(residual, -_AFTER_ONSET_CAP), _AFTER_ONSET_CAP)
        bottom += w[SPARE, k] * w[SPARE, k]
    ended = total = np.float32(0)
    for k in range(min(onset, 36)):
        total += _loss(w[residuals, k]) - _loss(w[residuals, k] - size * w[SPARE, k])
        ended = min(ended, total)
    return best / 2, onset, size, ended


@compiled
def _fixed_scan(w: Work, n: int, bonus: float) -> tuple[float, int, np.float32]:
    """The best onset for a fault that leaves the residuals `TRIAL`: ratio, reading, evidence of an end."""
    for k in range(n):
        gained = w[RAW_LOSS, k] - _loss(w[TRIAL, k] * w[NOW, k] - w[TRIAL, k + 1] * w[BEFORE, k])
        w[SPARE, k] = min(max(gained, -_WHITENED_CAP), _WHITENED_CAP) + np.float32(bonus)
    best, onset, total, ended = np.float32(-1e9), 0, np.float32(0), np.float32(0)
    for k in range(n):
        total += w[SPARE, k]
        if total > best:
            best, onset = total, k
        if k < 24:
            ended = min(ended, total)
    return float(best), onset, ended


@compiled
def _step(w: Work, n: int, unit: float, f: Record, fit: Floats) -> float:
    """A sudden offset. Returns its sign, by which every signed feature is turned upward."""
    for k in range(n):
        w[TRIAL, k] = 1
    ratio, onset, size, ended = _sized_scan(w, U, n)
    sign = 1.0 if size >= 0 else -1.0
    top = bottom = told = wobble = np.float32(0)
    for k in range(onset + 1):
        square = w[WEIGHT, k] * w[WEIGHT, k]
        top, told, bottom = top + w[OWN, k] * square, told + w[RAW, k] * square, bottom + square
    level = top / bottom
    for k in range(onset + 1):
        wobble += min(abs(w[OWN, k] - level) * w[WEIGHT, k], _WHITENED_CAP)
    earlier = earlier_weight = leap = 0.0
    for k in range(onset + 1, min(onset + 37, n)):
        earlier += w[OWN, k] * w[WEIGHT, k] ** 2
        earlier_weight += w[WEIGHT, k] ** 2
    for k in range(min(3, onset + 1, n - onset - 1)):
        leap += (w[OWN, onset - k] - w[OWN, onset + 1 + k]) * w[WEIGHT, onset] / 3
    f.step_ratio, f.step_onset, f.step_size, f.step_ended, f.step_sign = (
        ratio,
        onset,
        sign * level * unit,
        ended,
        sign,
    )
    f.step_score, f.step_wobble = sign * level * math.sqrt(bottom / (onset + 1)), wobble / (onset + 1)
    f.step_level_before, f.step_first, f.step_leap = (
        sign * earlier / (earlier_weight + 1e-9) * unit,
        sign * w[U, onset],
        sign * leap,
    )
    f.step_raw_size, f.step_jump = sign * told / bottom * unit, sign * w[DY, onset] * unit
    fit[ONSET], fit[SIZE] = w[AGE, onset], told / bottom
    return sign


@compiled
def _stretches(w: Work, n: int, unit: float, sign: float, how: int, stretches: Record) -> None:
    """Level and roughness in ever longer stretches back from now."""
    for j in range(n):
        w[SPARE, j] = min(max(w[OWN, j] * w[WEIGHT, j], -_LEVEL_CAP), _LEVEL_CAP) * w[WEIGHT, j]
    first = 0
    for stretch in range(len(STRETCH_ENDS)):
        count = min(STRETCH_ENDS[stretch], n) - first
        if count <= 0:
            break
        mean = shared = total = rough = moved = should = np.float32(0)
        for j in range(count):
            k = np.uintp(first + j)
            weight = w[WEIGHT, k]
            mean, shared, total = (
                mean + w[SPARE, k],
                shared + (w[RAW, k] - w[OWN, k]) * weight,
                total + weight * weight,
            )
            rough += min(abs(w[U, k]), _WHITENED_CAP)
            moved, should = moved + abs(w[DY, k]) * weight, should + abs(w[DE, k]) * weight
        f = stretches[stretch]
        f.score, f.level = sign * mean / math.sqrt(total * count), sign * mean / total * unit
        f.shared, f.roughness, f.movement, f.expected_movement = (
            sign * shared / count,
            rough / count,
            moved / count,
            should / count,
        )
        first += count
        if how == SPEED:  # It has no co-located sensors, so their feature's place goes to the ratio so far.
            f.shared = (
                4 * sign * math.log((_sum(w, Y, first) + 0.2 * first) / (_sum(w, E, first) + 0.2 * first))
            )


@compiled
def _ramp(w: Work, n: int, unit: float, sign: float, rho: float, f: Record, fit: Floats) -> None:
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
    f.ramp_ratio, f.ramp_onset, f.ramp_size = best * (1 - rho) / 4, onset, sign * slope * w[AGE, onset] * unit
    f.week_slope, f.week_score, f.week_spread = (
        sign * tilt * 100 * unit,
        sign * r0 / math.sqrt(w0 * n),
        math.sqrt(n / w0) * unit * 3,
    )
    # A ramp that began before the window is read off the whole line.
    fit[ONSET], fit[SIZE] = w[AGE, onset], (r0 + tilt * w1) / w0 if onset > n - 12 else slope * w[AGE, onset]


@compiled
def _gain(w: Work, n: int, how: int, f: Record, fit: Floats) -> None:
    """Gain: of a speed itself, or of a level's swing about the week's mean."""
    middle = np.float32(0) if how == SPEED else _sum(w, E, n) / np.float32(n)
    for k in range(n):
        w[TRIAL, k] = w[E, k] - middle
    f.gain_ratio, onset, size, f.gain_ended = _sized_scan(w, RAW_U, n)
    f.gain_onset, f.gain_size = onset, min(max(size, -2), 2)
    fit[ONSET], fit[SIZE] = w[AGE, onset], 1 + size
    best = 0.0
    for slot in range(len(_GAINS) if how == SPEED else 0):
        for k in range(n):
            w[TRIAL, k] = w[Y, k] / _GAINS[slot] - w[E, k]
        f.gain_trials[slot], onset, ended = _fixed_scan(w, n, -math.log(_GAINS[slot]))
        if f.gain_trials[slot] > best:
            best, f.trial_onset, f.trial_ended = f.gain_trials[slot], onset, ended
            f.trial_gain = (_sum(w, Y, onset + 1) + 1e-6) / (_sum(w, E, onset + 1) + 1e-3)
            fit[ONSET], fit[SIZE] = w[AGE, onset], f.trial_gain


@compiled
def _noise(w: Work, n: int, unit: float, f: Record, fit: Floats) -> None:
    """Whitened residuals two, or four, times as wide as they should be, and no longer lingering."""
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
    (
        f.wild_noise_ratio,
        f.mild_noise_ratio,
        f.noise_ended,
        f.noise_onset,
        f.noise_autocorrelation,
        f.jitter,
    ) = (
        most_wild,
        most_mild,
        ended,
        onset,
        3 * echo / (power + 1),
        jitter * unit,
    )
    fit[ONSET], fit[SIZE] = w[AGE, onset], jitter / 1.13


@compiled
def _spikes(w: Work, n: int, unit: float, f: Record, fit: Floats) -> None:
    """Readings that leap away from what is expected, and from the readings on both sides."""
    for k in range(n):
        if abs(w[RAW, k]) * w[WEIGHT, k] <= _LEAP:
            continue
        leap, up = abs(w[RAW, k]), np.sign(w[RAW, k])
        if k + 1 < n:
            leap = min(leap, (w[RAW, k] - w[RAW, k + 1]) * up)
            leap = min(leap, w[DY, k] * up) if w[AGE, k + 1] - w[AGE, k] == 1 else leap
        if k > 0:
            leap = min(leap, (w[RAW, k] - w[RAW, k - 1]) * up)
            leap = min(leap, -w[DY, k - 1] * up) if w[AGE, k] - w[AGE, k - 1] == 1 else leap
        height = leap * w[WEIGHT, k]
        if height > _LEAP:
            slot = 2 * np.searchsorted(SPIKE_AGES, k, side="right")
            f.spikes[slot], f.spikes[slot + 1] = (
                max(f.spikes[slot], height),
                max(f.spikes[slot + 1], leap * unit),
            )
            f.spike_count += min(height - _LEAP, 2) * (1 if k < 72 else 0.5)
        if height > _SPIKE and leap * unit > _SPIKE_TOLERANCES:
            f.spike_recency = f.spike_recency or 30 / (k + 1)
            if fit[SIZE] == 0 or w[AGE, k] - fit[ONSET] <= _SPIKE_GAP_HOURS:
                fit[ONSET], fit[SIZE] = w[AGE, k], max(fit[SIZE], leap)


@compiled
def _clock(w: Work, n: int, how: int, expected: Floats, f: Record, fit: Floats) -> None:
    """The readings match what was expected some hours before, or after."""
    n = min(n, _CLOCK_READINGS)
    for hours in _CLOCK_SHIFTS:
        for k in range(n + 1):
            t = len(expected) - 1 - int(w[AGE, k]) - hours
            then = w[Y, k] - expected[np.uintp(t)] if 0 <= t < len(expected) else np.float32(np.nan)
            w[TRIAL, k] = then if then == then else w[RAW, k]
        if how == ANGLE:
            for k in range(n + 1):
                w[TRIAL, k] = wrapped(w[TRIAL, k], how)
        ratio, onset, ended = _fixed_scan(w, n, 0.0)
        if ratio > max(f.late_ratio, f.early_ratio):
            f.clock_onset, f.clock_ended, fit[ONSET], fit[SIZE] = onset, ended, w[AGE, onset], hours
            left = before = np.float32(0)
            for k in range(onset + 1):
                left += min(abs(w[TRIAL, k] * w[NOW, k] - w[TRIAL, k + 1] * w[BEFORE, k]), _WHITENED_CAP)
                before += min(abs(w[RAW_U, k]), _WHITENED_CAP)
            f.shifted_error, f.unshifted_error = 2 * left / (onset + 1), 2 * before / (onset + 1)
        if hours > 0:
            f.late_ratio = max(f.late_ratio, ratio)
        else:
            f.early_ratio = max(f.early_ratio, ratio)


@compiled
def _flat(w: Work, n: int, unit: float, resting: bool, f: Record, fit: Floats) -> None:
    """A flat line, against how much the weather moved and how often this sensor repeats itself."""
    latest, moved, repeats = extended(NO_RUN, w[Y, 0], w[E, 0]), 0.0, 0
    for k in range(1, n):
        if w[Y, k] != w[Y, 0]:
            break
        latest = extended(latest, w[Y, k], w[E, k])
        moved += min(abs(w[DE, k - 1]) * w[WEIGHT, k], 3)
    _, run, low, high = latest
    for k in range(n):
        repeats += w[DY, k] == 0
    f.repeats, f.expected_travel, f.expected_span, f.usual_repeats, f.resting = (
        run - 1,
        moved,
        (high - low) * unit,
        5 * max(repeats - run, 0) / (n - run + 5),
        resting,
    )
    fit[ONSET], fit[SIZE] = w[AGE, run - 1], w[Y, 0]


@compiled
def _measure(
    observed: Floats, expected: Floats, local: Floats, sigma: Floats, autocorrelation: Floats,
    tolerance: Floats, method: Rows, ceiling: Floats, rows: Rows, ends: Rows, spans: Rows,
    stretches: Record, scans: Record, fits: Floats,
) -> None:  # fmt: skip
    w = np.zeros((SPARE + 1, WINDOW + 8), np.float32)
    for i in range(len(rows)):
        row, f, fit = rows[i], scans[i], fits[i]
        first, stop = max(ends[i] + 1 - WINDOW, 0), ends[i] + 1
        how, unit, rho, told = (
            method[row],
            1 / np.float64(tolerance[row]),
            np.float64(autocorrelation[row]),
            expected[row, first:stop],
        )
        span = min(spans[i], stop - first)
        n = _gather(
            observed[row, first:stop], told, local[row, first:stop], sigma[row, first:stop], span, rho, how, w
        )
        sign = _step(w, n, unit, f, fit[OFFSET])
        _stretches(w, n, unit, sign, how, stretches[i])
        _ramp(w, n, unit, sign, rho, f, fit[DRIFT])
        if how != ANGLE:
            _gain(w, n, how, f, fit[GAIN])
        _noise(w, n, unit, f, fit[NOISE])
        _spikes(w, n, unit, f, fit[SPIKES])
        _clock(w, n, how, told, f, fit[CLOCK])
        resting = w[Y, 0] >= ceiling[row] - 1 or abs(w[Y, 0]) * unit < (0.01 if how == SPEED else 0.7)
        _flat(w, n, unit, resting, f, fit[STUCK])
        f.last_residual, f.last_whitened, f.days, f.autocorrelation = (
            sign * w[OWN, 0] * w[WEIGHT, 0],
            sign * w[U, 0],
            n / 24,
            3 * rho,
        )
        recent = min(n, RECENT_READINGS)
        if recent >= RECENT_READINGS // 2:
            for k in range(recent):
                w[TRIAL, k] = w[RAW, k] * w[WEIGHT, k]
                w[SPARE, k] = abs(w[TRIAL, k])
            f.recent_level, f.recent_error = median(w[TRIAL], recent), median(w[SPARE], recent)
