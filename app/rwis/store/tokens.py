"""Access tokens. Only a digest of each is stored."""

from datetime import datetime

import sqlalchemy as sa

from rwis.store import dialect
from rwis.store.lookup import Lookup, Row
from rwis.store.tables import tokens

_VALID = Lookup(
    sa.select(tokens.c.name, tokens.c.role).where(
        tokens.c.digest == sa.bindparam("digest"), tokens.c.revoked_at.is_(None)
    )
)


def add_token(connection: sa.Connection, name: str, role: str, digest: str, now: datetime) -> bool:
    """False if the name is taken."""
    insert = dialect.insert(connection, tokens).values(name=name, role=role, digest=digest, created_at=now)
    return connection.scalar(insert.on_conflict_do_nothing().returning(tokens.c.id)) is not None


def valid_token(connection: sa.Connection, digest: str) -> Row | None:
    return _VALID(connection, digest=digest)


def all_tokens(connection: sa.Connection) -> list[sa.RowMapping]:
    return list(connection.execute(sa.select(tokens).order_by(tokens.c.name)).mappings())


def mark_revoked(connection: sa.Connection, name: str, now: datetime) -> bool:
    """False if there is no such name. A token that is revoked already keeps its time."""
    when = sa.func.coalesce(tokens.c.revoked_at, sa.literal(now, dialect.Instant))
    return (
        connection.execute(tokens.update().where(tokens.c.name == name).values(revoked_at=when)).rowcount > 0
    )
