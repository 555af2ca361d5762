"""Training runs. At most one is unfinished at any time."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from rwis.errors import InputError
from rwis.store import dialect
from rwis.store.stations import station_numbers
from rwis.store.tables import training_runs

Run = sa.Row[Any]


def request_run(
    connection: sa.Connection,
    stations: Sequence[str] | None = None,
    actor: str | None = None,
    *,
    until: int | None = None,
    reason: str = "requested",
) -> Run:
    """Queue a run, or return the one that is already queued or running."""
    if stations and (unknown := sorted(set(stations) - set(station_numbers(connection, stations)))):
        raise InputError(f"There is no station {unknown[0]!r}.")
    dialect.take_turn(connection, "runs")
    if run := unfinished_run(connection):
        return run
    insert = training_runs.insert().values(
        state="queued",
        unfinished=True,
        reason=reason,
        actor=actor,
        stations=sorted(set(stations)) if stations else None,
        until=until,
        requested_at=datetime.now(UTC),
    )
    return connection.execute(insert.returning(training_runs)).one()


def unfinished_run(connection: sa.Connection) -> Run | None:
    return connection.execute(training_runs.select().where(training_runs.c.unfinished)).first()


def last_attempt(connection: sa.Connection) -> Run | None:
    """The newest finished run that the schedule asked for."""
    query = training_runs.select().where(
        training_runs.c.unfinished.is_(None), training_runs.c.reason == "scheduled"
    )
    return connection.execute(query.order_by(training_runs.c.id.desc()).limit(1)).first()


def update_run(connection: sa.Connection, number: int, **columns: Any) -> Run | None:
    """None if the run is finished already."""
    update = training_runs.update().where(training_runs.c.id == number, training_runs.c.unfinished)
    return connection.execute(update.values(columns).returning(training_runs)).first()


def start_run(connection: sa.Connection, number: int) -> Run | None:
    attempts = training_runs.c.attempts + 1
    return update_run(connection, number, state="running", started_at=datetime.now(UTC), attempts=attempts)


def finish_run(
    connection: sa.Connection, number: int, state: str, message: str, version: int | None = None
) -> Run:
    now = datetime.now(UTC)
    outcome = {"state": state, "message": message, "version": version, "step": None, "progress": 1.0}
    if run := update_run(connection, number, unfinished=None, finished_at=now, **outcome):
        return run
    return connection.execute(training_runs.select().where(training_runs.c.id == number)).one()
