"""When each job and each feed last worked, and why it does not now."""

from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from rwis.store import dialect
from rwis.store.tables import feeds, heartbeats


def job_states(connection: sa.Connection) -> dict[str, sa.Row[Any]]:
    return {row.job: row for row in connection.execute(heartbeats.select())}


def feed_states(connection: sa.Connection) -> dict[str, sa.Row[Any]]:
    return {row.name: row for row in connection.execute(feeds.select())}


def record_job(
    connection: sa.Connection, job: str, worker: str, started_at: datetime, error: str | None
) -> None:
    seconds = (datetime.now(UTC) - started_at).total_seconds()
    dialect.upsert(connection, heartbeats, job=job, worker=worker, started_at=started_at, seconds=seconds)
    connection.execute(heartbeats.update().where(heartbeats.c.job == job).values(_outcome(heartbeats, error)))


def update_feed(connection: sa.Connection, name: str, **columns: Any) -> None:
    dialect.upsert(connection, feeds, name=name, **columns)


def record_pull(connection: sa.Connection, name: str, started_at: datetime, error: str | None) -> None:
    update_feed(connection, name, attempted_at=started_at)
    connection.execute(feeds.update().where(feeds.c.name == name).values(_outcome(feeds, error)))


def _outcome(table: sa.Table, error: str | None) -> dict[str, Any]:
    now = datetime.now(UTC)
    if error is None:
        return {"succeeded_at": now, "failing_since": None, "error": None}
    since = sa.func.coalesce(table.c.failing_since, sa.literal(now, dialect.Instant()))
    return {"failing_since": since, "error": error}
