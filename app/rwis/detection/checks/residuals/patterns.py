"""Scans for the patterns of fault that any sensor can have. They measure; the fault classifier decides."""

import math

import numpy as np

from rwis.compiled import compiled
from rwis.detection.checks.residuals.features import SPIKE_AGES, STRETCH_ENDS
from rwis.detection.checks.residuals.scanning import (
    AGE,
    BEFORE,
    DE,
    DY,
    NOW,
    ONSET,
    OWN,
    RAW,
    RAW_U,
    SIZE,
    SPARE,
    TRIAL,
    WEIGHT,
    WHITENED_CAP,
    E,
    Record,
    U,
    Work,
    Y,
    fixed_scan,
    full_size,
    row_sum,
    sized_scan,
)  # fmt: skip
from rwis.detection.checks.runs import NO_RUN, extended
from rwis.predictors.neighbours.inputs import SPEED, median, wrapped
from rwis.weather.sensors import Floats

RECENT_READINGS = 12
_CLOCK_SHIFTS = np.array([2, 3, 4, 6, -2, -3])
_CLOCK_READINGS = 96
_GAINS = np.array([0.4, 0.6, 1.7], np.float32)
_LEVEL_CAP = np.float32(24)  # deviations: the most that one reading counts for in a level
_FLICKER = 0.17
"""Tolerances. A seized vane or a dead element still flickers by a digit or two."""
# In deviations: a leap that is noted, and one that dates and sizes the spikes if it is also 2 tolerances.
_LEAP, _SPIKE, _SPIKE_TOLERANCES = 2.5, 3.5, 2
_SPIKE_GAP_HOURS = 60
"""Spikes further apart belong to different faults, and with none for this long the fault is over."""


@compiled
def scan_step(w: Work, n: int, unit: float, f: Record, fit: Floats) -> float:
    """A sudden offset. Returns its sign, by which every signed feature is turned upward."""
    for k in range(n):
        w[TRIAL, k] = 1
    ratio, onset, size, ended = sized_scan(w, U, n)
    sign = 1.0 if size >= 0 else -1.0
    top = bottom = told = wobble = np.float32(0)
    for k in range(onset + 1):
        square = w[WEIGHT, k] * w[WEIGHT, k]
        top, told, bottom = top + w[OWN, k] * square, told + w[RAW, k] * square, bottom + square
    level = top / bottom
    for k in range(onset + 1):
        wobble += min(abs(w[OWN, k] - level) * w[WEIGHT, k], WHITENED_CAP)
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
def scan_stretches(w: Work, n: int, unit: float, sign: float, how: int, stretches: Record) -> None:
    """Level and roughness in ever longer stretches back from now."""
    for j in range(n):
        w[SPARE, j] = min(max(w[OWN, j] * w[WEIGHT, j], -_LEVEL_CAP), _LEVEL_CAP) * w[WEIGHT, j]
    first = 0
    for stretch in range(len(STRETCH_ENDS)):
        count = min(STRETCH_ENDS[stretch], n) - first
        if count <= 0:
            break
        mean = shared = total = rough = moved = should = bent = np.float32(0)
        for j in range(count):
            k = np.uintp(first + j)
            weight = w[WEIGHT, k]
            mean, shared, total = (
                mean + w[SPARE, k],
                shared + (w[RAW, k] - w[OWN, k]) * weight,
                total + weight * weight,
            )
            rough += min(abs(w[U, k]), WHITENED_CAP)
            moved, should = moved + abs(w[DY, k]) * weight, should + abs(w[DE, k]) * weight
            bent += abs(w[DY, k] - w[DY, k + np.uintp(1)]) * weight
        f = stretches[stretch]
        f.curvature = bent / count
        f.score, f.level = sign * mean / math.sqrt(total * count), sign * mean / total * unit
        f.shared, f.roughness, f.movement, f.expected_movement = (
            sign * shared / count,
            rough / count,
            moved / count,
            should / count,
        )
        first += count
        if (
            how == SPEED
        ):  # A speed shares little with other instruments, so that place goes to its ratio so far.
            f.shared = (
                4
                * sign
                * math.log((row_sum(w, Y, first) + 0.2 * first) / (row_sum(w, E, first) + 0.2 * first))
            )


