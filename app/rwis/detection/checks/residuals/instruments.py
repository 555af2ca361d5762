"""Scans for the ways in which particular instruments fail outdoors."""

import math

import numpy as np

from rwis.compiled import compiled, pick
from rwis.detection.checks.residuals.features import SPAN_ENDS
from rwis.detection.checks.residuals.scanning import (
    ONSET,
    SIZE,
    Records,
    Weeks,
    each,
    fixed_scan,
    full_size,
    sized_scan,
    zeros,
)
from rwis.predictors.interface import WEEK
from rwis.weather.compass import arrow_of
from rwis.weather.humidity import MAGNUS_CELSIUS, MAGNUS_SLOPE
from rwis.weather.sensors import Floats
from rwis.weather.sun import sunshine_of_days

_AT_TOP, _UNCHANGED = 1.5, 0.8
"""% of humidity. One that is computed from temperatures in tenths of a degree wavers by about 0.7."""
_HUMIDITY_UNIT = 3  # %: about what a sound element errs by
_DRIED = 7  # %: until the neighbours imply this much less, resting at saturation is fog
_HALF_LIVES = (2.0, 5.0)  # hours: of a road sensor under a thin and a thick overlay
_KEPT = np.array([0.5 ** (np.arange(WEEK) / half_life) for half_life in _HALF_LIVES], np.float32)
"""The share of a lag that is left after so many hours."""
_STILL = 0.15  # tolerances of wind
_STEERING_WIND, _TRUE_VANE = np.array([2, 40], np.float32)
"""A direction counts in full at this many m/s, and with a deviation of this many degrees."""
_MOST_WIND, _MOST_TRUE, _LEAST_LENGTH = np.array([1.5, 2, 0.02], np.float32)
"""It counts for at most so many times that, and for this much even in a calm."""


@compiled
def _humidity(air: np.float32, dew_point: np.float32) -> np.float32:
    """`weather.humidity.relative_humidity`, with Padé's approximation for `exp`, so that it runs in lanes."""
    celsius, three = np.float32(MAGNUS_CELSIUS), np.float32(3)
    x = (
        np.float32(MAGNUS_SLOPE * MAGNUS_CELSIUS / 16)
        * (dew_point - air)
        / ((celsius + dew_point) * (celsius + air))
    )
    eighth_root = (three + x * x + three * x) / (three + x * x - three * x)
    for _ in range(3):
        eighth_root *= eighth_root
    return np.float32(100) * eighth_root


@compiled
def scan_humidity(
    w: Weeks, from_dew_point: bool, spans: Records, scans: Records, capped: Floats, soaked: Floats
) -> None:  # fmt: skip
    """The humidity element: a top that it no longer passes, or a level that it no longer leaves."""
    weeks = w.count
    read, due = (w.trial, w.spare) if from_dew_point else (w.y, w.e)
    for k in range(w.longest if from_dew_point else 0):
        for i in range(weeks):
            w.trial[k, i] = np.minimum(_humidity(w.partner_y[k, i], w.y[k, i]), np.float32(102))
            w.spare[k, i] = np.minimum(_humidity(w.partner_e[k, i], w.e[k, i]), np.float32(100))
    top, top_due, withheld = zeros(w), zeros(w), zeros(w)
    for span, stop in enumerate(SPAN_ENDS):
        at_top, shortfall, oldest = zeros(w), zeros(w), zeros(w)
        for k in range(min(stop, w.longest)):
            for i in range(weeks):
                top[i] = pick(read[k, i] * w.there[k, i] > top[i], read[k, i], top[i])
                top_due[i] = pick(due[k, i] * w.there[k, i] > top_due[i], due[k, i], top_due[i])
        for k in range(min(stop, w.longest)):
            for i in range(weeks):
                near = (
                    (read[k, i] >= top[i] - np.float32(_AT_TOP))
                    & (due[k, i] == due[k, i])
                    & (w.there[k, i] > 0)
                )
                at_top[i], oldest[i] = at_top[i] + np.float32(near), pick(near, np.float32(k), oldest[i])
                shortfall[i] += pick(near, due[k, i] - top[i], np.float32(0))
        for i in range(weeks):
            if np.isnan(read[0, i] + due[0, i]):
                continue
            s, count, first = spans[i, span], min(stop, w.n[i]), int(oldest[i])
            s.headroom, s.share_at_top = (100 - top[i]) / _HUMIDITY_UNIT, 5 * at_top[i] / count
            s.expected_headroom = (top_due[i] - top[i]) / _HUMIDITY_UNIT
            s.shortfall_at_top = shortfall[i] / max(at_top[i], 1) / _HUMIDITY_UNIT
            if shortfall[i] > withheld[i]:
                while count < w.n[i] and not read[count, i] > top[i] + _AT_TOP:
                    first, count = count if read[count, i] >= top[i] - _AT_TOP else first, count + 1
                withheld[i], capped[i, ONSET], capped[i, SIZE] = shortfall[i], w.age[first, i], top[i]
    for i in range(weeks):
        f, level, run, excess, most = scans[i], read[0, i], 0, 0.0, 0.0
        while run < w.n[i] and abs(read[run, i] - level) <= _UNCHANGED and due[run, i] == due[run, i]:
            excess, most, run = excess + level - due[run, i], max(most, level - due[run, i]), run + 1
        if run:
            f.humidity_repeats = run - 1
            f.humidity_excess, f.humidity_most_excess = excess / run / _HUMIDITY_UNIT, most / _HUMIDITY_UNIT
            soaked[i, ONSET], soaked[i, SIZE] = w.age[run - 1, i], min(level, 100) * (most >= _DRIED)


