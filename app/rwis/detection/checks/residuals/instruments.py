"""Scans for the ways in which particular instruments fail outdoors."""

import math

import numpy as np

from rwis.compiled import compiled
from rwis.detection.checks.residuals.features import SPAN_ENDS
from rwis.detection.checks.residuals.scanning import (
    AGE,
    ONSET,
    PARTNER_E,
    PARTNER_Y,
    RAW,
    RAW_U,
    SIZE,
    SPARE,
    TRIAL,
    WEIGHT,
    E,
    Record,
    Work,
    Y,
    fixed_scan,
    full_size,
    sized_scan,
)  # fmt: skip
from rwis.weather.humidity import MAGNUS_CELSIUS, MAGNUS_SLOPE
from rwis.weather.sensors import Floats
from rwis.weather.sun import sunshine

_AT_TOP, _UNCHANGED = 1.5, 0.8
"""% of humidity. One that is computed from temperatures in tenths of a degree wavers by about 0.7."""
_HUMIDITY_UNIT = 3  # %: about what a sound element errs by
_DRIED = 7  # %: until the neighbours imply this much less, resting at saturation is fog
_HALF_LIVES = (2.0, 5.0)  # hours: of a road sensor under a thin and a thick overlay
_STILL = 0.15  # tolerances of wind
_STEERING_WIND, _TRUE_VANE = 2.0, 40.0
"""A direction counts in full at this many m/s, and with a deviation of this many degrees."""


@compiled
def _humidity(air: float, dew_point: float) -> float:
    """`weather.humidity.relative_humidity`, for compiled code."""
    spread = (dew_point - air) / ((MAGNUS_CELSIUS + dew_point) * (MAGNUS_CELSIUS + air))
    return 100 * math.exp(MAGNUS_SLOPE * MAGNUS_CELSIUS * spread)


@compiled
def scan_humidity(
    w: Work, n: int, from_dew_point: bool, spans: Record, f: Record, capped: Floats, soaked: Floats
) -> None:  # fmt: skip
    """The humidity element: a top that it no longer passes, or a level that it no longer leaves."""
    read, due = w[TRIAL], w[SPARE]
    for k in range(n):
        read[k], due[k] = w[Y, k], w[E, k]
        if from_dew_point:
            read[k] = np.minimum(_humidity(w[PARTNER_Y, k], w[Y, k]), 102)
            due[k] = np.minimum(_humidity(w[PARTNER_E, k], w[E, k]), 100)
    if np.isnan(read[0] + due[0]):
        return
    withheld = 0.0
    for span in range(len(SPAN_ENDS)):
        top = top_due = at_top = shortfall = 0.0
        count, oldest = min(SPAN_ENDS[span], n), 0
        for k in range(count):
            top, top_due = read[k] if read[k] > top else top, due[k] if due[k] > top_due else top_due
        for k in range(count):
            if read[k] >= top - _AT_TOP and due[k] == due[k]:
                at_top, shortfall, oldest = at_top + 1, shortfall + due[k] - top, k
        s = spans[span]
        s.headroom, s.expected_headroom = (100 - top) / _HUMIDITY_UNIT, (top_due - top) / _HUMIDITY_UNIT
        s.share_at_top, s.shortfall_at_top = 5 * at_top / count, shortfall / max(at_top, 1) / _HUMIDITY_UNIT
        if shortfall > withheld:
            while count < n and not read[count] > top + _AT_TOP:
                oldest, count = count if read[count] >= top - _AT_TOP else oldest, count + 1
            withheld, capped[ONSET], capped[SIZE] = shortfall, w[AGE, oldest], top
    run, excess, most = 0, 0.0, 0.0
    while run < n and abs(read[run] - read[0]) <= _UNCHANGED and due[run] == due[run]:
        excess, most, run = excess + read[0] - due[run], max(most, read[0] - due[run]), run + 1
    f.humidity_repeats = run - 1
    f.humidity_excess, f.humidity_most_excess = excess / run / _HUMIDITY_UNIT, most / _HUMIDITY_UNIT
    soaked[ONSET], soaked[SIZE] = w[AGE, run - 1], min(read[0], 100) * (most >= _DRIED)


