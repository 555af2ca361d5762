"""What a sensor's daily residuals say: how far off it stands, whether it was repaired, and since when.

Residuals are sensors by days, and end with the day that has just closed.
"""

from dataclasses import dataclass

import numpy as np

from rwis.detection.checks.drift.reference import DISTRUST, LIMIT_DEVIATIONS, MONTHS, Reference, month_of
from rwis.weather.medians import DEVIATIONS_PER_MAD, median
from rwis.weather.sensors import Floats, Mask, Rows

SPANS = ((5, 2.5, 5.0), (11, 1.4, 2.6), (21, 1.0, LIMIT_DEVIATIONS))
"""The days of each median, and its limit in floors and in deviations of one day: the larger counts."""
RECENT_DAYS = 28
_UNSEEN_WIDENING, _UNSEEN_MONTHS = 0.4, 3
"""The deviation widens by this share as the season gets this far from any that the reference knows."""
_UNSEEN_SUN = 1.0
"""So does the floor of a sensor in the ground: what shade does to a road shows only in the sunny months."""
_PRESENT_SHARE = 0.5
# A repair: so many last days are so many deviations from the level before, and within this share of it.
_REPAIRS, _REPAIRED_SHARE = ((1, 4.5), (2, 3.0)), 0.35
_NOTICEABLE = 0.7  # of the limit
_NOW_DAYS = 7
# In limits: three days that put a sensor under distrust at once, and that take it out.
_PLAINLY_OFF, _PLAINLY_BACK = 1.5, 0.3


@dataclass
class Levels:
    ratio: Floats
    """The median that is furthest off, in its limits and signed; NaN with too few days."""
    present: Mask
    """The last day bears it out."""
    settled: Mask
    """There are days enough to say that it is not off."""
    repaired_days: Rows
    """For how many days it has been back from a level that was off; 0 if it has not."""


def measure(residuals: Floats, counted: Mask, accepted: Floats, reference: Reference, day: int) -> Levels:
    """`counted` are the days that are evidence; the others still tell how noisy the days have been.

    Only what lies beyond the lowest and the highest `accepted` level is off.
    """
    # Steps from day to day show the weather's noise, whatever the sensor's level does.
    noise = DEVIATIONS_PER_MAD / np.sqrt(2) * median(np.abs(np.diff(residuals)), RECENT_DAYS // 3)
    sigma = np.fmax(reference.sigma, noise)
    months_away = np.abs((np.arange(MONTHS) - month_of(day - _NOW_DAYS) + MONTHS // 2) % MONTHS - MONTHS // 2)
    unseen = np.where(reference.months, months_away, _UNSEEN_MONTHS).min(axis=1).clip(max=_UNSEEN_MONTHS)
    wide = sigma * (1 + _UNSEEN_WIDENING * unseen / _UNSEEN_MONTHS)
    floor = reference.floor * (1 + _UNSEEN_SUN * reference.in_ground * unseen / _UNSEEN_MONTHS)

    own = np.where(counted, residuals - residuals.clip(accepted[:, :1], accepted[:, 1:]), np.float32(np.nan))
    levels = np.column_stack([median(own[:, -days:], max(days // 2, 3)) for days, _, _ in SPANS])
    limits = np.column_stack([np.maximum(floors * floor, k * wide) for _, floors, k in SPANS])
    ratios = reference.weighed(levels) / limits
    worst = np.arange(len(own)), np.nan_to_num(np.abs(ratios), nan=-1).argmax(axis=1)

    repaired_days = np.zeros(len(own), np.intp)
    for days, deviations in _REPAIRS:
        last, before = median(own[:, -days:]), median(own[:, -days - _NOW_DAYS : -days], 3)
        back = (np.abs(before) > _NOTICEABLE * limits[:, -1]) & ~np.isnan(own[:, -1])
        back &= (np.abs(last) < _REPAIRED_SHARE * np.abs(before)) & (
            np.abs(before - last) > deviations * sigma
        )
        repaired_days[back] = days
    return Levels(
        ratio=ratios[worst].astype(np.float32),
        present=own[:, -1] * levels[worst] > _PRESENT_SHARE * levels[worst] ** 2,
        settled=~np.isnan(levels[:, -1]),
        repaired_days=repaired_days,
    )


def distrusted(residuals: Floats, limit: Floats) -> Mask:
    """The sensors that have been too far off of late to vouch for a neighbour."""
    weeks = np.abs(median(residuals[:, -2 * _NOW_DAYS :], 5)) / limit
    days = np.abs(median(residuals[:, -3:])) / limit
    off: Mask = ((weeks > DISTRUST) & ~(days < _PLAINLY_BACK)) | (days > _PLAINLY_OFF)
    return off


def level_now(residuals: Floats) -> Floats:
    """The median of the last week; 0 without one."""
    return np.nan_to_num(median(residuals[:, -_NOW_DAYS:]))


def course(residuals: Floats) -> tuple[Rows, Mask, Floats]:
    """For sensors that are off: for how many days, whether by a steady drift or a step, and the error now.

    Both shapes are fitted from every onset by least squares, and the one that explains most is taken.
    """
    newest_first = residuals[:, ::-1].astype(np.float64)
    known, ago = ~np.isnan(newest_first), np.arange(residuals.shape[1])
    # A few days of another fault, long ago, must not pass for the onset.
    bound = 2 * np.fmax.reduce(np.abs(newest_first[:, :_NOW_DAYS]), axis=1, initial=0)[:, None]
    errors, days = np.nan_to_num(newest_first).clip(-bound, bound), ago + 1
    count, first, second = ((known * ago**power).cumsum(axis=1) for power in range(3))
    total, moment = errors.cumsum(axis=1), (errors * ago).cumsum(axis=1)
    rise, weight = days * total - moment, np.maximum(days**2 * count - 2 * days * first + second, 1)
    side = np.sign(total[:, _NOW_DAYS - 1, None])
    step_fit = np.maximum(side * total, 0) ** 2 / np.maximum(count, 1)
    drift_fit = np.maximum(side * rise, 0) ** 2 / weight
    drifting = drift_fit.max(axis=1) > step_fit.max(axis=1)
    age = 1 + np.where(drifting, drift_fit.argmax(axis=1), step_fit.argmax(axis=1))
    lately = median(np.where(ago < age[:, None], newest_first, np.nan)[:, :_NOW_DAYS].astype(np.float32))
    # The median of a drift's last days is as old as the middle one.
    behind = np.where(drifting, np.minimum(age, _NOW_DAYS) / 2, 0)
    return age, drifting, (lately * age / (age - behind)).astype(np.float32)
