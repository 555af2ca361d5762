"""Sensors and stations as they stand now: the newest verdict, and what has overruled it since."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import sqlalchemy as sa

from rwis.store import alert_lists
from rwis.store.alerts import UNCLOSED
from rwis.store.frames import frame
from rwis.store.lookup import Lookup, Row, word
from rwis.store.selection import Selection
from rwis.store.tables import WITH_A_REASON, alerts, model_versions, orders, sensors, stations, statuses
from rwis.weather.variables import VARIABLES


def _one_of(column: sa.ColumnElement[Any], words: Sequence[str]) -> sa.ColumnElement[bool]:
    return column.in_([word(one) for one in words])


_NOW = sa.bindparam("now", type_=sa.Integer)
_own = alerts.alias("own")
_ACTIVE_ALERT = (
    sa.select(_own.c.id)
    .where(_own.c.sensor == sensors.c.id, _one_of(_own.c.state.concat(word("")), UNCLOSED))
    .with_only_columns(sa.func.max(_own.c.id + sa.literal_column("0")))
    .correlate(sensors)
    .scalar_subquery()
)  # The no-op arithmetic hides the indexes on state and id, which planners prefer to the sensor's.
_MAINTENANCE_NOW = (
    orders.c.action == word("maintenance"),
    orders.c.start <= _NOW,
    orders.c.ended_at.is_(None),
    sa.or_(orders.c.stop.is_(None), orders.c.stop > _NOW),
)
_IN_MAINTENANCE = sa.exists().where(
    orders.c.station == sensors.c.station,
    sa.func.coalesce(orders.c.column, sensors.c.column) == sensors.c.column,
    *_MAINTENANCE_NOW,
)
_MODEL_DAMAGED = sa.exists().where(model_versions.c.live, model_versions.c.damage.is_not(None))


def _standing(alert: sa.ColumnElement[Any], in_maintenance: sa.ColumnElement[bool]) -> sa.ColumnElement[str]:
    """A status, or the name of the reason why the verdict does not stand."""
    accused = _one_of(statuses.c.status, ("suspect", "faulty", "silent"))
    return sa.case(
        (stations.c.retired_at.is_not(None), word("retired")),
        (in_maintenance, word("maintenance")),
        (statuses.c.status.is_(None), word("unscored")),
        (sa.and_(stations.c.kind == word("rwis"), accused, alert.is_(None)), word("closed")),
        (sa.and_(statuses.c.status == word("ok"), _MODEL_DAMAGED), word("damaged")),
        else_=statuses.c.status,
    )


_STANDING = _standing(alerts.c.id, _IN_MAINTENANCE)
# For counting a whole network: it looks for the alerts and orders of only the few sensors that may have any.
_AT_WORK = sensors.c.station.in_(sa.select(orders.c.station).where(*_MAINTENANCE_NOW))
_STANDING_OF_MANY = _standing(_ACTIVE_ALERT, sa.and_(_AT_WORK, _IN_MAINTENANCE))
_RETIRED = sa.select(stations.c.id).where(stations.c.retired_at.is_not(None)).correlate(None)
_UNUSUAL = sa.or_(
    statuses.c.status.is_distinct_from(word("ok")), sensors.c.station.in_(_RETIRED), _AT_WORK, _MODEL_DAMAGED
)
"""The standing of any other sensor is `ok`, which spares working it out."""
OVERRULED = ("retired", "unscored", "closed", "damaged")

_WITH_STATUS = sensors.join(stations, sensors.c.station == stations.c.id).outerjoin(
    statuses, statuses.c.sensor == sensors.c.id
)
_SCORED = _WITH_STATUS.outerjoin(alerts, alerts.c.id == _ACTIVE_ALERT)
_ALERT_NAMES = {f"alert_{column.name}": column.name for column in alert_lists.COLUMNS}
_SENSORS = sa.select(
    *sensors.c["id", "station", "column", "variable", "depth"],
    stations.c.name.label("station_name"),
    stations.c.kind.label("station_kind"),
    *statuses.c["hour", "version", "why", "observed", "expected", "low", "high", "detectable_error"],
    _STANDING.label("standing"),
    *(column.label(name) for column, name in zip(alert_lists.COLUMNS, _ALERT_NAMES, strict=True)),
).select_from(_SCORED)

_SENSOR = Lookup(
    _SENSORS.where(sensors.c.id == sa.bindparam("sensor")).add_columns(
        *statuses.c["regression", "observed_class", "classification", "hmm", "flagged"], sensors.c.neighbours
    )
)
_VARIABLES_IN_USE = sa.select(
    *(
        sa.select(sa.func.min(sensors.c.variable)).where(sensors.c.variable == word(name)).scalar_subquery()
        for name in VARIABLES
    )
)
_KINDS = sa.select(stations.c.id, stations.c.kind).where(stations.c.id.in_(sa.bindparam("ids")))


def find_sensor(connection: sa.Connection, sensor: str, now: int) -> Row | None:
    """Also its predictors and `neighbours`."""
    return _SENSOR(connection, sensor=sensor, now=now)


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


def find_reasons(
    connection: sa.Connection, selection: Selection, now: int
) -> Sequence[sa.Row[str, str, str]]:
    """The `station`, `column` and `why` of `find_sensors`. Select by `why`, too."""
    query = sa.select(sensors.c.station, sensors.c.column, statuses.c.why).select_from(_WITH_STATUS)
    return connection.execute(
        query.where(*_sensor_conditions(selection)).order_by(sensors.c.id), {"now": now}
    ).all()


def alert_in(sensor: Row) -> Row | None:
    """The open or acknowledged alert in a sensor's row."""
    return None if sensor["alert_id"] is None else {name: sensor[own] for own, name in _ALERT_NAMES.items()}


