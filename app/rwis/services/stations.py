"""Stations, each with its sensors' statuses rolled up."""

from collections import Counter, defaultdict
from datetime import datetime
from operator import itemgetter
from typing import Literal

import sqlalchemy as sa
from pydantic import Field

from rwis.detection.verdicts import Status
from rwis.errors import NotFoundError
from rwis.services.context import Context
from rwis.services.queries import (
    MOST_ITEMS,
    Described,
    Page,
    PagedById,
    Places,
    StationKind,
    VariableName,
    cut,
)
from rwis.services.sensors import Sensor, SensorQuery, list_sensors, status_of
from rwis.store import sensor_lists
from rwis.store.selection import Selection

WORST_FIRST: tuple[Status, ...] = ("faulty", "silent", "suspect", "maintenance", "ok", "unchecked")


class Station(Described):
    id: str
    name: str | None
    kind: StationKind
    lat: float | None
    lon: float | None
    elevation: float | None
    """In metres, whatever the units."""
    district: str | None
    route: str | None
    milepost: float | None
    source: str | None
    """The feed that delivers it."""
    retired_at: datetime | None
    status: Status
    """The first of faulty, silent, suspect, maintenance, ok and unchecked that one of its sensors has."""
    counts: dict[Status, int]
    """Its sensors, by status."""
    as_of: datetime | None
    stale: bool
    simulated: bool


class StationDetail(Station):
    sensors: list[Sensor]


class StationFilter(Places):
    station_kind: list[StationKind] = Field([])
    variable: list[VariableName] = Field([])
    """Roll up these variables only."""


class StationQuery(StationFilter, PagedById):
    pass


class Point(Described):
    type: Literal["Point"] = "Point"
    coordinates: tuple[float, float]
    """Longitude and latitude."""


class Feature(Described):
    type: Literal["Feature"] = "Feature"
    id: str
    geometry: Point | None
    properties: Station


class FeatureCollection(Described):
    type: Literal["FeatureCollection"] = "FeatureCollection"
    features: list[Feature]


class Choices(Described):
    """What there is to filter by."""

    district: list[str]
    route: list[str]
    variable: list[str]


def list_stations(context: Context, query: StationQuery) -> Page[Station]:
    """In order of id."""
    selection = query.selection("variable")
    found = sensor_lists.find_stations(
        context.connection, selection, after=query.cursor, limit=query.limit + 1
    )
    rows, cursor = cut(found, query.limit, itemgetter("id"))
    return Page(items=_rolled_up(context, list(rows), query.selection()), next_cursor=cursor)


def all_stations(context: Context, query: StationFilter) -> list[Station]:
    rows = sensor_lists.find_stations(context.connection, query.selection("variable"))
    return _rolled_up(context, rows, query.selection())


def get_station(context: Context, station: str) -> StationDetail:
    [summary] = _rolled_up(context, [station_row(context, station)], Selection())
    sensors = list_sensors(context, SensorQuery(station=[station], limit=MOST_ITEMS))
    return StationDetail(**dict(summary), sensors=sensors.items)


def station_map(context: Context, query: StationFilter) -> FeatureCollection:
    """GeoJSON (RFC 7946). A station with no position has no geometry."""
    features = []
    for one in all_stations(context, query):
        point = None if one.lat is None or one.lon is None else Point(coordinates=(one.lon, one.lat))
        features.append(Feature(id=one.id, geometry=point, properties=one))
    return FeatureCollection(features=features)


def count_monitored(context: Context) -> Counter[Status]:
    """The sensors of RWIS stations that are in service, by status."""
    counts: Counter[Status] = Counter()
    monitored = Selection({"station_kind": ["rwis"]})
    for standing, count in sensor_lists.total_standings(context.connection, monitored, context.hour).items():
        if standing != "retired":
            counts[status_of(standing)] += count
    return counts


def choices(context: Context) -> Choices:
    return Choices(**sensor_lists.values_in_use(context.connection))


def station_row(context: Context, station: str) -> sa.RowMapping:
    rows = sensor_lists.find_stations(context.connection, Selection({"station": [station]}))
    if not rows:
        raise NotFoundError(f"There is no station {station!r}.")
    return rows[0]


def _rolled_up(context: Context, rows: list[sa.RowMapping], selection: Selection) -> list[Station]:
    if not rows:
        return []
    counts: dict[str, dict[Status, int]] = defaultdict(dict)
    hours: dict[str, int] = {}
    between = rows[0]["id"], rows[-1]["id"]
    groups = sensor_lists.count_standings(context.connection, selection, context.hour, between)
    for station, standing, count, hour in groups:
        own, status = counts[station], status_of(standing)
        own[status] = own.get(status, 0) + count
        if hour is not None:
            hours[station] = hour
    names = list(rows[0])
    ages = {
        hour: {"as_of": context.time(hour), "stale": context.overdue(hour)}
        for hour in {None, *hours.values()}
    }
    return [
        Station.model_validate(
            {
                **dict(zip(names, row.values(), strict=True)),
                **ages[hours.get(row["id"])],
                "retired_at": context.time(row["retired_at"]),
                "status": min(counts[row["id"]], key=WORST_FIRST.index, default="unchecked"),
                "counts": counts[row["id"]],
                "simulated": context.service.simulated,
            }
        )
        for row in rows
    ]
