"""Sensors that were broken all through the history, which a regression would learn as normal.

Such a sensor cannot be compared with its own past, so it is compared with how the other sensors of
its variable stand to their neighbours. The limits are wide, because sites really do differ.
"""

import numpy as np
from numpy.typing import NDArray

from rwis.predictors.neighbours.baseline import Baseline, Layout
from rwis.predictors.neighbours.inputs import ANGLE, SPEED
from rwis.weather.sensors import Floats, Mask

_LEAST_NEIGHBOURS = 3
_LEAST_HOURS = 72
_WIND_FACTOR, _VANE_DEGREES, _LEVEL_ALLOWANCES = 5, 70, 2.4
"""The least standing error that no site explains; the last is about 3 °C of air on flat ground."""
_PEER_DEVIATIONS = 5
"""Nor is it odd unless this far out among the network's sites."""
_JITTER_FACTOR, _JITTER_TOLERANCES = 4, 0.7
_CLOCK_HOURS, _CLOCK_CORRELATION, _CLOCK_GAIN = 2, 0.5, 0.15
"""A clock is off if a shift of 2 hours or more correlates this well, and this much better than none."""


def row_medians(values: Floats) -> Floats:
    """Each row's median; 0 for an empty row."""
    ordered, count = np.sort(values, axis=1), (~np.isnan(values)).sum(axis=1)
    medians: Floats = np.nan_to_num(ordered[np.arange(len(values)), count // 2 % values.shape[1]])
    return medians


def never_sound(
    layout: Layout, linked: Baseline, values: Floats, centre: Floats, place: NDArray[np.float64]
) -> Mask:
    """Which sensors sit far off their neighbours, jitter far more than they do, or keep other hours."""
    sensors = layout.sensors
    plain = Baseline.unfitted(sensors, place, np.arange(len(sensors)), linked.neighbours)
    there = linked.neighbours >= 0
    comparable = (there.sum(axis=1) >= _LEAST_NEIGHBOURS) & (
        (~np.isnan(values + centre)).sum(axis=1) >= _LEAST_HOURS
    )
    comparable &= ~sensors.compared_by("events")
    speed, angle = layout.method == SPEED, layout.method == ANGLE

    apart = np.where(speed[:, None], np.log(linked.gain), layout.difference(linked.shift, plain.shift))
    bias = row_medians(np.where(there, apart, np.float32(np.nan)))
    least = np.where(
        speed, np.log(_WIND_FACTOR), np.where(angle, _VANE_DEGREES, _LEVEL_ALLOWANCES * plain.allowance)
    )

    change = layout.difference(values[:, 1:], values[:, :-1])
    usual_change = layout.difference(centre[:, 1:], centre[:, :-1])
    jitter = row_medians(np.abs(change - usual_change))
    late = _keeps_other_hours(change, usual_change) & sensors.measuring("air_temp", "dew_point", "humidity")

    unsound: Mask = comparable & late
    for code in np.unique(sensors.variable_codes[comparable]):
        peers = comparable & (sensors.variable_codes == code)
        wide = np.where(angle, 0, _PEER_DEVIATIONS * 1.48 * np.median(np.abs(bias[peers])))
        rough = jitter > np.maximum(
            _JITTER_FACTOR * np.median(jitter[peers]), _JITTER_TOLERANCES * layout.tolerance
        )
        unsound |= peers & ((np.abs(bias) > np.maximum(least, wide)) | (rough & ~angle))
    return unsound


def _keeps_other_hours(change: Floats, usual_change: Floats) -> Mask:
    """Its hourly changes match the neighbours' far better when moved by two hours or more."""
    own, theirs = np.nan_to_num(change), np.nan_to_num(usual_change)
    for part in (own, theirs):
        limit = 5 * np.abs(part).mean(axis=1, keepdims=True)
        np.clip(part, -limit, limit, out=part)
    scale = np.sqrt(np.einsum("st,st->s", own, own) * np.einsum("st,st->s", theirs, theirs)) + 1e-9
    lags = np.arange(-8, 9)
    match = np.array([np.einsum("st,st->s", own, np.roll(theirs, lag, axis=1)) for lag in lags]) / scale
    best = match.max(axis=0)
    moved: Mask = np.abs(lags[match.argmax(axis=0)]) >= _CLOCK_HOURS
    moved &= (best > _CLOCK_CORRELATION) & (best > match[lags == 0][0] + _CLOCK_GAIN)
    return moved
