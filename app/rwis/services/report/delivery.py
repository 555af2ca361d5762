"""For each sensor: the readings that were due in a period, and those that came and were good.

Arrays of sensors are columns by stations, with every station in order of number. A day is added up whole,
and then the few hours that a span or an outage touches are looked at one by one.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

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


@dataclass(frozen=True)
class Spans:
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
    retired, maintenance, outage, wrong = (
        _Hours.of(period, some, ids, columns)
        for some in (spans.retired, spans.maintenance, spans.outage, spans.wrong)
    )
    feeds = pd.factorize(stations["source"], use_na_sentinel=False)[0]
    ledger = _Ledger(
        schedules, feeds, wanted, retired.with_starts(schedules.first, first), maintenance, outage, wrong
    )
    names = [series.format(column) for series in (DELIVERED, GOOD) for column in columns]
    for intervals, pieces in zip(schedules.intervals, tallied.cut(period.day_edges, names), strict=True):
        ledger.add_day(60 / intervals, pieces)
    figures = np.rint(ledger.figures[:, *own]).astype(np.int64)
    return sensors.assign(**dict(zip(FIGURES, figures, strict=True))).loc[ledger.ever_due[own]]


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
        return cls(station, column, start - origin, stop - origin)._only(station >= 0)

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

    def within(self, start: int, stop: int) -> tuple[Self, Self]:
        """Counted from `start`: those that cover only some of these hours, and those that cover them all."""
        some = self._only((self.start < stop) & (self.stop > start))
        some = type(self)(
            some.station, some.column, (some.start - start).clip(0), some.stop.clip(max=stop) - start
        )
        whole = some.stop - some.start == stop - start
        return some._only(~whole), some._only(whole)

    def cells(self, stations: int) -> tuple[Rows, Rows]:
        """For each hour of each span: its column, and its place among the flattened hours by stations."""
        lengths = (self.stop - self.start).clip(0)
        hours = np.arange(lengths.sum()) + (self.start - lengths.cumsum() + lengths).repeat(lengths)
        return self.column.repeat(lengths), hours * stations + self.station.repeat(lengths)

    def sensors(self, shape: tuple[int, ...]) -> Mask:
        return _covered(shape, self.column, self.station)

    def _only(self, chosen: Mask) -> Self:
        rows = np.flatnonzero(chosen)
        return type(self)(*(array[rows] for array in vars(self).values()))


class _Ledger:
    def __init__(self, schedules: Schedules, feeds: Rows, wanted: Mask, off: _Hours, *apart: _Hours) -> None:
        """Nothing is due in the hours that are `off`. `apart` are the other `Spans`, in order."""
        self._heard, self._off, self._apart = schedules.heard, off, apart
        self._feeds = [feeds == feed for feed in np.unique(feeds)]
        self.figures = np.zeros((len(FIGURES), *wanted.shape))
        self.ever_due = np.zeros(wanted.shape, bool)

    def add_day(self, per_hour: NDArray[np.float64], pieces: Sequence[tuple[int, Tally]]) -> None:
        """Extra readings on one day make up for none on another."""
        day = self._counted(*pieces[0], per_hour)
        for start, piece in pieces[1:]:
            day += self._counted(start, piece, per_hour)
        counted, delivered, good, dark, paused = day
        owed = np.rint(counted * per_hour).astype(np.int32)
        for total, more in zip(self.figures, (owed, np.minimum(delivered, owed), np.minimum(good, owed))):  # noqa: B905
            total += more
        for total, hours in zip(self.figures[3:], (dark, paused), strict=True):
            if hours.any():
                total += hours * per_hour
        self.ever_due |= (counted | dark | paused) > 0

    def _counted(self, start: int, tally: Tally, per_hour: NDArray[np.float64]) -> Counts:
        """For each sensor: the hours that count, their readings delivered and good, and the hours apart."""
        hours, stations = tally.rows.shape
        shape = self.ever_due.shape
        figures = np.zeros((len(FIGURES), *shape), np.int32)
        figures[0], figures[1:3] = hours, tally.sums().reshape(2, *shape)

        partly_off, all_off = self._off.within(start, start + hours)
        gone = all_off.sensors(shape)
        spans = [partly_off.cells(stations)]
        for parts in (one.within(start, start + hours) for one in self._apart):
            spans.append(np.concatenate([part.cells(stations) for part in parts], axis=1))  # type: ignore[arg-type]

        hourly = np.tile(self._heard & (per_hour >= 1), (hours, 1))
        hourly[:, all_off.station[all_off.column == _WHOLE_STATION]] = False
        hourly.flat[spans[0][1][spans[0][0] == _WHOLE_STATION]] = False
        feed_out = self._feed_outages(hourly, tally.rows > 0)
        touched = feed_out.copy()
        for _, own in spans:
            touched.flat[own] = True

        if touched.any():
            station, hour = np.nonzero(touched.T)
            cells = hour * stations + station
            places = np.zeros(touched.size, np.intp)
            places[cells] = np.arange(len(cells))
            off, paused, outage, wrong = (
                _covered((shape[0], len(cells)), column, places[own]) for column, own in spans
            )
            delivered, good = tally.at(cells).reshape(2, shape[0], -1)
            dark = (feed_out.flat[cells] | outage) & (delivered == 0) & ~paused & ~off
            lost = off | dark | paused
            firsts = np.flatnonzero(np.diff(station, prepend=-1))
            changes = (lost, delivered * lost, good * (lost | wrong), dark, paused & ~off)
            for figure, change, sign in zip(list[Counts](figures), changes, (-1, -1, -1, 1, 1), strict=True):
                figure[:, station[firsts]] += sign * np.add.reduceat(change, firsts, axis=1, dtype=np.int32)
        figures[:, gone] = 0
        return figures

    def _feed_outages(self, expected: Mask, present: Mask) -> Mask:
        """Hours by stations: whether under half of the feed's stations that should have reported did.

        One that is dead throughout the period says nothing about its feed.
        """
        out = np.zeros(expected.shape, bool)
        for feed in self._feeds:
            count, heard = (_per_hour(mask & feed) for mask in (expected, expected & present))
            out[(count >= _LEAST_FEED) & (heard < count / 2)] |= feed
        return out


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
    for day, pieces in enumerate(tallied.cut([-FROZEN_HOURS, 1, *period.day_edges[1:]], names)):
        for start, piece in pieces:
            new = unseen & (piece.sums() > 0)
            unseen &= ~new
            if day and len(stations := np.flatnonzero(new.any(axis=0))):
                first[:, stations] += new[:, stations] * (start + (piece.of(stations) > 0).argmax(axis=1))
        if not day:
            for place, column in enumerate(columns):
                older = tallied.numbers[unseen[place] & (schedules.first < 0)].tolist()
                known = (
                    reading_times.reported_before(connection, older, column, period.since) if older else []
                )
                unseen[place, tallied.numbers.searchsorted(known)] = False
        if not unseen.any():
            break
    return np.where(unseen, period.hours, first)
