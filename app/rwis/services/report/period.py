"""The days that a report is about, and their hours."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from functools import cached_property
from typing import Annotated
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from rwis.errors import InputError
from rwis.services.context import Context
from rwis.store.clock import hours_with_readings
from rwis.weather.grid import hour_of, time_of

Day = Annotated[date, Field(ge=date(1971, 1, 1), le=date(2200, 1, 1))]
HOUR = timedelta(hours=1)
MOST_DAYS = 5 * 366
_USUAL_DAYS = 30
_LIVE = timedelta(days=7)
"""A network whose last reading is older than this is an archive, and by default reported up to its end."""


@dataclass(frozen=True)
class Period:
    start: date
    end: date
    zone: ZoneInfo
    since: datetime
    until: datetime
    """Readings are due from `since` up to `until`: the whole hours of those days that can have any."""

    @cached_property
    def hours(self) -> int:
        return (self.until - self.since) // HOUR

    @cached_property
    def grid_hours(self) -> range:
        """Of the days as a whole, which is what faults are counted over."""
        first, stop = _midnight(self.start, self.zone), _midnight(self.end + timedelta(1), self.zone)
        return range(hour_of(first), hour_of(stop))

    @cached_property
    def day_starts(self) -> NDArray[np.intp]:
        """The place of each day's first hour. A change of the clocks makes a day of 23 or 25."""
        days = (self.start + timedelta(count) for count in range((self.end - self.start).days + 1))
        places = np.array([(_midnight(day, self.zone) - self.since) // HOUR for day in days], np.intp)
        return np.unique(places.clip(0)[places < self.hours])

    @property
    def day_edges(self) -> list[int]:
        return [*self.day_starts.tolist(), self.hours]


def period_of(context: Context, start: date | None, end: date | None) -> Period:
    """By default the last 30 days."""
    earliest = start or (end and end - timedelta(_USUAL_DAYS))
    days_back = max((context.now.date() - earliest).days, 0) if earliest else _USUAL_DAYS
    stored = hours_with_readings(context.connection, back=24 * (days_back + 2))
    first, newest = (time_of(stored[0]), time_of(stored[-1])) if stored else (context.now, context.now)
    last = context.now if context.now - newest < _LIVE else newest
    end = end or max(context.time(last).date(), start or date.min)
    start = start or max(end - timedelta(_USUAL_DAYS - 1), min(context.time(first).date(), end))
    if start > end:
        raise InputError("The period ends before it starts.")
    if (end - start).days >= MOST_DAYS:
        raise InputError(f"One report covers at most {MOST_DAYS:,} days.")
    # Until the next pull, the latest readings are on their way and not missing.
    on_time = context.now - newest < context.settings.stale_hours * HOUR
    until = min(_midnight(end + timedelta(1), context.zone), newest if on_time else context.now)
    since = _midnight(start, context.zone)
    since += max((first - since) // HOUR, 0) * HOUR
    return Period(start, end, context.zone, since, since + max((until - since) // HOUR, 0) * HOUR)


def _midnight(day: date, zone: ZoneInfo) -> datetime:
    return datetime.combine(day, time(), zone).astimezone(UTC)
