"""One station with all its sensors, and the work order for a visit to it."""

from fastapi import Response

from rwis.services.alerts import Findings, get_alert, list_incidents
from rwis.services.maintenance import WindowQuery, list_windows
from rwis.services.stations import WORST_FIRST, get_station
from rwis.weather.variables import VARIABLES
from rwis.web.routes import pages
from rwis.web.sparklines import sparklines
from rwis.web.visits import Reader, Visit

router = pages()


@router.get("/ui/stations/{id:path}")
def station_page(visit: Reader, id: str) -> Response:
    return _page(visit, id, "station.html")


@router.get("/ui/work-orders/{id:path}")
def work_order(visit: Reader, id: str) -> Response:
    return _page(visit, id, "work_order.html")


def _page(visit: Visit, id: str, template: str) -> Response:
    with visit.read() as context:
        station, order = get_station(context, id), list(VARIABLES)
        station.sensors.sort(key=lambda one: (WORST_FIRST.index(one.status), order.index(one.variable)))
        incidents = list_incidents(context, Findings(station=[id])).items
        return visit.page(
            context,
            template,
            station=station,
            incidents=incidents,
            sparklines=sparklines(context, incidents),
            notes={
                one.id: [
                    step for alert in one.alerts for step in get_alert(context, alert.id).trail if step.note
                ]
                for one in incidents
            },
            windows=list_windows(context, WindowQuery(station=[id])).items,
        )
