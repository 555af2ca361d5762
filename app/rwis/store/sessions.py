"""Sign-ins to the dashboard. Only a digest of each one's secret is stored."""

from datetime import datetime

import sqlalchemy as sa

from rwis.store.tables import sessions


def add_session(connection: sa.Connection, digest: str, token: str, expires_at: datetime) -> None:
    connection.execute(sessions.insert().values(digest=digest, token=token, expires_at=expires_at))


def session_token(connection: sa.Connection, digest: str, now: datetime) -> str | None:
    """The digest of the token that signed in, while the session lasts."""
    query = sa.select(sessions.c.token).where(sessions.c.digest == digest, sessions.c.expires_at > now)
    token: str | None = connection.scalar(query)
    return token


def drop_sessions(connection: sa.Connection, now: datetime, digest: str | None) -> None:
    """This one, and all that have expired."""
    connection.execute(
        sessions.delete().where((sessions.c.expires_at <= now) | (sessions.c.digest == digest))
    )


def note_form(connection: sa.Connection, digest: str, form: str) -> bool:
    """False if this form was the session's last too. Of two at once, one waits for the other's commit."""
    update = sessions.update().where(sessions.c.digest == digest, sessions.c.last_form.is_distinct_from(form))
    return connection.execute(update.values(last_form=form)).rowcount > 0
