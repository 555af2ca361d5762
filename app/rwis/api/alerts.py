import zlib
from importlib.metadata import version
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from rwis.api.calls import Operator, Reader, Shown, reply
from rwis.services import actions, alerts
from rwis.services.actions import NewNote, Remark, Repair
from rwis.services.alerts import AlertDetail, AlertPage, AlertQuery
from rwis.services.queries import Id

router = APIRouter(tags=["alerts"])
_RELEASE = version("rwis-monitor")


@router.get(
    "/alerts",
    response_model=AlertPage,
    responses={304: {"description": "No alert has changed."}},
)
def list_alerts(call: Reader, request: Request, query: Annotated[AlertQuery, Query()]) -> Response:
    """Newest first, or with `since` in order of change. Send the `ETag` back as `If-None-Match`."""
    with call.read(query) as context:
        wording = f"{_RELEASE} {context.units} {context.zone} {request.scope['query_string']}"
        tag = f'"{alerts.alerts_revision(context)}-{zlib.crc32(wording.encode()):x}"'
        headers = {"etag": tag, "cache-control": "private, no-cache"}
        if tag in request.headers.get("if-none-match", ""):
            return Response(status_code=304, headers=headers)
        return reply(alerts.list_alerts(context, query), headers)


@router.get("/alerts/{id}")
def get_alert(call: Reader, id: Id, view: Shown) -> AlertDetail:
    """An alert with its trail of who did what and when."""
    with call.read(view) as context:
        return alerts.get_alert(context, id)


@router.post("/alerts/{id}/acknowledge")
def acknowledge(call: Operator, id: Id, view: Shown, body: Remark | None = None) -> AlertDetail:
    """Operator. Someone has seen it. The alert stays until the fault ends."""
    with call.write(view) as context:
        return actions.acknowledge(context, id, body or Remark())


@router.post("/alerts/{id}/resolve")
def resolve(call: Operator, id: Id, view: Shown, body: Repair | None = None) -> AlertDetail:
    """Operator. The fault was real and is put right. Only later readings can raise another alert."""
    with call.write(view) as context:
        return actions.resolve(context, id, body or Repair())


@router.post("/alerts/{id}/dismiss")
def dismiss(call: Operator, id: Id, view: Shown, body: Remark | None = None) -> AlertDetail:
    """Operator. It was no fault: what the sensor reads now is accepted as normal for it."""
    with call.write(view) as context:
        return actions.dismiss(context, id, body or Remark())


@router.post("/alerts/{id}/notes")
def add_note(call: Operator, id: Id, view: Shown, body: NewNote) -> AlertDetail:
    """Operator. Add a note to the trail, in any state."""
    with call.write(view) as context:
        return actions.add_note(context, id, body)
