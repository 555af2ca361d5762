"""Connections, transactions and locks, and a schema that upgrades itself."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Self

import sqlalchemy as sa

from rwis.errors import ConflictError, UnavailableError
from rwis.progress import Progress, quiet
from rwis.store import dialect

if TYPE_CHECKING:
    from alembic.config import Config

REVISION = "0012"
"""The newest migration. Knowing it spares most starts the import of Alembic."""


class DatabaseDownError(UnavailableError):
    """Trying again later may well succeed."""


class Database:
    """Connects on first use, and then brings the schema up to date. Safe to share between threads."""

    def __init__(self, url: str) -> None:
        self.engine = dialect.create_engine(url)
        self._upgraded = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        """A connection outside any transaction: each statement sees what is committed by then."""
        self.upgrade()
        with _outages_reported(), self.engine.connect() as connection:
            yield connection

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        """A transaction, committed unless the block raises."""
        with self.read() as connection:
            dialect.begin(connection)
            yield connection
            connection.commit()

    @contextmanager
    def lock(self, name: str) -> Iterator[bool]:
        """Yields whether this caller holds the name, which one at a time can across all processes."""
        with _outages_reported(), dialect.lock(self.engine, name) as held:
            yield held

    @contextmanager
    def turn(self, name: str, progress: Progress = quiet) -> Iterator[None]:
        """Wait for `lock`."""
        while True:
            with self.lock(name) as held:
                if held:
                    yield
                    return
            progress(f"Waiting for another process to {name}", 0.0)
            time.sleep(0.25)

    def upgrade(self) -> None:
        if not self._upgraded:
            try:
                self._upgrade()
            except sa.exc.DatabaseError as error:
                raise UnavailableError(f"The database cannot be set up: {_cause(error)}") from error
            self._upgraded = True

    def _upgrade(self) -> None:
        with _outages_reported(), self.engine.connect() as connection:
            current = _revision(connection) == REVISION
        if not current:
            with _outages_reported(), self.engine.connect() as connection:
                dialect.begin(connection)
                dialect.take_turn(connection, "upgrade")
                _migrate(connection)
                connection.commit()


def alembic_config(connection: sa.Connection) -> "Config":
    from alembic.config import Config

    package = Path(__file__).parents[1]
    installed, checkout = package / "migrations", package.parents[1] / "migrations"
    config = Config(attributes={"connection": connection})
    folder = installed if installed.is_dir() else checkout
    config.set_main_option("script_location", str(folder).replace("%", "%%"))
    return config


def _revision(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table("alembic_version"):
        return None
    return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()


def _migrate(connection: sa.Connection) -> None:
    from alembic import command

    from rwis.store.incidents.upgrade import group_stored_alerts

    found = _revision(connection)
    if found is not None and found > REVISION:
        raise ConflictError(
            f"The database is of a newer release (schema {found}; this one knows {REVISION}). "
            "Upgrade rwis-monitor, or restore the backup made before the upgrade."
        )
    command.upgrade(alembic_config(connection), "head")
    # This needs today's code, and so today's schema.
    group_stored_alerts(connection)


@contextmanager
def _outages_reported() -> Iterator[None]:
    try:
        yield
    except sa.exc.TimeoutError as error:
        raise DatabaseDownError("The database is not available: all connections are busy.") from error
    except (sa.exc.OperationalError, sa.exc.InterfaceError, *dialect.DRIVER_OUTAGES) as error:
        raise DatabaseDownError(f"The database is not available: {_cause(error)}") from error


def _cause(error: Exception) -> str:
    return str(getattr(error, "orig", error)).partition("\n")[0]
