"""Giving a station another id, in every table, and knowing it by its former ids afterwards."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import pandas as pd
import sqlalchemy as sa

from rwis.predictors.bundle import Bundle
from rwis.store import untallied
from rwis.store.tables import metadata, renames, scoring, sensors, stations
from rwis.weather.sensors import sensor_id, split_id
from rwis.weather.variables import variable_of


def list_renames(connection: sa.Connection) -> list[sa.Row[Any]]:
    return list(connection.execute(renames.select().order_by(renames.c.id)))


def current_ids(connection: sa.Connection) -> dict[str, str]:
    """By former id."""
    current: dict[str, str] = {}
    for row in list_renames(connection):
        current = {old: row.new if now == row.old else now for old, now in current.items() if old != row.new}
        current[row.old] = row.new
    return current


def under_current_ids(connection: sa.Connection, table: pd.DataFrame) -> pd.DataFrame:
    """An old export, or a feed's stale list, must not bring a former id back as another station."""
    current = current_ids(connection)
    if current and table["station"].isin(current).any():
        return table.assign(station=table["station"].astype("str").replace(current))
    return table


def change_id(connection: sa.Connection, old: str, new: str) -> None:
    """`new` is free. The big tables go by the station's number, which stays."""
    row = connection.execute(stations.select().where(stations.c.id == old)).one()._asdict()
    own = [one._asdict() for one in connection.execute(sensors.select().where(sensors.c.station == old))]
    ids = {one["id"]: sensor_id(new, one["column"]) for one in own}
    # Foreign keys do not follow a change, so both ids exist while the rows move over.
    connection.execute(stations.insert().values(row | {"id": new, "number": -row["number"]}))
    if own:
        connection.execute(sensors.insert(), [one | {"id": ids[one["id"]], "station": new} for one in own])
    for name, changes in (("station", {old: new}), ("sensor", ids)):
        for column in _columns(name, sa.Text):
            if changes and column.table is not sensors:
                update = column.table.update().where(column.in_(changes))
                connection.execute(update.values({name: sa.case(changes, value=column)}))
    connection.execute(sensors.delete().where(sensors.c.station == old))
    connection.execute(stations.delete().where(stations.c.id == old))
    connection.execute(stations.update().where(stations.c.id == new).values(number=row["number"]))
    for other, neighbours in connection.execute(sa.select(sensors.c.id, sensors.c.neighbours)).all():
        if any(one in ids for one in neighbours or ()):
            renamed = [ids.get(one, one) for one in neighbours]
            connection.execute(sensors.update().where(sensors.c.id == other).values(neighbours=renamed))


def record_rename(
    connection: sa.Connection, old: str, new: str, displaced: str | None, actor: str | None
) -> None:
    connection.execute(
        renames.insert().values(old=old, new=new, displaced=displaced, at=datetime.now(UTC), actor=actor)
    )


def change_source(connection: sa.Connection, station: str, source: str) -> None:
    connection.execute(stations.update().where(stations.c.id == station).values(source=source))


def interrupt_scoring(connection: sa.Connection) -> None:
    """A scoring job that is under way holds the old id. It finds the revision changed, and is run again."""
    connection.execute(scoring.update().values(revision=scoring.c.revision + 1))


def delete_history(connection: sa.Connection, number: int) -> None:
    """A station's readings, and all that is kept about them under its number."""
    untallied.mark_stored(connection, [number])
    for column in _columns("station", sa.Integer):
        connection.execute(column.table.delete().where(column == number))


def with_current_ids(bundle: Bundle, history: list[sa.Row[Any]]) -> Bundle:
    """A model or a checkpoint, which is never rewritten, as if it had been made after these renames."""
    for row in history:
        ids = bundle.facts["sensors"]
        if any(split_id(sensor)[0] == row.old for sensor in ids):
            names = {row.old: row.new} | ({row.new: row.displaced} if row.displaced else {})
            moved = {
                sensor: sensor_id(names[station], column)
                for sensor in ids
                for station, column in [split_id(sensor)]
                if station in names and variable_of(column)
            }
            facts = _renamed(bundle.facts, moved)
            if facts.get("only"):
                facts["only"] = [names.get(station, station) for station in facts["only"]]
            bundle = Bundle(facts, _rekeyed(bundle.arrays, moved), _rekeyed(bundle.estimators, moved))
    return bundle


def _renamed(value: Any, moved: dict[str, str]) -> Any:
    if isinstance(value, dict):
        return {moved.get(key, key): _renamed(item, moved) for key, item in value.items()}
    if isinstance(value, list):
        return [_renamed(item, moved) for item in value]
    return moved.get(value, value) if isinstance(value, str) else value


def _rekeyed(items: dict[str, Any], moved: dict[str, str]) -> dict[str, Any]:
    """A key is the names of its parts, joined by dots, and may end in a sensor's id."""

    def current(key: str) -> str:
        old = next((sensor for sensor in moved if key.endswith(f".{sensor}")), None)
        return key if old is None else key.removesuffix(old) + moved[old]

    return {current(key): item for key, item in items.items()}


def _columns(name: str, kind: type) -> Iterator[sa.Column[Any]]:
    columns = (table.c[name] for table in metadata.sorted_tables if name in table.c)
    return (column for column in columns if isinstance(column.type, kind))
