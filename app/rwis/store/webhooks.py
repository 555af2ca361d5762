"""The incidents' events, and how far each webhook has come through them."""

from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from rwis.store import dialect
from rwis.store.alerts import UNCLOSED, lock_alerts
from rwis.store.tables import incident_trail, incidents, webhooks


class Event(NamedTuple):
    incident: int
    event: str
    at: datetime
    action: str
    actor: str | None = None
    note: str | None = None


def place(connection: sa.Connection, channel: str) -> int | None:
    """None for a webhook that is new."""
    last: int | None = connection.scalar(sa.select(webhooks.c.last).where(webhooks.c.channel == channel))
    return last


def move_to(connection: sa.Connection, channel: str, last: int) -> None:
    dialect.upsert(connection, webhooks, channel=channel, last=last)


def newest_step(connection: sa.Connection) -> int:
    return connection.scalar(sa.select(sa.func.max(incident_trail.c.id))) or 0


def events_after(connection: sa.Connection, after: int, limit: int) -> tuple[int, list[Event]]:
    """The place reached, and the events on the way there, oldest first."""
    query = incident_trail.select().where(incident_trail.c.id > after).order_by(incident_trail.c.id)
    rows = connection.execute(query.limit(limit)).all()
    events = [Event(*(getattr(row, name) for name in Event._fields)) for row in rows if row.event]
    return rows[-1].id if rows else after, events


def opening_events(connection: sa.Connection, now: datetime) -> tuple[int, list[Event]]:
    """For a new webhook: the newest place, and the events that would have led to the incidents now open."""
    lock_alerts(connection)
    query = incidents.select().where(incidents.c.state.in_(UNCLOSED)).order_by(incidents.c.id)
    events = [
        Event(row.id, event, now, event)
        for row in connection.execute(query)
        for event in ("opened", "confirmed")[: 1 + (row.confirmed_at is not None)]
    ]
    return newest_step(connection), events
