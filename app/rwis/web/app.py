"""The dashboard: its pages and the files that they load."""

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.exception_handlers import http_exception_handler
from fastapi.staticfiles import StaticFiles

from rwis.web.pages import actions, entrance, incidents, models, overview, register, report, sensor, station
from rwis.web.rendering import STATIC
from rwis.web.routes import problem_page

PAGES = (overview, incidents, sensor, station, register, report, models, actions, entrance)


async def _no_such_page(request: Request, error: HTTPException) -> Response:
    """A person gets a page for an address that leads nowhere, and a program gets JSON."""
    if request.url.path.startswith("/ui/") or "text/html" in request.headers.get("accept", ""):
        return problem_page(request, error.status_code, "There is no such page.")
    return await http_exception_handler(request, error)


def mount(app: FastAPI) -> None:
    """The API holds the plain names, so every page but the overview is under /ui."""
    app.mount("/ui/static", StaticFiles(directory=STATIC))
    for part in PAGES:
        app.include_router(part.router)
    for status in (404, 405):
        app.exception_handler(status)(_no_such_page)
