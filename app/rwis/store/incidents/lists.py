"""Incidents with their stations and alerts, as people and pollers ask for them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, tzinfo
from functools import cached_property
from typing import Any, Literal, get_args

import sqlalchemy as sa

from rwis.detection.alerts import briefing
from rwis.detection.alerts.incidents import Spell
from rwis.detection.alerts.priority import Priority
from rwis.store import dialect
from rwis.store.alerts import UNCLOSED
from rwis.store.incidents.members import Member, members_of, stored_spells
from rwis.store.scoring import next_hour
from rwis.store.selection import Selection
from rwis.store.tables import alert_sequence, alerts, incidents, orders, stations
from rwis.weather.grid import hour_of
from rwis.weather.units import UnitSystem

Queue = Literal["outage", "truck", "desk", "look", "deferred", "paused"]
"""Whose turn it is: nobody's while many stations are out, a crew's, the office's, anyone's who has time to
look, nobody's until a date, and nobody's while the station is in maintenance or retired."""

_OWN = ("instrument", "kind", "severity", "status", "state", "priority", "work_order")
_OUTAGE = incidents.c.family == "outage"


@dataclass(frozen=True)
class Stored:
    row: sa.Row[Any]
    """Of `incidents`, with its `queue`, `station_name`, `district`, `route` and `milepost`."""
    members: list[Member]
    hour: int

    @cached_property
    def spells(self) -> list[Spell]:
        """Each time that it stood open, oldest first. Empty if it was merged into another."""
        return [] if self.row.merged_into else stored_spells(self.row, self.members, self.hour)

    def reason(self, system: UnitSystem, zone: tzinfo) -> str:
        failed = self.row.failed_repairs and self.row.state in UNCLOSED
        return "The repair did not hold. " * bool(failed) + briefing.reason(self.spells[-1], system, zone)


def find_incidents(
    connection: sa.Connection,
    selection: Selection,
    now: datetime,
    *,
    limit: int | None = None,
    offset: int = 0,
    changed: tuple[int, int] | None = None,
    open_from: int | None = None,
    open_before: int | None = None,
) -> list[Stored]:
    """Open ones first, the most harmful first; then the others, newest first.

    Given the sequence numbers (after, up to) as `changed`, in order of change, and with the merged ones.
    `now` is in the agency's zone, whose days a deferral counts in.
    """
    query = _listed(now).where(*_conditions(selection, now)).limit(limit).offset(offset)
    if open_from is not None:
        query = query.where(incidents.c.cleared_at.is_(None) | (incidents.c.cleared_at >= open_from))
    if open_before is not None:
        query = query.where((incidents.c.opened_at < open_before) | (incidents.c.started_at < open_before))
    if changed is None:
        query = query.where(incidents.c.merged_into.is_(None)).order_by(*_order(now))
    else:
        query = query.where(incidents.c.sequence.between(changed[0] + 1, changed[1]))
        query = query.order_by(incidents.c.sequence)
    return _loaded(connection, connection.execute(query).all())


def incidents_numbered(connection: sa.Connection, numbers: Sequence[int], now: datetime) -> list[Stored]:
    query = _listed(now).where(dialect.among(connection, incidents.c.id, numbers)).order_by(*_order(now))
    return _loaded(connection, connection.execute(query).all())


def tally(connection: sa.Connection, selection: Selection, now: datetime) -> Sequence[Any]:
    """For counting: the `station`, `state` and `queue` of each incident that `find_incidents` lists."""
    query = _listed(now).with_only_columns(*incidents.c["station", "state"], _queue(now).label("queue"))
    return connection.execute(
        query.where(incidents.c.merged_into.is_(None), *_conditions(selection, now))
    ).all()


def deferred_between(connection: sa.Connection, first: date, last: date) -> Sequence[int]:
    """The open incidents that were put off to one of these days."""
    due = incidents.c.state.in_(UNCLOSED), incidents.c.deferred_until.between(first, last)
    return connection.scalars(sa.select(incidents.c.id).where(*due)).all()


def revision(connection: sa.Connection) -> int:
    """The sequence number of the last change to any incident."""
    last: int = connection.execute(sa.select(alert_sequence.c.last_incident)).scalar_one()
    return last


def _loaded(connection: sa.Connection, rows: Sequence[sa.Row[Any]]) -> list[Stored]:
    if not rows:
        return []
    members, hour = members_of(connection, [row.id for row in rows]), next_hour(connection)
    return [Stored(row, members[row.id], hour) for row in rows]


def _listed(now: datetime) -> sa.Select[*tuple[Any, ...]]:
    place = stations.c.name.label("station_name"), *stations.c["district", "route", "milepost"]
    columns = sa.select(incidents, *place, _queue(now).label("queue"))
    return columns.select_from(incidents.join(stations, incidents.c.station == stations.c.id))


def _queue(now: datetime) -> sa.ColumnElement[Any]:
    hour, today = hour_of(now), date(now.year, now.month, now.day)
    in_maintenance = sa.exists().where(
        orders.c.station == incidents.c.station,
        orders.c.action == "maintenance",
        orders.c.column.is_(None) | (orders.c.column == incidents.c.column),
        orders.c.start <= hour,
        orders.c.stop.is_(None) | (orders.c.stop > hour),
    )
    return sa.case(
        (incidents.c.state.not_in(UNCLOSED), None),
        (~_OUTAGE & (stations.c.retired_at.is_not(None) | in_maintenance), "paused"),
        (incidents.c.deferred_until > today, "deferred"),
        else_=incidents.c.usual_queue,
    )


def _order(now: datetime) -> list[sa.ColumnElement[Any]]:
    def place(column: sa.ColumnElement[Any], names: Sequence[str]) -> sa.ColumnElement[Any]:
        return sa.case({name: place for place, name in enumerate(names)}, value=column, else_=len(names))

    return [
        place(_queue(now), get_args(Queue)),
        sa.func.coalesce(incidents.c.cleared_at, 0).desc(),
        place(incidents.c.priority, get_args(Priority)),
        incidents.c.harm.desc(),
        incidents.c.started_at,
        incidents.c.id,
    ]


def _conditions(selection: Selection, now: datetime) -> list[sa.ColumnElement[bool]]:
    """An outage is wherever one of its stations is, and an incident has the variables of all its alerts."""
    wanted = dict(selection.any_of)
    found: list[sa.ColumnElement[bool]] = [
        incidents.c[name].in_(wanted.pop(name)) for name in _OWN if name in wanted
    ]
    if "queue" in wanted:
        found.append(_queue(now).in_(wanted.pop("queue")))
    # An alert that is over no longer speaks for an incident that is not.
    held = (
        alerts.c.incident == incidents.c.id,
        alerts.c.cleared_at.is_(None) | incidents.c.cleared_at.is_not(None),
    )
    if variables := wanted.pop("variable", None):
        found.append(
            incidents.c.column.in_(variables) | sa.exists().where(*held, alerts.c.variable.in_(variables))
        )
    if named := wanted.get("station"):
        # It follows from the next, and lets the indexes find a station's few among a network's many.
        own = sa.select(incidents.c.id).where(incidents.c.station.in_(named)).correlate(None)
        shared = sa.select(alerts.c.incident).where(alerts.c.station.in_(named)).correlate(None)
        found.append(incidents.c.id.in_(sa.union(own, shared)))
    if places := Selection(wanted, selection.search).conditions():
        there = sa.select(stations.c.id).where(*places).correlate(None)
        covers = sa.exists().where(*held, alerts.c.station.in_(there))
        found.append(sa.and_(*places) | (_OUTAGE & covers))
    return found