@compiled
def scan_radiation(
    w: Work, n: int, unit: float, hour: int, place: Floats, spans: Record, f: Record, fit: Floats
) -> None:  # fmt: skip
    """A lost or soiled shield: too warm as the sun is high, and right at night."""
    for ago in range(24):
        w[SPARE, ago] = sunshine(hour - ago, place[0], place[1])
    for k in range(n):
        w[TRIAL, k] = w[SPARE, int(w[AGE, k]) % 24]
    w[TRIAL, n] = 0
    f.sun_ratio, onset, size, f.sun_ended = sized_scan(w, RAW_U, n)
    f.sun_onset, f.sun_size = onset, size * unit
    # On the first morning the fit foretells a noon that has not come; the sentence says what was read.
    warmest = 0.0
    for k in range(onset + 1):
        warmest = max(warmest, w[RAW, k])
    fit[ONSET], fit[SIZE] = w[AGE, onset], min(full_size(w, onset), warmest)
    day, day_weight, night, night_weight, span = 0.0, 0.0, 0.0, 1e-6, 0
    for k in range(n):
        weight, sun = w[WEIGHT, k] ** 2, w[TRIAL, k]
        day, day_weight = day + weight * sun * w[RAW, k], day_weight + weight * sun * sun
        if sun == 0:
            night, night_weight = night + weight * w[RAW, k], night_weight + weight
        if k + 1 == SPAN_ENDS[span] or k + 1 == n:
            spans[span].day_over_night = (day / (day_weight + 0.1 * weight) - night / night_weight) * unit
            span += 1


@compiled
def scan_sluggishness(w: Work, n: int, f: Record, fit: Floats) -> None:
    """A sensor that was paved over or has lost contact follows the weather late, and smoothed."""
    best = 0.0
    for slot, half_life in enumerate(_HALF_LIVES):
        kept, lagging = 0.5 ** (1 / half_life), w[E, n - 1]
        for k in range(n - 1, -1, -1):
            gap = w[AGE, k + 1] - w[AGE, k]
            lagging = w[E, k] + (lagging - w[E, k]) * (kept if gap <= 1 else kept**gap)
            w[TRIAL, k] = w[Y, k] - lagging
        w[TRIAL, n] = 0
        f.lag_trials[slot], onset, ended = fixed_scan(w, n, 0.0)
        if f.lag_trials[slot] > best:
            best, f.lag_onset, f.lag_ended = f.lag_trials[slot], onset, ended
            fit[ONSET], fit[SIZE] = w[AGE, onset], half_life / math.log(2)


@compiled
def scan_bearings(w: Work, n: int, unit: float, spans: Record) -> None:
    """Worn bearings hold the cups still in light wind, and take more of the mean than of the gusts."""
    first = 0
    for span in range(len(SPAN_ENDS)):
        count = min(SPAN_ENDS[span], n) - first
        if count <= 0:
            break
        missed, lowest, own, partner = 0.0, np.inf, 0.3 * count, 0.3 * count
        for k in range(first, first + count):
            missed, lowest = missed + w[E, k] * (w[Y, k] * unit < _STILL), min(lowest, w[Y, k])
            if not np.isnan(w[PARTNER_Y, k] + w[PARTNER_E, k]):
                own, partner = own + w[Y, k] * w[PARTNER_E, k], partner + w[PARTNER_Y, k] * w[E, k]
        s, first = spans[span], first + count
        s.wind_while_still, s.lowest_wind = 5 * missed * unit / count, lowest * unit
        s.gust_factor = 4 * math.log(own / partner)


@compiled
def scan_vane(w: Work, n: int, spans: Record, f: Record, fit: Floats) -> None:
    """A turned vane, by the mean of its residuals as arrows, each as long as its wind is telling."""
    arrow = headings = before = turned = 0j
    total = total_before = total_turned = 0.0
    span = onset = 0
    for k in range(n):
        wind = _STEERING_WIND if np.isnan(w[PARTNER_Y, k]) else w[PARTNER_Y, k]
        weight = min(_TRUE_VANE * w[WEIGHT, k], 2) * min(wind / _STEERING_WIND, 1.5) + 0.02
        arrow, total = arrow + weight * np.exp(1j * math.radians(w[RAW, k])), total + weight
        headings += np.exp(1j * math.radians(w[Y, k]))
        if abs(arrow) - arrow.real > f.turn_ratio:
            f.turn_ratio, onset, turned, total_turned = abs(arrow) - arrow.real, k, arrow, total
        if k + 1 == SPAN_ENDS[span] or k + 1 == n:
            s, mean = spans[span], (arrow - before) / (total - total_before)
            s.disagreement, s.coherence = 3 * (1 - mean.real), 3 * abs(mean)
            s.steadiness = -math.log(1.0001 - abs(headings) / (k + 1))
            before, total_before, span = arrow, total, span + 1
    angle = math.atan2(turned.imag, turned.real)
    f.turn_onset, f.turn_size, f.turn_coherence = onset, 2 * abs(angle), 3 * abs(turned) / (total_turned + 1)
    f.agreement_before = 3 * (arrow - turned).real / (total - total_turned + 2)
    fit[ONSET], fit[SIZE] = w[AGE, onset], math.degrees(angle)
