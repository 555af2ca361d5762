"""Who may do what: named tokens with roles, and reading without one."""

import hashlib
import hmac
import re
import secrets
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, get_args

from pydantic import BaseModel

from rwis.errors import ConflictError, InputError, NotFoundError, RwisError
from rwis.services.context import Context, Service
from rwis.settings import Settings
from rwis.store import tokens

Role = Literal["reader", "operator", "admin"]
ROLES: tuple[Role, ...] = get_args(Role)
"""Each may do all that the one before it may."""
SETTINGS_ADMIN = "admin"
"""The name under which the service's own tokens act."""

_NAME = re.compile(r"\w[\w .@'-]{0,63}")
_HOW = "Send `Authorization: Bearer <token>`; `rwis token create` makes one."


class UnauthorizedError(RwisError):
    status = 401


class ForbiddenError(RwisError):
    status = 403


@dataclass(frozen=True)
class Caller:
    name: str | None
    """None for someone who reads without a token."""
    role: Role

    def may(self, role: Role) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role)


class Token(BaseModel):
    name: str
    role: Role
    created_at: datetime
    revoked_at: datetime | None


def admit_token(context: Context, token: str, role: Role = "reader") -> Caller:
    """The holder of a valid token that has the role."""
    return admit_digest(context, digest_of(token), role)


def admit_digest(context: Context, digest: str, role: Role = "reader") -> Caller:
    if is_own(context.service, digest):
        return Caller(SETTINGS_ADMIN, "admin")
    row = tokens.valid_token(context.connection, digest)
    if row is None:
        raise UnauthorizedError("The token is unknown or revoked.")
    caller = Caller(row["name"], row["role"])
    if not caller.may(role):
        raise ForbiddenError(f"This needs the {role} role, and the token has the {caller.role} role.")
    return caller


def is_own(service: Service, digest: str) -> bool:
    """Whether it is the `admin_token` of the settings, or the one shown on this process's terminal."""
    configured = service.settings.admin_token
    own = (configured and configured.get_secret_value(), service.terminal_token)
    return any(hmac.compare_digest(digest, digest_of(token)) for token in own if token)


def admit_tokenless(settings: Settings, role: Role = "reader") -> Caller:
    """Only if reading is public. Behind a proxy every caller looks local, so being local earns nothing."""
    if role != "reader":
        raise UnauthorizedError(f"This needs a token with the {role} role. {_HOW}")
    if not settings.public_read:
        raise UnauthorizedError(f"Reading needs a token. {_HOW}")
    return Caller(None, "reader")


def new_token() -> str:
    return f"rwis_{secrets.token_urlsafe(32)}"


def create_token(context: Context, name: str, role: Role) -> str:
    """The new token, which cannot be shown again."""
    if not _NAME.fullmatch(name):
        raise InputError("A token's name is 1 to 64 letters, digits, spaces or . @ ' - _")
    if name == SETTINGS_ADMIN:
        raise ConflictError(
            f"The name {name!r} stands for RWIS_ADMIN_TOKEN in alerts' trails; choose another."
        )
    token = new_token()
    if not tokens.add_token(context.connection, name, role, digest_of(token), context.now):
        raise ConflictError(f"The name {name!r} is taken. Revoked tokens keep theirs, since trails cite it.")
    return token


def list_tokens(context: Context) -> list[Token]:
    return [Token.model_validate(dict(row)) for row in tokens.all_tokens(context.connection)]


def revoke_token(context: Context, name: str) -> None:
    if not (_NAME.fullmatch(name) and tokens.mark_revoked(context.connection, name, context.now)):
        raise NotFoundError("No token has that name; `rwis token list` shows the names.")


def digest_of(token: str) -> str:
    # A token is 256 random bits, so a slow or salted hash would add nothing.
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
