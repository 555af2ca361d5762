"""A browser's way to the services: who it is, in which units, and its answer as a page."""

import secrets
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Annotated, Any, TypeVar, get_args, get_origin
from urllib.parse import quote, urlencode

from fastapi import Depends, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from pydantic import BaseModel

from rwis.incoming import bearer_token, service_of
from rwis.services.access import (
    Caller,
    ForbiddenError,
    Role,
    UnauthorizedError,
    admit_token,
    admit_tokenless,
)
from rwis.services.context import Context, Service
from rwis.services.health import health
from rwis.services.queries import View
from rwis.services.sessions import signed_in, take_once
from rwis.weather.units import UnitSystem
from rwis.web import cookies
from rwis.web.rendering import render

Model = TypeVar("Model", bound=BaseModel)
REFRESH = "rwis-refresh"
"""The header with which a page asks for itself again. It holds the units that the page shows."""


@dataclass
class Visit:
    request: Request
    caller: Caller
    form_key: str | None
    """None for someone who is not signed in."""
    form: Mapping[str, Any]
    showing: str = field(default_factory=lambda: secrets.token_hex(8))
    """Goes into this page's forms. It tells a form sent twice from the same thing asked for again."""

    @property
    def service(self) -> Service:
        return service_of(self.request)

    def may(self, role: Role) -> bool:
        return self.form_key is not None and self.caller.may(role)

    def read(self) -> AbstractContextManager[Context]:
        return self.service.read(_view(self.request))

    @contextmanager
    def write(self) -> Iterator[Context]:
        """A form takes effect once, however often its button is pressed."""
        with self.service.write(self.caller.name, _view(self.request)) as context:
            form = repr((self.request.scope["path"], sorted(self.form.items())))
            take_once(context, self.request.cookies[cookies.SESSION], form)
            yield context

    def query(self, model: type[Model]) -> Model:
        """The URL's parameters that the model knows. A form sends those left blank too."""
        given: dict[str, Any] = {}
        for name, known in model.model_fields.items():
            if values := [
                text for value in self.request.query_params.getlist(name) if (text := value.strip())
            ]:
                given[name] = values if get_origin(known.annotation) is list else values[-1]
        return model.model_validate(given)

    def sent(self, model: type[Model], **more: object) -> Model:
        """The form's fields that the model knows."""
        texts = {
            name: str(self.form.get(name, "")).strip().replace("\r\n", "\n") for name in model.model_fields
        }
        return model.model_validate({name: text for name, text in texts.items() if text} | more)

    def emptied(self, model: type[BaseModel]) -> dict[str, None]:
        """For `sent`, where a field that is left blank removes what stood in it."""
        return {name: None for name in model.model_fields if not str(self.form.get(name, "kept")).strip()}

    def link(self, path: str | None = None, **changes: object) -> str:
        """This page's URL, or another with its parameters, with some changed; None removes one."""
        return here(self.request, path, **changes)

    def page(self, context: Context, template: str, **facts: Any) -> Response:
        shown = {"visit": self, "context": context, "units": context.units, "health": health(context)}
        # Another tab's refresh must not take the confirmation.
        done = None if REFRESH in self.request.headers else self.request.cookies.get(cookies.DONE)
        response = HTMLResponse(render(template, **shown, done=done, **facts))
        if done:
            cookies.keep(self.request, response, cookies.DONE, "", timedelta())
        return response

    def download(self, name: str, table: bytes) -> Response:
        disposition = f'attachment; filename="{"simulated-" * self.service.simulated}{name}"'
        return Response(table, media_type="text/csv", headers={"content-disposition": disposition})

    def back(self, done: str) -> Response:
        return back_to_form(self.request, self.form, done)


def back_to_form(request: Request, form: Mapping[str, Any], done: str) -> Response:
    """To the page that held the form, which confirms what was done."""
    response = RedirectResponse(local_path(form.get("back")), 303)
    cookies.keep(request, response, cookies.DONE, done, timedelta(minutes=1))
    return response


def here(request: Request, path: str | None = None, **changes: object) -> str:
    kept = [
        pair for pair in request.query_params.multi_items() if pair[1] and pair[0] not in {"units", *changes}
    ]
    query = urlencode(kept + [pair for pair in changes.items() if pair[1] is not None])
    return (path or quote(request.scope["path"])) + (f"?{query}" if query else "")


def local_path(wanted: object) -> str:
    """Where a form asks to go next, if that is a page of ours."""
    return wanted if isinstance(wanted, str) and wanted.startswith(("/ui/", "/?")) else "/"


async def posted(request: Request) -> Mapping[str, Any]:
    cookies.check_origin(request)
    files = int(request.scope["path"].endswith("/import"))
    request.state.form = form = await request.form(max_files=files, max_fields=50)
    return form


Posted = Annotated[Mapping[str, Any], Depends(posted)]


def _reader(request: Request) -> Visit:
    service, secret = service_of(request), request.cookies.get(cookies.SESSION)
    token = bearer_token(request)
    if secret or token is not None:
        with service.read() as context:
            if secret and (caller := signed_in(context, secret)):
                return Visit(request, caller, cookies.form_key(secret), {})
            if token is not None:
                return Visit(request, admit_token(context, token), None, {})
    return Visit(request, admit_tokenless(service.settings), None, {})


def _writer(role: Role) -> Callable[..., Visit]:
    def admit(request: Request, form: Posted) -> Visit:
        visit = _reader(request)
        if visit.form_key is None:
            raise UnauthorizedError("Nothing was changed, since you are not signed in.")
        cookies.check_form_key(request.cookies[cookies.SESSION], form.get("key"))
        if not visit.may(role):
            raise ForbiddenError(f"This needs the {role} role, and you have the {visit.caller.role} role.")
        request.state.actor, visit.form = visit.caller.name, form
        return visit

    return admit


Reader = Annotated[Visit, Depends(_reader)]
Operator = Annotated[Visit, Depends(_writer("operator"))]
Admin = Annotated[Visit, Depends(_writer("admin"))]


def _view(request: Request) -> View:
    choices = (
        request.query_params.get("units"),
        request.headers.get(REFRESH),
        request.cookies.get(cookies.UNITS),
    )
    return View.model_validate({"units": next((one for one in choices if one in get_args(UnitSystem)), None)})
