"""For each sensor: the readings that were due in a period, and those that came and were good."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from rwis.detection.flags.codes import DEVICE, SUSPECT, flags_of
from rwis.detection.flags.readings import Flagged, variable_for
from rwis.services.report.period import Period
from rwis.services.report.schedule import Schedule, Times, in_loads, schedules_and_outages
from rwis.store import reading_times
from rwis.store.flags import load_flagged
from rwis.weather.grid import CALM
from rwis.weather.sensors import Mask

FROZEN = timedelta(hours=12)
"""No weather keeps every reading of a station the same for this long."""
_SENT_WITH = {"wind_gust": "wind_speed", "freeze_point": "road_temp", "wind_dir": "wind_speed"}
"""Sensors that may have nothing to say, and the one whose reading then shows that they were asked."""


class Span(NamedTuple):
    """Grid hours that concern one sensor, or with no column a whole station."""

    station: str
    column: str | None
    start: int
    stop: int | None


@dataclass(frozen=True)
class Spans:
    retired: Sequence[Span]
    maintenance: Sequence[Span]
    outage: Sequence[Span]
    wrong: Sequence[Span]
    """From when a person found a sensor wrong."""


class Delivery(NamedTuple):
    due: int
    delivered: int
    good: int
    in_outage: int
    in_maintenance: int


def deliveries(
    connection: sa.Connection,
    period: Period,
    stations: Sequence[sa.RowMapping],
    columns: Mapping[str, Sequence[str]],
    spans: Spans,
) -> Iterator[tuple[str, str, Delivery]]:
    """For the `columns` of each station. `stations` holds the rest of their feeds too, which show outages."""
    if not period.hours:
        return
    retired, maintenance, outage, wrong = (
        _Hours(period, own) for own in (spans.retired, spans.maintenance, spans.outage, spans.wrong)
    )
    gone = {span.station: retired.of(span.station) for span in spans.retired}
    schedules, feed_outages = schedules_and_outages(connection, period, stations, gone)
    for some in in_loads(
        [one for one in stations if one["id"] in schedules and one["id"] in columns], period
    ):
        ids = [station["id"] for station in some]
        flagged = load_flagged(connection, period.since - FROZEN, period.until + FROZEN, ids)
        edges = np.searchsorted(flagged.station, np.arange(len(flagged.stations) + 1))
        rows = {name: slice(*edges[place : place + 2]) for place, name in enumerate(flagged.stations)}
        for station in some:
            name, schedule = station["id"], schedules[station["id"]]
            record = _Record(flagged, rows.get(name, slice(0)))
            places, feed_out = period.places(record.times), feed_outages.get(station["source"], np.False_)
            in_service = np.where(retired.of(name), 0, schedule.due)
            for column in columns[name]:
                came, usable = record.of(column)
                first = _first_hour(connection, station, column, schedule, places[came])
                due = np.where(np.arange(period.hours) >= first, in_service, 0)
                delivered, good = (_per_hour(places[chosen], period) for chosen in (came, usable))
                paused = maintenance.of(name, column)
                dark = (feed_out | outage.of(name, column)) & (delivered == 0) & ~paused
                good[wrong.of(name, column)] = 0
                if due.any():
                    yield name, column, _counted(period, due, delivered, good, dark, paused)


class _Hours:
    def __init__(self, period: Period, spans: Sequence[Span]) -> None:
        self._period, self._spans = period, defaultdict(list)
        for span in spans:
            self._spans[span.station].append(span)

    def of(self, station: str, column: str | None = None) -> Mask:
        covered = np.zeros(self._period.hours, bool)
        for span in self._spans.get(station, ()):
            if span.column in (None, column):
                covered |= self._period.during(span.start, span.stop)
        return covered


class _Record:
    """One station's readings, as sensors by times."""

    def __init__(self, flagged: Flagged, rows: slice) -> None:
        self.times: Times = flagged.time[rows].astype("datetime64[us]")
        self._rows = {name: row for row, name in enumerate(flagged.columns)}
        # A last, empty row stands for any sensor that sent nothing.
        self._values = np.pad(flagged.observed[:, rows], ((0, 1), (0, 0)), constant_values=np.nan)
        codes = np.pad(flagged.code[:, rows], ((0, 1), (0, 0)))
        self._came = ~np.isnan(self._values) | (codes & DEVICE > 0)
        self._usable = self._came & (flags_of(codes) < SUSPECT)
        lively = [row for name, row in self._rows.items() if variable_for(name).stuck_hours]
        self._usable &= ~_repeats(self.times, self._values[lively])

    def of(self, column: str) -> tuple[Mask, Mask]:
        """At which times it was delivered, and at which it was good."""
        name, row = variable_for(column).name, self._rows.get(column, -1)
        came, usable = self._came[row], self._usable[row]
        if name in _SENT_WITH:
            other = self._rows.get(_SENT_WITH[name] + column.removeprefix(name), -1)
            excused = ~came & self._came[other] & ((self._values[other] < CALM) | (name != "wind_dir"))
            return came | excused, usable | (excused & self._usable[other])
        return came, usable


def _repeats(times: Times, values: NDArray[np.float32]) -> Mask:
    """The rows in which a frozen logger repeats itself. Flags know of that only in hours that were scored."""
    same = (values[:, 1:] == values[:, :-1]) | (np.isnan(values[:, 1:]) & np.isnan(values[:, :-1]))
    repeated = np.zeros(len(times), bool)
    repeated[1:] = same.all(axis=0) & ((~np.isnan(values[:, 1:])).sum(axis=0) >= 2)
    run, starts = np.cumsum(~repeated) - 1, np.flatnonzero(~repeated)
    lasted = times[np.append(starts, len(times))[1:] - 1] - times[starts]
    return np.asarray(repeated & (lasted[run] >= np.timedelta64(FROZEN)))


def _first_hour(
    connection: sa.Connection,
    station: sa.RowMapping,
    column: str,
    schedule: Schedule,
    places: NDArray[np.intp],
) -> int:
    """Nothing is due from a sensor before its first reading."""
    period = schedule.period
    first = int(places[0]) if len(places) else period.hours
    older = first > 0 > schedule.first
    return (
        0
        if older and reading_times.reported_before(connection, station["number"], column, period.since)
        else first
    )


def _per_hour(places: NDArray[np.intp], period: Period) -> NDArray[np.intp]:
    return np.bincount(places[(places >= 0) & (places < period.hours)], minlength=period.hours)


def _counted(
    period: Period,
    due: NDArray[np.float64],
    delivered: NDArray[Any],
    good: NDArray[Any],
    dark: Mask,
    paused: Mask,
) -> Delivery:
    """Extra readings on one day make up for none on another."""
    counted = (due > 0) & ~dark & ~paused
    owed, came, usable = (
        np.rint(np.add.reduceat(hourly * counted, period.day_starts)) for hourly in (due, delivered, good)
    )
    totals = owed, np.minimum(came, owed), np.minimum(usable, owed), due[dark], due[paused]
    return Delivery(*(round(float(total.sum())) for total in totals))
