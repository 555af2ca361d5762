"""The API: its routes and its errors."""

from typing import Any

from anyio import CapacityLimiter
from fastapi import FastAPI

from rwis.api import (
    alerts,
    exports,
    incidents,
    intake,
    maintenance,
    probes,
    readings,
    register,
    reports,
    sensors,
    stations,
    training,
)
from rwis.api.problems import Problem, report_problems

_PUSH_THREADS = 2
"""Pushes wait behind a running import. With threads of their own, they hold up no reader."""
_STATUS_THREADS = 3
"""A status is mostly Python. More threads only fight for the GIL, which lengthens the slowest answers."""
_JSON_PROBLEM = {"application/json": {"schema": {"$ref": "#/components/schemas/Problem"}}}
_PROBLEMS: dict[int | str, dict[str, Any]] = {
    "4XX": {"description": "The request cannot be met; `detail` says why.", "content": _JSON_PROBLEM},
    503: {"description": "The database is not available.", "model": Problem},
}


def mount(app: FastAPI) -> None:
    app.state.pushes = CapacityLimiter(_PUSH_THREADS)
    app.state.statuses = CapacityLimiter(_STATUS_THREADS)
    report_problems(app)
    for part in (
        sensors,
        incidents,
        alerts,
        stations,
        register,
        reports,
        maintenance,
        exports,
        readings,
        intake,
        training,
        probes,
    ):
        app.include_router(part.router, responses=_PROBLEMS)
