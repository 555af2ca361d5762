"""An incident's trail: what the readings did to it, and what people did."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

import sqlalchemy as sa

from rwis.detection.alerts.incidents import Spell
from rwis.store import dialect
from rwis.store.tables import alert_trail, alerts, incident_trail, incidents

Event = Literal["opened", "confirmed", "changed", "reopened", "cleared"]

_EVENTS: dict[str, Event] = {
    "opened": "opened",
    "confirmed": "confirmed",
    "reopened": "reopened",
    **dict.fromkeys(("cleared", "withdrawn", "merged"), "cleared"),
    **dict.fromkeys(("changed", "acknowledged", "noted", "numbered", "deferred"), "changed"),
}
"""By action. An act that closes an incident is followed by `cleared`, which is the event."""
_ONE_ACT = timedelta(seconds=30)
"""One act on several alerts has written to all their trails within this time."""


@dataclass(frozen=True)
class Step:
    incident: int
    action: str
    hour: int | None = None
    actor: str | None = None
    note: str | None = None
    about: str | None = None
    at: datetime = field(default_factory=lambda: datetime.now(UTC))


def add_steps(connection: sa.Connection, steps: Sequence[Step], *, announce: bool = True) -> None:
    if steps:
        rows = [asdict(step) | {"event": _EVENTS.get(step.action) if announce else None} for step in steps]
        connection.execute(incident_trail.insert(), rows)


def turns(before: sa.Row[Any] | None, spells: Sequence[Spell]) -> Iterator[tuple[str, int]]:
    """The actions, with their hours, that lead from an incident as it was stored to its spells now."""
    later = spells
    if before is not None:
        # Scoring again may shift a spell, so it is known by its overlap with the stored one.
        lasting = (
            n for n, one in enumerate(spells) if one.cleared_at is None or one.cleared_at > before.raised_at
        )
        place = next(lasting, len(spells) - 1)
        known, later = spells[place], spells[place + 1 :]
        was_open = before.cleared_at is None
        if not was_open and (known.cleared_at is None or before.outcome in ("withdrawn", "merged")):
            was_open = True
            yield "reopened", max(alert.raised_at for alert in known.alerts)
        if known.confirmed_at is not None and before.confirmed_at is None:
            yield "confirmed", known.confirmed_at
        if was_open and known.cleared_at is not None:
            yield "cleared", known.cleared_at
    for spell in later:
        yield "opened" if before is None and spell is spells[0] else "reopened", spell.raised_at
        if spell.confirmed_at is not None:
            yield "confirmed", spell.confirmed_at
        if spell.cleared_at is not None:
            yield "cleared", spell.cleared_at


def acts_on_alerts(connection: sa.Connection, after: int) -> list[Step]:
    """What people did to alerts after this entry of their trails, as incidents' steps: one for each act."""
    query = (
        sa.select(alert_trail, *alerts.c["incident", "sensor", "station"])
        .join_from(alert_trail, alerts)
        .where(alert_trail.c.id > after, alert_trail.c.actor.is_not(None))
        .order_by(alert_trail.c.id)
    )
    steps: list[Step] = []
    newest: dict[tuple[object, ...], tuple[int, set[int]]] = {}
    for row in connection.execute(query):
        key = row.incident, row.station, row.actor, row.action, row.note
        place, covered = newest.get(key, (0, set()))
        if covered and row.alert not in covered and row.at - steps[place].at < _ONE_ACT:
            steps[place] = replace(steps[place], about=row.station)
            covered.add(row.alert)
        else:
            newest[key] = len(steps), {row.alert}
            steps.append(Step(row.incident, row.action, None, row.actor, row.note, row.sensor, row.at))
    return steps


def trails_of(connection: sa.Connection, numbers: Collection[int]) -> dict[int, list[sa.Row[Any]]]:
    """Oldest first, with what people did to the incidents that were merged into each."""
    own = dialect.among(connection, incidents.c.id, numbers)
    merged = dialect.among(connection, incidents.c.merged_into, numbers)
    query = sa.select(incident_trail, incidents.c.merged_into).join(incidents).order_by(incident_trail.c.id)
    found: dict[int, list[sa.Row[Any]]] = {number: [] for number in numbers}
    for row in connection.execute(query.where(own | merged)):
        holders: Iterable[int] = (row.incident, row.merged_into) if row.actor else (row.incident,)
        for number in holders:
            if number in found:
                found[number].append(row)
    return found
