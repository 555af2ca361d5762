"""Scans for the patterns of fault that any sensor can have. They measure; the fault classifier decides.

Each writes its features into `scans`, and the onset and size that it found into `fits`.
"""

import math

import numpy as np

from rwis.compiled import clipped, compiled, pick
from rwis.detection.checks.residuals.features import SPIKE_AGES, STRETCH_ENDS
from rwis.detection.checks.residuals.scanning import (
    ONSET,
    SIZE,
    WHITENED_CAP,
    Records,
    Weeks,
    cell_of,
    each,
    fixed_scan,
    full_size,
    sized_scan,
    total,
    whitened,
    zeros,
)
from rwis.detection.checks.runs import FOG_WITHIN, NO_RUN, extended
from rwis.predictors.interface import WEEK
from rwis.weather.compass import SPEED, wrapped
from rwis.weather.medians import column_medians, sorting_network
from rwis.weather.sensors import Floats

RECENT_READINGS = 12
_RECENT_NETWORK = sorting_network(RECENT_READINGS)
_EARLIER_READINGS = 36
_CLOCK_SHIFTS = np.array([2, 3, 4, 6, -2, -3])
_CLOCK_READINGS = 96
_GAINS = np.array([0.4, 0.6, 1.7], np.float32)
_LEVEL_CAP = np.float32(24)  # deviations: the most that one reading counts for in a level
_FLICKER = 0.17
"""Tolerances. A seized vane or a dead element still flickers by a digit or two."""
# In deviations: a leap that is noted, and one that dates and sizes the spikes if it is also 2 tolerances.
_LEAP, _SPIKE, _SPIKE_TOLERANCES = np.array([2.5, 3.5, 2], np.float32)
_SPIKE_GAP_HOURS = 60
"""Spikes further apart belong to different faults, and with none for this long the fault is over."""


@compiled
def scan_step(w: Weeks, scans: Records, fits: Floats) -> None:
    """A sudden offset. It sets `w.sign`."""
    weeks = w.count
    ratio, onsets, size, ended = sized_scan(w, w.there, w.u)
    precision = total(w, w.there, w.precision, onsets)
    level, told = total(w, w.own, w.precision, onsets) / precision, total(w, w.raw, w.precision, onsets)
    wobble, earlier, earlier_weight = zeros(w), zeros(w), zeros(w)
    for k in range(w.longest):
        for i in range(weeks):
            since = np.float32(k) - onsets[i]
            wobble[i] += min(abs(w.own[k, i] - level[i]) * w.weight[k, i], WHITENED_CAP) * np.float32(
                since <= 0
            )
            weight = w.precision[k, i] * np.float32((since > 0) & (since <= np.float32(_EARLIER_READINGS)))
            earlier[i] += w.own[k, i] * weight
            earlier_weight[i] += weight
    for i in range(weeks):
        f, onset, leap = scans[i], int(onsets[i]), 0.0
        w.sign[i] = sign = 1.0 if size[i] >= 0 else -1.0
        for k in range(min(3, onset + 1, w.n[i] - onset - 1)):
            leap += (w.own[onset - k, i] - w.own[onset + 1 + k, i]) * w.weight[onset, i] / 3
        f.step_ratio, f.step_onset, f.step_ended, f.step_sign = ratio[i], onset, ended[i], sign
        f.step_size, f.step_raw_size = sign * level[i] * w.unit, sign * told[i] / precision[i] * w.unit
        f.step_score = sign * level[i] * math.sqrt(precision[i] / (onset + 1))
        f.step_wobble, f.step_first, f.step_leap = wobble[i] / (onset + 1), sign * w.u[onset, i], sign * leap
        f.step_level_before = sign * earlier[i] / (earlier_weight[i] + 1e-9) * w.unit
        f.step_jump = sign * w.dy[onset, i] * w.unit
        fits[i, ONSET], fits[i, SIZE] = w.age[onset, i], told[i] / precision[i]


@compiled
def _capped_level(w: Weeks, k: int, i: int) -> np.float32:
    """The residual times its precision."""
    return np.float32(clipped(w.own[k, i] * w.weight[k, i], _LEVEL_CAP) * w.weight[k, i])


