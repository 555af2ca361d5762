"""Readings with their flags, for forecast systems: the newest of each sensor, and what has changed."""

from datetime import datetime, timedelta
from typing import Annotated, Any

import numpy as np
import pyarrow as pa
from pydantic import Field

from rwis.detection.flags.codes import FLAGS, Flag, failed_of, flags_of
from rwis.detection.flags.listing import Listing
from rwis.services.context import Context
from rwis.services.queries import MOST_ITEMS, Described, Name, Page, Places, StationKind, VariableName
from rwis.services.sensors import Value
from rwis.store.flag_days import last_sequence
from rwis.store.flags import best_values, changed_readings
from rwis.store.latest import find_latest
from rwis.weather.grid import instant_of, micros_of
from rwis.weather.sensors import Floats, Mask, Sensors
from rwis.weather.units import display
from rwis.weather.variables import VARIABLES

_USUAL_INTERVAL = timedelta(hours=1)
"""Of a sensor that has sent one reading."""
_DELIVERY = timedelta(minutes=30)
"""What a reading may take on its way from the station."""


class ReadingFilter(Places):
    sensor: list[Name] = Field([])
    variable: list[VariableName] = Field([])
    station_kind: list[StationKind] = Field([])


class LatestQuery(ReadingFilter):
    limit: int = Field(MOST_ITEMS, ge=1, le=MOST_ITEMS)
    cursor: Name | None = None
    """The `next_cursor` of the page before."""


class ChangesQuery(ReadingFilter):
    since: Annotated[int, Field(ge=0, lt=2**62)] | None = None
    """The `next_since` of the last call, or 0 for all that is stored. Without it, only `next_since` comes."""
    limit: int = Field(MOST_ITEMS, ge=1, le=MOST_ITEMS)
    """A page ends with the station's day that reaches this many readings."""
    cursor: Annotated[str, Field(pattern=r"^[0-9]{1,18}(\.[0-9]{1,9}){2}$")] | None = None
    """The `next_cursor` of the page before. Keep `since` as it was."""


class Reading(Described):
    sensor: str
    time: datetime
    observed: Value
    unit: str
    flag: Flag
    failed: list[str]
    """The checks that objected."""
    best: Value
    """The value to use: the reading if it is `good` or `unchecked`, else the estimate, else null."""


class LatestReading(Reading):
    stale: bool
    """The next reading is overdue."""


class ChangedReading(Reading):
    on_arrival: Flag
    """The flag that it got before any later reading was known."""


class LatestPage(Page[LatestReading]):
    simulated: bool


class ChangesPage(Page[ChangedReading]):
    next_since: int
    """Pass it as `since` next time. It moves on with the last page."""
    simulated: bool


def latest_readings(context: Context, query: LatestQuery) -> dict[str, Any]:
    """A `LatestPage` as plain values: thousands of models would take longer than all the rest."""
    table = find_latest(context.connection, query.selection(), query.cursor, query.limit + 1)
    more, table = len(table) > query.limit, table.slice(0, query.limit)
    codes = table["code"].to_numpy().astype(np.uint16)
    listing = Listing(
        Sensors(table["sensor"].to_pylist()),
        np.arange(len(table)),
        table["time"].cast(pa.int64()).to_numpy(),
        table["observed"].to_numpy(),
        codes,
        codes,
        table["estimate"].to_numpy(),
    )
    return {
        "items": _items(context, listing, "stale", _stale(context, table).tolist()),
        "next_cursor": listing.sensors.ids[-1] if more else None,
        "simulated": context.service.simulated,
    }


def reading_changes(context: Context, query: ChangesQuery) -> dict[str, Any]:
    """A `ChangesPage` as plain values."""
    # Read first: what commits meanwhile may then come twice, but is never passed over.
    newest = last_sequence(context.connection)
    since = newest if query.since is None else query.since
    after = tuple(map(int, query.cursor.split("."))) if query.cursor else None
    selection = query.selection("sensor", "variable")
    listings, rest = changed_readings(context.connection, selection, since, after, query.limit)
    items = []
    for listing in listings:
        wanted = listing.sensors.measuring(*(query.variable or VARIABLES))
        if query.sensor:
            wanted &= np.isin(listing.sensors.ids, query.sensor)
        some = listing[wanted[listing.sensor]]
        items += _items(
            context, some, "on_arrival", [FLAGS[one] for one in flags_of(some.on_arrival).tolist()]
        )
    return {
        "items": items,
        "next_cursor": rest and ".".join(map(str, rest)),
        "next_since": since if rest else newest,
        "simulated": context.service.simulated,
    }


def _stale(context: Context, table: pa.Table) -> Mask:
    """Two readings in a row are missing. Those of a feed can come no oftener than it is pulled."""
    interval = np.nan_to_num(table["interval_seconds"].to_numpy(), nan=_USUAL_INTERVAL.total_seconds())
    pulls = {
        feed.name: 60 * context.settings.minutes_between_pulls(feed) for feed in context.settings.all_feeds
    }
    interval = np.maximum(interval, [pulls.get(source, 0) for source in table["source"].to_pylist()])
    age = (micros_of(context.now) - table["time"].cast(pa.int64()).to_numpy()) / 1e6
    stale: Mask = age > 2 * interval + _DELIVERY.total_seconds()
    return stale


def _items(context: Context, listing: Listing, name: str, extra: list[Any]) -> list[dict[str, Any]]:
    """Each reading as a `Reading`, with one more field."""
    moments, moment = np.unique(listing.time, return_inverse=True)
    times = [context.time(instant_of(micros)) for micros in moments.tolist()]
    units = [display(variable, context.units).unit for variable in VARIABLES.values()]
    failed, failure = failed_of(listing.code)
    fields = (
        listing.sensor,
        moment,
        listing.sensors.variable_codes[listing.sensor],
        flags_of(listing.code),
        failure,
    )
    values = (
        _shown(context, listing, one) for one in (listing.observed, best_values(context.connection, listing))
    )
    ids = listing.sensors.ids
    return [
        {
            "sensor": ids[sensor],
            "time": times[time],
            "observed": observed,
            "unit": units[variable],
            "flag": FLAGS[flag],
            "failed": failed[checks],
            "best": best,
            name: more,
        }
        for sensor, time, variable, flag, checks, observed, best, more in zip(
            *(field.tolist() for field in fields), *values, extra, strict=True
        )
    ]


def _shown(context: Context, listing: Listing, metric: Floats) -> list[Any]:
    values = np.full(len(metric), None, object)
    codes = listing.sensors.variable_codes[listing.sensor]
    for code, variable in enumerate(VARIABLES.values()):
        rows = np.flatnonzero((codes == code) & ~np.isnan(metric))
        if variable.classes:
            values[rows] = np.array(variable.classes, object)[metric[rows].astype(int)]
        else:
            values[rows] = context.numbers(variable, metric[rows])
    return list(values)
