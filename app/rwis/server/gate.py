"""What every request passes through: size limits on the way in, a log line and a timing on the way out."""

import logging
import time
from http import HTTPMethod

from fastapi import HTTPException
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rwis.api.metrics import Traffic
from rwis.api.problems import problem
from rwis.sources.limits import BODY_BYTES, MIB

log = logging.getLogger(__name__)
MOST_QUERY_BYTES = 32_768
MOST_BODY_BYTES = MIB
"""For every body but a batch of readings or a register."""
_FILE_PATHS = ("/readings", "/instruments.csv", "/ui/instruments/import")
_METHODS = frozenset(HTTPMethod)


class Gate:
    """Plain ASGI, since Starlette's `BaseHTTPMiddleware` would cost as much as a whole status request.

    FastAPI's own `max_body_size` does not tell the sender what the limit is.
    """

    def __init__(self, app: ASGIApp, traffic: Traffic) -> None:
        self._app, self._traffic = app, traffic

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, status, size = time.perf_counter(), 500, 0
        most = BODY_BYTES if scope["path"] in _FILE_PATHS else MOST_BODY_BYTES

        async def counted() -> Message:
            nonlocal size
            message = await receive()
            size += len(message.get("body", b""))
            if size > most:
                # The one kind of error that FastAPI lets through while it reads a body.
                raise HTTPException(413, _too_long(most))
            return message

        async def noted(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-content-type-options", b"nosniff")]
            await send(message)

        try:
            await (_refusal(scope, most) or self._app)(scope, counted, noted)
        finally:
            self._record(scope, status, time.perf_counter() - started)

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        """By the route's pattern, since a URL holds whatever its sender put in it, tokens included."""
        method = scope["method"] if scope["method"] in _METHODS else "other"
        route = getattr(scope.get("route"), "path_format", "other")
        self._traffic.series(method, route, status).observe(seconds)
        level = logging.DEBUG if status < 400 and method in ("GET", "HEAD") else logging.INFO
        if log.isEnabledFor(level):
            facts = {"method": method, "route": route, "status": status, "seconds": round(seconds, 4)}
            actor, client = scope.get("state", {}).get("actor"), (scope.get("client") or [None])[0]
            subject = scope.get("path_params", {}).get("id") if status < 400 else None
            log.log(level, "request", extra=facts | {"id": subject, "actor": actor, "client": client})


def _refusal(scope: Scope, most: int) -> ASGIApp | None:
    if "\0" in scope["path"]:
        return problem(404, "No id holds a NUL character.")
    if len(scope["query_string"]) + len(scope["path"]) > MOST_QUERY_BYTES:
        return problem(414, f"The URL is over the limit of {MOST_QUERY_BYTES:,} bytes.")
    if scope["method"] != "GET":
        length = Headers(scope=scope).get("content-length", "")
        if length.isdecimal() and int(length) > most:
            return problem(413, _too_long(most))
    return None


def _too_long(most: int) -> str:
    return f"The body is over the limit of {most:,} bytes; split it into smaller parts."
