"""Adding, correcting, moving and retiring stations."""

from typing import Annotated, Self

import pandas as pd
from pydantic import Field, model_validator

from rwis.errors import ConflictError, InputError
from rwis.services.actions import close_all, close_reports
from rwis.services.context import Context
from rwis.services.queries import Given, Name, StationKind
from rwis.services.stations import StationDetail, get_station, station_row
from rwis.sources.limits import ID_CHARACTERS
from rwis.store import sensor_lists, stations
from rwis.store.incidents.regroup import regroup
from rwis.store.renames import current_ids
from rwis.store.selection import Selection
from rwis.weather.stations import station_table

_PLACE = {"lat", "lon", "elevation"}
StationId = Annotated[
    str, Field(max_length=ID_CHARACTERS, pattern=r"^[^\x00-\x20]([^\x00-\x1f]*[^\x00-\x20])?$")
]


class StationFacts(Given):
    """What is left out stays as it is. A null clears a name, district, route or milepost."""

    name: Name | None = None
    kind: StationKind = "rwis"
    lat: float | None = Field(None, ge=-90, le=90)
    lon: float | None = Field(None, ge=-180, le=180)
    elevation: float | None = Field(None, ge=-500, le=9000)
    """In metres."""
    district: Name | None = None
    route: Name | None = None
    milepost: float | None = None

    @model_validator(mode="after")
    def _whole_position(self) -> Self:
        if (self.lat is None) != (self.lon is None):
            raise ValueError("give both lat and lon")
        return self


class NewStation(StationFacts):
    id: StationId


def add_station(context: Context, new: NewStation) -> StationDetail:
    if sensor_lists.find_stations(context.connection, Selection({"station": [new.id]})):
        raise ConflictError(f"There is a station {new.id!r} already.")
    if holder := current_ids(context.connection).get(new.id):
        raise ConflictError(f"{new.id} is a former id of station {holder}.")
    table = pd.DataFrame([{"station": new.id, **new.model_dump(exclude={"id"})}])
    stations.save_stations(context.connection, station_table(table))
    facts = new.model_dump(exclude_unset=True, exclude_none=True, exclude={"id", *_PLACE})
    stations.correct_station(context.connection, new.id, facts, "file")
    return get_station(context, new.id)


def change_station(context: Context, station: str, facts: StationFacts) -> StationDetail:
    """What is given here outranks its feed's word. Moving far starts the sensors' baselines afresh."""
    row = station_row(context, station)
    if facts.lat is not None or facts.elevation is not None:
        lat, lon = (row["lat"], row["lon"]) if facts.lat is None else (facts.lat, facts.lon)
        if lat is None or lon is None:
            raise InputError("The station has no position yet; give lat and lon with the elevation.")
        stations.move_station(context.connection, station, lat, lon, facts.elevation, context.actor)
    if changes := facts.model_dump(exclude_unset=True, exclude=_PLACE):
        stations.correct_station(context.connection, station, changes)
    regroup(context.connection)
    return get_station(context, station)


def retire_station(context: Context, station: str) -> StationDetail:
    """Its history stays, and its open alerts are resolved."""
    stations.retire_station(context.connection, station, context.actor)
    close_all(context, Selection({"station": [station]}), "retired", None)
    close_reports(context, station, None, "retired", None, context.hour)
    return get_station(context, station)


def restore_station(context: Context, station: str) -> StationDetail:
    stations.restore_station(context.connection, station)
    return get_station(context, station)
