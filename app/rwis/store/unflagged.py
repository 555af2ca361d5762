"""The stations whose stored readings are still to be flagged."""

from collections.abc import Collection
from datetime import datetime

import sqlalchemy as sa

from rwis.store import dialect
from rwis.store.tables import stations, unflagged


def next_stations(connection: sa.Connection) -> tuple[list[int], datetime | None]:
    """Those that have come least far, and how far that is; None if they have not begun."""
    query = sa.select(unflagged).join(stations, stations.c.number == unflagged.c.station)
    query = query.where(~unflagged.c.needs_position | stations.c.lat.is_not(None))
    rows = connection.execute(query.order_by(unflagged.c.resume_at.nulls_first())).all()
    resume_at = rows[0].resume_at if rows else None
    return [row.station for row in rows if row.resume_at == resume_at], resume_at


def advance(connection: sa.Connection, numbers: Collection[int], resume_at: datetime) -> None:
    chosen = dialect.among(connection, unflagged.c.station, numbers)
    connection.execute(unflagged.update().where(chosen).values(resume_at=resume_at))


def finish(connection: sa.Connection, numbers: Collection[int]) -> None:
    """A station without a position is due again when it gets one."""
    chosen = dialect.among(connection, unflagged.c.station, numbers)
    placed = unflagged.c.station.in_(sa.select(stations.c.number).where(stations.c.lat.is_not(None)))
    connection.execute(unflagged.delete().where(chosen, placed))
    connection.execute(unflagged.update().where(chosen).values(resume_at=None, needs_position=True))
