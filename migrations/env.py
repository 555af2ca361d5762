"""Runs migrations on the service's own connection or, under the `alembic` command, on the configured one."""

from alembic import context
from rwis.store import dialect
from rwis.store.tables import metadata
from sqlalchemy import Connection


def migrate(connection: Connection) -> None:
    context.configure(connection, target_metadata=metadata, render_as_batch=True, transactional_ddl=True)
    context.run_migrations()


if "connection" in context.config.attributes:
    migrate(context.config.attributes["connection"])
else:
    from rwis.settings import load_settings

    with load_settings().database() as database, database.engine.connect() as own:
        dialect.begin(own)
        migrate(own)
        own.commit()
