"""What every page's answer has in common: its security headers, and errors as pages."""

import logging
from collections.abc import Callable, Coroutine
from datetime import timedelta
from typing import Any, get_args
from urllib.parse import urlsplit

from fastapi import APIRouter, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse
from fastapi.routing import APIRoute
from pydantic import ValidationError

from rwis.errors import RwisError, UnavailableError
from rwis.incoming import service_of
from rwis.services.access import UnauthorizedError
from rwis.weather.units import UnitSystem
from rwis.web import cookies
from rwis.web.rendering import render
from rwis.web.visits import here, local_path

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


class _Page(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def answer(request: Request) -> Response:
            try:
                response = await handle(request)
            except UnauthorizedError as error:
                if request.method == "GET":
                    response = sign_in_page(request, here(request), status=401)
                else:
                    response = sign_in_page(request, (await request.form()).get("back"), str(error), 401)
            except UnavailableError as error:
                # The driver's words name hosts and users.
                log.warning("database unavailable", extra={"cause": str(error)})
                response = _problem(503, _DOWN, retry=request.method == "GET")
            except RwisError as error:
                response = _problem(error.status, str(error))
            except (ValidationError, RequestValidationError) as error:
                first = error.errors()[0]
                place = [part for part in first["loc"] if isinstance(part, str)][-1:]
                response = _problem(422, ": ".join([*place, first["msg"].removeprefix("Value error, ")]))
            if (units := request.query_params.get("units")) in get_args(UnitSystem):
                cookies.keep(request, response, cookies.UNITS, str(units), timedelta(days=365))
            response.headers["content-security-policy"] = _POLICY + _tile_source(request)
            response.headers["referrer-policy"] = "strict-origin-when-cross-origin"
            response.headers["cache-control"] = "no-store"
            return response

        return answer


def _problem(status: int, detail: str, retry: bool = False) -> Response:
    return HTMLResponse(render("problem.html", status=status, detail=detail, retry=retry), status)


def _tile_source(request: Request) -> str:
    """The tile server, for `img-src`. Leaflet fills `{s}` with a subdomain."""
    url = urlsplit(service_of(request).settings.tile_url or "")
    if not url.netloc:
        return ""
    host = "*." + url.netloc.partition(".")[2] if "{s}" in url.netloc else url.netloc
    return f" {url.scheme}://{host}" if url.scheme else f" {host}"
