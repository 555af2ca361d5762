"""Maintenance windows, which are stored as orders."""

import sqlalchemy as sa

from rwis.store.selection import Selection
from rwis.store.tables import orders, stations

_WINDOWS = sa.select(orders).join(stations).where(orders.c.action == "maintenance")


def find_window(connection: sa.Connection, window: int) -> sa.RowMapping | None:
    return connection.execute(_WINDOWS.where(orders.c.id == window)).mappings().first()


def find_windows(
    connection: sa.Connection,
    selection: Selection,
    *,
    not_over_at: int | None,
    before_id: int | None,
    limit: int,
) -> list[sa.RowMapping]:
    """Newest first."""
    query = _WINDOWS.where(*selection.conditions()).order_by(orders.c.id.desc()).limit(limit)
    if before_id is not None:
        query = query.where(orders.c.id < before_id)
    if not_over_at is not None:
        ahead = sa.and_(orders.c.stop > not_over_at, orders.c.stop > orders.c.start)
        query = query.where(orders.c.ended_at.is_(None), sa.or_(orders.c.stop.is_(None), ahead))
    return list(connection.execute(query).mappings())
