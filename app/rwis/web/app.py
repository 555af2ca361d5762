"""The dashboard: its pages and the files that they load."""

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from rwis.errors import NotFoundError
from rwis.web.pages import actions, entrance, models, overview, report, sensor, station
from rwis.web.rendering import STATIC
from rwis.web.routes import pages

PAGES = (overview, sensor, station, report, models, actions, entrance)
_missing = pages()


@_missing.get("/ui/{rest:path}")
def no_such_page() -> None:
    raise NotFoundError("There is no such page.")


def mount(app: FastAPI) -> None:
    """The API holds the plain names, so every page but the overview is under /ui."""
    app.mount("/ui/static", StaticFiles(directory=STATIC))
    for part in PAGES:
        app.include_router(part.router)
    app.include_router(_missing)
