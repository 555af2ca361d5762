"""What every page's answer has in common: its security headers, and errors as pages."""

import logging
from collections.abc import Callable, Coroutine, Mapping
from datetime import timedelta
from typing import Any, get_args
from urllib.parse import urlsplit

from fastapi import APIRouter, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse
from fastapi.routing import APIRoute
from pydantic import ValidationError
from starlette.exceptions import HTTPException

from rwis.errors import RwisError
from rwis.incoming import service_of
from rwis.services.access import UnauthorizedError
from rwis.services.sessions import RepeatedFormError
from rwis.store.database import DatabaseDownError
from rwis.weather.units import UnitSystem
from rwis.web import cookies
from rwis.web.rendering import render
from rwis.web.visits import REFRESH, back_to_form, here, local_path

log = logging.getLogger(__name__)
_DOWN = "The database is not available. The service recovers by itself once it is."
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; font-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'; img-src 'self' data:"
)


def pages() -> APIRouter:
    return APIRouter(route_class=_Page, include_in_schema=False)


def sign_in_page(request: Request, back: object, problem: str | None = None, status: int = 200) -> Response:
    facts = {"back": local_path(back), "problem": problem, "simulated": service_of(request).simulated}
    headers = {"www-authenticate": "Bearer"} if status == 401 else None
    return HTMLResponse(render("sign_in.html", **facts), status, headers)


def problem_page(request: Request, status: int, detail: str) -> Response:
    """After a refused form it leads back to that form, and shows the note that was typed."""
    form = _form(request)
    facts = {"back": form and local_path(form.get("back")), "note": form.get("note")}
    retry = status == 503 and request.method == "GET"
    page = render("problem.html", status=status, detail=detail, retry=retry, **facts)
    return _guarded(request, HTMLResponse(page, status))


class _Page(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def answer(request: Request) -> Response:
            try:
                response = await handle(request)
            except Exception as error:
                response = _page_for(request, error)
            units = request.query_params.get("units")
            if units in get_args(UnitSystem) and REFRESH not in request.headers:
                cookies.keep(request, response, cookies.UNITS, str(units), timedelta(days=365))
            return _guarded(request, response)

        return answer


def _page_for(request: Request, error: Exception) -> Response:
    match error:
        case UnauthorizedError() if request.method == "GET":
            return sign_in_page(request, here(request), status=401)
        case UnauthorizedError():
            return sign_in_page(request, _form(request).get("back"), str(error), 401)
        case RepeatedFormError():
            return back_to_form(request, _form(request), "repeated")
        case DatabaseDownError():
            # The driver's words name hosts and users.
            log.warning("database unavailable", extra={"cause": str(error)})
            return problem_page(request, 503, _DOWN)
        case RwisError():
            return problem_page(request, error.status, str(error))
        case HTTPException():
            return problem_page(request, error.status_code, error.detail)
        case ValidationError() | RequestValidationError():
            first = error.errors()[0]
            place = [part for part in first["loc"] if isinstance(part, str)][-1:]
            return problem_page(request, 422, ": ".join([*place, first["msg"].removeprefix("Value error, ")]))
    log.error("page crashed", exc_info=error)
    return problem_page(request, 500, "Something went wrong in the service. Its log has the details.")


def _form(request: Request) -> Mapping[str, Any]:
    """Empty unless a form was sent, and came from the dashboard."""
    return getattr(request.state, "form", {})


def _guarded(request: Request, response: Response) -> Response:
    response.headers["content-security-policy"] = _POLICY + _tile_source(request)
    response.headers["referrer-policy"] = "strict-origin-when-cross-origin"
    response.headers["cache-control"] = "no-store"
    return response


def _tile_source(request: Request) -> str:
    """The tile server, for `img-src`. Leaflet fills `{s}` with a subdomain."""
    url = urlsplit(service_of(request).settings.tile_url or "")
    if not url.netloc:
        return ""
    host = "*." + url.netloc.partition(".")[2] if "{s}" in url.netloc else url.netloc
    return f" {url.scheme}://{host}" if url.scheme else f" {host}"
