"""The overview, and the lists of stations and sensors behind its map and its counts."""

from collections import Counter

from fastapi import Response

from rwis.detection.verdicts import Status
from rwis.services.incidents import IncidentFilter
from rwis.services.sensors import SensorQuery, list_sensors
from rwis.services.stations import WORST_FIRST, Station, StationFilter, all_stations, choices
from rwis.web.pages.incidents import listed_incidents
from rwis.web.paging import leaf
from rwis.web.routes import pages
from rwis.web.visits import Reader

router = pages()
_ROWS = 100


@router.get("/")
def overview(visit: Reader) -> Response:
    query = visit.query(StationFilter)
    with visit.read() as context:
        stations = [one for one in _having(all_stations(context, query), query) if one.retired_at is None]
        listed = listed_incidents(visit, context, visit.query(IncidentFilter))
        counts: Counter[Status] = Counter()
        for station in stations:
            if station.kind == "rwis":
                counts.update(station.counts)
        return visit.page(
            context,
            "overview.html",
            query=query,
            choices=choices(context),
            counts=counts,
            stations=stations,
            places=[
                (one.id, _mark(one), one.name, round(one.lat, 5), round(one.lon, 5), one.route, one.milepost)
                for one in stations
                if one.lat is not None and one.lon is not None
            ],
            **listed,
        )


@router.get("/ui/stations")
def station_list(visit: Reader) -> Response:
    query = visit.query(StationFilter)
    with visit.read() as context:
        stations = _having(all_stations(context, query), query)
        stations.sort(key=lambda one: (one.kind != "rwis", WORST_FIRST.index(one.status)))
        facts = {"query": query, "choices": choices(context), "stations": leaf(visit, stations, _ROWS)}
        return visit.page(context, "stations.html", **facts)


@router.get("/ui/sensors")
def sensor_list(visit: Reader) -> Response:
    asked = visit.query(SensorQuery)
    query = asked.model_copy(
        update={"limit": _ROWS, "station_kind": ["rwis"], "fitted": asked.fitted is not False}
    )
    with visit.read() as context:
        facts = {"query": query, "choices": choices(context), "sensors": list_sensors(context, query)}
        return visit.page(context, "sensors.html", **facts)


def _having(stations: list[Station], query: StationFilter) -> list[Station]:
    """Without those that lack the chosen variables."""
    return [station for station in stations if station.counts or not query.variable]


def _mark(station: Station) -> str:
    """A reference station is not the agency's to mend, whatever its status."""
    return station.status if station.kind == "rwis" else "reference"
