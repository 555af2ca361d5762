from anyio import to_thread
from fastapi import APIRouter, Request

from rwis.api.calls import Operator, Reader, Shown
from rwis.services import health, intake
from rwis.services.health import Feed
from rwis.services.intake import Receipt
from rwis.services.queries import Page
from rwis.sources.push import PUSH_SCHEMA

router = APIRouter(tags=["intake"])
_BODIES = {"application/json": {"schema": PUSH_SCHEMA}, "text/csv": {"schema": {"type": "string"}}}


@router.get("/feeds")
def list_feeds(call: Reader, view: Shown) -> Page[Feed]:
    """Each configured feed's last success, lag and error."""
    with call.read(view) as context:
        return health.list_feeds(context)


@router.post("/readings", openapi_extra={"requestBody": {"required": True, "content": _BODIES}})
async def push_readings(call: Operator, request: Request) -> Receipt:
    """Operator. A batch in metric units or as raw NTCIP 1204 values. Sending it again changes nothing."""
    body, kind = await request.body(), request.headers.get("content-type", "application/json")
    turns = request.app.state.pushes
    return await to_thread.run_sync(intake.push_readings, call.service, call.actor, body, kind, limiter=turns)
