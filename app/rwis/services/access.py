"""Who may do what: named tokens with roles, and reading without one."""

import hashlib
import hmac
import ipaddress
import re
import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import Literal, get_args

from pydantic import BaseModel

from rwis.errors import ConflictError, InputError, NotFoundError, RwisError
from rwis.services.context import Context
from rwis.settings import Settings
from rwis.store import tokens

Role = Literal["reader", "operator", "admin"]
ROLES: tuple[Role, ...] = get_args(Role)
"""Each may do all that the one before it may."""
SETTINGS_ADMIN = "admin"
"""The name under which the `admin_token` of the settings acts."""

_NAME = re.compile(r"\w[\w .@'-]{0,63}")
_HOST = re.compile(r"(?:\[(?P<bracketed>[^]]+)\]|(?P<plain>[^:]+))(?::[0-9]*)?")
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
    own = context.settings.admin_token
    if own and hmac.compare_digest(digest, digest_of(own.get_secret_value())):
        return Caller(SETTINGS_ADMIN, "admin")
    row = tokens.valid_token(context.connection, digest)
    if row is None:
        raise UnauthorizedError("The token is unknown or revoked.")
    caller = Caller(row["name"], row["role"])
    if not caller.may(role):
        raise ForbiddenError(f"This needs the {role} role, and the token has the {caller.role} role.")
    return caller


def admit_tokenless(settings: Settings, headers: Mapping[str, str], role: Role = "reader") -> Caller:
    """Let someone read without a token: if reading is public, or they are at this machine.

    A page on another site can point its own name at 127.0.0.1, so on loopback the Host header must
    name this machine. A request that a proxy passed on may come from anywhere.
    """
    if role != "reader":
        raise UnauthorizedError(f"This needs a token with the {role} role. {_HOW}")
    if not settings.public_read:
        if not is_loopback(settings.host):
            raise UnauthorizedError(
                f"Reading needs a token, since the service listens beyond loopback. {_HOW}"
            )
        host = _host_name(headers.get("host", ""))
        if host not in map(_host_name, settings.allowed_hosts):
            if not is_loopback(host):
                raise ForbiddenError(
                    "Without a token, the Host header must be localhost, a loopback address "
                    "or one of the setting allowed_hosts."
                )
            if "x-forwarded-for" in headers or "forwarded" in headers:
                raise UnauthorizedError(f"Reading through a proxy needs a token. {_HOW}")
    return Caller(None, "reader")


@lru_cache(maxsize=64)
def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def create_token(context: Context, name: str, role: Role) -> str:
    """The new token, which cannot be shown again."""
    if not _NAME.fullmatch(name):
        raise InputError("A token's name is 1 to 64 letters, digits, spaces or . @ ' - _")
    if name == SETTINGS_ADMIN:
        raise ConflictError(
            f"The name {name!r} stands for RWIS_ADMIN_TOKEN in alerts' trails; choose another."
        )
    token = f"rwis_{secrets.token_urlsafe(32)}"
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


def _host_name(header: str) -> str:
    match = _HOST.fullmatch(header.lower())
    return (match["bracketed"] or match["plain"]) if match else header
