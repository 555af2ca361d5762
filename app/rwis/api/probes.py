from typing import Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4

from rwis.api import metrics
from rwis.api.calls import Reader, Shown
from rwis.incoming import service_of
from rwis.services import health
from rwis.services.health import Health, Readiness
from rwis.services.queries import Described

router = APIRouter(tags=["health"])


class Alive(Described):
    status: Literal["ok"] = "ok"
    simulated: bool


@router.get("/healthz")
async def alive(request: Request) -> Alive:
    """The process answers. Needs no token, and does not touch the database."""
    return Alive(simulated=service_of(request).simulated)


@router.get("/readyz", responses={503: {"model": Readiness, "description": "Not ready."}})
def ready(request: Request, response: Response) -> Readiness:
    """503 if the database is down or the live model is damaged. Needs no token."""
    answer = health.readiness(service_of(request))
    response.status_code = 200 if answer.ready else 503
    return answer


@router.get("/health")
def details(call: Reader, view: Shown) -> Health:
    """The checks of /readyz, with each feed's and job's own state and error."""
    with call.read(view) as context:
        return health.health(context)


@router.get("/metrics", response_class=PlainTextResponse)
def scrape(call: Reader, request: Request) -> Response:
    """For Prometheus."""
    text = metrics.exposition(call.admitted(), request.app.state.traffic)
    return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)
