"""One station with all its sensors, and the work order for a visit to it."""

from fastapi import Response

from rwis.services.context import Context
from rwis.services.incidents import IncidentDetail, IncidentFilter, detailed, find_incidents, shown
from rwis.services.maintenance import WindowQuery, list_windows
from rwis.services.register.instruments import InstrumentFilter, find_instruments
from rwis.services.stations import WORST_FIRST, StationDetail, get_station
from rwis.store.actions import work_done
from rwis.weather.variables import VARIABLES
from rwis.web.routes import pages
from rwis.web.sparklines import sparklines
from rwis.web.visits import Reader

router = pages()
_NO_TRUCK = ("outage", "desk")


@router.get("/ui/stations/{id:path}")
def station_page(visit: Reader, id: str) -> Response:
    with visit.read() as context:
        station = _station(context, id)
        incidents = shown(context, find_incidents(context, IncidentFilter(station=[id])), most_alerts=1)
        return visit.page(
            context,
            "station.html",
            station=station,
            incidents=incidents,
            sparklines=sparklines(context, incidents),
            windows=list_windows(context, WindowQuery(station=[id])).items,
        )


@router.get("/ui/work-orders/{id:path}")
def work_order(visit: Reader, id: str) -> Response:
    with visit.read() as context:
        station = _station(context, id)
        query = IncidentFilter(station=[id], state=["open", "acknowledged", "resolved", "dismissed"])
        found = find_incidents(context, query)
        kept = [one for one in found if one.row.queue or one.row.family != "outage"]
        incidents = detailed(context, kept, most_alerts=1)
        jobs = [one for one in incidents if one.queue and one.queue not in _NO_TRUCK]
        return visit.page(
            context,
            "work_order.html",
            station=station,
            jobs=jobs,
            records={
                one.instrument: " ".join(filter(None, (one.make, one.model, one.serial)))
                for one in find_instruments(context, InstrumentFilter(station=[id]))
            },
            others=[one for one in incidents if one.queue in _NO_TRUCK],
            earlier=[one for one in incidents if not one.queue and _attended(one)],
            work=work_done(context.connection, id, context.hour + 1),
            sparklines=sparklines(context, jobs),
        )


def _station(context: Context, id: str) -> StationDetail:
    station, order = get_station(context, id), list(VARIABLES)
    station.sensors.sort(key=lambda one: (WORST_FIRST.index(one.status), order.index(one.variable)))
    return station


def _attended(incident: IncidentDetail) -> bool:
    return any(step.actor and (step.note or step.action != "acknowledged") for step in incident.trail)
