"""Measures how well a sensor's last week fits each kind of fault.

For every kind, a scan back through the week finds the onset and size that explain the misses best
(a generalised likelihood ratio). Healthy misses linger from hour to hour, so they are whitened
first. The judge weighs these figures; nothing is decided here.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rwis.compiled import compiled
from rwis.predictors.baseline_inputs import ANGLE, SPEED, median, wrapped
from rwis.weather.sensors import Floats, Rows

WINDOW = 168
PATTERNS = ("offset", "drift", "gain", "noise", "spikes", "clock", "stuck")
OFFSET, DRIFT, GAIN, NOISE, SPIKES, CLOCK, STUCK = range(len(PATTERNS))
_EDGES = np.array([2, 5, 10, 20, 40, 80, WINDOW])
"""Readings are summed up in stretches that end this many readings back."""
_CLOCK_SHIFTS = np.array([2, 3, 4, 6, -2, -3])
_GAINS = np.array([0.4, 0.6, 1.7])
_PER_STRETCH = 6
_SCANS = _PER_STRETCH * len(_EDGES)
FIGURES = _SCANS + 57
RECENT_MISS, RECENT_LEVEL = FIGURES - 2, FIGURES - 1
"""The median miss of the last 12 readings, in deviations: its size, and its signed value."""
Work = NDArray[np.float32]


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


@compiled
def _loss(u: float) -> float:
    """Huber's loss: the negative log-likelihood of a miss with heavy tails."""
    m = min(abs(u), 2.5)
    return m * (abs(u) - 0.5 * m)


@compiled
def _sized_scan(signature: Work, u: Work, now: Work, before: Work, n: int) -> tuple[float, int, float, float]:
    """The best onset for misses proportional to `signature`: ratio, reading, size, evidence of an end."""
    best, onset, size, top, bottom = 0.0, 0, 0.0, 0.0, 0.0
    for k in range(n):
        first, miss = signature[k] * now[k], min(max(u[k], -6), 6)
        a, b = top + first * miss, bottom + first * first + 1e-9
        if a * a > best * b:
            best, onset, size = a * a / b, k, a / b
        later = first - signature[k + 1] * before[k]
        top += later * min(max(miss, -3.5), 3.5)
        bottom += later * later
    ended = total = 0.0
    for k in range(min(onset, 48)):
        later = size * (signature[k] * now[k] - signature[k + 1] * before[k])
        total += _loss(u[k]) - _loss(u[k] - later)
        ended = min(ended, total)
    return best / 2, onset, size, ended


@compiled
def _fixed_scan(
    left: Work, u: Work, now: Work, before: Work, n: int, bonus: float
) -> tuple[float, int, float]:
    """The best onset for a fault that would leave the misses `left`: ratio, reading, evidence of an end."""
    best, onset, total, ended = -1e9, 0, 0.0, 0.0
    for k in range(n):
        total += min(max(_loss(u[k]) - _loss(left[k] * now[k] - left[k + 1] * before[k]), -6), 6) + bonus
        if total > best:
            best, onset = total, k
        if k < 24:
            ended = min(ended, total)
    return best, onset, ended


