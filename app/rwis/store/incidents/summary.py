"""An incident's row, from its alerts and from what people have decided about it."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import sqlalchemy as sa

from rwis.detection.alerts.incidents import Incident
from rwis.detection.alerts.priority import Exposure, rank
from rwis.store.incidents.members import Member

_DECIDED = ("acknowledged_by", "work_order", "deferred_until")


def summarise(
    incident: Incident,
    members: Sequence[Member],
    before: sa.Row[Any] | None,
    merged: Sequence[sa.Row[Any]],
    *,
    reopened: bool,
    weather: Exposure,
    places: Mapping[str, sa.Row[Any]],
) -> dict[str, Any]:
    """`members` are those of its latest spell, and `merged` the incidents that it takes in now."""
    spell = incident.latest
    place = places.get(spell.stations[0])
    earlier = [row for row in (before, *merged) if row is not None]
    decided = {name: next(filter(None, (getattr(row, name) for row in earlier)), None) for name in _DECIDED}
    failed_repairs = before.failed_repairs if before else 0
    if before and reopened and before.outcome == "fixed":
        # It is news again, and waits for nothing.
        failed_repairs += 1
        decided |= {"acknowledged_by": None, "deferred_until": None}
    standing = [member for member in members if member.unclosed] or members
    if all(member.acknowledged_by for member in standing):
        decided["acknowledged_by"] = decided["acknowledged_by"] or standing[0].acknowledged_by

    if spell.cleared_at is None:
        closing = {"state": "acknowledged" if decided["acknowledged_by"] else "open"}
    else:
        closing = _closing(members, None if reopened else before, retired=bool(place and place.retired_at))
    return {
        **dict.fromkeys(("outcome", "closed_by", "merged_into")),
        **closing,
        **decided,
        "failed_repairs": failed_repairs,
        "station": spell.stations[0],
        "instrument": incident.subject.instrument,
        "family": incident.subject.family,
        "opened_at": incident.spells[0].raised_at,
        "returns": len(incident.spells) - 1,
        "usual_queue": spell.queue,
        "stations": len(spell.stations),
        **{name: getattr(spell, name) for name in ("column", "kind", "status", "severity")},
        **{name: getattr(spell, name) for name in ("started_at", "raised_at", "confirmed_at", "cleared_at")},
        **asdict(weather),
        **asdict(rank(spell, weather, place.lat if place else None)),
    }


def _closing(members: Sequence[Member], before: sa.Row[Any] | None, *, retired: bool) -> dict[str, Any]:
    """Whoever closed the last alert closed the incident."""
    last = max(members, key=lambda member: (member.alert.cleared_at, member.closed_by is not None))
    if last.state == "dismissed":
        return {"state": "dismissed", "outcome": "dismissed", "closed_by": last.closed_by}
    if before and before.outcome in ("fixed", "retired"):
        return {"state": "resolved", "outcome": before.outcome, "closed_by": before.closed_by}
    by_readings = "withdrawn" if last.withdrawn else "cleared"
    outcome = "retired" if retired else "fixed" if last.closed_by else by_readings
    if before and before.outcome == by_readings and not last.closed_by:
        outcome = by_readings  # It was over before its station retired.
    return {"state": "resolved", "outcome": outcome, "closed_by": last.closed_by}
