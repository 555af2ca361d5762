"""Counting readings into tallies: by station and hour, what each sensor delivered and what of it was good."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from rwis.detection.flags.codes import DEVICE, SUSPECT, flags_of
from rwis.detection.flags.readings import Flagged, variable_for
from rwis.store.flags import with_flags
from rwis.store.reading_rows import read_between
from rwis.store.reading_times import NEVER, next_outside
from rwis.store.tallies import Counts, Tally
from rwis.store.untallied import Stretch, stretches
from rwis.weather.daily import DAY, DAY_US
from rwis.weather.grid import CALM, HOUR_US, Micros, instant_of
from rwis.weather.sensors import Mask, Rows
from rwis.weather.variables import ERROR_SUFFIX

FROZEN_HOURS = 12
"""No weather keeps every reading of a station the same for this long."""
INTERVALS = np.array([1, 2, 3, 5, 6, 10, 12, 15, 20, 30, 60, 120, 180, 240, 360, 720, 1440])
"""Minutes. Loggers' and pollers' clocks jitter, so a gap counts as the nearest of these."""
DELIVERED, GOOD, GAP = "delivered {}", "good {}", "gap {}"
"""The names of the series: two for each column, and one for each interval."""
WEEK_US = 7 * DAY_US
"""Readings are counted a week at a time."""
_SENT_WITH = {"wind_gust": "wind_speed", "freeze_point": "road_temp", "wind_dir": "wind_speed"}
"""Sensors that may have nothing to say, and the one whose reading then shows that they were asked."""
_STATION_HOURS_PER_LOAD = 100_000


@dataclass(frozen=True)
class Recount:
    """Some stations' counts as they are now, in place of those of `hours`."""

    stations: Rows
    hours: range
    emptied: range
    """Those of them that may have lost all their readings."""
    names: list[str]
    station: Rows
    hour: Rows
    rows: Counts
    counts: Counts
    """These four are of each station's hours that have readings; `counts` by series."""

    @property
    def days(self) -> list[int]:
        emptied = range(self.emptied.start // DAY, (self.emptied.stop - 1) // DAY + 1)
        return sorted({*emptied, *np.unique(self.hour // DAY).tolist()})

    def put_into(self, tally: Tally, day: int) -> Tally:
        tally = tally.among(np.union1d(tally.stations, self.stations)).named(
            sorted({*tally.names, *self.names})
        )
        places = tally.stations.searchsorted(self.stations)
        rows, counts = tally.rows[:, places].astype(np.int32), tally.of(places)
        replaced = slice(max(self.hours.start - DAY * day, 0), self.hours.stop - DAY * day)
        rows[replaced] = counts[:, replaced] = 0
        own = self.hour // DAY == day
        cells = self.hour[own] % DAY, self.stations.searchsorted(self.station[own])
        series = np.searchsorted(tally.names, self.names)
        rows[cells], counts[series[:, None], *cells] = self.rows[own], self.counts[:, own]
        return tally.with_stations(places, rows, counts)


def gaps_of(times: Micros) -> Rows:
    """As places in `INTERVALS`."""
    return np.searchsorted(np.sqrt(INTERVALS[1:] * INTERVALS[:-1]), np.diff(times) / 60e6)


def weeks_of(changes: Collection[Stretch]) -> list[int]:
    spans = {(one.since // WEEK_US, (one.until - 1) // WEEK_US + 1) for one in changes}
    return sorted({week for span in spans for week in range(*span)})


@dataclass(frozen=True)
class Counter:
    connection: sa.Connection
    ids: Mapping[int, str]
    """Of the stations, by number."""
    phase: int

    def recount(self, changes: Collection[Stretch], week: int) -> Iterator[Recount]:
        """All that the changes of one week bear on."""
        numbers, start, stop = np.array(sorted(self.ids), np.intp), week * WEEK_US, (week + 1) * WEEK_US
        since, until = np.full(len(numbers), NEVER), np.full(len(numbers), -NEVER)
        for one in changes:
            if one.since < stop and one.until > start:
                own = numbers.searchsorted(one.stations[np.isin(one.stations, numbers)])
                since[own] = np.minimum(since[own], max(one.since, start))
                until[own] = np.maximum(until[own], min(one.until, stop))
        for changed in stretches(numbers[since < until], since[since < until], until[since < until]):
            # Most stations never repeat a row, and then a change reaches no further than the next row.
            repeating = [np.zeros(0, np.intp)]
            for recount, repeaters in self._counted(changed, reach=0):
                repeating.append(repeaters)
                yield recount
            if len(stations := np.concatenate(repeating)):
                again = self._counted(changed._replace(stations=stations), reach=FROZEN_HOURS * HOUR_US)
                yield from (recount for recount, _ in again)

    def _counted(self, changed: Stretch, reach: int) -> Iterator[tuple[Recount, Rows]]:
        """A few stations at a time, each time with those of them that repeated a row."""
        emptied = self._hours(changed.since, changed.until)
        for touched in self._widened(changed.stations, changed.since, changed.until):
            hours = self._hours(touched.since - reach, touched.until + reach)
            since, until = (hour * HOUR_US + self.phase for hour in (hours.start, hours.stop))
            step = max(_STATION_HOURS_PER_LOAD // min(len(hours), 2 * WEEK_US // HOUR_US), 1)
            for needed in self._widened(touched.stations, since - reach, until + reach):
                for stations in np.split(needed.stations, range(step, len(needed.stations), step)):
                    numbers = {self.ids[number]: number for number in stations.tolist()}
                    flagged = self._loaded(numbers, needed)
                    station = np.array([numbers[name] for name in flagged.stations], np.intp)[flagged.station]
                    repeated = _repeated(flagged)
                    series = _series(flagged, _frozen(flagged.time, repeated))
                    cells = _by_hour(station, (flagged.time - self.phase) // HOUR_US, hours, series)
                    yield (
                        Recount(stations, hours, emptied, list(series), *cells),
                        np.unique(station[repeated]),
                    )

    def _loaded(self, numbers: dict[str, int], span: Stretch) -> Flagged:
        table = read_between(self.connection, numbers, instant_of(span.since), instant_of(span.until))
        # A sensor that sent nothing but errors has no column of values, and has delivered all the same.
        valueless = {name.removesuffix(ERROR_SUFFIX) for name in table.columns} - set(table.columns)
        return with_flags(self.connection, table.assign(**dict.fromkeys(valueless, np.nan)), numbers)

    def _widened(self, stations: Rows, since: int, until: int) -> Iterator[Stretch]:
        return stretches(*next_outside(self.connection, stations.tolist(), since, until))

    def _hours(self, since: int, until: int) -> range:
        return range((since - self.phase) // HOUR_US, (until - 1 - self.phase) // HOUR_US + 1)


def _series(flagged: Flagged, frozen: Mask) -> dict[str, Mask]:
    """Which rows each series counts."""
    came = ~np.isnan(flagged.observed) | (flagged.code & DEVICE > 0)
    usable = came & (flags_of(flagged.code) < SUSPECT) & ~frozen
    series = {}
    for place, column in enumerate(flagged.columns):
        series[DELIVERED.format(column)], series[GOOD.format(column)] = came[place], usable[place]
    for place, column in enumerate(flagged.columns):
        for name, companion in _SENT_WITH.items():
            if variable_for(column).name == companion:
                delivered, good = (
                    one.format(name + column.removeprefix(companion)) for one in (DELIVERED, GOOD)
                )
                asked = came[place] & ((flagged.observed[place] < CALM) | (name != "wind_dir"))
                excused = asked & ~series.get(delivered, np.False_)
                series[delivered] = series.get(delivered, np.False_) | excused
                series[good] = series.get(good, np.False_) | (excused & usable[place])
    gaps = np.full(len(flagged.time), -1)
    gaps[1:] = np.where(np.diff(flagged.station) == 0, gaps_of(flagged.time), -1)
    return series | {GAP.format(INTERVALS[gap]): gaps == gap for gap in np.unique(gaps[gaps >= 0])}


def _repeated(flagged: Flagged) -> Mask:
    """The rows that say the same as their station's last."""
    values = flagged.observed[[bool(variable_for(column).stuck_hours) for column in flagged.columns]]
    missing = np.isnan(values)
    same = ((values[:, 1:] == values[:, :-1]) | (missing[:, 1:] & missing[:, :-1])).all(axis=0)
    repeated = np.zeros(len(flagged.time), bool)
    repeated[1:] = same & ((~missing[:, 1:]).sum(axis=0) >= 2) & (np.diff(flagged.station) == 0)
    return repeated


def _frozen(times: Micros, repeated: Mask) -> Mask:
    """The rows in which a frozen logger repeats itself. Flags know of that only in hours that were scored."""
    run, starts = np.cumsum(~repeated) - 1, np.flatnonzero(~repeated)
    lasted = times[np.append(starts, len(times))[1:] - 1] - times[starts]
    return np.asarray(repeated & (lasted[run] >= FROZEN_HOURS * HOUR_US))


def _by_hour(
    station: Rows, hour: Rows, hours: range, series: Mapping[str, Mask]
) -> tuple[Rows, Rows, Counts, Counts]:
    firsts = np.flatnonzero((np.diff(station, prepend=-1) != 0) | (np.diff(hour, prepend=0) != 0))
    masks: NDArray[np.bool_] = np.array([np.ones(len(hour), bool), *series.values()])
    wanted = (hour[firsts] >= hours.start) & (hour[firsts] < hours.stop)
    counts = np.add.reduceat(masks, firsts, axis=1, dtype=np.int32)[:, wanted]
    return station[firsts[wanted]], hour[firsts[wanted]], counts[0], counts[1:]
