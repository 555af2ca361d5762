"""Alerts with their stations, as people and pollers ask for them."""

import sqlalchemy as sa

from rwis.store.alerts import UNCLOSED
from rwis.store.selection import Selection
from rwis.store.tables import alert_trail, alerts, stations

_STATUS = sa.case(
    (alerts.c.kind == "silent", "silent"), (alerts.c.confirmed_at.is_(None), "suspect"), else_="faulty"
)
_ALERTS = sa.select(
    alerts,
    _STATUS.label("status"),
    stations.c.name.label("station_name"),
    *stations.c["district", "route", "milepost"],
).join_from(alerts, stations, alerts.c.station == stations.c.id)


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
    own = {
        name: alerts.c[name] for name in ("id", "sensor", "variable", "kind", "severity", "state", "incident")
    }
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


def find_alert(connection: sa.Connection, alert: int) -> sa.RowMapping | None:
    return connection.execute(_ALERTS.where(alerts.c.id == alert)).mappings().first()


def trail_of(connection: sa.Connection, alert: int) -> list[sa.RowMapping]:
    query = sa.select(alert_trail).where(alert_trail.c.alert == alert).order_by(alert_trail.c.id)
    return list(connection.execute(query).mappings())


def count_unclosed(connection: sa.Connection) -> dict[str, int]:
    """By severity."""
    query = sa.select(alerts.c.severity, sa.func.count()).where(alerts.c.state.in_(UNCLOSED))
    return {row[0]: row[1] for row in connection.execute(query.group_by(alerts.c.severity))}