@compiled
def scan_ramp(w: Work, n: int, unit: float, sign: float, rho: float, f: Record, fit: Floats) -> None:
    """A drift: a line from zero at each onset, and one through the whole window. Follows `scan_stretches`."""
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
def scan_gain(w: Work, n: int, how: int, f: Record, fit: Floats) -> None:
    """Gain: of a speed itself, or of a level's swing about the week's mean."""
    middle = np.float32(0) if how == SPEED else row_sum(w, E, n) / np.float32(n)
    for k in range(n):
        w[TRIAL, k] = w[E, k] - middle
    f.gain_ratio, onset, size, f.gain_ended = sized_scan(w, RAW_U, n)
    f.gain_onset, f.gain_size = onset, min(max(size, -2), 2)
    fit[ONSET], fit[SIZE] = w[AGE, onset], 1 + full_size(w, onset)
    best = 0.0
    for slot in range(len(_GAINS) if how == SPEED else 0):
        for k in range(n):
            w[TRIAL, k] = w[Y, k] / _GAINS[slot] - w[E, k]
        f.gain_trials[slot], onset, ended = fixed_scan(w, n, -math.log(_GAINS[slot]))
        if f.gain_trials[slot] > best:
            best, f.trial_onset, f.trial_ended = f.gain_trials[slot], onset, ended
            f.trial_gain = (row_sum(w, Y, onset + 1) + 1e-6) / (row_sum(w, E, onset + 1) + 1e-3)
            fit[ONSET], fit[SIZE] = w[AGE, onset], f.trial_gain


@compiled
def scan_noise(w: Work, n: int, unit: float, f: Record, fit: Floats) -> None:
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
def scan_spikes(w: Work, n: int, unit: float, f: Record, fit: Floats) -> None:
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
            if w[AGE, k] - fit[ONSET] <= _SPIKE_GAP_HOURS:
                fit[ONSET], fit[SIZE] = w[AGE, k], max(fit[SIZE], leap)


@compiled
def scan_clock(w: Work, n: int, expected: Floats, f: Record, fit: Floats) -> None:
    """The readings match what was expected some hours before, or after."""
    n = min(n, _CLOCK_READINGS)
    for hours in _CLOCK_SHIFTS:
        for k in range(n + 1):
            t = len(expected) - 1 - int(w[AGE, k]) - hours
            then = w[Y, k] - expected[np.uintp(t)] if 0 <= t < len(expected) else np.float32(np.nan)
            w[TRIAL, k] = then if then == then else w[RAW, k]
        ratio, onset, ended = fixed_scan(w, n, 0.0)
        if ratio > max(f.late_ratio, f.early_ratio):
            f.clock_onset, f.clock_ended, fit[ONSET], fit[SIZE] = onset, ended, w[AGE, onset], hours
            left = before = np.float32(0)
            for k in range(onset + 1):
                left += min(abs(w[TRIAL, k] * w[NOW, k] - w[TRIAL, k + 1] * w[BEFORE, k]), WHITENED_CAP)
                before += min(abs(w[RAW_U, k]), WHITENED_CAP)
            f.shifted_error, f.unshifted_error = 2 * left / (onset + 1), 2 * before / (onset + 1)
        if hours > 0:
            f.late_ratio = max(f.late_ratio, ratio)
        else:
            f.early_ratio = max(f.early_ratio, ratio)


@compiled
def scan_flat(w: Work, n: int, unit: float, resting: bool, f: Record, fit: Floats) -> None:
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
def scan_flicker(w: Work, n: int, unit: float, how: int, f: Record, fit: Floats) -> None:
    """A line that is flat but for its last digit. Follows `scan_flat`, whose onset it may move back."""
    run, low, high = 1, 0.0, 0.0
    while run < n:
        apart = wrapped(w[Y, run] - w[Y, 0], how) * unit
        low, high = min(low, apart), max(high, apart)
        if high - low > _FLICKER:
            break
        f.flicker_travel += min(abs(w[DE, run - 1]) * w[WEIGHT, run], 3)
        f.flicker_span = max(f.flicker_span, abs(wrapped(w[E, run] - w[E, 0], how)) * unit)
        run += 1
    f.flickers = run - 1
    if f.flickers > 2 * f.repeats:
        fit[ONSET] = w[AGE, run - 1]


@compiled
def scan_jumps(w: Work, n: int, unit: float, f: Record, fit: Floats) -> None:
    """Jumps that may last for hours, as from a loose wire. They size the spikes where none stands alone."""
    alone = fit[SIZE] > 0
    for k in range(n - 1):
        jump = min(abs(w[DY, k]), abs(w[RAW, k] - w[RAW, k + 1]))
        if jump * w[WEIGHT, k] > _LEAP and jump * unit > _SPIKE_TOLERANCES:
            f.jumps += 1
            f.jumps_lately += k < 30
            if not alone and w[AGE, k] - fit[ONSET] <= _SPIKE_GAP_HOURS:
                fit[ONSET], fit[SIZE] = w[AGE, k], max(fit[SIZE], jump)


@compiled
def scan_latest(w: Work, n: int, sign: float, rho: float, f: Record) -> None:
    f.last_residual, f.last_whitened = sign * w[OWN, 0] * w[WEIGHT, 0], sign * w[U, 0]
    f.days, f.autocorrelation = n / 24, 3 * rho
    recent = min(n, RECENT_READINGS)
    if recent >= RECENT_READINGS // 2:
        for k in range(recent):
            w[TRIAL, k] = w[RAW, k] * w[WEIGHT, k]
            w[SPARE, k] = abs(w[TRIAL, k])
        f.recent_level, f.recent_error = median(w[TRIAL], recent), median(w[SPARE], recent)
