"""A request's way to the services. Nothing reaches them before the caller is admitted."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.openapi.models import HTTPBearer
from fastapi.security.base import SecurityBase
from pydantic import BaseModel

from rwis.incoming import bearer_token, service_of
from rwis.services.access import Role, UnauthorizedError, admit_token, admit_tokenless, digest_of, is_own
from rwis.services.context import Context, Service
from rwis.services.queries import View


def reply(answer: BaseModel, headers: dict[str, str] | None = None) -> Response:
    """Spares the answer FastAPI's second validation, and the hop to a thread that goes with it."""
    return Response(answer.model_dump_json(), headers=headers, media_type="application/json")


@dataclass
class Reading:
    """Its token is checked on the connection that serves it, which saves a hop to a thread."""

    _service: Service
    _token: str | None

    @contextmanager
    def read(self, view: View | None = None) -> Iterator[Context]:
        with self._service.read(view) as context:
            if self._token is not None:
                admit_token(context, self._token)
            yield context

    def admitted(self) -> Service:
        """For work that opens its own connections. The service's own tokens need no database."""
        if self._token is not None and not is_own(self._service, digest_of(self._token)):
            with self.read():
                pass
        return self._service


@dataclass
class Writing:
    service: Service
    actor: str | None

    def write(self, view: View | None = None) -> AbstractContextManager[Context]:
        return self.service.write(self.actor, view)


class _Bearer(SecurityBase):
    def __init__(self, role: Role) -> None:
        self.role = role
        self.scheme_name = "token"
        self.model = HTTPBearer(description="`rwis token create` makes one.")

    def token(self, request: Request) -> str | None:
        """None for a caller who is admitted without one."""
        token = bearer_token(request)
        if token is None:
            admit_tokenless(service_of(request).settings, self.role)
        elif not token:
            raise UnauthorizedError("The token is empty.")
        return token


class _Reads(_Bearer):
    async def __call__(self, request: Request) -> Reading:
        return Reading(service_of(request), self.token(request))


class _Writes(_Bearer):
    async def __call__(self, request: Request) -> Writing:
        service, token = service_of(request), self.token(request) or ""

        def admit() -> str | None:
            with service.read() as context:
                return admit_token(context, token, self.role).name

        request.state.actor = actor = await run_in_threadpool(admit)
        return Writing(service, actor)


Reader = Annotated[Reading, Depends(_Reads("reader"))]
Operator = Annotated[Writing, Depends(_Writes("operator"))]
Admin = Annotated[Writing, Depends(_Writes("admin"))]
Shown = Annotated[View, Query()]