@compiled
def _measure(
    observed: Floats, expected: Floats, local: Floats, sigma: Floats, carry: Floats, tolerance: Floats,
    method: Rows, ceiling: Floats, rows: Rows, ends: Rows, spans: Rows, figures: Floats, fits: Floats,
) -> None:  # fmt: skip
    # Each holds the window's readings, newest first, with a 0 after the oldest.
    work = np.zeros((12, WINDOW + 1), np.float32)
    age, y, e, raw, own, weight, now = work[0], work[1], work[2], work[3], work[4], work[5], work[6]
    before, u, raw_u, trial, spare = work[7], work[8], work[9], work[10], work[11]
    for i in range(len(rows)):
        row, end, f, fit = rows[i], ends[i], figures[i], fits[i]
        how, unit, n = method[row], 1 / tolerance[row], 0
        for back in range(min(spans[i], end + 1)):
            t = end - back
            miss = wrapped(observed[row, t] - expected[row, t], how)
            if not np.isnan(miss):
                age[n], y[n], e[n], weight[n] = back, observed[row, t], expected[row, t], 1 / sigma[row, t]
                raw[n], own[n] = miss, miss - local[row, t]
                n += 1
        raw[n] = own[n] = weight[n] = trial[n] = 0
        rho = carry[row]
        boost = 1 / math.sqrt(1 - rho * rho)
        for k in range(n):
            link, scale = rho, boost
            if k == n - 1 or age[k + 1] - age[k] > 1:
                link = 0.0 if k == n - 1 else rho ** (age[k + 1] - age[k])
                scale = 1 / math.sqrt(1 - link * link)
            # Whitened, a series v becomes v[k] * now[k] - v[k + 1] * before[k].
            now[k], before[k] = weight[k] * scale, weight[k + 1] * link * scale
            u[k] = own[k] * now[k] - own[k + 1] * before[k]
            raw_u[k] = raw[k] * now[k] - raw[k + 1] * before[k]
            trial[k] = 1

        # A step. Everything signed is then turned so that this step is upward.
        ratio, onset, size, ended = _sized_scan(trial, u, now, before, n)
        sign = 1.0 if size >= 0 else -1.0
        top = bottom = told = 0.0
        for k in range(onset + 1):
            top += own[k] * weight[k] ** 2
            told += raw[k] * weight[k] ** 2
            bottom += weight[k] ** 2
        level, wobble = top / bottom, 0.0
        for k in range(onset + 1):
            wobble += min(abs(own[k] - level) * weight[k], 6)
        earlier = earlier_weight = near = 0.0
        for k in range(onset + 1, min(onset + 49, n)):
            earlier += own[k] * weight[k] ** 2
            earlier_weight += weight[k] ** 2
        for k in range(3):
            if onset - k >= 0 and onset + 1 + k < n:
                near += (own[onset - k] - own[onset + 1 + k]) * weight[onset] / 3
        s = f[_SCANS:]
        s[0], s[1], s[2], s[3], s[4] = ratio, onset, sign * level * unit, ended, sign
        s[5], s[6] = sign * level * math.sqrt(bottom / (onset + 1)), wobble / (onset + 1)
        s[7], s[8], s[9] = sign * earlier / (earlier_weight + 1e-9) * unit, sign * u[onset], sign * near
        s[10] = sign * told / bottom * unit
        fit[OFFSET, 0], fit[OFFSET, 1] = age[onset], told / bottom

        first = 0
        for stretch in range(len(_EDGES)):
            last = min(_EDGES[stretch], n)
            if last > first:
                mean = shared = total = rough = moved = should = 0.0
                for k in range(first, last):
                    mean += min(max(own[k] * weight[k], -12), 12) * weight[k]
                    shared += (raw[k] - own[k]) * weight[k]
                    total += weight[k] ** 2
                    rough += min(abs(u[k]), 6)
                    if k + 1 < n:
                        moved += abs(wrapped(y[k] - y[k + 1], how)) * weight[k]
                        should += abs(wrapped(e[k] - e[k + 1], how)) * weight[k]
                g, count = f[_PER_STRETCH * stretch :], last - first
                g[0], g[1] = sign * mean / math.sqrt(total * count), sign * mean / total * unit
                g[2], g[3], g[4], g[5] = sign * shared / count, rough / count, moved / count, should / count
            first = last

        # A ramp, as a line through the misses after each onset; and one through the whole window.
        best = slope = w0 = w1 = w2 = r0 = r1 = 0.0
        onset = 0
        for k in range(n):
            top, bottom = (age[k] + 1) * r0 - r1, (age[k] + 1) ** 2 * w0 - 2 * (age[k] + 1) * w1 + w2
            if k >= 6 and top * top > best * bottom:
                best, onset, slope = top * top / bottom, k, top / bottom
            w, z = weight[k] ** 2, min(max(own[k] * weight[k], -12), 12) * weight[k]
            w0, w1, w2, r0, r1 = w0 + w, w1 + w * age[k], w2 + w * age[k] ** 2, r0 + z, r1 + z * age[k]
        tilt = (r0 * w1 - r1 * w0) / (w0 * w2 - w1 * w1 + w0 * w0)
        s[11], s[12], s[13] = best * (1 - rho) / 4, onset, sign * slope * (age[onset] + 1) * unit
        s[14], s[15] = sign * tilt * 100 * unit, sign * r0 / math.sqrt(w0 * n)
        fit[DRIFT, 0], fit[DRIFT, 1] = age[onset], slope * (age[onset] + 1)

        # Gain: of the speed itself, or of the swing about the week's mean.
        middle = 0.0
        if how != SPEED:
            for k in range(n):
                middle += e[k] / n
        if how != ANGLE:
            for k in range(n):
                trial[k] = e[k] - middle
            s[16], onset, size, s[19] = _sized_scan(trial, raw_u, now, before, n)
            s[17], s[18] = onset, min(max(size, -2), 2)
            fit[GAIN, 0], fit[GAIN, 1] = age[onset], 1 + size
        if how == SPEED:
            best = 0.0
            for slot in range(len(_GAINS)):
                for k in range(n):
                    trial[k] = y[k] / _GAINS[slot] - e[k]
                s[20 + slot], onset, ended = _fixed_scan(
                    trial, raw_u, now, before, n, -math.log(_GAINS[slot])
                )
                if s[20 + slot] > best:
                    best, s[23], s[24] = s[20 + slot], onset, ended
                    top = bottom = 1e-6
                    for k in range(onset + 1):
                        top, bottom = top + y[k], bottom + e[k]
                    s[25] = top / bottom
                    fit[GAIN, 0], fit[GAIN, 1] = age[onset], top / bottom

        # Noise: whitened misses two or four times as wide as they should be.
        mild = wild = 0.0
        onset = 0
        for k in range(n):
            square = u[k] * u[k]
            mild += 0.375 * min(square, 12) - 0.693
            wild += 0.469 * min(square, 20) - 1.386
            s[26], s[28] = max(s[26], wild), min(s[28], mild if k < 24 else 0)
            if mild > s[27]:
                s[27], onset = mild, k
        power = echo = jitter = 0.0
        for k in range(onset + 1):
            power += (own[k] * weight[k]) ** 2
            if k < onset:
                echo += own[k] * own[k + 1] * weight[k] * weight[k + 1]
                jitter += abs(own[k] - own[k + 1]) / onset
        s[29], s[30], s[31] = onset, 3 * echo / (power + 1e-6), jitter * unit
        fit[NOISE, 0], fit[NOISE, 1] = age[onset], jitter / 1.13

        # Spikes: a reading that leaps away from the ones on both sides of it, and from what is expected.
        for k in range(n):
            leap = abs(raw[k])
            for side in (k - 1, k + 1):
                if 0 <= side < n:
                    leap = min(leap, (raw[k] - raw[side]) * np.sign(raw[k]))
                    if age[max(k, side)] - age[min(k, side)] == 1:
                        leap = min(leap, wrapped(y[k] - y[side], how) * np.sign(raw[k]))
            height = leap * weight[k]
            if height > 2:
                slot = 32 + 2 * (0 if k == 0 else 1 if k < 12 else 2 if k < 36 else 3)
                s[slot], s[slot + 1] = max(s[slot], height), max(s[slot + 1], leap * unit)
                if height > 4 and leap * unit > 2:
                    s[40] += 1
                    if fit[SPIKES, 1] == 0 or age[k] - fit[SPIKES, 0] <= 60:
                        fit[SPIKES, 0], fit[SPIKES, 1] = age[k], max(fit[SPIKES, 1], leap)

        # A clock that is out: the readings match what was expected some hours before or after.
        for hours in _CLOCK_SHIFTS:
            for k in range(n):
                t = end - int(age[k]) - hours
                then = expected[row, t] if max(end - WINDOW, -1) < t <= end else np.nan
                trial[k] = raw[k] if np.isnan(then) else wrapped(y[k] - then, how)
            ratio, onset, ended = _fixed_scan(trial, raw_u, now, before, n, 0.0)
            slot = 41 if hours > 0 else 42
            if ratio > max(s[41], s[42]):
                s[43], s[44] = onset, ended
                fit[CLOCK, 0], fit[CLOCK, 1] = age[onset], hours
            s[slot] = max(s[slot], ratio)

        # A flat line, against how much the weather moved and how often this sensor repeats itself.
        run, low, high, moved = 1, e[0], e[0], 0.0
        while run < n and y[run] == y[0]:
            low, high = min(low, e[run]), max(high, e[run])
            moved += min(abs(wrapped(e[run] - e[run - 1], how)) * weight[run], 3)
            run += 1
        repeats = 0.0
        for k in range(run, n - 1):
            repeats += y[k] == y[k + 1]
        s[45], s[46], s[47], s[48] = run - 1, moved, (high - low) * unit, 5 * repeats / (n - run + 5)
        s[49] = y[0] >= ceiling[row] - 1 or abs(y[0]) * unit < (0.01 if how == SPEED else 0.7)
        fit[STUCK, 0], fit[STUCK, 1] = age[run - 1], y[0]

        s[50], s[51], s[52] = sign * own[0] * weight[0], sign * u[0], math.sqrt(n / w0) * unit * 3
        s[53], s[54] = n / 24, 3 * rho
        recent = min(n, 12)
        for k in range(recent):
            spare[k] = raw[k] * weight[k]
        if recent >= 6:
            f[RECENT_LEVEL] = median(spare, recent)
            for k in range(recent):
                spare[k] = abs(spare[k])
            f[RECENT_MISS] = median(spare, recent)
