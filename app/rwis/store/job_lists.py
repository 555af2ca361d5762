"""What the jobs have left to be shown: training runs, model versions and unsent notifications."""

import sqlalchemy as sa

from rwis.store.tables import model_versions, outbox, training_runs


def count_unsent(connection: sa.Connection) -> tuple[int, int]:
    """The notifications that wait, and those among them whose last attempt failed."""
    query = sa.select(sa.func.count(), sa.func.count(outbox.c.error)).where(outbox.c.due_at.is_not(None))
    waiting, failing = connection.execute(query).one()
    return waiting, failing


def find_run(connection: sa.Connection, run: int) -> sa.RowMapping | None:
    return connection.execute(sa.select(training_runs).where(training_runs.c.id == run)).mappings().first()


def find_runs(connection: sa.Connection, before_id: int | None, limit: int) -> list[sa.RowMapping]:
    """Newest first."""
    query = sa.select(training_runs).order_by(training_runs.c.id.desc()).limit(limit)
    if before_id is not None:
        query = query.where(training_runs.c.id < before_id)
    return list(connection.execute(query).mappings())


def find_version(connection: sa.Connection, version: int) -> sa.RowMapping | None:
    query = sa.select(model_versions).where(model_versions.c.id == version)
    return connection.execute(query).mappings().first()
