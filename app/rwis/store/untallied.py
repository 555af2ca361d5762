"""The readings that have changed, or whose flags have, since they were tallied.

A change adds a row and never alters one, so it waits for nobody, and one that is made while the readings are
being counted stays marked.
"""

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from rwis.store import dialect
from rwis.store.reading_times import stored_spans
from rwis.store.tables import stations, tally_phase, untallied
from rwis.weather.daily import DAY, DAY_US
from rwis.weather.grid import HOUR_US, Micros
from rwis.weather.sensors import Rows

_ALIKE_US = 3 * HOUR_US
_NUMBER = np.dtype("<i4")


class Stretch(NamedTuple):
    """The readings of some stations, by number, from the microsecond `since` up to `until`."""

    stations: Rows
    since: int
    until: int


def stretches(station: NDArray[Any], since: Micros, until: Micros) -> Iterator[Stretch]:
    """Spans of single stations, of which those that begin and end at about the same time are joined."""
    keys = (since // _ALIKE_US << 32) + until // _ALIKE_US
    order = np.argsort(keys, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1):
        if len(rows):
            yield Stretch(np.unique(station[rows]), int(since[rows].min()), int(until[rows].max()))


def mark(connection: sa.Connection, station: NDArray[Any], first: Micros, last: Micros) -> None:
    """Each station's readings have changed from its `first` time to its `last`. A station may recur."""
    rows = [
        {"stations": one.stations.astype(_NUMBER).tobytes(), "since": one.since, "until": one.until}
        for one in stretches(station, first, last + 1)
    ]
    if rows:
        connection.execute(untallied.insert(), rows)


def mark_rows(connection: sa.Connection, station: NDArray[Any], time: Micros) -> None:
    """These rows have changed, which are in order of station and time."""
    apart = (np.diff(station) != 0) | (np.diff(time // DAY_US) != 0)
    if len(time):
        firsts, lasts = np.r_[True, apart], np.r_[apart, True]
        mark(connection, station[firsts], time[firsts], time[lasts])


def mark_stored(connection: sa.Connection, numbers: Collection[int], until: int | None = None) -> None:
    """All that these stations have stored, or all before a microsecond. Call it before deleting that."""
    mark(connection, *stored_spans(connection, numbers, until))


def marks(connection: sa.Connection) -> dict[int, Stretch]:
    """By id."""
    return {
        row.id: Stretch(np.frombuffer(row.stations, _NUMBER).astype(np.intp), row.since, row.until)
        for row in connection.execute(untallied.select())
    }


def piled_up(connection: sa.Connection) -> bool:
    """Whether about a day of the network's readings waits, or tallying has not even begun."""
    hours = (untallied.c.until - untallied.c.since) // HOUR_US + 1
    waiting = sa.select(sa.func.sum(hours * sa.func.length(untallied.c.stations) // _NUMBER.itemsize))
    network = sa.select(sa.func.count()).select_from(stations)
    much = waiting.scalar_subquery() >= DAY * network.scalar_subquery()
    return bool(connection.scalar(sa.select(much | ~tally_phase.select().exists())))


def clear_marks(connection: sa.Connection, ids: Collection[int], until: int) -> None:
    """What these marks cover before a microsecond is tallied."""
    chosen = dialect.among(connection, untallied.c.id, ids)
    connection.execute(untallied.delete().where(chosen, untallied.c.until <= until))
    connection.execute(untallied.update().where(chosen, untallied.c.since < until).values(since=until))
