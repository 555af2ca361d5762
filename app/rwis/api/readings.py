import hashlib
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic_core import to_json

from rwis.api.calls import Reader
from rwis.services import readings
from rwis.services.readings import ChangesPage, ChangesQuery, LatestPage, LatestQuery

router = APIRouter(tags=["readings"])


@router.get(
    "/readings/latest", response_model=LatestPage, responses={304: {"description": "Nothing has changed."}}
)
def latest_readings(call: Reader, request: Request, query: Annotated[LatestQuery, Query()]) -> Response:
    """Each sensor's newest reading, its flag and its best value. Send the `ETag` back as `If-None-Match`."""
    with call.read(query) as context:
        body = to_json(readings.latest_readings(context, query))
    # Of the body itself, since a reading goes stale without any change in the database.
    tag = f'"{hashlib.sha256(body).hexdigest()[:24]}"'
    headers = {"etag": tag, "cache-control": "private, no-cache"}
    if tag in request.headers.get("if-none-match", ""):
        return Response(status_code=304, headers=headers)
    return Response(body, headers=headers, media_type="application/json")


@router.get("/readings/changes", response_model=ChangesPage)
def reading_changes(call: Reader, query: Annotated[ChangesQuery, Query()]) -> Response:
    """The readings that came, were corrected or had their flag revised since an earlier call."""
    with call.read(query) as context:
        return Response(to_json(readings.reading_changes(context, query)), media_type="application/json")
