"""Deleting what is older than the agency wants to keep."""

from collections.abc import Collection
from datetime import datetime

import sqlalchemy as sa

from rwis.store import dialect, untallied
from rwis.store.alerts import lock_alerts
from rwis.store.tables import alert_sequence, alerts, flags, incidents, readings, verdicts
from rwis.weather.daily import DAY_US
from rwis.weather.grid import micros_of


def delete_readings(connection: sa.Connection, numbers: Collection[int], before: datetime) -> int:
    untallied.mark_stored(connection, numbers, micros_of(before))
    whole_days = (
        dialect.among(connection, flags.c.station, numbers),
        flags.c.day < micros_of(before) // DAY_US,
    )
    connection.execute(flags.delete().where(*whole_days))
    chosen = dialect.among(connection, readings.c.station, numbers)
    return connection.execute(readings.delete().where(chosen, readings.c.time < before)).rowcount


def delete_verdicts(connection: sa.Connection, numbers: Collection[int], before: int) -> int:
    chosen = dialect.among(connection, verdicts.c.station, numbers)
    over = verdicts.c.start < before, verdicts.c.start + verdicts.c.hours <= before
    return connection.execute(verdicts.delete().where(chosen, *over)).rowcount


def delete_closed_alerts(connection: sa.Connection, before: int) -> int:
    """An incident goes whole, with its alerts and all their trails, or not at all."""
    lock_alerts(connection)
    # Those merged into another hold some of its notes.
    kept = sa.select(incidents.c.id).where(
        incidents.c.cleared_at.is_(None) | (incidents.c.cleared_at >= before)
    )
    alone = incidents.c.merged_into.is_(None) | incidents.c.merged_into.not_in(kept.correlate(None))
    connection.execute(incidents.delete().where(incidents.c.cleared_at < before, alone))
    loose = ~sa.exists().where(incidents.c.id == alerts.c.incident)
    count = connection.execute(alerts.delete().where(alerts.c.cleared_at < before, loose)).rowcount
    # The sequence is also the ETag of the lists of alerts.
    connection.execute(alert_sequence.update().values(last=alert_sequence.c.last + count))
    return count
