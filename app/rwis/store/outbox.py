"""Notifications waiting to be sent. One is queued in the same transaction as the change that it tells of."""

from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import sqlalchemy as sa

from rwis.store import dialect
from rwis.store.tables import outbox

FIRST_RETRY = timedelta(seconds=15)
LONGEST_WAIT = timedelta(minutes=30)


@dataclass(frozen=True)
class Message:
    subject: str
    channel: str
    title: str
    body: str
    thread: str | None = None


def enqueue(connection: sa.Connection, messages: list[Message]) -> None:
    """A message is dropped if its channel has had one on that subject."""
    if messages:
        now = datetime.now(UTC)
        insert = dialect.insert(connection, outbox).on_conflict_do_nothing()
        connection.execute(
            insert, [asdict(message) | {"created_at": now, "due_at": now} for message in messages]
        )


def told(connection: sa.Connection, prefix: str) -> list[sa.Row[Any]]:
    """The messages, sent or not, whose subject starts so."""
    query = sa.select(outbox.c.subject, outbox.c.channel, outbox.c.title)
    return list(connection.execute(query.where(outbox.c.subject.startswith(prefix, autoescape=True))))


def has_thread(connection: sa.Connection, channel: str, thread: str) -> bool:
    own = sa.exists().where(outbox.c.thread == thread, outbox.c.channel == channel)
    return bool(connection.scalar(sa.select(own)))


def due(connection: sa.Connection) -> list[sa.Row[Any]]:
    """Of each thread, only the oldest message that is not sent yet."""
    older = outbox.alias()
    same = older.c.thread == outbox.c.thread, older.c.channel == outbox.c.channel
    behind = sa.exists().where(*same, older.c.id < outbox.c.id, older.c.due_at.is_not(None))
    query = outbox.select().where(outbox.c.due_at <= datetime.now(UTC), ~behind)
    return list(connection.execute(query.order_by(outbox.c.attempts, outbox.c.id)))


def mark_sent(connection: sa.Connection, message: sa.Row[Any]) -> None:
    _attempted(connection, message, due_at=None, sent_at=datetime.now(UTC), error=None)


def mark_failed(connection: sa.Connection, message: sa.Row[Any], error: str) -> None:
    wait = min(FIRST_RETRY * 2 ** min(message.attempts, 10), LONGEST_WAIT)
    _attempted(connection, message, due_at=datetime.now(UTC) + wait, error=error)


def _attempted(connection: sa.Connection, message: sa.Row[Any], **columns: Any) -> None:
    update = outbox.update().where(outbox.c.id == message.id)
    connection.execute(update.values(attempts=message.attempts + 1, **columns))
