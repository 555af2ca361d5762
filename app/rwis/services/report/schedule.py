"""When each station's readings were due, and when its feed was out, from the times of the readings alone."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import numpy as np
import pandas as pd
import sqlalchemy as sa
from numpy.typing import NDArray

from rwis.services.report.period import Period
from rwis.store import reading_times
from rwis.weather.sensors import Mask

Times = NDArray[np.datetime64]
_INTERVALS = np.array([1, 2, 3, 5, 6, 10, 12, 15, 20, 30, 60, 120, 180, 240, 360, 720, 1440])
"""Minutes. Loggers' and pollers' clocks jitter, so a gap counts as the nearest of these."""
_STEADY_MINUTES = 12 * 60
_LEAST_FEED = 3
"""Stations. With fewer, a feed's outage cannot be told from a station's."""
_STATION_HOURS_PER_LOAD = 100_000


@dataclass(frozen=True)
class Schedule:
    period: Period
    first: int
    """The place of the hour of the station's first stored reading; negative if that came before."""
    intervals: NDArray[np.float64]
    """Minutes, for each day."""

    @property
    def due(self) -> NDArray[np.float64]:
        """Readings, for each hour."""
        hours = np.diff(self.period.day_starts, append=self.period.hours)
        return np.where(np.arange(self.period.hours) >= self.first, 60 / self.intervals.repeat(hours), 0)


def in_loads(stations: Sequence[sa.RowMapping], period: Period) -> Iterator[Sequence[sa.RowMapping]]:
    """A few stations at a time, so that memory does not grow with the network."""
    step = max(_STATION_HOURS_PER_LOAD // period.hours, 1)
    return (stations[first : first + step] for first in range(0, len(stations), step))


def schedules_and_outages(
    connection: sa.Connection,
    period: Period,
    stations: Sequence[sa.RowMapping],
    retired: Mapping[str, Mask],
) -> tuple[dict[str, Schedule], dict[str | None, Mask]]:
    """By station that has ever reported, its schedule; by feed, the hours in which under half reported."""
    schedules = {}
    expected: dict[str | None, NDArray[Any]] = defaultdict(lambda: np.zeros(period.hours))
    heard: dict[str | None, NDArray[Any]] = defaultdict(lambda: np.zeros(period.hours))
    for some in in_loads(stations, period):
        numbers = [station["number"] for station in some]
        firsts = reading_times.first_times(connection, numbers)
        loaded = reading_times.times_between(connection, numbers, period.since - timedelta(1), period.until)
        for station in some:
            if (first := firsts.get(station["number"])) is None or first >= period.until:
                continue
            times = loaded.get(station["number"], np.array([], "datetime64[us]"))
            intervals = _daily_intervals(times, period)
            if np.isnan(intervals[0]):
                earlier = reading_times.times_before(connection, station["number"], period.since)
                known = intervals[~np.isnan(intervals)]
                unsteady = earlier if len(earlier) > 1 else times
                intervals[0] = known[0] if len(known) and len(earlier) < 2 else _commonest(_gaps(unsteady))
            filled = np.asarray(pd.Series(intervals).ffill(), np.float64)
            schedule = Schedule(period, (first - period.since) // timedelta(hours=1), filled)
            schedules[station["id"]] = schedule
            hourly = (schedule.due >= 1) & ~retired.get(station["id"], np.False_)
            # One that is dead throughout says nothing about its feed.
            if (present := np.isin(np.arange(period.hours), period.places(times))).any():
                expected[station["source"]] += hourly
                heard[station["source"]] += hourly & present
    return schedules, {
        feed: (count >= _LEAST_FEED) & (heard[feed] < count / 2) for feed, count in expected.items()
    }


def _daily_intervals(times: Times, period: Period) -> NDArray[np.float64]:
    """The gap that a station kept up for half of each day; NaN on a day when it kept up none."""
    gaps = _gaps(times)
    days = np.searchsorted(period.day_starts, period.places(times[1:]), "right")
    counts = np.zeros((len(period.day_starts) + 1, len(_INTERVALS)))
    np.add.at(counts, (days, gaps), 1)
    commonest, most = counts[1:].argmax(axis=1), counts[1:].max(axis=1)
    # One long gap is a silence, and no new interval.
    steady = (most * _INTERVALS[commonest] >= _STEADY_MINUTES) & (most >= 4)
    return np.where(steady, _INTERVALS[commonest], np.nan)


def _gaps(times: Times) -> NDArray[np.intp]:
    """As places in `_INTERVALS`."""
    minutes = np.diff(times) / np.timedelta64(1, "m")
    return np.searchsorted(np.sqrt(_INTERVALS[1:] * _INTERVALS[:-1]), minutes)


def _commonest(gaps: NDArray[np.intp]) -> float:
    return float(_INTERVALS[np.bincount(gaps).argmax()]) if len(gaps) else 60.0
