"""Deleting what is older than the agency wants to keep."""

from collections.abc import Collection
from datetime import datetime

import sqlalchemy as sa

from rwis.store import dialect
from rwis.store.alerts import lock_alerts
from rwis.store.tables import alert_sequence, alerts, readings, verdicts


def delete_readings(connection: sa.Connection, numbers: Collection[int], before: datetime) -> int:
    chosen = dialect.among(connection, readings.c.station, numbers)
    return connection.execute(readings.delete().where(chosen, readings.c.time < before)).rowcount


def delete_verdicts(connection: sa.Connection, numbers: Collection[int], before: int) -> int:
    chosen = dialect.among(connection, verdicts.c.station, numbers)
    over = verdicts.c.start < before, verdicts.c.start + verdicts.c.hours <= before
    return connection.execute(verdicts.delete().where(chosen, *over)).rowcount


def delete_closed_alerts(connection: sa.Connection, before: int) -> int:
    """Their trails go with them."""
    lock_alerts(connection)
    count = connection.execute(alerts.delete().where(alerts.c.cleared_at < before)).rowcount
    # The sequence is also the ETag of the lists of alerts.
    connection.execute(alert_sequence.update().values(last=alert_sequence.c.last + count))
    return count
