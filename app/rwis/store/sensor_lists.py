"""Sensors and stations as they stand now: the newest verdict, and what has overruled it since."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from rwis.store import dialect
from rwis.store.alerts import UNCLOSED
from rwis.store.selection import Selection
from rwis.store.tables import alerts, model_versions, orders, sensors, stations, statuses


def _word(text: str) -> sa.ColumnElement[str]:
    """A constant written into the statement, where it costs nothing per request and the planner sees it."""
    return sa.literal_column(f"'{text}'", sa.Text)


def _one_of(column: sa.ColumnElement[Any], words: Sequence[str]) -> sa.ColumnElement[bool]:
    return column.in_([_word(word) for word in words])


_NOW = sa.bindparam("now", type_=sa.Integer)
_own = alerts.alias("own")
_ACTIVE_ALERT = (
    sa.select(_own.c.id)
    .where(_own.c.sensor == sensors.c.id, _one_of(_own.c.state.concat(_word("")), UNCLOSED))
    .with_only_columns(sa.func.max(_own.c.id + sa.literal_column("0")))
    .correlate(sensors)
    .scalar_subquery()
)  # The no-op arithmetic hides the indexes on state and id, which planners prefer to the sensor's.
_IN_MAINTENANCE = sa.exists().where(
    orders.c.station == sensors.c.station,
    orders.c.action == _word("maintenance"),
    sa.func.coalesce(orders.c.column, sensors.c.column) == sensors.c.column,
    orders.c.start <= _NOW,
    sa.or_(orders.c.stop.is_(None), orders.c.stop > _NOW),
)
_MODEL_DAMAGED = sa.exists().where(model_versions.c.live, model_versions.c.damage.is_not(None))
_CLOSED = sa.and_(
    stations.c.kind == _word("rwis"),
    _one_of(statuses.c.status, ("suspect", "faulty", "silent")),
    _ACTIVE_ALERT.is_(None),
)
# A status, or the name of the reason why the verdict does not stand.
_STANDING = sa.case(
    (stations.c.retired_at.is_not(None), _word("retired")),
    (_IN_MAINTENANCE, _word("maintenance")),
    (statuses.c.status.is_(None), _word("unscored")),
    (_CLOSED, _word("closed")),
    (sa.and_(statuses.c.status == _word("ok"), _MODEL_DAMAGED), _word("damaged")),
    else_=statuses.c.status,
)
OVERRULED = ("retired", "unscored", "closed", "damaged")

_SCORED = sensors.join(stations, sensors.c.station == stations.c.id).outerjoin(
    statuses, statuses.c.sensor == sensors.c.id
)
_SENSORS = sa.select(
    *sensors.c["id", "station", "column", "variable"],
    stations.c.name.label("station_name"),
    stations.c.kind.label("station_kind"),
    *statuses.c["hour", "version", "why", "observed", "expected", "low", "high"],
    _STANDING.label("standing"),
    _ACTIVE_ALERT.label("alert"),
).select_from(_SCORED)

_neighbour = dialect.JsonTexts(sensors.c.neighbours).table_valued("value")
_other, _site = sensors.alias("other"), stations.alias("site")
_KIND = (
    sa.select(_site.c.kind)
    .where(_other.c.id == _neighbour.c.value, _site.c.id == _other.c.station)
    .correlate(_neighbour)
    .scalar_subquery()
)
_SENSOR = _SENSORS.where(sensors.c.id == sa.bindparam("sensor")).add_columns(
    *statuses.c["regression", "observed_class", "classification", "hmm"],
    sensors.c.neighbours,
    sa.select(sa.func.aggregate_strings(_neighbour.c.value, "\n"))
    .where(_word("awos") == _KIND)
    .correlate(sensors)
    .scalar_subquery()
    .label("references"),
)


def find_sensor(connection: sa.Connection, sensor: str, now: int) -> sa.RowMapping | None:
    """Also the predictors, `neighbours`, and as lines of `references` those at AWOS sites."""
    return connection.execute(_SENSOR, {"sensor": sensor, "now": now}).mappings().first()


def find_sensors(
    connection: sa.Connection,
    selection: Selection,
    now: int,
    *,
    after: str | None = None,
    limit: int | None = None,
) -> list[sa.RowMapping]:
    """In order of id. Select by `standing`: a status, or one of `OVERRULED`."""
    query = _SENSORS.where(*_sensor_conditions(selection)).order_by(sensors.c.id).limit(limit)
    if after is not None:
        query = query.where(sensors.c.id > after)
    return list(connection.execute(query, {"now": now}).mappings())


def count_standings(
    connection: sa.Connection, selection: Selection, now: int, between: tuple[str, str] | None = None
) -> list[sa.RowMapping]:
    """`count` and newest `hour` by `station` and `standing`."""
    columns = (sensors.c.station, _STANDING.label("standing"), statuses.c.hour)
    each = sa.select(*columns).select_from(_SCORED).where(*_sensor_conditions(selection))
    if between is not None:
        each = each.where(sensors.c.station >= between[0], sensors.c.station <= between[1])
    rows = each.subquery()
    keys = rows.c["station", "standing"]
    query = sa.select(*keys, sa.func.count().label("count"), sa.func.max(rows.c.hour).label("hour"))
    return list(connection.execute(query.group_by(*keys), {"now": now}).mappings())


def find_stations(
    connection: sa.Connection, selection: Selection, *, after: str | None = None, limit: int | None = None
) -> list[sa.RowMapping]:
    query = sa.select(stations).where(*selection.conditions()).order_by(stations.c.id).limit(limit)
    if after is not None:
        query = query.where(stations.c.id > after)
    return list(connection.execute(query).mappings())


def edit_station(connection: sa.Connection, station: str, **facts: object) -> None:
    connection.execute(stations.update().where(stations.c.id == station).values(facts))


def values_in_use(connection: sa.Connection) -> dict[str, list[str]]:
    """Every district, route and variable that the network has."""
    return {
        column.name: sorted(connection.scalars(sa.select(column).where(column.is_not(None)).distinct()))
        for column in (stations.c.district, stations.c.route, sensors.c.variable)
    }


def _sensor_conditions(selection: Selection) -> list[sa.ColumnElement[bool]]:
    return selection.conditions(sensor=sensors.c.id, variable=sensors.c.variable, standing=_STANDING)
