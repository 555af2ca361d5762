from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.responses import JSONResponse

from rwis.api.calls import Admin, Reader, Shown, reply
from rwis.services import station_changes, stations
from rwis.services.queries import Page
from rwis.services.register import renaming
from rwis.services.register.renaming import NewId
from rwis.services.station_changes import NewStation, StationFacts
from rwis.services.stations import FeatureCollection, Station, StationDetail, StationFilter, StationQuery

router = APIRouter(tags=["stations"])


class GeoJson(JSONResponse):
    media_type = "application/geo+json"


@router.get("/stations")
def list_stations(call: Reader, query: Annotated[StationQuery, Query()]) -> Page[Station]:
    """Stations with their sensors' statuses rolled up, in order of id."""
    with call.read(query) as context:
        return stations.list_stations(context, query)


@router.get("/stations.geojson", response_model=FeatureCollection, response_class=GeoJson)
def station_map(call: Reader, query: Annotated[StationFilter, Query()]) -> Response:
    """Every matching station as a GeoJSON feature."""
    with call.read(query) as context:
        return reply(stations.station_map(context, query), {"content-type": GeoJson.media_type})


@router.get("/stations/{id:path}")
def get_station(call: Reader, id: str, view: Shown) -> StationDetail:
    """A station with all its sensors."""
    with call.read(view) as context:
        return stations.get_station(context, id)


@router.post("/stations", status_code=201)
def add_station(call: Admin, view: Shown, body: NewStation) -> StationDetail:
    """Admin. Its sensors appear with their first readings."""
    with call.write(view) as context:
        return station_changes.add_station(context, body)


@router.patch("/stations/{id:path}")
def change_station(call: Admin, id: str, view: Shown, body: StationFacts) -> StationDetail:
    """Admin. Correct or move a station. Moving over 2 km starts its sensors' baselines afresh."""
    with call.write(view) as context:
        return station_changes.change_station(context, id, body)


@router.post("/stations/{id:path}/retire")
def retire_station(call: Admin, id: str, view: Shown) -> StationDetail:
    """Admin. Stop scoring a station and resolve its alerts. Its history stays."""
    with call.write(view) as context:
        return station_changes.retire_station(context, id)


@router.post("/stations/{id:path}/restore")
def restore_station(call: Admin, id: str, view: Shown) -> StationDetail:
    """Admin. Score a retired station again."""
    with call.write(view) as context:
        return station_changes.restore_station(context, id)


@router.post("/stations/{id:path}/rename")
def rename_station(call: Admin, id: str, view: Shown, body: NewId) -> StationDetail:
    """Admin. Give it the id that its vendor now uses. Its history goes with it."""
    with call.write(view) as context:
        return renaming.rename_station(context, id, body)