@compiled
def scan_radiation(w: Weeks, place: Floats, spans: Records, scans: Records, fits: Floats) -> None:
    """A lost or soiled shield: too warm as the sun is high, and right at night."""
    weeks = w.count
    last_day = sunshine_of_days(w.day_before[:weeks], place)
    for k in range(w.longest + 1):
        for i in range(weeks):
            w.trial[k, i] = (
                last_day[i, np.uint32(23) - np.uint32(w.age[k, i]) % np.uint32(24)] * w.there[k, i]
            )
    ratio, onset, size, ended = sized_scan(w, w.trial, w.raw_u)
    full, first = full_size(w, onset), 0
    warmest, day, day_weight, night, night_weight = zeros(w), zeros(w), zeros(w), zeros(w), zeros(w)
    for span, stop in enumerate(SPAN_ENDS):
        for k in range(max(first, 0), min(stop, w.longest)):
            for i in range(weeks):
                sun, residual = w.trial[k, i], w.raw[k, i]
                by_day, by_night = w.precision[k, i] * sun, w.precision[k, i] * np.float32(sun == 0)
                day[i], day_weight[i] = day[i] + by_day * residual, day_weight[i] + by_day * sun
                night[i], night_weight[i] = night[i] + by_night * residual, night_weight[i] + by_night
                warmest[i] = pick((residual > warmest[i]) & (np.float32(k) <= onset[i]), residual, warmest[i])
        for i in range(weeks):
            if w.n[i] > first:
                by_day = day[i] / (day_weight[i] + 0.1 * w.precision[min(stop, w.n[i]) - 1, i])
                spans[i, span].day_over_night = (by_day - night[i] / (night_weight[i] + 1e-6)) * w.unit
        first = stop
    for i in range(weeks):
        f = scans[i]
        f.sun_ratio, f.sun_onset, f.sun_size, f.sun_ended = ratio[i], onset[i], size[i] * w.unit, ended[i]
        # On the first morning the fit foretells a noon that has not come; the sentence says what was read.
        fits[i, ONSET], fits[i, SIZE] = w.age[int(onset[i]), i], min(full[i], warmest[i])


@compiled
def scan_sluggishness(w: Weeks, scans: Records, fits: Floats) -> None:
    """A sensor that was paved over or has lost contact follows the weather late, and smoothed."""
    weeks = w.count
    best = zeros(w)
    for slot, half_life in enumerate(_HALF_LIVES):
        kept, lagging = _KEPT[slot], zeros(w)
        for i in range(weeks):
            w.trial[w.longest, i] = 0
        for back in range(w.longest):
            k = np.uintp(w.longest - 1 - back)
            for i in range(weeks):
                there = w.there[k + np.uintp(1), i]
                hours = np.uint32((w.age[k + np.uintp(1), i] - w.age[k, i]) * there)
                lagging[i] = w.e[k, i] + (lagging[i] - w.e[k, i]) * kept[hours] * there
                w.trial[k, i] = w.y[k, i] - lagging[i]
        ratio, onset, ended = fixed_scan(w, w.longest, 0.0)
        for i in range(weeks):
            f = scans[i]
            f.lag_trials[slot] = ratio[i]
            if ratio[i] > best[i]:
                best[i], f.lag_onset, f.lag_ended = ratio[i], onset[i], ended[i]
                fits[i, ONSET], fits[i, SIZE] = w.age[int(onset[i]), i], half_life / math.log(2)


