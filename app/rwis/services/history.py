"""A sensor's verdicts, hour by hour."""

from datetime import datetime

from pydantic import Field

from rwis.detection.verdicts import STATUSES, UNCHECKED, WHY, Status
from rwis.errors import InputError
from rwis.services.context import Context
from rwis.services.queries import MOST_ITEMS, Described, Moment, Page, Paged, View
from rwis.services.sensors import Value, sensor_row
from rwis.store.scoring import position
from rwis.store.verdicts import load_verdicts
from rwis.weather.units import display
from rwis.weather.variables import VARIABLES

_WEEK = 7 * 24
_REASONS = [sentence or None for sentence in UNCHECKED.values()]


class Span(View):
    start: Moment | None = None
    end: Moment | None = None
    """The hours of `start` and `end` are both included."""

    def hours(self, context: Context, usual_stop: int, usual_length: int) -> tuple[int, int]:
        """The first hour, and the one after the last."""
        stop = context.hour_of(self.end) + 1 if self.end else usual_stop
        start = context.hour_of(self.start) if self.start else stop - usual_length
        if self.end and start >= stop:
            raise InputError("`start` is after `end`.")
        return start, stop


class HistoryQuery(Span, Paged):
    """By default the last week that has verdicts."""

    limit: int = Field(1000, ge=1, le=MOST_ITEMS)
    """Hours per page."""


class Hour(Described):
    time: datetime
    status: Status
    reason: str | None
    """Why it is `unchecked`."""
    observed: Value
    expected: Value
    low: float | None
    high: float | None
    regression: float | None
    model_version: int | None


class History(Page[Hour]):
    sensor: str
    unit: str
    simulated: bool


def sensor_history(context: Context, sensor: str, query: HistoryQuery) -> History:
    """Oldest first. Hours before the sensor's first reading, or not yet scored, are left out."""
    row, scored = sensor_row(context, sensor), position(context.connection)
    variable = VARIABLES[row["variable"]]
    start, stop = query.hours(context, scored.stop or 0, _WEEK)
    start, stop = max(start, scored.start or 0, query.place or 0), min(stop, scored.stop or 0)
    end = min(stop, start + query.limit)
    verdicts, versions = load_verdicts(context.connection, [row["station"]], start, end)
    place, items = verdicts.sensors.rows([sensor])[0], []
    if place >= 0:
        arrays = (verdicts.status, verdicts.why, verdicts.observed, verdicts.expected, versions)
        bounds = (verdicts.low, verdicts.high, verdicts.regression)
        hours = zip(range(start, end), *(array[place].tolist() for array in (*arrays, *bounds)), strict=True)
        items = [
            Hour(
                time=context.time(hour),
                status=STATUSES[status],
                reason=_REASONS[why],
                observed=context.value(variable, observed),
                expected=context.value(variable, expected),
                low=context.number(variable, low),
                high=context.number(variable, high),
                regression=context.number(variable, regression),
                model_version=version or None,
            )
            for hour, status, why, observed, expected, version, low, high, regression in hours
            if why != WHY["unknown"]
        ]
    return History(
        items=items,
        next_cursor=str(end) if end < stop else None,
        sensor=sensor,
        unit=display(variable, context.units).unit,
        simulated=context.service.simulated,
    )
