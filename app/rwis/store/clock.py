"""The network's clock by the stored readings. Hours that have been scored are not looked at again."""

from datetime import UTC, datetime

import sqlalchemy as sa

from rwis.store import dialect
from rwis.store.scoring import position
from rwis.store.stations import station_numbers
from rwis.store.tables import readings, stations
from rwis.weather.clock import LONGEST_PAUSE, describe_strays, network_hours
from rwis.weather.grid import HALF_HOUR, hour_of, time_of


def hours_with_readings(connection: sa.Connection, until: int | None = None, back: int | None = 0) -> range:
    """The closed hours that the network's readings span, before the hour `until`.

    It looks for their start `back` hours before their end, or all the way if None. By default it does
    not look behind the scored hours, so that the cost does not grow with the history.
    """
    now, scored = hour_of(datetime.now(UTC)), position(connection)
    until = now if until is None else min(until, now)
    first = None if scored.stop is None else _first_hour(connection, scored.start)
    if first is None or first >= scored.stop:
        span = network_hours(_stations_by_hour(connection, None, now))
        return range(span.start, min(span.stop, until))
    settled = range(first, scored.stop)
    # The settled hours next to the edge show how many stations there are.
    later = _stations_by_hour(connection, settled.stop - LONGEST_PAUSE, until)
    stop = min(network_hours(later, settled).stop, until)
    since = None if back is None else stop - back
    if back == 0 or (since is not None and since >= first):
        return range(first, stop)
    earlier = _stations_by_hour(connection, since, first + LONGEST_PAUSE)
    return range(network_hours(earlier, settled).start, stop)


def stray_notice(connection: sa.Connection, start: int | None, stop: int | None) -> str | None:
    """About the rows from the hour `start` up to `stop`, if there are any. By default, up to the present."""
    between = _between(connection, start, hour_of(datetime.now(UTC)) if stop is None else stop)
    query = sa.select(stations.c.id, readings.c.time, sa.func.count().over())
    joined = query.join_from(readings, stations, stations.c.number == readings.c.station)
    row = connection.execute(joined.where(*between).order_by(readings.c.time).limit(1)).first()
    return None if row is None else describe_strays(row[2], row[0], row[1])


def _stations_by_hour(connection: sa.Connection, start: int | None, stop: int) -> dict[int, int]:
    hour = dialect.grid_hour(connection, readings.c.time).label("hour")
    pairs = (
        sa.select(readings.c.station, hour).where(*_between(connection, start, stop)).distinct().subquery()
    )
    query = sa.select(pairs.c.hour, sa.func.count()).group_by(pairs.c.hour)
    return {row[0]: row[1] for row in connection.execute(query)}


def _first_hour(connection: sa.Connection, start: int) -> int | None:
    """Of those from `start` on that still have a reading, at one step into the index for each station."""
    own = sa.select(readings.c.time).where(
        readings.c.station == stations.c.number, readings.c.time > time_of(start) - HALF_HOUR
    )
    firsts = sa.select(own.order_by(readings.c.time).limit(1).label("time")).select_from(stations).subquery()
    first = connection.scalar(sa.select(sa.func.min(firsts.c.time)))
    return None if first is None else hour_of(first)


def _between(connection: sa.Connection, start: int | None, stop: int) -> list[sa.ColumnElement[bool]]:
    # Naming the stations lets the primary key find the times.
    chosen = dialect.among(connection, readings.c.station, station_numbers(connection).values())
    after = [] if start is None else [readings.c.time > time_of(start) - HALF_HOUR]
    return [chosen, *after, readings.c.time <= time_of(stop) - HALF_HOUR]
