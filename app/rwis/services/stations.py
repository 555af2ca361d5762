"""Stations, each with its sensors' statuses rolled up."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache
from operator import attrgetter
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa
from numpy.typing import NDArray
from pydantic import Field, TypeAdapter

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
from rwis.store.frames import listed
from rwis.store.selection import Selection
from rwis.weather.sensors import Mask, Rows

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


_STATIONS = TypeAdapter(list[Station])
_FACTS = (
    "id",
    "name",
    "kind",
    "lat",
    "lon",
    "elevation",
    "district",
    "route",
    "milepost",
    "source",
    "retired_at",
)
_UNCHECKED = WORST_FIRST.index("unchecked")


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


@dataclass(frozen=True)
class Stations:
    """Many as a table, of which a page may describe only a few."""

    context: Context
    facts: pa.Table
    counts: NDArray[np.int64]
    """Stations by `WORST_FIRST`."""
    scored: Mask
    hour: int | None

    def __len__(self) -> int:
        return len(self.facts)

    def __iter__(self) -> Iterator[Station]:
        return iter(self[:])

    def __getitem__(self, part: slice) -> list[Station]:
        return _STATIONS.validate_python(self.take(np.arange(len(self))[part]).records())

    def take(self, places: Rows) -> "Stations":
        return replace(
            self, facts=self.facts.take(places), counts=self.counts[places], scored=self.scored[places]
        )

    @property
    def monitored(self) -> Mask:
        return np.asarray(pc.equal(self.facts["kind"], "rwis").to_numpy(), bool)

    @property
    def retired(self) -> Mask:
        return np.asarray(self.facts["retired_at"].is_valid().to_numpy(), bool)

    @property
    def worst(self) -> Rows:
        """Each one's status, as its place in `WORST_FIRST`."""
        return np.where(self.counts.any(axis=1), (self.counts > 0).argmax(axis=1), _UNCHECKED)

    def records(self) -> Iterator[dict[str, Any]]:
        """The fields of each `Station`."""
        context, names = self.context, (*self.facts.column_names, "status", "counts")
        ages = [
            {
                "as_of": context.time(hour),
                "stale": context.overdue(hour),
                "simulated": context.service.simulated,
            }
            for hour in (None, self.hour)
        ]
        columns = {name: listed(self.facts[name]) for name in self.facts.column_names}
        columns["retired_at"] = [time and context.time(time) for time in columns["retired_at"]]
        statuses = (WORST_FIRST[place] for place in self.worst.tolist())
        counts = map(cache(_by_status), map(tuple, self.counts.tolist()))
        for scored, *cells in zip(self.scored.tolist(), *columns.values(), statuses, counts, strict=True):
            yield dict(zip(names, cells, strict=True), **ages[scored])


def list_stations(context: Context, query: StationQuery) -> Page[Station]:
    """In order of id."""
    found = all_stations(context, query, after=query.cursor, limit=query.limit + 1)
    items, cursor = cut(found[:], query.limit, attrgetter("id"))
    return Page(items=list(items), next_cursor=cursor)


def all_stations(
    context: Context, query: StationFilter, *, after: str | None = None, limit: int | None = None
) -> Stations:
    connection = context.connection
    facts = sensor_lists.station_facts(
        connection, query.selection("variable"), _FACTS, after=after, limit=limit
    )
    ids = listed(facts["id"])
    between = (ids[0], ids[-1]) if ids and limit else None
    groups = sensor_lists.count_standings(connection, query.selection(), context.hour, between) if ids else ()
    places = {station: place for place, station in enumerate(ids)}
    every, unscored = [0] * len(ids), [0] * len(ids)
    counts = np.zeros((len(ids), len(WORST_FIRST)), np.int64)
    for station, standing, count, lacking in groups:
        if (place := places.get(station)) is None:
            continue  # It has just been added.
        if standing is None:
            every[place] = count
        else:
            counts[place, WORST_FIRST.index(status_of(standing))] += count
            unscored[place] += lacking
    counts[:, WORST_FIRST.index("ok")] += np.array(every, np.int64) - counts.sum(axis=1)
    return Stations(context, facts, counts, np.greater(every, unscored), sensor_lists.scored_hour(connection))


def get_station(context: Context, station: str) -> StationDetail:
    station_row(context, station)
    [summary] = all_stations(context, StationFilter.model_construct(station=[station]))
    sensors = list_sensors(context, SensorQuery(station=[station], limit=MOST_ITEMS))
    return StationDetail(**dict(summary), sensors=sensors.items)


def station_map(context: Context, query: StationFilter) -> FeatureCollection:
    """GeoJSON (RFC 7946). A station with no position has no geometry."""
    features = []
    for one in all_stations(context, query).records():
        point = (
            None if one["lat"] is None or one["lon"] is None else {"coordinates": (one["lon"], one["lat"])}
        )
        features.append({"id": one["id"], "geometry": point, "properties": one})
    return FeatureCollection.model_validate({"features": features})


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


def _by_status(counts: tuple[int, ...]) -> dict[Status, int]:
    return {status: count for status, count in zip(WORST_FIRST, counts, strict=True) if count}
