"""Alerts with their stations, as people and pollers ask for them."""

from collections.abc import Collection

import sqlalchemy as sa

from rwis.detection.verdicts import SILENT_KINDS
from rwis.store import dialect
from rwis.store.alerts import UNCLOSED
from rwis.store.lookup import Lookup, Row, word
from rwis.store.selection import Selection
from rwis.store.tables import alert_sequence, alert_trail, alerts, stations

_STATUS = sa.case(
    (alerts.c.kind.in_([word(kind) for kind in SILENT_KINDS]), word("silent")),
    (alerts.c.confirmed_at.is_(None), word("suspect")),
    else_=word("faulty"),
)
COLUMNS = (
    *alerts.c,
    _STATUS.label("status"),
    stations.c.name.label("station_name"),
    *stations.c["district", "route", "milepost"],
)
_ALERTS = sa.select(*COLUMNS).join_from(alerts, stations, alerts.c.station == stations.c.id)
_ALERT = Lookup(_ALERTS.where(alerts.c.id == sa.bindparam("alert")))
_REVISION = Lookup(sa.select(alert_sequence.c.last))


def find_alerts(
    connection: sa.Connection,
    selection: Selection,
    *,
    limit: int | None = None,
    before_id: int | None = None,
    changed: tuple[int, int] | None = None,
    open_from: int | None = None,
    open_before: int | None = None,
) -> list[sa.RowMapping]:
    """Newest first; or, given the sequence numbers (after, up to) as `changed`, in order of change."""
    own = {name: alerts.c[name] for name in ("sensor", "variable", "kind", "severity", "state", "incident")}
    query = _ALERTS.where(*selection.conditions(status=_STATUS, **own)).limit(limit)
    if before_id is not None:
        query = query.where(alerts.c.id < before_id)
    if open_from is not None:
        query = query.where(sa.or_(alerts.c.cleared_at.is_(None), alerts.c.cleared_at >= open_from))
    if open_before is not None:
        query = query.where(alerts.c.started_at < open_before)
    if changed is None:
        query = query.order_by(alerts.c.id.desc())
    else:
        query = query.where(alerts.c.sequence.between(changed[0] + 1, changed[1])).order_by(alerts.c.sequence)
    return list(connection.execute(query).mappings())


def alerts_numbered(connection: sa.Connection, numbers: Collection[int]) -> dict[int, sa.RowMapping]:
    query = _ALERTS.where(dialect.among(connection, alerts.c.id, numbers))
    return {row["id"]: row for row in connection.execute(query).mappings()}


def find_alert(connection: sa.Connection, alert: int) -> Row | None:
    return _ALERT(connection, alert=alert)


def revision(connection: sa.Connection) -> int:
    """The sequence number of the last change to any alert."""
    row = _REVISION(connection)
    return row["last"] if row else 0


def trail_of(connection: sa.Connection, alert: int) -> list[sa.RowMapping]:
    query = sa.select(alert_trail).where(alert_trail.c.alert == alert).order_by(alert_trail.c.id)
    return list(connection.execute(query).mappings())


def count_unclosed(connection: sa.Connection) -> dict[str, int]:
    """By severity."""
    query = sa.select(alerts.c.severity, sa.func.count()).where(alerts.c.state.in_(UNCLOSED))
    return {row[0]: row[1] for row in connection.execute(query.group_by(alerts.c.severity))}
