"""Changing alerts: every change gets the next number of one sequence, and what matters joins the trail."""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import fields
from datetime import UTC, datetime
from operator import itemgetter
from typing import Any

import sqlalchemy as sa

from rwis.detection.verdicts import ACCEPTING, Alert
from rwis.store import dialect
from rwis.store.flag_faults import faults_of_alerts, flags_following, revise_flags
from rwis.store.tables import alert_sequence, alert_trail, alerts, orders
from rwis.weather.sensors import Sensors

UNCLOSED = ("open", "acknowledged")
FINDING = tuple(alerts.c[field.name] for field in fields(Alert))
"""The columns that make an `Alert`, in its order."""
_ALERT_FIELDS = itemgetter(*(column.name for column in FINDING))


def last_sequence(connection: sa.Connection) -> int:
    last: int = connection.execute(sa.select(alert_sequence.c.last)).scalar_one()
    return last


def lock_alerts(connection: sa.Connection) -> None:
    """Keep others from changing any alert until this transaction ends. Call it before reading one."""
    _numbers(connection, 0)


def change_alert(
    connection: sa.Connection,
    number: int,
    action: str,
    actor: str | None = None,
    note: str | None = None,
    **columns: Any,
) -> None:
    change_alerts(connection, [number], action, actor, note, **columns)


def change_alerts(
    connection: sa.Connection,
    numbers: Collection[int],
    action: str,
    actor: str | None = None,
    note: str | None = None,
    **columns: Any,
) -> None:
    if numbers:
        with flags_following(connection, numbers):
            _update_alike(connection, numbers, **columns)
        entry = {"at": datetime.now(UTC), "actor": actor, "action": action, "note": note}
        cells = (sa.literal(value, alert_trail.c[name].type) for name, value in entry.items())
        each = sa.select(alerts.c.id, *cells).where(dialect.among(connection, alerts.c.id, numbers))
        connection.execute(alert_trail.insert().from_select(["alert", *entry], each.order_by(alerts.c.id)))


def restamp_stations(connection: sa.Connection, stations: Collection[str]) -> None:
    """Alerts are listed with their station's name and district, so they change when it does."""
    if stations:
        lock_alerts(connection)
        query = sa.select(alerts.c.id).where(dialect.among(connection, alerts.c.station, stations))
        _update_alike(connection, connection.scalars(query).all())


def assign_alerts(connection: sa.Connection, incident_of: dict[int, int]) -> None:
    _update(connection, [{"number": alert, "incident": one} for alert, one in incident_of.items()])


def as_alert(row: sa.Row[Any]) -> Alert:
    return Alert(*_ALERT_FIELDS(row._mapping))


def alerts_since(connection: sa.Connection, hour: int) -> list[Alert]:
    """The faults that lasted until this hour or later. One that an operator dismissed was none."""
    lasted = alerts.c.cleared_at.is_(None) | (alerts.c.cleared_at >= hour)
    query = alerts.select().where(lasted, ~alerts.c.withdrawn, alerts.c.state != "dismissed")
    return [as_alert(row) for row in connection.execute(query.order_by(alerts.c.id))]


def dismissed_before(connection: sa.Connection, hour: int) -> list[Alert]:
    """The alerts dismissed while open, however long ago: what they found is normal for the sensor."""
    ordered = sa.exists().where(
        orders.c.action.in_(ACCEPTING),
        orders.c.station == alerts.c.station,
        orders.c.station + "." + orders.c.column == alerts.c.sensor,
        orders.c.start == alerts.c.cleared_at,
    )
    query = alerts.select().where(alerts.c.state == "dismissed", alerts.c.cleared_at < hour, ordered)
    return [as_alert(row) for row in connection.execute(query.order_by(alerts.c.id))]


def open_alerts(connection: sa.Connection) -> list[sa.Row[Any]]:
    return list(connection.execute(alerts.select().where(alerts.c.state.in_(UNCLOSED)).order_by(alerts.c.id)))


def record_alerts(connection: sa.Connection, found: Collection[Alert], since: int) -> None:
    """Make the stored alerts agree with `found`: all that the engine had open from the hour `since` on.

    When hours are scored again an alert keeps its id, even if the hour that raised it has shifted.
    `incidents.regroup` must follow.
    """
    lock_alerts(connection)
    carried = {alert.sensor for alert in found if alert.raised_at < since}
    recent = alerts.c.cleared_at.is_(None) | (alerts.c.cleared_at >= since)
    query = alerts.select().where(recent | dialect.among(connection, alerts.c.sensor, carried))
    pairs, new, lost = _match(found, connection.execute(query.order_by(alerts.c.id)).all(), since)

    updates, trail = [], []
    for alert, row in pairs:
        state = row.state if row.closed_by else _state(alert, row.acknowledged_by)
        columns = _columns(alert) | {"state": state}
        if row.closed_by and alert.cleared_at is None:
            columns["cleared_at"] = row.cleared_at
        if not columns.items() <= row._asdict().items():
            updates.append(columns | {"number": row.id})
            trail += [(row.id, action) for action in _actions(alert, row)]
    _update(connection, updates)

    updates = []
    for row in lost:
        withdrawn = row.raised_at >= since
        state = row.state if row.closed_by else "resolved"
        cleared_at = row.raised_at if withdrawn else since
        updates.append({"number": row.id, "state": state, "withdrawn": withdrawn, "cleared_at": cleared_at})
        trail.append((row.id, "withdrawn" if withdrawn else "cleared"))
    _update(connection, updates)

    for number, alert in zip(_insert(connection, new), new, strict=True):
        trail += [(number, action) for action in _actions(alert, None)]
    if trail:
        entries = [{"alert": number, "action": action} for number, action in trail]
        connection.execute(alert_trail.insert().values(at=datetime.now(UTC)), entries)


