"""The application: the API's routes, their documentation and the dashboard."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

from anyio import CapacityLimiter
from anyio.to_thread import current_default_thread_limiter
from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from rwis.api import alerts, exports, intake, maintenance, probes, sensors, stations, training
from rwis.api.gate import Gate
from rwis.api.metrics import Traffic
from rwis.api.problems import Problem, report_problems
from rwis.services.context import Service
from rwis.web.app import mount

_THREADS = 16
_PUSH_THREADS = 2
"""Pushes wait behind a running import. With threads of their own, they hold up no reader."""
_STATUS_THREADS = 3
"""A status is mostly Python. More threads only fight for the GIL, which lengthens the slowest answers."""
_ABOUT = """Which road weather sensors are broken, in what way and since when.

Every write needs a token with the role that its description names. Reads need a token unless the
service listens on loopback only, or the agency has chosen public reading."""
_SIMULATED = "**This network is simulated. None of its stations, readings or faults is real.**\n\n"
_JSON_PROBLEM = {"application/json": {"schema": {"$ref": "#/components/schemas/Problem"}}}
_PROBLEMS: dict[int | str, dict[str, Any]] = {
    "4XX": {"description": "The request cannot be met; `detail` says why.", "content": _JSON_PROBLEM},
    503: {"description": "The database is not available.", "model": Problem},
}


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
    app.state.pushes = CapacityLimiter(_PUSH_THREADS)
    app.state.statuses = CapacityLimiter(_STATUS_THREADS)
    app.add_middleware(Gate, traffic=app.state.traffic)
    report_problems(app)
    for part in (sensors, alerts, stations, maintenance, exports, intake, training, probes):
        app.include_router(part.router, responses=_PROBLEMS)
    mount(app)
    return app
