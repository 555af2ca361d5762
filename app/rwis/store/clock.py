"""The network's clock by the stored readings. Hours that have been scored are not looked at again."""

from datetime import UTC, datetime
from itertools import pairwise

import sqlalchemy as sa

from rwis.store import dialect
from rwis.store.scoring import position
from rwis.store.stations import station_numbers
from rwis.store.tables import readings, stations
from rwis.weather.clock import LONGEST_PAUSE, describe_strays, network_hours, unbroken
from rwis.weather.grid import HALF_HOUR, hour_of, time_of

_MOST_LOOKS = 40
"""Into the pauses of a few stations, before it is quicker to read all."""


def hours_with_readings(connection: sa.Connection, until: int | None = None, back: int | None = 0) -> range:
    """The closed hours that the network's readings span, before the hour `until`.

    It looks for their start `back` hours before their end, or all the way if None. By default it does
    not look behind the scored hours, so that the cost does not grow with the history.
    """
    now, scored = hour_of(datetime.now(UTC)), position(connection)
    until = now if until is None else min(until, now)
    first = None if scored.stop is None else _first_hour(connection, scored.start)
    if first is None or first >= scored.stop:
        span = _network_hours(connection, None, now)
        return range(span.start, min(span.stop, until))
    settled = range(first, scored.stop)
    # The settled hours next to the edge show how many stations there are.
    stop = min(_network_hours(connection, settled.stop - LONGEST_PAUSE, until, settled).stop, until)
    since = None if back is None else stop - back
    if back == 0 or (since is not None and since >= first):
        return range(first, stop)
    return range(_network_hours(connection, since, first + LONGEST_PAUSE, settled).start, stop)


def stray_notice(connection: sa.Connection, start: int | None, stop: int | None) -> str | None:
    """About the rows from the hour `start` up to `stop`, if there are any. By default, up to the present."""
    between = _among(connection), *_between(start, hour_of(datetime.now(UTC)) if stop is None else stop)
    query = sa.select(stations.c.id, readings.c.time, sa.func.count().over())
    joined = query.join_from(readings, stations, stations.c.number == readings.c.station)
    row = connection.execute(joined.where(*between).order_by(readings.c.time).limit(1)).first()
    return None if row is None else describe_strays(row[2], row[0], row[1])


def _network_hours(
    connection: sa.Connection, start: int | None, stop: int, settled: range | None = None
) -> range:
    """By the readings between these hours.

    A few stations mostly show that no pause outlasts the spells on either side, and so there is no stray.
    """
    some = _witnessed(connection, start, stop)
    edges = [min(max(hour, settled.start), settled.stop - 1) for hour in some] if settled else []
    pauses = _pauses([*some, *edges])
    for _ in range(_MOST_LOOKS):
        if not pauses:
            break
        hour, later = pauses.pop()
        if others := _witnessed(connection, hour + 1, later):
            some |= others
            pauses += _pauses([hour, *others, later])
    if not pauses and (not _pauses([*some, *edges]) or unbroken(some, settled)):
        return network_hours(some, settled)
    return network_hours(_stations_by_hour(connection, _among(connection), *_between(start, stop)), settled)


def _pauses(hours: list[int]) -> list[tuple[int, int]]:
    """The hours before and after each."""
    return [(hour, later) for hour, later in pairwise(sorted(hours)) if later - hour > LONGEST_PAUSE]


def _witnessed(connection: sa.Connection, start: int | None, stop: int) -> dict[int, int]:
    """The hours of the stations that have the first and the last reading between these."""
    between = _between(start, stop)
    times = sa.select(readings.c.time).where(readings.c.station == stations.c.number, *between).limit(1)
    numbers: list[int] = []
    for direction in (sa.asc, sa.desc):
        end = times.order_by(direction(readings.c.time)).scalar_subquery()
        numbers += connection.scalars(
            sa.select(stations.c.number).order_by(direction(end).nulls_last()).limit(1)
        )
    return _stations_by_hour(connection, _among(connection, numbers), *between)


def _stations_by_hour(connection: sa.Connection, *conditions: sa.ColumnElement[bool]) -> dict[int, int]:
    hour = dialect.grid_hour(connection, readings.c.time).label("hour")
    pairs = sa.select(readings.c.station, hour).where(*conditions).distinct().subquery()
    query = sa.select(pairs.c.hour, sa.func.count()).group_by(pairs.c.hour)
    return {row[0]: row[1] for row in connection.execute(query)}


def _first_hour(connection: sa.Connection, start: int) -> int | None:
    """Of those from `start` on that still have a reading, in a step or two into the index a station."""
    own = sa.select(readings.c.time).where(
        readings.c.station == stations.c.number, readings.c.time > time_of(start) - HALF_HOUR
    )
    earliest = own.order_by(readings.c.time).limit(1).scalar_subquery()
    # As a rule the first station that is looked at has one in that very hour.
    if connection.scalar(sa.select(stations.c.id).where(earliest <= time_of(start) + HALF_HOUR).limit(1)):
        return start
    firsts = sa.select(earliest.label("time")).select_from(stations).subquery()
    first = connection.scalar(sa.select(sa.func.min(firsts.c.time)))
    return None if first is None else hour_of(first)


def _among(connection: sa.Connection, numbers: list[int] | None = None) -> sa.ColumnElement[bool]:
    """Naming the stations, by default all, lets the primary key find the times."""
    return dialect.among(connection, readings.c.station, numbers or station_numbers(connection).values())


def _between(start: int | None, stop: int) -> list[sa.ColumnElement[bool]]:
    after = [] if start is None else [readings.c.time > time_of(start) - HALF_HOUR]
    return [*after, readings.c.time <= time_of(stop) - HALF_HOUR]
