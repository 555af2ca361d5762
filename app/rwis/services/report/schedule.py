"""When each station's readings were due, from the times of the readings alone."""

from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from rwis.services.report.counting import FROZEN_HOURS, GAP, INTERVALS, gaps_of
from rwis.services.report.period import Period
from rwis.services.report.tallied import Tallied
from rwis.store import reading_times
from rwis.weather.grid import HOUR_US, Micros, micros_of
from rwis.weather.sensors import Mask, Rows

_STEADY_MINUTES = 12 * 60
_LEAST_GAPS = 4
"""One long gap is a silence, and no new interval."""


@dataclass(frozen=True)
class Schedules:
    """Of every station, in order of number."""

    first: Rows
    """The place of the hour of its first stored reading: negative if that came before, and the period's
    length if later or never."""
    heard: Mask
    """Whether it reported in the period."""
    intervals: NDArray[np.int16]
    """Minutes, days by stations."""


def schedules_of(connection: sa.Connection, period: Period, tallied: Tallied) -> Schedules:
    numbers = tallied.numbers
    first, (before,) = np.full(len(numbers), -1), tallied.cut([-FROZEN_HOURS, 0], [])
    unheard = ~before.rows.any(axis=0)
    times = reading_times.first_times(connection, numbers[unheard].tolist())
    first[unheard] = (times - micros_of(period.since)) // HOUR_US
    heard = np.zeros(len(numbers), bool)
    intervals = np.zeros((len(period.day_starts), len(numbers)), np.int16)
    names = [GAP.format(minutes) for minutes in INTERVALS]
    for day, tally in enumerate(tallied.cut(period.day_edges, names)):
        intervals[day] = _kept_up(tally.sums())
        heard |= tally.rows.any(axis=0)
    unsteady = np.flatnonzero((intervals[0] == 0) & (first < period.hours))
    intervals[0, unsteady] = _opening(connection, period, numbers[unsteady], intervals[:, unsteady])
    intervals[0, first >= period.hours] = INTERVALS[-1]
    for day in range(1, len(intervals)):
        np.copyto(intervals[day], intervals[day - 1], where=intervals[day] == 0)
    return Schedules(first.clip(max=period.hours), heard, intervals)


def _kept_up(gaps: NDArray[np.int32]) -> Rows:
    """The gap that each station kept up for half of a day, or 0. `gaps` has their counts by `INTERVALS`."""
    most, minutes = np.zeros((2, gaps.shape[1]), np.int32)
    for interval, counts in zip(INTERVALS.tolist(), gaps, strict=True):
        np.copyto(minutes, interval, where=counts > most)
        np.maximum(most, counts, out=most)
    return np.where((most * minutes >= _STEADY_MINUTES) & (most >= _LEAST_GAPS), minutes, 0)


def _opening(
    connection: sa.Connection, period: Period, numbers: Rows, intervals: NDArray[np.int16]
) -> NDArray[np.int16]:
    """For stations that kept up no gap on the first day: that of their last readings, or else their next."""
    opening: NDArray[np.int16] = intervals[(intervals > 0).argmax(axis=0), np.arange(len(numbers))]
    for number, times in reading_times.times_before(connection, numbers.tolist(), period.since).items():
        if len(times) > 1:
            opening[numbers.searchsorted(number)] = _commonest(times)
    never = numbers[opening == 0].tolist()
    own = reading_times.times_between(connection, never, period.since - timedelta(1), period.until)
    opening[opening == 0] = [_commonest(own.get(number, np.zeros(0, np.int64))) for number in never]
    return opening


def _commonest(times: Micros) -> int:
    return int(INTERVALS[np.bincount(gaps_of(times)).argmax()]) if len(times) > 1 else 60
