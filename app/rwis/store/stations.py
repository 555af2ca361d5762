"""Stations and their sensors: added by sources, moved and retired by operators."""

import math
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

import pandas as pd
import pyarrow as pa
import sqlalchemy as sa

from rwis.detection.verdicts import OperatorAction
from rwis.errors import ConflictError, InputError, NotFoundError
from rwis.store import dialect
from rwis.store.actions import add_order, end_order
from rwis.store.alerts import UNCLOSED, restamp_stations
from rwis.store.renames import under_current_ids
from rwis.store.scoring import mark_changed, next_hour, position
from rwis.store.tables import alerts, orders, sensors, stations
from rwis.weather.sensors import sensor_id
from rwis.weather.stations import NUMBER_COLUMNS, TEXT_COLUMNS, station_table
from rwis.weather.variables import variable_of

SAME_PLACE_KM = 2.0
"""Lists round positions differently: two decimals are off by up to 0.8 km each."""
_FACTS = (*TEXT_COLUMNS, *NUMBER_COLUMNS)
_PLACE = ("lat", "lon", "elevation")
_LISTED = ("name", "district", "route", "milepost", "elevation")
"""What a stations file corrects for a feed's station. Positions differ by rounding; kinds by default."""
_KM_PER_DEGREE = 111.2


def load_stations(connection: sa.Connection) -> pd.DataFrame:
    """The stations table of `weather.stations`, retired stations included."""
    query = sa.select(stations.c.id, *(stations.c[name] for name in _FACTS))
    kinds = dict.fromkeys(("station", *TEXT_COLUMNS), pa.string()) | dict.fromkeys(
        NUMBER_COLUMNS, pa.float64()
    )
    return station_table(dialect.fetch(connection, query, pa.schema(kinds)).to_pandas())


def station_numbers(connection: sa.Connection, ids: Iterable[str] | None = None) -> dict[str, int]:
    query = sa.select(stations.c.id, stations.c.number).order_by(stations.c.number)
    if ids is not None:
        query = query.where(dialect.among(connection, stations.c.id, ids))
    found = dialect.fetch(connection, query, pa.schema({"id": pa.string(), "number": pa.int32()}))
    return dict(zip(found["id"].to_pylist(), found["number"].to_numpy().tolist(), strict=True))


def count_sensors(connection: sa.Connection) -> int:
    return connection.execute(sa.select(sa.func.count()).select_from(sensors)).scalar_one()


def clashes(connection: sa.Connection, table: pd.DataFrame, source: str | None = None) -> dict[str, str]:
    """The stations whose id another source holds at another place, each with a sentence that says so."""
    given = _given(under_current_ids(connection, table), source)
    return _clashes(given, _stored(connection, given), source)


def save_stations(
    connection: sa.Connection, table: pd.DataFrame, source: str | None = None, *, by_hand: bool = False
) -> None:
    """Add stations, and update what the table says of known ones. An empty cell erases nothing.

    A table that comes `by_hand`, and not along with readings, also overrules earlier edits.
    """
    dialect.take_turn(connection, "intake")
    given = _given(under_current_ids(connection, table), source)
    stored = _stored(connection, given)
    misplaced = _misplaced(connection)
    trusted = {name: row for name, row in stored.items() if source or name not in misplaced}
    if refused := _clashes(given, trusted, source):
        more = f" So is it with {len(refused) - 1} more." if len(refused) > 1 else ""
        raise ConflictError(
            f"{next(iter(refused.values()))}{more} If these are different stations, give one source a "
            "prefix; if a station has moved, run `rwis station move`."
        )
    blank = dict.fromkeys(_FACTS) | {"kind": "rwis"}
    if new := [blank | facts | {"id": name} for name, facts in given.items() if name not in stored]:
        connection.execute(stations.insert(), new)
    edited = []
    for name, row in stored.items():
        changes = _changes(given[name], row, source, by_hand)
        if changes:
            connection.execute(stations.update().where(stations.c.id == name).values(changes))
            edited.append(name)
        if changes.keys() & _PLACE:
            moved = km_apart(row | changes, row) > SAME_PLACE_KM and name not in misplaced
            _note_new_place(connection, name, source, moved=moved)
    restamp_stations(connection, edited)


def correct_station(connection: sa.Connection, name: str, facts: dict[str, Any], how: str = "edit") -> None:
    """Set facts that no feed changes back; nor, after an "edit", a file or push of readings."""
    corrected = (_locked(connection, name).corrected or {}) | dict.fromkeys(facts, how)
    connection.execute(stations.update().where(stations.c.id == name).values(**facts, corrected=corrected))
    restamp_stations(connection, [name])


def enrol_sensors(connection: sa.Connection, columns: dict[str, list[str]]) -> None:
    """List the sensors that these stations have in each column. The caller has the turn "intake"."""
    names = {station for having in columns.values() for station in having}
    if not names:
        return
    query = sa.select(sensors.c.id).where(dialect.among(connection, sensors.c.station, names))
    known = set(dialect.fetch(connection, query, pa.schema({"id": pa.string()}))["id"].to_pylist())
    for column, having in columns.items():
        variable = variable_of(column)
        if variable and (new := {s: sensor for s in having if (sensor := sensor_id(s, column)) not in known}):
            same = {"column": [column] * len(new), "variable": [variable.name] * len(new)}
            dialect.append(
                connection, sensors, pa.table({"id": list(new.values()), "station": list(new)} | same)
            )


