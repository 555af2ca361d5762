"""The course of many faults over a long time, without loading more of each than its hours."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from rwis.store import dialect
from rwis.store.incidents.members import members_of, stored_spells
from rwis.store.tables import incident_trail, incidents


class Opening(NamedTuple):
    """One time that an incident stood open."""

    column: str | None
    started_at: int
    raised_at: int
    confirmed_at: int | None
    cleared_at: int | None


class Course(NamedTuple):
    station: str
    instrument: str
    family: str
    outcome: str | None
    openings: Sequence[Opening]
    """Oldest first."""
    acts: Sequence[datetime]


def courses_since(connection: sa.Connection, since: int, hour: int, actions: Collection[str]) -> list[Course]:
    """Of the faults that lasted until the hour `since`, with the times of people's `actions` on each.

    Outages and wrong records are no faults, nor is what was dismissed or withdrawn.
    """
    real = (
        incidents.c.family.not_in(("outage", "record")),
        incidents.c.outcome.is_(None) | incidents.c.outcome.not_in(("dismissed", "withdrawn")),
        incidents.c.merged_into.is_(None),
        incidents.c.cleared_at.is_(None) | (incidents.c.cleared_at >= since),
    )
    columns = incidents.c["id", "returns", "station", "instrument", "family", "outcome", *Opening._fields]
    rows = connection.execute(sa.select(*columns).where(*real).order_by(incidents.c.id)).all()
    # An incident's own row tells of its last opening, and most have no other.
    members = members_of(connection, [number for number, returns, *_ in rows if returns])
    acts = _acts(connection, [row[0] for row in rows], actions)
    courses = []
    for row in rows:
        number, returns, station, instrument, family, outcome, *last = row
        spells = stored_spells(row, members[number], hour) if returns else ()
        openings = [Opening(*(getattr(spell, name) for name in Opening._fields)) for spell in spells]
        courses.append(
            Course(station, instrument, family, outcome, openings or [Opening(*last)], acts[number])
        )
    return courses


def _acts(
    connection: sa.Connection, numbers: list[int], actions: Collection[str]
) -> dict[int, list[datetime]]:
    """With those on the incidents that were merged into each."""
    holder = sa.func.coalesce(incidents.c.merged_into, incidents.c.id)
    query = sa.select(holder, incident_trail.c.at).join_from(incident_trail, incidents)
    query = query.where(incident_trail.c.actor.is_not(None), incident_trail.c.action.in_(actions))
    own = (dialect.among(connection, column, numbers) for column in incidents.c["id", "merged_into"])
    acts = defaultdict(list)
    for number, at in connection.execute(query.where(sa.or_(*own))).all():
        acts[number].append(at)
    return acts
