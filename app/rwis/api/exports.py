from collections.abc import Iterator
from itertools import chain
from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse

from rwis.api.calls import Reader
from rwis.services import exports
from rwis.services.alerts import AlertFilter
from rwis.services.context import Service
from rwis.services.exports import ReadingExport

router = APIRouter(tags=["exports"])


class Csv(StreamingResponse):
    media_type = "text/csv"


@router.get("/alerts.csv", response_class=Csv, status_code=200)
def export_alerts(call: Reader, query: Annotated[AlertFilter, Query()]) -> Csv:
    """Every matching alert, newest first, safe to open in a spreadsheet."""
    service = call.admitted()
    return download(service, "alerts.csv", exports.export_alerts(service, query))


@router.get("/readings.csv", response_class=Csv, status_code=200)
def export_readings(call: Reader, query: Annotated[ReadingExport, Query()]) -> Csv:
    """Readings with their flags and their hours' verdicts; by default the last 24 scored hours."""
    service = call.admitted()
    return download(service, "readings.csv", exports.export_readings(service, query))


def download(service: Service, name: str, pieces: Iterator[bytes]) -> Csv:
    # The first piece is made here, while an error can still have its own status.
    first = next(pieces)
    prefix = "simulated-" if service.simulated else ""
    return Csv(
        chain([first], pieces), headers={"content-disposition": f'attachment; filename="{prefix}{name}"'}
    )
