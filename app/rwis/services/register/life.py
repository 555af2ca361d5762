"""An instrument's life: its incidents, the visits to it, its field checks and its replacements."""

from collections.abc import Iterator
from datetime import datetime
from typing import Literal

from rwis.services.context import Context
from rwis.services.incidents import IncidentFilter, detailed, find_incidents
from rwis.services.queries import Described
from rwis.services.register.field_checks import FieldCheck, checks_of
from rwis.services.register.instruments import Instrument, get_instrument
from rwis.services.register.replacements import replacements
from rwis.store import register
from rwis.store.actions import actions_since
from rwis.weather.instruments import instrument_of
from rwis.weather.variables import column_label

_LABELS = {"serial": "serial number", "calibration_due": "calibration due"}


class LifeEvent(Described):
    at: datetime
    kind: Literal["incident", "visit", "check", "replacement", "record"]
    text: str
    actor: str | None = None
    note: str | None = None
    incident: str | None = None


class InstrumentDetail(Instrument):
    open_incidents: list[str]
    life: list[LifeEvent]
    """Newest first."""


def instrument_detail(context: Context, instrument: str) -> InstrumentDetail:
    one = get_instrument(context, instrument)
    every = IncidentFilter(
        station=[one.station],
        instrument=[one.instrument],
        state=["open", "acknowledged", "resolved", "dismissed"],
    )
    incidents = detailed(context, find_incidents(context, every), most_alerts=0)
    life = [
        *_changes(context, one),
        *_windows(context, one),
        *map(_check, checks_of(context, one.sensors)[::-1]),
    ]
    for incident in incidents:
        ending = f" ({incident.outcome.capitalize()}.)" if incident.outcome else ""
        life += [
            LifeEvent(
                at=spell.raised_at,
                kind="incident",
                text=spell.reason + ending * (spell is incident.spells[-1]),
                incident=incident.id,
            )
            for spell in incident.spells
        ]
        life += [
            LifeEvent(
                at=step.at,
                kind="visit",
                text="Marked as fixed.",
                actor=step.actor,
                note=step.note,
                incident=incident.id,
            )
            for step in incident.trail
            if step.action == "resolved" and step.actor
        ]
    return InstrumentDetail(
        **dict(one),
        open_incidents=[incident.id for incident in incidents if incident.outcome is None],
        life=sorted(life, key=lambda event: event.at.timestamp())[::-1],
    )


def _changes(context: Context, one: Instrument) -> Iterator[LifeEvent]:
    log = register.log_of(context.connection, one.station, one.instrument)
    for row in log:
        changes = [
            f"{_LABELS.get(fact, fact)} {new or 'none'}" + (f" (was {old})" if old else "")
            for fact, (old, new) in row.changes.items()
        ]
        opening = "Replaced" if row.replaced else "Recorded"
        yield LifeEvent(
            at=context.time(row.at),
            kind="replacement" if row.replaced else "record",
            text=f"{opening}: {', '.join(changes)}." if changes else f"{opening}.",
            actor=row.actor,
            note=row.note,
        )
    for found in replacements(context, one.station, one.instrument):
        if found.column:
            text = f"The {column_label(found.column)} sensor was replaced."
            yield LifeEvent(
                at=context.time(found.at), kind="replacement", text=text, actor=found.actor, note=found.note
            )


def _windows(context: Context, one: Instrument) -> Iterator[LifeEvent]:
    for row in actions_since(context.connection, ["maintenance"], 0, one.station):
        if row.stop != row.start and (row.column is None or instrument_of(row.column) == one.instrument):
            lasting = "" if row.stop is None else f", for {row.stop - row.start} h"
            text = f"Maintenance of the {column_label(row.column or 'station')}{lasting}."
            yield LifeEvent(
                at=context.time(row.start), kind="visit", text=text, actor=row.actor, note=row.note
            )


def _check(check: FieldCheck) -> LifeEvent:
    return LifeEvent(
        at=check.time,
        kind="check",
        text=check.reason,
        actor=check.created_by,
        note=check.note,
        incident=check.incident,
    )
