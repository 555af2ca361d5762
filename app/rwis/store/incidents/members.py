"""What an incident holds: alerts, and people's reports, which are grouped as if they were alerts."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from rwis.detection.alerts.incidents import Spell, Subject, spells_of
from rwis.detection.verdicts import Alert, Severity
from rwis.store import dialect
from rwis.store.alerts import FINDING, UNCLOSED
from rwis.store.tables import alerts, fault_reports
from rwis.weather.sensors import sensor_id


class Member(NamedTuple):
    id: int
    """In `alerts`, or for a report in `fault_reports`."""
    alert: Alert
    incident: int | None
    state: str
    closed_by: str | None
    acknowledged_by: str | None = None
    withdrawn: bool = False
    sequence: int = 0

    @property
    def reported(self) -> bool:
        return self.alert.kind == "reported"

    @property
    def unclosed(self) -> bool:
        return self.state in UNCLOSED


def load_alerts(connection: sa.Connection, *conditions: sa.ColumnElement[bool]) -> list[Member]:
    own = alerts.c["id", "incident", "state", "closed_by", "acknowledged_by", "withdrawn", "sequence"]
    rows, split = connection.execute(sa.select(*own, *FINDING).where(*conditions)).all(), len(own)
    return [Member(row[0], Alert(*row[split:]), *row[1:split]) for row in rows]


def members_numbered(connection: sa.Connection, numbers: Collection[int]) -> list[Member]:
    return load_alerts(connection, dialect.among(connection, alerts.c.id, numbers))


def load_reports(connection: sa.Connection, *conditions: sa.ColumnElement[bool]) -> list[Member]:
    return [
        Member(row.id, _as_alert(row), row.incident, row.state, row.closed_by)
        for row in connection.execute(fault_reports.select().where(*conditions))
    ]


def members_of(connection: sa.Connection, numbers: Collection[int]) -> dict[int, list[Member]]:
    if not numbers:
        return {}
    found = defaultdict(list)
    for member in (
        *load_alerts(connection, dialect.among(connection, alerts.c.incident, numbers)),
        *load_reports(connection, dialect.among(connection, fault_reports.c.incident, numbers)),
    ):
        found[member.incident].append(member)
    return {number: found[number] for number in numbers}


def stored_spells(row: sa.Row[Any], members: Sequence[Member], hour: int) -> list[Spell]:
    """Oldest first. A withdrawn alert counts only where there is no other."""
    standing = [member for member in members if not member.withdrawn] or members
    subject = Subject(row.station, row.instrument, row.family)
    return spells_of(subject, (member.alert for member in standing), hour)


def add_report(
    connection: sa.Connection, station: str, part: str, note: str, severity: Severity, hour: int
) -> int:
    insert = fault_reports.insert().values(
        station=station, part=part, note=note, severity=severity, raised_at=hour, state="open"
    )
    number: int = connection.execute(insert.returning(fault_reports.c.id)).scalar_one()
    return number


def incident_of_report(connection: sa.Connection, report: int) -> int:
    query = sa.select(fault_reports.c.incident).where(fault_reports.c.id == report)
    incident: int = connection.execute(query).scalar_one()
    return incident


def open_reports(connection: sa.Connection, station: str) -> list[Member]:
    return load_reports(connection, fault_reports.c.station == station, fault_reports.c.state == "open")


def close_report(connection: sa.Connection, report: Member, state: str, actor: str | None, hour: int) -> None:
    cleared_at = max(hour, report.alert.raised_at) if report.unclosed else report.alert.cleared_at
    update = fault_reports.update().where(fault_reports.c.id == report.id)
    connection.execute(update.values(state=state, closed_by=actor, cleared_at=cleared_at))


def assign_reports(connection: sa.Connection, incident_of: dict[int, int]) -> None:
    for report, incident in incident_of.items():
        connection.execute(
            fault_reports.update().where(fault_reports.c.id == report).values(incident=incident)
        )


def _as_alert(row: sa.Row[Any]) -> Alert:
    """A person's word needs no further evidence."""
    hour, sensor = row.raised_at, sensor_id(row.station, row.part)
    return Alert(
        sensor,
        "reported",
        "reported",
        hour,
        hour,
        hour,
        row.cleared_at,
        severity=row.severity,
        detail=row.note,
    )
