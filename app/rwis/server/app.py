"""The application: the API, its documentation and the dashboard."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from anyio.to_thread import current_default_thread_limiter
from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from rwis.api import app as api
from rwis.api.metrics import Traffic
from rwis.server.gate import Gate
from rwis.services.context import Service
from rwis.web import app as dashboard

_THREADS = 16
_ABOUT = """Which road weather sensors are broken, in what way and since when.

Every write needs a token with the role that its description names. Reads need a token too, unless the
agency has chosen public reading."""
_SIMULATED = "**This network is simulated. None of its stations, readings or faults is real.**\n\n"


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    # Requests beyond this wait their turn in order, rather than scramble for a connection.
    current_default_thread_limiter().total_tokens = _THREADS
    yield


def create_app(service: Service) -> FastAPI:
    app = FastAPIOffline(
        title="rwis-monitor" + (" (simulated network)" if service.simulated else ""),
        version=version("rwis-monitor"),
        description=(_SIMULATED if service.simulated else "") + _ABOUT,
        lifespan=_lifespan,
        redoc_url=None,
        static_url="/docs/files",
        # Swagger UI would otherwise send the document to a public validator.
        swagger_ui_parameters={"validatorUrl": None},
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.service, app.state.traffic = service, Traffic()
    app.add_middleware(Gate, traffic=app.state.traffic)
    api.mount(app)
    dashboard.mount(app)
    return app
