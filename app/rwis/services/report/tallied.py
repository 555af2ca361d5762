"""A period's tallies as of now: the stored ones, and a new count of whatever has changed since."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import lru_cache, partial, reduce
from itertools import pairwise

import numpy as np
import sqlalchemy as sa

from rwis.services.report.counting import FROZEN_HOURS, Counter, Recount, weeks_of
from rwis.services.report.period import Period
from rwis.store import untallied
from rwis.store.tallies import Tally, load_tallies, stored_phase
from rwis.store.untallied import Stretch
from rwis.weather.daily import DAY, DAY_US
from rwis.weather.grid import HOUR_US, micros_of
from rwis.weather.sensors import Rows

_KEPT_DAYS = 370
"""A report goes through its days three times. A year of 5,000 stations takes 100 to 250 MB unpacked."""


def phase_of(midnight: datetime) -> int:
    """How far past the full hour of UTC its zone's hours begin."""
    return micros_of(midnight) % HOUR_US


def amended(
    stored: Mapping[int, bytes], recounts: Iterable[Recount], stations: Collection[int]
) -> dict[int, Tally]:
    """By day, the tallies that these change. Each has all `stations`, so that days add up quickly."""
    numbers, changed = np.array(sorted(stations), np.intp), dict[int, Tally]()
    for recount in recounts:
        for day in recount.days:
            tally = changed.get(day) or _day(stored, day, numbers)
            changed[day] = recount.put_into(tally, day)
    return changed


class Tallied:
    def __init__(self, connection: sa.Connection, period: Period, ids: Mapping[int, str]) -> None:
        """It reaches `FROZEN_HOURS` back before the period. `ids` has every station, by number."""
        self.numbers = np.array(sorted(ids), np.intp)
        phase, self._start = phase_of(period.since), micros_of(period.since) // HOUR_US
        margin = FROZEN_HOURS * HOUR_US
        since, until = micros_of(period.since) - margin, micros_of(period.until) + margin
        usable = stored_phase(connection) == phase
        # The marks first: what is tallied meanwhile is then counted again, and never missed.
        marks = list(untallied.marks(connection).values())
        days = load_tallies(connection, range((since - phase) // DAY_US, until // DAY_US + 1))
        if not (usable and stored_phase(connection) == phase):
            marks, days = [Stretch(self.numbers, since, until)], {}
        changes = [
            Stretch(one.stations, max(one.since, since), min(one.until, until))
            for one in marks
            if one.since < until and one.until > since
        ]
        counter = Counter(connection, ids, phase)
        for week in weeks_of(changes):
            changed = amended(days, counter.recount(changes, week), ids)
            days |= {day: tally.packed() for day, tally in changed.items()}
        self._unpacked = lru_cache(_KEPT_DAYS)(partial(_day, days, numbers=self.numbers))

    def cut(self, edges: Sequence[int], names: Sequence[str]) -> Iterator[Tally]:
        """These series, from each of these places among the period's hours to the next."""
        named = lru_cache(1)(lambda day: self._unpacked(day).named(names))
        for start, stop in pairwise(self._start + edge for edge in edges):
            days = range(start // DAY, (stop - 1) // DAY + 1)
            pieces = [named(day).hours(max(start - DAY * day, 0), min(stop - DAY * day, DAY)) for day in days]
            yield reduce(Tally.followed_by, pieces)


def _day(stored: Mapping[int, bytes], day: int, numbers: Rows) -> Tally:
    return Tally.unpacked(stored[day]).among(numbers) if day in stored else Tally.empty(numbers, DAY)
