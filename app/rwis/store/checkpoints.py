"""Saved scoring state. The files are under the model folder, and the database names the valid ones."""

from collections.abc import Collection

import sqlalchemy as sa

from rwis.store.tables import checkpoints


def list_checkpoints(connection: sa.Connection) -> dict[int, str]:
    """Folders by the first hour that their state has not seen, oldest first."""
    rows = connection.execute(checkpoints.select().order_by(checkpoints.c.stop))
    return {row.stop: row.folder for row in rows}


def set_checkpoints(connection: sa.Connection, folders: dict[int, str]) -> None:
    connection.execute(checkpoints.delete())
    if folders:
        connection.execute(checkpoints.insert(), [{"stop": stop, "folder": f} for stop, f in folders.items()])


def worth_keeping(hours: Collection[int], window: int) -> set[int]:
    """At most ten, further apart with age, so that a replay takes about as long as its reading was late.

    One of them is at least `window` hours older than the newest, once there has been such a one.
    """
    newest = max(hours)
    steps = [1, *(step for step in (2, 6, 24) if step < window), window]
    wanted = [newest - newest % step - back for step in steps for back in (0, step)]
    return {max((hour for hour in hours if hour <= mark), default=min(hours)) for mark in wanted}