def count_standings(
    connection: sa.Connection, selection: Selection, now: int, between: tuple[str, str] | None = None
) -> Sequence[sa.Row[str, str | None, int, int]]:
    """For each station and standing: those two, the count of sensors, and of those that lack a verdict.

    With no standing it counts all the station's sensors. Those that no standing counts are `ok`.
    """
    where = _sensor_conditions(selection)
    if between is not None:
        where += [sensors.c.station >= between[0], sensors.c.station <= between[1]]
    each = sa.select(sensors.c.station, _STANDING_OF_MANY.label("standing"), statuses.c.hour)
    rows = each.select_from(_WITH_STATUS).where(_UNUSUAL, *where).subquery()
    keys, count = rows.c["station", "standing"], sa.func.count()
    unusual = sa.select(*keys, count, count - sa.func.count(rows.c.hour)).group_by(*keys)
    every: sa.Select[*tuple[Any, ...]] = sa.select(
        sensors.c.station, sa.null(), count, sa.literal_column("0")
    )
    if selection.search or set(selection.any_of) - {"variable"}:
        every = every.join(stations)
    every = every.where(*where).group_by(sensors.c.station)
    return connection.execute(sa.union_all(unusual, every), {"now": now}).all()


def scored_hour(connection: sa.Connection) -> int | None:
    """That of every status, since they are written together."""
    hour: int | None = connection.scalar(sa.select(statuses.c.hour).limit(1))
    return hour


def total_standings(connection: sa.Connection, selection: Selection, now: int) -> dict[str, int]:
    where = _sensor_conditions(selection)
    standing = (
        sa.select(_STANDING_OF_MANY.label("standing")).select_from(_WITH_STATUS).where(_UNUSUAL, *where)
    )
    rows = standing.subquery()
    unusual = sa.select(rows.c.standing, sa.func.count()).group_by(rows.c.standing)
    every = sa.select(sa.null(), sa.func.count()).select_from(sensors.join(stations)).where(*where)
    counts = {row[0]: row[1] for row in connection.execute(sa.union_all(unusual, every), {"now": now})}
    usual = counts.pop(None) - sum(counts.values())
    return counts | {"ok": counts.get("ok", 0) + usual}


def find_stations(connection: sa.Connection, selection: Selection) -> list[sa.RowMapping]:
    query = sa.select(stations).where(*selection.conditions()).order_by(stations.c.id)
    return list(connection.execute(query).mappings().all())


def station_facts(
    connection: sa.Connection,
    selection: Selection,
    names: Sequence[str],
    *,
    after: str | None = None,
    limit: int | None = None,
) -> pa.Table:
    """Some columns of `find_stations`, as a table."""
    query = sa.select(*stations.c[*names]).where(*selection.conditions()).order_by(stations.c.id).limit(limit)
    return frame(connection, query if after is None else query.where(stations.c.id > after))


def station_kinds(connection: sa.Connection, ids: Sequence[str]) -> dict[str, str]:
    return {row[0]: row[1] for row in connection.execute(_KINDS, {"ids": ids})}


def dark_stations(connection: sa.Connection) -> list[tuple[str | None, int, int]]:
    """For each feed that is out: its name, its stations that the outage darkens, and all in service."""
    scored = sa.select(sensors.c.station).join(statuses, statuses.c.sensor == sensors.c.id)
    excused = sa.union(
        scored.where(WITH_A_REASON, statuses.c.why == word("outage")),
        sa.select(alerts.c.station).where(alerts.c.state.in_(UNCLOSED), alerts.c.cause == "outage"),
    )
    if not connection.scalar(sa.select(excused.exists())):
        return []
    heard = scored.where(sensors.c.station == stations.c.id, statuses.c.observed.is_not(None))
    dark = sa.func.count().filter(stations.c.id.in_(excused), ~heard.exists())
    query = sa.select(stations.c.source, dark, sa.func.count()).where(stations.c.retired_at.is_(None))
    rows = connection.execute(query.group_by(stations.c.source).order_by(stations.c.source))
    return [(feed, count, total) for feed, count, total in rows if count]


def values_in_use(connection: sa.Connection) -> dict[str, list[str]]:
    """Every district, route and variable that the network has."""
    found = {
        column.name: sorted(connection.scalars(sa.select(column).where(column.is_not(None)).distinct()))
        for column in (stations.c.district, stations.c.route)
    }
    return found | {"variable": sorted(filter(None, connection.execute(_VARIABLES_IN_USE).one()))}


def _sensor_conditions(selection: Selection) -> list[sa.ColumnElement[bool]]:
    wanted, found = dict(selection.any_of), []
    for fitted in wanted.pop("fitted", ()):
        absent = word("not_fitted")
        found.append(statuses.c.why.is_distinct_from(absent) if fitted else statuses.c.why == absent)
    if "ok" not in wanted.get("standing", ["ok"]):
        found.append(_UNUSUAL)
    if "" not in wanted.get("why", [""]):
        found.append(WITH_A_REASON)
    return found + Selection(wanted, selection.search).conditions(
        sensor=sensors.c.id, variable=sensors.c.variable, standing=_STANDING_OF_MANY, why=statuses.c.why
    )
