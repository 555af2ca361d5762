"""Sensors that were broken all through the history, which a regression would learn as normal.

Such a sensor cannot be compared with its own past, so it is compared with how the other sensors of
its variable stand to their neighbours. The limits are wide, because sites really do differ.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rwis.detection.alerts.sizes import GROWTH, signed
from rwis.detection.checks.evidence import Cause
from rwis.detection.verdicts import LEVEL_KINDS
from rwis.predictors.bundle import PerSensor
from rwis.predictors.neighbours.baseline import Baseline, Layout
from rwis.weather.compass import ANGLE, SPEED
from rwis.weather.sensors import Floats, Mask

_LEAST_NEIGHBOURS = 3
_LEAST_HOURS = 72
_WIND_FACTOR, _VANE_DEGREES, _LEVEL_ALLOWANCES = 5, 70, 2.4
"""The least standing error that no site explains; the last is about 3 °C of air on flat ground."""
_PEER_DEVIATIONS = 5
"""Nor is it odd unless this far out among the network's sites."""
_JITTER_FACTOR, _JITTER_TOLERANCES = 4, 0.7
_CRAWL = 0.1  # m/s
_CLOCK_HOURS, _CLOCK_CORRELATION, _CLOCK_GAIN = 2, 0.5, 0.15
"""A clock is off if a shift of 2 hours or more correlates this well, and this much better than none."""


@dataclass
class Accepted(PerSensor):
    """What the dismissal of its alerts has called normal for each sensor. All else is still a fault."""

    offsets: Floats
    log_gains: Floats
    """Both are sensors by two: how far downward, and how far upward."""
    jitter: Floats
    clock: Mask

    @classmethod
    def of(cls, count: int, findings: list[tuple[int, Cause, float]]) -> "Accepted":
        offsets, log_gains = np.zeros((2, count, 2), np.float32)
        accepted = cls(offsets, log_gains, np.zeros(count, np.float32), np.zeros(count, bool))
        for row, cause, size in findings:
            if cause.kind == "clock":
                accepted.clock[row] = True
            elif cause.kind == "gain" and cause.quantity == "ratio":
                log_gains[row, int(size > 1)] += np.log(max(size, 0.01))
            elif cause.quantity == "difference" and signed(cause):
                offsets[row, int(size > 0)] += size
            elif cause.quantity == "difference":
                accepted.jitter[row] = max(accepted.jitter[row], abs(size))
                # An error "in no clear pattern" may lie to either side.
                offsets[row] += np.array([-size, size]) * (cause.kind in LEVEL_KINDS)
        return accepted

    def bias(self, speed: Mask, values: Floats) -> Floats:
        """The least and the most accepted bias: for a speed, as the logarithm of a gain."""
        read = np.maximum(row_medians(values)[:, None], _CRAWL)
        as_gains = np.log(read / np.maximum(read - self.offsets, _CRAWL))
        return np.where(speed[:, None], self.log_gains + as_gains, self.offsets)


def row_medians(values: Floats) -> Floats:
    """Each row's median; 0 for an empty row."""
    ordered, count = np.sort(values, axis=1), (~np.isnan(values)).sum(axis=1)
    medians: Floats = np.nan_to_num(ordered[np.arange(len(values)), count // 2 % values.shape[1]])
    return medians


def never_sound(
    layout: Layout,
    linked: Baseline,
    values: Floats,
    centre: Floats,
    place: NDArray[np.float64],
    accepted: Accepted,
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

    unsound: Mask = comparable & late & ~accepted.clock
    unexplained = bias - bias.clip(*accepted.bias(speed, values).T)
    for code in np.unique(sensors.variable_codes[comparable]):
        peers = comparable & (sensors.variable_codes == code)
        wide = np.where(angle, 0, _PEER_DEVIATIONS * 1.48 * np.median(np.abs(bias[peers])))
        rough = jitter > np.maximum(
            _JITTER_FACTOR * np.median(jitter[peers]), _JITTER_TOLERANCES * layout.tolerance
        )
        rough &= jitter > GROWTH * accepted.jitter
        unsound |= peers & ((np.abs(unexplained) > np.maximum(least, wide)) | (rough & ~angle))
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
