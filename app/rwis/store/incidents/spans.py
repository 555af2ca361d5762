"""The hours that outages and people's reports cover, without the rest of their incidents."""

from typing import NamedTuple

import sqlalchemy as sa

from rwis.store.tables import alerts, fault_reports
from rwis.weather.sensors import split_id


class Span(NamedTuple):
    """Grid hours that concern one sensor, or with no column a whole station."""

    station: str
    column: str | None
    start: int
    stop: int | None


def outage_spans(connection: sa.Connection, since: int) -> list[Span]:
    """Those that lasted until this hour, unless dismissed or withdrawn."""
    sensor = sa.case((alerts.c.cause == "variable_outage", alerts.c.sensor))
    query = sa.select(alerts.c.station, sensor, alerts.c.started_at, alerts.c.cleared_at).distinct()
    standing = alerts.c.outage.is_not(None), ~alerts.c.withdrawn, alerts.c.state != "dismissed"
    rows = connection.execute(query.where(*standing, _lasted(alerts, since))).all()
    return [
        Span(station, sensor and split_id(sensor)[1], start, stop) for station, sensor, start, stop in rows
    ]


def reported_spans(connection: sa.Connection, since: int) -> list[Span]:
    """A report that names an instrument has that for its column, and so concerns no sensor."""
    query = sa.select(*fault_reports.c["station", "part", "raised_at", "cleared_at"])
    standing = fault_reports.c.state != "dismissed"
    return [Span(*row) for row in connection.execute(query.where(standing, _lasted(fault_reports, since)))]


def _lasted(table: sa.Table, since: int) -> sa.ColumnElement[bool]:
    return table.c.cleared_at.is_(None) | (table.c.cleared_at >= since)
