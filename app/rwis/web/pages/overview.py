"""The overview, and the lists of stations and sensors behind its map and its counts."""

from collections import Counter

from fastapi import Response

from rwis.detection.verdicts import Status
from rwis.services.alerts import Findings, Incident, list_incidents
from rwis.services.sensors import SensorQuery, list_sensors
from rwis.services.stations import WORST_FIRST, Station, StationFilter, all_stations, choices
from rwis.web.paging import leaf
from rwis.web.routes import pages
from rwis.web.sparklines import sparklines
from rwis.web.visits import Reader

router = pages()
_INCIDENTS, _ROWS = 25, 100


@router.get("/")
def overview(visit: Reader) -> Response:
    query = visit.query(StationFilter)
    with visit.read() as context:
        stations = [one for one in _having(all_stations(context, query), query) if one.retired_at is None]
        incidents = list_incidents(context, visit.query(Findings)).items
        visits = [incident for incident in incidents if _confirmed(incident)]
        shown = leaf(visit, visits + [one for one in incidents if not _confirmed(one)], _INCIDENTS)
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
            incidents=shown,
            trips=[one for one in shown.rows if _confirmed(one)],
            looks=[one for one in shown.rows if not _confirmed(one)],
            sparklines=sparklines(context, shown.rows),
            per_station=Counter(incident.station for incident in incidents),
            confirmed=len(visits),
            to_visit=len({incident.station for incident in visits}),
            unseen=sum(incident.state == "open" for incident in visits),
            stations=stations,
            places=[
                (one.id, _mark(one), one.name, round(one.lat, 5), round(one.lon, 5), one.route, one.milepost)
                for one in stations
                if one.lat is not None and one.lon is not None
            ],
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
    query = visit.query(SensorQuery).model_copy(update={"limit": _ROWS, "station_kind": ["rwis"]})
    with visit.read() as context:
        facts = {"query": query, "choices": choices(context), "sensors": list_sensors(context, query)}
        return visit.page(context, "sensors.html", **facts)


def _confirmed(incident: Incident) -> bool:
    """A short silence is not: most end by themselves."""
    return any(alert.confirmed_at for alert in incident.alerts)


def _having(stations: list[Station], query: StationFilter) -> list[Station]:
    """Without those that lack the chosen variables."""
    return [station for station in stations if station.counts or not query.variable]


def _mark(station: Station) -> str:
    """A reference station is not the agency's to mend, whatever its status."""
    return station.status if station.kind == "rwis" else "reference"
