"""For each sensor: the readings that were due in a period, and those that came and were good.

Arrays of sensors are columns by stations, with every station in order of number. A day is added up whole,
and then the few hours that a span or an outage touches are looked at one by one.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
import sqlalchemy as sa
from numpy.typing import NDArray

from rwis.services.report.counting import DELIVERED, FROZEN_HOURS, GOOD
from rwis.services.report.period import Period
from rwis.services.report.schedule import Schedules, schedules_of
from rwis.services.report.tallied import Tallied
from rwis.store import reading_times
from rwis.store.incidents.spans import Span
from rwis.store.tallies import Counts, Tally
from rwis.weather.grid import hour_of
from rwis.weather.sensors import Mask, Rows

FIGURES = ("due", "delivered", "good", "in_outage", "in_maintenance")
_LEAST_FEED = 3
"""Stations. With fewer, a feed's outage cannot be told from a station's."""
_WHOLE_STATION = -1


class Spans(NamedTuple):
    retired: Sequence[Span]
    maintenance: Sequence[Span]
    outage: Sequence[Span]
    wrong: Sequence[Span]
    """From when a person found a sensor wrong."""


def deliveries(
    connection: sa.Connection,
    period: Period,
    stations: pd.DataFrame,
    sensors: pd.DataFrame,
    spans: Spans,
) -> pd.DataFrame:
    """The `station`, `column` and `FIGURES` of those `sensors` from which anything was due.

    `stations` has the `id`, `number` and `source` of all, since the rest of a feed shows its outages.
    """
    if not period.hours or sensors.empty:
        return sensors.head(0).assign(**dict.fromkeys(FIGURES, 0))
    stations = stations.sort_values("number")
    ids, columns = pd.Index(stations["id"]), pd.Index(sensors["column"].unique())
    own = columns.get_indexer(pd.Index(sensors["column"])), ids.get_indexer(pd.Index(sensors["station"]))
    wanted = np.zeros((len(columns), len(ids)), bool)
    wanted[own] = True

    tallied = Tallied(connection, period, dict(zip(stations["number"].tolist(), ids.tolist(), strict=True)))
    schedules = schedules_of(connection, period, tallied)
    first = _first_hours(connection, period, tallied, schedules, columns, wanted)
    retired, *apart = (_Hours.of(period, some, ids, columns) for some in spans)
    feeds = pd.factorize(stations["source"], use_na_sentinel=False)[0]
    ledger = _Ledger(
        schedules.heard, feeds, wanted.shape, retired.with_starts(schedules.first, first), *apart
    )
    names = [series.format(column) for series in (DELIVERED, GOOD) for column in columns]
    days = tallied.cut(period.day_edges, names)
    for start, tally, intervals in zip(period.day_starts.tolist(), days, schedules.intervals, strict=True):
        ledger.add_day(start, tally, 60 / intervals)
    # Twice, so that the error of adding up sixths does not decide a half.
    figures = ledger.figures[:, *own].round(6).round().astype(np.int64)
    table: pd.DataFrame = sensors.assign(**dict(zip(FIGURES, figures, strict=True))).loc[ledger.ever_due[own]]
    return table


class _Cells(NamedTuple):
    """For each hour of some spans: its column, and its place among the flattened hours by stations."""

    column: Rows
    place: Rows


@dataclass(frozen=True)
class _Hours:
    """Spans, as places among the stations, the columns and the period's hours."""

    station: Rows
    column: Rows
    start: Rows
    stop: Rows

    @classmethod
    def of(
        cls, period: Period, spans: Sequence[Span], ids: "pd.Index[str]", columns: "pd.Index[str]"
    ) -> Self:
        origin, places = hour_of(period.since), {None: _WHOLE_STATION} | {c: n for n, c in enumerate(columns)}
        spans = [span for span in spans if span.column in places]
        station = ids.get_indexer(pd.Index([span.station for span in spans], dtype="str"))
        rest = [(places[column], start, stop or origin + period.hours) for _, column, start, stop in spans]
        column, start, stop = np.array(rest, np.intp).reshape(-1, 3).T
        return cls(station, column, start - origin, stop - origin)._only((station >= 0) & (stop > start))

    def with_starts(self, of_stations: Rows, of_sensors: Rows) -> Self:
        """And the hours before each station's and each sensor's first."""
        first = np.vstack([of_sensors * (of_sensors > of_stations), of_stations])
        column, station = np.nonzero(first > 0)
        more = (
            station,
            np.where(column < len(of_sensors), column, _WHOLE_STATION),
            0 * column,
            first[first > 0],
        )
        return type(self)(*(np.r_[own, new] for own, new in zip(vars(self).values(), more, strict=True)))

    def within(self, hours: range) -> Self:
        """Those that touch these hours, cut to them and counted from their start."""
        some = self._only((self.start < hours.stop) & (self.stop > hours.start))
        start, stop = np.maximum(some.start, hours.start), np.minimum(some.stop, hours.stop)
        return replace(some, start=start - hours.start, stop=stop - hours.start)

    def split(self, hours: int) -> tuple[Self, Self]:
        """Those that last so many hours, and the others."""
        return self._only(self.stop - self.start == hours), self._only(self.stop - self.start < hours)

    def cells(self, stations: int) -> _Cells:
        lengths = self.stop - self.start
        hours = np.arange(lengths.sum()) + (self.start - lengths.cumsum() + lengths).repeat(lengths)
        return _Cells(self.column.repeat(lengths), hours * stations + self.station.repeat(lengths))

    def _only(self, chosen: Mask) -> Self:
        rows = np.flatnonzero(chosen)
        return type(self)(*(array[rows] for array in vars(self).values()))


