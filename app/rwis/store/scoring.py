"""How far scoring has come, and which hours have changed behind it."""

from collections.abc import Collection
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from rwis.errors import ConflictError
from rwis.store import dialect
from rwis.store.tables import changed_hours, scoring
from rwis.weather.grid import hour_of

_FOR_GOOD = 2**31 - 1


def position(connection: sa.Connection) -> sa.Row[Any]:
    return connection.execute(scoring.select()).one()


def next_hour(connection: sa.Connection) -> int:
    """The hour from which something decided now takes effect: the first that has no verdict."""
    stop: int | None = position(connection).stop
    return hour_of(datetime.now(UTC)) if stop is None else stop


def advance(connection: sa.Connection, revision: int, **columns: Any) -> int:
    """The first statement of each transaction of the scoring job. Returns the new revision.

    A scorer whose lock went with a lost connection learns here that another has taken over.
    """
    update = scoring.update().where(scoring.c.revision == revision).values(revision=revision + 1, **columns)
    if not connection.execute(update).rowcount:
        raise ConflictError("Another process has taken over scoring.")
    return revision + 1


def note_strays(connection: sa.Connection, **notices: str | None) -> None:
    connection.execute(scoring.update().values(notices))


def stray_notices(connection: sa.Connection) -> list[str]:
    row = position(connection)
    return [notice for notice in (row.early_strays, row.late_strays) if notice]


def mark_changed(connection: sa.Connection, first: int, last: int = _FOR_GOOD) -> None:
    # Hours that have no verdict are marked too: the scoring job may have read them already.
    connection.execute(changed_hours.insert().values(first=first, last=last))


def clear_marks(connection: sa.Connection, numbers: Collection[int]) -> None:
    connection.execute(changed_hours.delete().where(dialect.among(connection, changed_hours.c.id, numbers)))


def marks(connection: sa.Connection) -> list[sa.Row[Any]]:
    return list(connection.execute(changed_hours.select()))