def _match(
    found: Collection[Alert], stored: Sequence[sa.Row[Any]], since: int
) -> tuple[list[tuple[Alert, sa.Row[Any]]], list[Alert], list[sa.Row[Any]]]:
    """Alerts with their rows, alerts that have none, and rows that the engine no longer stands by."""
    rows = {row.id: row for row in stored}
    exact = {(row.sensor, row.raised_at): row.id for row in stored}
    pairs, shifted, new = [], [], []
    for alert in sorted(found, key=lambda alert: (alert.raised_at, alert.sensor)):
        if (number := exact.pop((alert.sensor, alert.raised_at), None)) is None:
            shifted.append(alert)
        else:
            pairs.append((alert, rows.pop(number)))
    spare = defaultdict(list)
    for row in rows.values():
        if row.cleared_at is None or row.cleared_at >= since:
            spare[row.sensor].append(row)
    for alert in shifted:
        if same := [row for row in spare[alert.sensor] if _same_fault(alert, row)]:
            spare[alert.sensor].remove(same[0])
            pairs.append((alert, same[0]))
        else:
            new.append(alert)
    left = (row for rows_of_sensor in spare.values() for row in rows_of_sensor if not row.withdrawn)
    return pairs, new, [row for row in left if row.cleared_at is None or row.raised_at >= since]


def _same_fault(alert: Alert, row: sa.Row[Any]) -> bool:
    if row.closed_by and alert.cleared_at is None:
        return False  # It would hide an open alert behind a closed one.
    ends = [hour for hour in (alert.cleared_at, row.cleared_at) if hour is not None]
    return bool(max(alert.started_at, row.started_at) <= min(ends, default=math.inf))


def _state(alert: Alert, acknowledged_by: str | None) -> str:
    if alert.cleared_at is not None:
        return "resolved"
    return "acknowledged" if acknowledged_by else "open"


def _actions(alert: Alert, row: sa.Row[Any] | None) -> list[str]:
    was_open = row is None or row.state in UNCLOSED
    happened = {
        "raised": row is None,
        "reopened": row is not None and not was_open and not row.closed_by and alert.cleared_at is None,
        "confirmed": alert.confirmed_at is not None and (row is None or row.confirmed_at is None),
        "cleared": alert.cleared_at is not None and was_open and not alert.withdrawn,
        "withdrawn": alert.withdrawn and was_open,
    }
    return [action for action, did in happened.items() if did]


def _columns(alert: Alert) -> dict[str, Any]:
    known = alert.size is not None and math.isfinite(alert.size)
    return vars(alert) | {"size": alert.size if known else None}


def _numbers(connection: sa.Connection, count: int) -> range:
    update = alert_sequence.update().values(last=alert_sequence.c.last + count)
    last = connection.execute(update.returning(alert_sequence.c.last)).scalar_one()
    return range(last - count + 1, last + 1)


def _stamped(connection: sa.Connection, rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    numbers, now = _numbers(connection, len(rows)), datetime.now(UTC)
    return [row | {"sequence": n, "changed_at": now} for row, n in zip(rows, numbers, strict=True)]


def _update(connection: sa.Connection, rows: list[dict[str, Any]]) -> None:
    if rows:
        update = alerts.update().where(alerts.c.id == sa.bindparam("number"))
        stamped = _stamped(connection, rows)
        with flags_following(connection, [row["number"] for row in rows]):
            connection.execute(update, stamped)


def _update_alike(connection: sa.Connection, numbers: Collection[int], **columns: Any) -> None:
    """In one statement, since an outage has an alert for every station."""
    if numbers:
        place = sa.func.row_number().over(order_by=alerts.c.id).label("place")
        chosen = (
            sa.select(alerts.c.id, place).where(dialect.among(connection, alerts.c.id, numbers)).subquery()
        )
        sequence = chosen.c.place + sa.literal(_numbers(connection, len(numbers)).start - 1, sa.BigInteger)
        update = alerts.update().where(alerts.c.id == chosen.c.id)
        connection.execute(update.values(sequence=sequence, changed_at=datetime.now(UTC), **columns))


def _insert(connection: sa.Connection, new: list[Alert]) -> list[int]:
    if not new:
        return []
    variables = Sensors(alert.sensor for alert in new).variables
    rows = [
        _columns(alert) | {"station": alert.station, "variable": variable.name, "state": _state(alert, None)}
        for alert, variable in zip(new, variables, strict=True)
    ]
    insert = alerts.insert().returning(alerts.c.id, sort_by_parameter_order=True)
    numbers = list(connection.scalars(insert, _stamped(connection, rows)))
    revise_flags(connection, faults_of_alerts(connection, numbers))
    return numbers