class _Ledger:
    def __init__(self, heard: Mask, feeds: Rows, shape: tuple[int, ...], *spans: _Hours) -> None:
        """`spans` are in the order of `Spans`, and the first are all those in which nothing is due."""
        self._heard, self._spans = heard, spans
        self._feeds = [feeds == feed for feed in np.unique(feeds)]
        self.figures = np.zeros((len(FIGURES), *shape))
        self.ever_due = np.zeros(shape, bool)

    def add_day(self, start: int, tally: Tally, per_hour: NDArray[np.float64]) -> None:
        """Extra readings on one day make up for none on another."""
        (hours, stations), shape = tally.rows.shape, self.ever_due.shape
        off, *apart = (some.within(range(start, start + hours)) for some in self._spans)
        gone, partly_off = off.split(hours)
        spans = [some.cells(stations) for some in (partly_off, *apart)]
        # One that is dead throughout the period says nothing about its feed.
        expected = np.repeat([self._heard & (per_hour >= 1)], hours, axis=0)
        expected[:, gone.station[gone.column == _WHOLE_STATION]] = False
        expected.put(spans[0].place[spans[0].column == _WHOLE_STATION], False)

        day = np.zeros(self.figures.shape, np.int32)
        day[0], day[1:3] = hours, tally.sums().reshape(2, *shape)
        _set_apart(day, tally, spans, self._feed_outages(expected, tally.rows > 0))
        if len(gone.station):
            day *= ~_covered(shape, gone.column, gone.station)
        self.ever_due |= (day[0] | day[3] | day[4]) > 0
        day[0] = np.rint(day[0] * per_hour)
        self.figures[:3] += np.minimum(day[:3], day[0])
        self.figures[3:] += day[3:] * per_hour

    def _feed_outages(self, expected: Mask, present: Mask) -> Mask:
        """Hours by stations: whether under half of the feed's stations that should have reported did."""
        out = np.zeros(expected.shape, bool)
        for feed in self._feeds:
            count, heard = (_per_hour(mask & feed) for mask in (expected, expected & present))
            out[(count >= _LEAST_FEED) & (heard < count / 2)] |= feed
        return out


def _set_apart(day: Counts, tally: Tally, spans: Sequence[_Cells], feed_out: Mask) -> None:
    """Correct a day's `FIGURES` for the hours that spans and outages touch. Three of them are still hours."""
    touched, (_, columns, stations) = feed_out.flatten(), day.shape
    for some in spans:
        touched[some.place] = True
    if not len(cells := np.flatnonzero(touched)):
        return
    off, paused, outage, wrong = (
        _covered((columns, len(cells)), some.column, cells.searchsorted(some.place)) for some in spans
    )
    delivered, good = tally.at(cells).reshape(2, columns, -1)
    dark = (feed_out.take(cells) | outage) & (delivered == 0) & ~paused & ~off
    lost = off | dark | paused
    changes = np.array([-np.int32(1) * lost, -delivered * lost, -good * (lost | wrong), dark, paused & ~off])
    places = np.arange(0, day.size, stations)[:, None] + cells % stations
    np.add.at(day.reshape(-1), places.ravel(), changes.ravel())


def _per_hour(mask: Mask) -> Rows:
    return np.array([np.count_nonzero(hour) for hour in mask])


def _covered(shape: tuple[int, ...], column: Rows, place: Rows) -> Mask:
    """Columns by places. The last, spare row takes what concerns a whole station."""
    covered = np.zeros((shape[0] + 1, shape[1]), bool)
    covered[column, place] = True
    return np.asarray(covered[:-1] | covered[_WHOLE_STATION])


def _first_hours(
    connection: sa.Connection,
    period: Period,
    tallied: Tallied,
    schedules: Schedules,
    columns: "pd.Index[str]",
    wanted: Mask,
) -> Rows:
    """Nothing is due from a sensor before its first reading."""
    first, unseen = np.zeros(wanted.shape, np.intp), wanted & (schedules.first < period.hours)
    names = [DELIVERED.format(column) for column in columns]
    (opening,) = tallied.cut([-FROZEN_HOURS, 1], names)
    unseen &= opening.sums() == 0
    for place, column in enumerate(columns):
        if older := tallied.numbers[unseen[place] & (schedules.first < 0)].tolist():
            known = reading_times.reported_before(connection, older, column, period.since)
            unseen[place, tallied.numbers.searchsorted(known)] = False
    for start, tally in zip(period.day_starts, tallied.cut(period.day_edges, names), strict=True):
        if not unseen.any():
            break
        new = unseen & (tally.sums() > 0)
        unseen &= ~new
        if len(stations := np.flatnonzero(new.any(axis=0))):
            first[:, stations] += new[:, stations] * (start + (tally.of(stations) > 0).argmax(axis=1))
    return np.where(unseen, period.hours, first)
