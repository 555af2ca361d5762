"""The register, one instrument's life, and the forms that a technician uses on site."""

from fastapi import Response
from starlette.datastructures import UploadFile

from rwis.errors import InputError
from rwis.services import incident_actions
from rwis.services.incident_actions import NewIncident
from rwis.services.incidents import IncidentFilter, find_incidents, shown
from rwis.services.register import field_checks, instruments, spreadsheet
from rwis.services.register.field_checks import NewFieldCheck
from rwis.services.register.instruments import InstrumentFilter, NewInstrument, Record
from rwis.services.register.life import instrument_detail
from rwis.services.register.renaming import NewId, rename_station
from rwis.services.stations import choices, get_station
from rwis.weather.field_checks import SHARES
from rwis.weather.units import display
from rwis.weather.variables import VARIABLES
from rwis.web.paging import leaf
from rwis.web.rendering import page_url
from rwis.web.routes import pages
from rwis.web.sparklines import sparklines
from rwis.web.visits import Admin, Operator, Reader, back_to_form

router = pages()
_ROWS = 100


@router.get("/ui/instruments")
def register_page(visit: Reader) -> Response:
    query = visit.query(InstrumentFilter)
    with visit.read() as context:
        rows = leaf(visit, instruments.find_instruments(context, query), _ROWS)
        return visit.page(context, "instruments.html", query=query, choices=choices(context), rows=rows)


@router.get("/ui/instruments.csv")
def register_csv(visit: Reader) -> Response:
    with visit.read() as context:
        return visit.download(
            "instruments.csv", spreadsheet.export_register(context, visit.query(InstrumentFilter))
        )


@router.post("/ui/instruments/import")
def import_register(visit: Operator) -> Response:
    upload, order = visit.form.get("file"), visit.form.get("date_order")
    if not isinstance(upload, UploadFile):
        raise InputError("Choose a file to import.")
    with upload.file as file, visit.write() as context:
        done = spreadsheet.import_register(context, file.read(), order if order in ("dmy", "mdy") else None)
    return visit.back("imported-part" if done.unused else "imported")


@router.get("/ui/instruments/{id:path}")
def instrument_page(visit: Reader, id: str) -> Response:
    with visit.read() as context:
        one = instrument_detail(context, id)
        station = get_station(context, one.station)
        found = find_incidents(context, IncidentFilter(station=[one.station], instrument=[one.instrument]))
        incidents, order = shown(context, found, most_alerts=1), list(VARIABLES)
        sensors = [sensor for sensor in station.sensors if sensor.id in one.sensors]
        return visit.page(
            context,
            "instrument.html",
            one=one,
            station=station,
            sensors=sorted(sensors, key=lambda sensor: order.index(sensor.variable)),
            incidents=incidents,
            sparklines=sparklines(context, incidents),
            life=leaf(visit, one.life, _ROWS),
            variables=VARIABLES,
            shares=SHARES,
            display=display,
        )


@router.post("/ui/instruments/{id:path}/record")
def edit_instrument(visit: Operator, id: str) -> Response:
    with visit.write() as context:
        instruments.edit_instrument(context, id, visit.sent(Record, **visit.emptied(Record)))
    return visit.back("recorded")


@router.post("/ui/instruments/{id:path}/replaced")
def replace_instrument(visit: Operator, id: str) -> Response:
    with visit.write() as context:
        instruments.replace_instrument(context, id, visit.sent(NewInstrument))
    return visit.back("replaced")


@router.post("/ui/field-checks")
def record_check(visit: Operator) -> Response:
    with visit.write() as context:
        check = field_checks.record_check(context, visit.sent(NewFieldCheck))
    return visit.back(f"check-{check.result}")


@router.post("/ui/faults")
def report_fault(visit: Operator) -> Response:
    with visit.write() as context:
        incident_actions.report_fault(context, visit.sent(NewIncident))
    return visit.back("reported")


@router.post("/ui/renames/{id:path}")
def rename(visit: Admin, id: str) -> Response:
    with visit.write() as context:
        station = rename_station(context, id, visit.sent(NewId))
    return back_to_form(visit.request, {"back": page_url(station.id, "stations")}, "renamed")
