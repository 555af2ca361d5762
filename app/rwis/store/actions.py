"""Operators' orders, which the engine obeys at their hour."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from rwis.detection.verdicts import LASTING, Alert, OperatorAction
from rwis.errors import NotFoundError
from rwis.store.scoring import mark_changed
from rwis.store.tables import orders
from rwis.weather.sensors import sensor_id


def add_order(
    connection: sa.Connection, order: OperatorAction, actor: str | None = None, note: str | None = None
) -> int:
    return add_orders(connection, [order], actor, note)[0]


def add_orders(
    connection: sa.Connection, given: Sequence[OperatorAction], actor: str | None, note: str | None
) -> Sequence[int]:
    """Their numbers, in no order."""
    if not given:
        return []
    facts = {"actor": actor, "note": note, "created_at": datetime.now(UTC)}
    numbers = connection.scalars(
        orders.insert().returning(orders.c.id), [vars(one) | facts for one in given]
    ).all()
    mark_changed(connection, min(one.start for one in given))
    return numbers


def end_order(connection: sa.Connection, number: int, hour: int) -> None:
    """End an order at `hour`, unless it ends sooner. One that has not begun by then covers no hour."""
    order = connection.execute(orders.select().where(orders.c.id == number).with_for_update()).first()
    if order is None:
        raise NotFoundError(f"There is no order {number}.")
    stop = max(hour, order.start)
    if order.stop is None or stop <= order.stop:
        ended = {"stop": stop, "ended_at": order.ended_at or datetime.now(UTC)}
        connection.execute(orders.update().where(orders.c.id == number).values(ended))
        mark_changed(connection, stop)


def load_actions(connection: sa.Connection, since: int = 0) -> list[OperatorAction]:
    """Those that bear on the scoring of the hours from `since` on."""
    holds = orders.c.action.in_(LASTING) & (orders.c.stop.is_(None) | (orders.c.stop >= since))
    columns = (orders.c.action, orders.c.station, orders.c.column, orders.c.start, orders.c.stop)
    query = sa.select(*columns).where((orders.c.start >= since) | holds)
    return [OperatorAction(*row) for row in connection.execute(query.order_by(orders.c.id))]


def work_done(connection: sa.Connection, station: str, before: int) -> list[sa.Row[Any]]:
    """The replacements at a station and its maintenance that began before an hour, newest first."""
    query = orders.select().where(
        orders.c.station == station,
        (orders.c.action == "replaced") | ((orders.c.action == "maintenance") & (orders.c.start < before)),
        orders.c.stop.is_(None) | (orders.c.stop > orders.c.start),
    )
    return list(connection.execute(query.order_by(orders.c.start.desc(), orders.c.id.desc())))


def with_repairs_ahead(connection: sa.Connection, alerts: Iterable[Alert], stop: int) -> list[Alert]:
    """Clear the open alerts that a repair from the hour `stop` on will clear: their readings predate it."""
    ahead = sa.select(orders.c.station, orders.c.column, sa.func.min(orders.c.start)).where(
        orders.c.action.in_(("resolved", "replaced")), orders.c.start >= stop, orders.c.column.is_not(None)
    )
    rows = connection.execute(ahead.group_by(orders.c.station, orders.c.column))
    repairs = {sensor_id(station, column): hour for station, column, hour in rows}
    return [
        replace(one, cleared_at=repairs[one.sensor])
        if one.cleared_at is None and one.sensor in repairs
        else one
        for one in alerts
    ]


def actions_since(
    connection: sa.Connection, actions: Iterable[str], start: int, station: str | None
) -> list[sa.Row[Any]]:
    """Those that were not over by the hour `start`, with who gave them; of one station or of all."""
    query = orders.select().where(
        orders.c.action.in_(actions), orders.c.stop.is_(None) | (orders.c.stop > start)
    )
    if station is not None:
        query = query.where(orders.c.station == station)
    return list(connection.execute(query.order_by(orders.c.id)))
