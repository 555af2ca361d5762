"""The configured database, for commands that make one change to it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from rwis.services.context import Context

ACTOR = "command line"
"""Who did it, where a token's name would stand."""


@contextmanager
def transaction() -> "Iterator[Connection]":
    from rwis.settings import load_settings

    with load_settings().database() as database, database.write() as connection:
        yield connection


@contextmanager
def acting() -> "Iterator[Context]":
    from rwis.services.context import Service
    from rwis.settings import load_settings

    settings = load_settings()
    with settings.database() as database, Service(settings, database).write(ACTOR) as context:
        yield context