@compiled
def scan_stretches(w: Weeks, stretches: Records) -> None:
    """Level and roughness in ever longer stretches back from now."""
    weeks = w.count
    first, read, due = 0, zeros(w), zeros(w)
    for stretch, stop in enumerate(STRETCH_ENDS):
        mean, shared, precision, rough = zeros(w), zeros(w), zeros(w), zeros(w)
        moved, should, bent = zeros(w), zeros(w), zeros(w)
        for k in range(max(first, 0), min(stop, w.longest)):
            for i in range(weeks):
                mean[i] += _capped_level(w, k, i)
                shared[i] += (w.raw[k, i] - w.own[k, i]) * w.weight[k, i]
                precision[i] += w.precision[k, i]
                rough[i] += min(abs(w.u[k, i]), WHITENED_CAP)
            for i in range(weeks):
                moved[i] += abs(w.dy[k, i]) * w.weight[k, i]
                should[i] += abs(w.de[k, i]) * w.weight[k, i]
                bent[i] += abs(w.dy[k, i] - w.dy[k + 1, i]) * w.weight[k, i]
                read[i], due[i] = read[i] + w.y[k, i], due[i] + w.e[k, i]
        for i in range(weeks):
            f, sign, readings = stretches[i, stretch], w.sign[i], min(stop, w.n[i])
            if readings <= first:
                continue
            each = 1 / (readings - first)
            f.score = sign * mean[i] * math.sqrt(each / precision[i])
            f.level, f.shared = sign * mean[i] / precision[i] * w.unit, sign * shared[i] * each
            f.roughness, f.curvature = rough[i] * each, bent[i] * each
            f.movement, f.expected_movement = moved[i] * each, should[i] * each
            # A speed shares little with other instruments, so that place goes to its ratio so far.
            if w.method == SPEED:
                f.shared = 4 * sign * math.log((read[i] + 0.2 * readings) / (due[i] + 0.2 * readings))
        first = stop


@compiled
def scan_ramp(w: Weeks, scans: Records, fits: Floats) -> None:
    """A drift: a line from zero at each onset, and one through the whole week."""
    weeks = w.count
    best, slope, onsets = zeros(w), zeros(w), zeros(w)
    # Over the newer readings: sums of the precision and of the level, times powers of the hours from here.
    w0, w1, w2, r0, r1 = zeros(w), zeros(w), zeros(w), zeros(w), zeros(w)
    for k in range(w.longest):
        for i in range(weeks):
            fitted = r1[i] / w2[i]
            better = (r1[i] * fitted * w.there[k, i] > best[i]) & (k >= 6)
            best[i], slope[i] = pick(better, r1[i] * fitted, best[i]), pick(better, fitted, slope[i])
            onsets[i] = pick(better, np.float32(k), onsets[i])
        for i in range(weeks):
            step = (w.age[k + 1, i] - w.age[k, i]) * w.there[k + 1, i]
            w0[i], r0[i] = w0[i] + w.precision[k, i], r0[i] + _capped_level(w, k, i)
            w2[i] += step * (w1[i] + w1[i] + step * w0[i])
            w1[i], r1[i] = w1[i] + step * w0[i], r1[i] + step * r0[i]
    for i in range(weeks):
        f, sign, n, onset, weight = scans[i], w.sign[i], w.n[i], int(onsets[i]), np.float64(w0[i])
        level, middle = r0[i] / weight, w1[i] / weight
        tilt = (r1[i] / weight - level * middle) / (w2[i] / weight - middle * middle + 1)
        f.ramp_ratio, f.ramp_onset = best[i] * (1 - w.rho[i]) / 4, onset
        f.ramp_size, f.week_slope = sign * slope[i] * w.age[onset, i] * w.unit, sign * tilt * 100 * w.unit
        f.week_score, f.week_spread = sign * r0[i] / math.sqrt(weight * n), math.sqrt(n / weight) * w.unit * 3
        # A ramp that began before the week is read off the whole line.
        whole = level + tilt * (w.age[n - 1, i] - middle)
        fits[i, ONSET] = w.age[onset, i]
        fits[i, SIZE] = whole if onset > n - 12 else slope[i] * w.age[onset, i]


@compiled
def scan_gain(w: Weeks, scans: Records, fits: Floats) -> None:
    """Gain: of a speed itself, or of a level's swing about the week's mean."""
    weeks = w.count
    middle = total(w, w.e, w.there, each(w, float(WEEK)))
    for i in range(weeks):
        middle[i] = 0 if w.method == SPEED else middle[i] / w.n[i]
    for k in range(w.longest + 1):
        for i in range(weeks):
            w.trial[k, i] = w.e[k, i] - middle[i]
    ratio, onset, size, ended = sized_scan(w, w.trial, w.raw_u)
    full = full_size(w, onset)
    for i in range(weeks):
        f = scans[i]
        f.gain_ratio, f.gain_onset, f.gain_ended = ratio[i], onset[i], ended[i]
        f.gain_size = min(max(size[i], -2), 2)
        fits[i, ONSET], fits[i, SIZE] = w.age[int(onset[i]), i], 1 + full[i]
    best = zeros(w)
    for slot in range(len(_GAINS) if w.method == SPEED else 0):
        for k in range(w.longest + 1):
            for i in range(weeks):
                w.trial[k, i] = w.y[k, i] / _GAINS[slot] - w.e[k, i]
        ratio, onset, ended = fixed_scan(w, w.longest, -math.log(_GAINS[slot]))
        read, due = total(w, w.y, w.there, onset), total(w, w.e, w.there, onset)
        for i in range(weeks):
            f = scans[i]
            f.gain_trials[slot] = ratio[i]
            if ratio[i] > best[i]:
                best[i], f.trial_onset, f.trial_ended = ratio[i], onset[i], ended[i]
                f.trial_gain = (read[i] + 1e-6) / (due[i] + 1e-3)
                fits[i, ONSET], fits[i, SIZE] = w.age[int(onset[i]), i], f.trial_gain


