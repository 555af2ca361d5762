"""Give incidents to the alerts that were stored before there were any."""

import sqlalchemy as sa

from rwis.store.incidents.regroup import regroup
from rwis.store.tables import alerts, outbox


def group_stored_alerts(connection: sa.Connection) -> None:
    """Nothing of it is news, and a channel that was told of an alert has been told of its incident."""
    if connection.scalar(sa.select(alerts.c.id).where(alerts.c.incident.is_(None)).limit(1)) is None:
        return
    regroup(connection, announce=False)
    incident_of = {row.id: row.incident for row in connection.execute(sa.select(*alerts.c["id", "incident"]))}
    told = sa.select(*outbox.c["id", "subject", "channel"]).where(outbox.c.subject.startswith("alert:"))
    first: dict[tuple[int, str], int] = {}
    for row in connection.execute(told):
        if incident := incident_of.get(int(row.subject.split(":")[1])):
            first.setdefault((incident, row.channel), row.id)
    for (incident, _), number in first.items():
        connection.execute(
            outbox.update().where(outbox.c.id == number).values(subject=f"incident:{incident}")
        )