def move_station(
    connection: sa.Connection, name: str, lat: float, lon: float, elevation: float | None, actor: str | None
) -> None:
    """Set a position that outranks its source's. At another site, the sensors' baselines start afresh."""
    if not (-90 <= lat <= 90 and -180 <= lon <= 180 and -500 <= (elevation or 0) <= 9000):
        raise InputError(
            "Give latitude (-90 to 90) and longitude (-180 to 180) in degrees, and height in metres."
        )
    before = _locked(connection, name)
    place = {"lat": lat, "lon": lon}
    moved = km_apart(place, before._asdict()) > SAME_PLACE_KM and name not in _misplaced(connection)
    height = before.elevation if elevation is None and not moved else elevation
    update = stations.update().where(stations.c.id == name)
    connection.execute(update.values(**place, elevation=height, moved_at=datetime.now(UTC)))
    _note_new_place(connection, name, actor, moved=moved)
    restamp_stations(connection, [name])


def retire_station(connection: sa.Connection, name: str, actor: str | None) -> None:
    """Stop scoring a station and missing it. Its history stays."""
    if _locked(connection, name).retired_at is None:
        connection.execute(
            stations.update().where(stations.c.id == name).values(retired_at=datetime.now(UTC))
        )
        add_order(connection, OperatorAction("retired", name, None, next_hour(connection)), actor)
        restamp_stations(connection, [name])


def restore_station(connection: sa.Connection, name: str) -> None:
    _locked(connection, name)
    connection.execute(stations.update().where(stations.c.id == name).values(retired_at=None))
    retirements = sa.select(orders.c.id).where(orders.c.station == name, orders.c.action == "retired")
    for number in connection.scalars(retirements).all():
        end_order(connection, number, next_hour(connection))
    restamp_stations(connection, [name])


def _misplaced(connection: sa.Connection) -> set[str]:
    """Stations whose readings contradict their position: a new one corrects the record, and is no move."""
    doubted = alerts.c.state.in_(UNCLOSED), alerts.c.cause == "wrong_place"
    return set(connection.scalars(sa.select(alerts.c.station).where(*doubted)))


def _note_new_place(connection: sa.Connection, name: str, actor: str | None, *, moved: bool) -> None:
    """A move counts from the next hour. A correction has the last one scored again, to take effect now."""
    if moved:
        add_order(connection, OperatorAction("moved", name, None, next_hour(connection)), actor, "Moved.")
    elif (stop := position(connection).stop) is not None:
        mark_changed(connection, stop - 1, stop - 1)


def _locked(connection: sa.Connection, name: str) -> sa.Row[Any]:
    dialect.take_turn(connection, "intake")
    row = connection.execute(stations.select().where(stations.c.id == name)).first()
    if row is None:
        raise NotFoundError(f"There is no station {name!r}.")
    return row


def _changes(given: dict[str, Any], row: dict[str, Any], source: str | None, by_hand: bool) -> dict[str, Any]:
    """An edit outranks a stations file, and a stations file outranks the station's feed."""
    corrected = row["corrected"] or {}
    kept = {key for key, how in corrected.items() if source or (how == "edit" and not by_hand)}
    kept |= {*(_PLACE if row["moved_at"] else ()), *(["source"] if row["source"] else ())}
    changes = {key: value for key, value in given.items() if value != row[key] and key not in kept}
    if row["source"] and not source and (listed := changes.keys() & _LISTED):
        changes["corrected"] = corrected | dict.fromkeys(listed, "file")
    return changes


def _given(table: pd.DataFrame, source: str | None) -> dict[str, dict[str, Any]]:
    table = table.assign(source=source) if source else table
    given: dict[str, dict[str, Any]] = {name: {} for name in table["station"].tolist()}
    for key in table.columns.intersection(list(_FACTS)):
        known = table[table[key].notna()]
        for name, fact in zip(known["station"].tolist(), known[key].tolist(), strict=True):
            given[name][key] = fact
    return given


def _stored(connection: sa.Connection, ids: Iterable[str]) -> dict[str, dict[str, Any]]:
    query = stations.select().where(dialect.among(connection, stations.c.id, ids))
    return {row.id: row._asdict() for row in connection.execute(query)}


def _clashes(
    given: dict[str, dict[str, Any]], stored: dict[str, dict[str, Any]], source: str | None
) -> dict[str, str]:
    found = {}
    for name, row in stored.items():
        # A feed may move its own station, and may still list one where it stood before an operator did.
        own = source is not None and source == row["source"]
        if not own and (km := km_apart(given[name], row)) > SAME_PLACE_KM:
            origin = f"the feed {row['source']}" if row["source"] else "an earlier import"
            found[name] = f"Station {name} is already known from {origin}, {km:,.0f} km away."
    return found


def km_apart(one: dict[str, Any], other: dict[str, Any]) -> float:
    """Good for telling near from far; 0 where a position is unknown."""
    if any(place.get(key) is None for place in (one, other) for key in ("lat", "lon")):
        return 0.0
    east = ((one["lon"] - other["lon"] + 180) % 360 - 180) * math.cos(math.radians(one["lat"]))
    return _KM_PER_DEGREE * math.hypot(one["lat"] - other["lat"], east)