@compiled
def scan_noise(w: Weeks, scans: Records, fits: Floats) -> None:
    """Whitened residuals two, or four, times as wide as they should be, and no longer lingering."""
    weeks = w.count
    for i in range(weeks):
        mild = wild = most_mild = most_wild = ended = 0.0
        onset = wild_onset = 0
        for k in range(w.n[i]):
            square = w.u[k, i] * w.u[k, i]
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
            power += w.own[k, i] * w.own[k, i] * w.precision[k, i]
            echo += w.own[k, i] * w.own[k + 1, i] * w.weight[k, i] * w.weight[k + 1, i]
            jitter += abs(w.own[k, i] - w.own[k + 1, i]) / onset
        f = scans[i]
        f.wild_noise_ratio, f.mild_noise_ratio, f.noise_ended = most_wild, most_mild, ended
        f.noise_onset, f.noise_autocorrelation, f.jitter = onset, 3 * echo / (power + 1), jitter * w.unit
        fits[i, ONSET], fits[i, SIZE] = w.age[onset, i], jitter / 1.13


@compiled
def scan_spikes(w: Weeks, scans: Records, fits: Floats) -> None:
    """Readings that leap away from what is expected, and from the readings on both sides."""
    weeks = w.count
    for k in range(w.longest):
        for i in range(weeks):
            if abs(w.raw[k, i]) * w.weight[k, i] <= _LEAP:
                continue
            f, leap, up, age = scans[i], abs(w.raw[k, i]), np.sign(w.raw[k, i]), w.age[k, i]
            if k + 1 < w.n[i]:
                leap = min(leap, (w.raw[k, i] - w.raw[k + 1, i]) * up)
                leap = min(leap, w.dy[k, i] * up) if w.age[k + 1, i] - age == 1 else leap
            if k > 0:
                leap = min(leap, (w.raw[k, i] - w.raw[k - 1, i]) * up)
                leap = min(leap, -w.dy[k - 1, i] * up) if age - w.age[k - 1, i] == 1 else leap
            height = leap * w.weight[k, i]
            if height > _LEAP:
                slot = 0
                for edge in SPIKE_AGES:
                    slot += 2 * (k >= edge)
                f.spikes[slot] = max(f.spikes[slot], height)
                f.spikes[slot + 1] = max(f.spikes[slot + 1], leap * w.unit)
                f.spike_count += min(height - _LEAP, 2) * (1 if k < 72 else 0.5)
            if height > _SPIKE and leap * w.unit > _SPIKE_TOLERANCES:
                f.spike_recency = f.spike_recency or 30 / (k + 1)
                if age - fits[i, ONSET] <= _SPIKE_GAP_HOURS:
                    fits[i, ONSET], fits[i, SIZE] = age, max(fits[i, SIZE], leap)


@compiled
def scan_jumps(w: Weeks, scans: Records, fits: Floats) -> None:
    """Jumps that may last for hours, as from a loose wire. They size the spikes where none stands alone."""
    weeks = w.count
    jumps, lately, onset, size = zeros(w), zeros(w), zeros(w), zeros(w)
    least = np.float32(_SPIKE_TOLERANCES / w.unit)
    for k in range(w.longest):
        for i in range(weeks):
            jump = min(abs(w.dy[k, i]), abs(w.raw[k, i] - w.raw[k + 1, i]))
            counts = (jump * w.weight[k, i] > _LEAP) & (jump > least)
            jumps[i] += np.float32(counts)
            lately[i] += np.float32(counts & (k < 30))
            joins = counts & (w.age[k, i] - onset[i] <= np.float32(_SPIKE_GAP_HOURS))
            onset[i] = pick(joins, w.age[k, i], onset[i])
            size[i] = pick(joins & (jump > size[i]), jump, size[i])
    for i in range(weeks):
        scans[i].jumps, scans[i].jumps_lately = jumps[i], lately[i]
        if not fits[i, SIZE] > 0:
            fits[i, ONSET], fits[i, SIZE] = onset[i], size[i]


