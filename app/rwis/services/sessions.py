"""Signing in to the dashboard: a browser trades a token for a secret that the API does not accept."""

import secrets
from datetime import timedelta

from rwis.errors import ConflictError
from rwis.services.access import Caller, UnauthorizedError, admit_digest, admit_token, digest_of
from rwis.services.context import Context
from rwis.store import sessions

LIFETIME = timedelta(days=14)


class RepeatedFormError(ConflictError):
    """A double click, or a browser that sent a form again."""


def sign_in(context: Context, token: str, replacing: str | None = None) -> str:
    """The secret of a new session."""
    admit_token(context, token)
    sign_out(context, replacing)
    secret = secrets.token_urlsafe(32)
    sessions.add_session(context.connection, digest_of(secret), digest_of(token), context.now + LIFETIME)
    return secret


def sign_out(context: Context, secret: str | None) -> None:
    sessions.drop_sessions(context.connection, context.now, secret and digest_of(secret))


def signed_in(context: Context, secret: str) -> Caller | None:
    """None once the session has ended, or its token is revoked."""
    token = sessions.session_token(context.connection, digest_of(secret), context.now)
    try:
        return None if token is None else admit_digest(context, token)
    except UnauthorizedError:
        return None


def take_once(context: Context, secret: str, form: str) -> None:
    """Call it in the transaction that acts on the form, so that a refused one may be sent again."""
    if not sessions.note_form(context.connection, digest_of(secret), digest_of(form)):
        raise RepeatedFormError("The form was sent twice, and counted once.")
