"""Every error as `{"detail": "a sentence"}`, with no secret and no echo of what was sent."""

import logging

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from rwis.errors import RwisError
from rwis.services.queries import Described
from rwis.store.database import DatabaseDownError

log = logging.getLogger(__name__)
_MOST_LISTED = 5


class Problem(Described):
    detail: str
    """The cause and, where there is one, the fix."""


def problem(status: int, detail: str) -> JSONResponse:
    headers = {401: {"www-authenticate": "Bearer"}, 503: {"retry-after": "5"}}.get(status)
    return JSONResponse({"detail": detail.encode(errors="replace").decode()}, status, headers)


def report_problems(app: FastAPI) -> None:
    @app.exception_handler(RwisError)
    async def ours(request: Request, error: RwisError) -> JSONResponse:
        if isinstance(error, DatabaseDownError):
            # The driver's words name hosts and users, and the caller's token could not be checked.
            log.warning("database unavailable", extra={"cause": str(error)})
            return problem(503, "The database is not available. The service recovers by itself; try again.")
        return problem(error.status, str(error))

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> JSONResponse:
        causes = []
        for one in error.errors()[:_MOST_LISTED]:
            place = ".".join(str(part)[:80] for part in one["loc"])
            if isinstance(one.get("input"), bytes):
                text = "send JSON, with the header Content-Type: application/json"
            else:
                text = "no such field" if one["type"] == "extra_forbidden" else one["msg"]
            causes.append(f"{place}: {text.removeprefix('Value error, ')}")
        return problem(422, "; ".join(causes))

    @app.exception_handler(Exception)
    async def unexpected(request: Request, error: Exception) -> JSONResponse:
        return problem(500, "Something went wrong in the service. Its log has the details.")
