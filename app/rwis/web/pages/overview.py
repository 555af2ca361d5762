"""The overview, and the lists of stations and sensors behind its map and its counts."""

from collections import Counter
from itertools import compress

import numpy as np
from fastapi import Response

from rwis.services.context import Context
from rwis.services.incidents import IncidentFilter
from rwis.services.sensors import SensorQuery, list_sensors
from rwis.services.stations import WORST_FIRST, StationFilter, Stations, all_stations, choices
from rwis.store.frames import listed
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
        stations = _having(context, query)
        stations = stations.take(np.flatnonzero(~stations.retired))
        incidents = listed_incidents(visit, context, visit.query(IncidentFilter))
        counts = stations.counts[stations.monitored].sum(axis=0).tolist()
        return visit.page(
            context,
            "overview.html",
            query=query,
            choices=choices(context),
            counts=Counter(dict(zip(WORST_FIRST, counts, strict=True))),
            stations=stations,
            places=_places(stations),
            **incidents,
        )


@router.get("/ui/stations")
def station_list(visit: Reader) -> Response:
    query = visit.query(StationFilter)
    with visit.read() as context:
        stations = _having(context, query)
        stations = stations.take(np.lexsort((stations.worst, ~stations.monitored)))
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


def _having(context: Context, query: StationFilter) -> Stations:
    """Without those that lack the chosen variables."""
    stations = all_stations(context, query)
    return stations.take(np.flatnonzero(stations.counts.any(axis=1))) if query.variable else stations


def _places(stations: Stations) -> list[tuple[object, ...]]:
    """For the map. A reference station is not the agency's to mend, whatever its status."""
    marks = np.where(stations.monitored, np.array(WORST_FIRST)[stations.worst], "reference")
    lat, lon = (stations.facts[name].to_numpy().round(5) for name in ("lat", "lon"))
    ids, names, routes, mileposts = (
        listed(stations.facts[name]) for name in ("id", "name", "route", "milepost")
    )
    places = zip(ids, marks.tolist(), names, lat.tolist(), lon.tolist(), routes, mileposts, strict=True)
    return list(compress(places, (~np.isnan(lat + lon)).tolist()))
