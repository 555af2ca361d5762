from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from rwis.api.calls import Operator, Reader, Shown
from rwis.api.exports import Csv, download
from rwis.services.queries import Id, Page
from rwis.services.register import field_checks, instruments, spreadsheet
from rwis.services.register.field_checks import FieldCheck, FieldCheckQuery, NewFieldCheck
from rwis.services.register.instruments import (
    Instrument,
    InstrumentFilter,
    InstrumentQuery,
    NewInstrument,
    Record,
)
from rwis.services.register.life import InstrumentDetail, instrument_detail
from rwis.services.register.spreadsheet import Imported

router = APIRouter(tags=["register"])
_FILE = {"requestBody": {"required": True, "content": {"text/csv": {"schema": {"type": "string"}}}}}


@router.get("/instruments")
def list_instruments(call: Reader, query: Annotated[InstrumentQuery, Query()]) -> Page[Instrument]:
    """The instruments of monitored stations, in order of id."""
    with call.read(query) as context:
        return instruments.list_instruments(context, query)


@router.get("/instruments.csv", response_class=Csv, status_code=200)
def export_register(call: Reader, query: Annotated[InstrumentFilter, Query()]) -> Csv:
    """The register, to fill in and import again."""
    with call.read(query) as context:
        return download(
            context.service, "instruments.csv", iter([spreadsheet.export_register(context, query)])
        )


@router.post("/instruments.csv", openapi_extra=_FILE)
async def import_register(
    call: Operator, request: Request, date_order: Literal["dmy", "mdy"] | None = None
) -> Imported:
    """Operator. A CSV file or an Excel workbook, taken whole or not at all. An empty cell erases nothing."""
    file = await request.body()

    def store() -> Imported:
        with call.write() as context:
            return spreadsheet.import_register(context, file, date_order)

    return await run_in_threadpool(store)


@router.get("/instruments/{id:path}")
def get_instrument(call: Reader, id: str, view: Shown) -> InstrumentDetail:
    """An instrument with its life: incidents, visits, checks and replacements."""
    with call.read(view) as context:
        return instrument_detail(context, id)


@router.patch("/instruments/{id:path}")
def edit_instrument(call: Operator, id: str, view: Shown, body: Record) -> InstrumentDetail:
    """Operator. Correct its record."""
    with call.write(view) as context:
        instruments.edit_instrument(context, id, body)
        return instrument_detail(context, id)


@router.post("/instruments/{id:path}/replaced")
def replace_instrument(
    call: Operator, id: str, view: Shown, body: NewInstrument | None = None
) -> InstrumentDetail:
    """Operator. Record the new one, resolve the incidents of the old, and start its sensors afresh."""
    with call.write(view) as context:
        instruments.replace_instrument(context, id, body or NewInstrument())
        return instrument_detail(context, id)


@router.get("/field-checks")
def list_field_checks(call: Reader, query: Annotated[FieldCheckQuery, Query()]) -> Page[FieldCheck]:
    """Newest first."""
    with call.read(query) as context:
        return field_checks.list_checks(context, query)


@router.post("/field-checks", status_code=201)
def record_field_check(call: Operator, view: Shown, body: NewFieldCheck, response: Response) -> FieldCheck:
    """Operator. Compare a sensor with a reference. A failed check raises or confirms an incident."""
    with call.write(view) as context:
        check = field_checks.record_check(context, body)
    response.headers["location"] = f"/field-checks/{check.id}"
    return check


@router.get("/field-checks/{id}")
def get_field_check(call: Reader, id: Id, view: Shown) -> FieldCheck:
    """Ask again while its `result` is `pending`."""
    with call.read(view) as context:
        return field_checks.get_check(context, id)