@compiled
def scan_clock(w: Weeks, due: Floats, scans: Records, fits: Floats) -> None:
    """The readings match what was expected some hours before, or after."""
    weeks = w.count
    readings = min(w.longest, _CLOCK_READINGS)
    for hours in _CLOCK_SHIFTS:
        for k in range(readings + 1):
            for i in range(weeks):
                inside = 0 <= np.int32(w.age[k, i]) + hours <= min(w.column[i], WEEK - 1)
                w.spare[k, i] = due[cell_of(w, k, i) - np.uintp(hours)] if inside else np.nan
            for i in range(weeks):
                then = w.y[k, i] - w.spare[k, i]
                w.trial[k, i] = pick(then == then, then, w.raw[k, i])
        ratio, onset, ended = fixed_scan(w, readings, 0.0)
        for i in range(weeks):
            f, last = scans[i], int(onset[i])
            if ratio[i] > max(f.late_ratio, f.early_ratio):
                f.clock_onset, f.clock_ended = last, ended[i]
                fits[i, ONSET], fits[i, SIZE] = w.age[last, i], hours
                left = before = np.float32(0)
                for k in range(last + 1):
                    left += min(abs(whitened(w, w.trial, k, i)), WHITENED_CAP)
                    before += min(abs(w.raw_u[k, i]), WHITENED_CAP)
                f.shifted_error, f.unshifted_error = 2 * left / (last + 1), 2 * before / (last + 1)
            if hours > 0:
                f.late_ratio = max(f.late_ratio, ratio[i])
            else:
                f.early_ratio = max(f.early_ratio, ratio[i])


@compiled
def scan_flat(w: Weeks, ceiling: float, scans: Records, fits: Floats) -> None:
    """A flat line, against how much the weather moved and how often this sensor repeats itself."""
    weeks = w.count
    repeats = zeros(w)
    for k in range(w.longest):
        for i in range(weeks):
            repeats[i] += np.float32(w.dy[k, i] == 0) * w.there[k, i]
    for i in range(weeks):
        f, value = scans[i], w.y[0, i]
        latest = extended(NO_RUN, value, w.e[0, i])
        for k in range(1, w.n[i]):
            if w.y[k, i] != value:
                break
            latest = extended(latest, value, w.e[k, i])
            f.expected_travel += min(abs(w.de[k - 1, i]) * w.weight[k, i], 3)
        _, run, low, high = latest
        f.repeats, f.expected_span = run - 1, (high - low) * w.unit
        f.usual_repeats = 5 * max(repeats[i] - run, 0) / (w.n[i] - run + 5)
        f.resting = value >= ceiling - FOG_WITHIN or abs(value) * w.unit < (
            0.01 if w.method == SPEED else 0.7
        )
        fits[i, ONSET], fits[i, SIZE] = w.age[run - 1, i], value


@compiled
def scan_flicker(w: Weeks, scans: Records, fits: Floats) -> None:
    """A line that is flat but for its last digit. Follows `scan_flat`, whose onset it may move back."""
    weeks = w.count
    for i in range(weeks):
        f, run, low, high = scans[i], 1, 0.0, 0.0
        while run < w.n[i]:
            apart = wrapped(w.y[run, i] - w.y[0, i], w.method) * w.unit
            low, high = min(low, apart), max(high, apart)
            if high - low > _FLICKER:
                break
            f.flicker_travel += min(abs(w.de[run - 1, i]) * w.weight[run, i], 3)
            f.flicker_span = max(f.flicker_span, abs(wrapped(w.e[run, i] - w.e[0, i], w.method)) * w.unit)
            run += 1
        f.flickers = run - 1
        if f.flickers > 2 * f.repeats:
            fits[i, ONSET] = w.age[run - 1, i]


@compiled
def scan_latest(w: Weeks, scans: Records) -> None:
    weeks = w.count
    level, error = zeros(w), zeros(w)
    for k in range(RECENT_READINGS):
        for i in range(weeks):
            w.trial[k, i] = w.raw[k, i] * w.weight[k, i] if k < w.n[i] else np.nan
            w.spare[k, i] = abs(w.trial[k, i])
    column_medians(w.trial[:RECENT_READINGS], _RECENT_NETWORK, np.intp(RECENT_READINGS // 2), level)
    column_medians(w.spare[:RECENT_READINGS], _RECENT_NETWORK, np.intp(RECENT_READINGS // 2), error)
    for i in range(weeks):
        f = scans[i]
        f.last_residual, f.last_whitened = w.sign[i] * w.own[0, i] * w.weight[0, i], w.sign[i] * w.u[0, i]
        f.days, f.autocorrelation = w.n[i] / 24, 3 * w.rho[i]
        if not np.isnan(level[i]):
            f.recent_level, f.recent_error = level[i], error[i]