@compiled
def scan_bearings(w: Weeks, spans: Records) -> None:
    """Worn bearings hold the cups still in light wind, and take more of the mean than of the gusts."""
    weeks = w.count
    first, still, nothing = 0, np.float32(_STILL / w.unit), np.float32(0)
    for span, stop in enumerate(SPAN_ENDS):
        missed, lowest, own, partner = zeros(w), each(w, np.inf), zeros(w), zeros(w)
        for k in range(max(first, 0), min(stop, w.longest)):
            for i in range(weeks):
                read, due, paired = w.y[k, i], w.e[k, i], not np.isnan(w.partner_y[k, i] + w.partner_e[k, i])
                missed[i] += due * np.float32(read < still)
                lowest[i] = pick((read < lowest[i]) & (w.there[k, i] > 0), read, lowest[i])
                own[i] += pick(paired, read * w.partner_e[k, i], nothing)
                partner[i] += pick(paired, w.partner_y[k, i] * due, nothing)
        for i in range(weeks):
            s, count = spans[i, span], min(stop, w.n[i]) - first
            if count > 0:
                s.wind_while_still, s.lowest_wind = 5 * missed[i] * w.unit / count, lowest[i] * w.unit
                s.gust_factor = 4 * math.log((own[i] + 0.3 * count) / (partner[i] + 0.3 * count))
        first = stop


@compiled
def _telling(w: Weeks, k: int, i: int) -> np.float32:
    """How much a direction counts for."""
    wind = _STEERING_WIND if np.isnan(w.partner_y[k, i]) else w.partner_y[k, i]
    length = min(_TRUE_VANE * w.weight[k, i], _MOST_TRUE) * min(wind / _STEERING_WIND, _MOST_WIND)
    return np.float32((length + _LEAST_LENGTH) * w.there[k, i])


@compiled
def scan_vane(w: Weeks, spans: Records, scans: Records, fits: Floats) -> None:
    """A turned vane, by the mean of its residuals as arrows, each as long as its wind is telling."""
    weeks = w.count
    # Sums back from now: of the arrows, straight ahead and across; of their lengths; of the headings read.
    ahead, across, length, north, east = zeros(w), zeros(w), zeros(w), zeros(w), zeros(w)
    best, onset, turned_ahead, turned_across, turned_length = zeros(w), zeros(w), zeros(w), zeros(w), zeros(w)
    first = 0
    for span, stop in enumerate(SPAN_ENDS):
        before = ahead.copy(), across.copy(), length.copy()
        for k in range(max(first, 0), min(stop, w.longest)):
            for i in range(weeks):
                weight, (cos, sin) = _telling(w, k, i), arrow_of(w.raw[k, i])
                ahead[i], across[i] = ahead[i] + weight * cos, across[i] + weight * sin
                length[i] = length[i] + weight
            for i in range(weeks):
                cos, sin = arrow_of(w.y[k, i])
                north[i], east[i] = north[i] + cos * w.there[k, i], east[i] + sin * w.there[k, i]
            for i in range(weeks):
                ratio = np.sqrt(ahead[i] * ahead[i] + across[i] * across[i]) - ahead[i]
                better = ratio > best[i]
                best[i], onset[i] = pick(better, ratio, best[i]), pick(better, np.float32(k), onset[i])
                turned_ahead[i] = pick(better, ahead[i], turned_ahead[i])
                turned_across[i] = pick(better, across[i], turned_across[i])
                turned_length[i] = pick(better, length[i], turned_length[i])
        for i in range(weeks):
            if w.n[i] > first:
                s = spans[i, span]
                mean = complex(ahead[i] - before[0][i], across[i] - before[1][i]) / (length[i] - before[2][i])
                s.disagreement, s.coherence = 3 * (1 - mean.real), 3 * abs(mean)
                s.steadiness = -math.log(1.0001 - min(math.hypot(north[i], east[i]) / min(stop, w.n[i]), 1))
        first = stop
    for i in range(weeks):
        f, angle = scans[i], math.atan2(turned_across[i], turned_ahead[i])
        f.turn_ratio, f.turn_onset, f.turn_size = best[i], onset[i], 2 * abs(angle)
        f.turn_coherence = 3 * math.hypot(turned_ahead[i], turned_across[i]) / (turned_length[i] + 1)
        f.agreement_before = 3 * (ahead[i] - turned_ahead[i]) / (length[i] - turned_length[i] + 2)
        fits[i, ONSET], fits[i, SIZE] = w.age[int(onset[i]), i], math.degrees(angle)
