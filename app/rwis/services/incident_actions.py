"""What an operator does about incidents. Each act joins the trail, and reaches the incident's alerts."""

from datetime import date
from typing import Annotated, Any, Self

from pydantic import Field, StringConstraints, model_validator

from rwis.detection.verdicts import Severity
from rwis.errors import ConflictError, InputError
from rwis.jobs.incident_messages import incident_messages
from rwis.services.actions import Closed, NewNote, acknowledge_alerts, close_alerts
from rwis.services.acts import DoneAt, act_hour
from rwis.services.context import Context
from rwis.services.incidents import IncidentDetail, InstrumentName, get_incident, stored_incident
from rwis.services.queries import Given, Name, Note
from rwis.services.stations import station_row
from rwis.store import outbox
from rwis.store.alerts import UNCLOSED, lock_alerts
from rwis.store.incidents.lists import Stored
from rwis.store.incidents.members import Member, add_report, close_report, incident_of_report
from rwis.store.incidents.regroup import change_incident, regroup
from rwis.store.incidents.trail import Step, add_steps, trails_of
from rwis.store.scoring import next_hour
from rwis.weather.instruments import LOGGER, instrument_of
from rwis.weather.variables import variable_of


class IncidentRemark(Given):
    note: Note | None = None
    station: Name | None = None
    """Act on this one station of an outage, and leave the others as they are."""


class IncidentRepair(IncidentRemark):
    at: DoneAt = None


class Plan(Given):
    """What is left out stays as it is, and a null removes it."""

    work_order: Annotated[Name, StringConstraints(strip_whitespace=True)] | None = None
    """The agency's own number."""
    deferred_until: Annotated[date, Field(le=date(2200, 1, 1))] | None = None
    """Until this day the incident is listed apart, and notifies nobody."""
    note: Note | None = None


class NewIncident(Given):
    """A fault that a person has seen. With neither instrument nor variable it is one of the site."""

    station: Name
    note: Annotated[Note, StringConstraints(strip_whitespace=True, min_length=1)]
    """What is wrong."""
    instrument: InstrumentName | None = None
    variable: Name | None = None
    """A column, such as `road_temp_2`."""
    severity: Severity = "medium"

    @model_validator(mode="after")
    def _one_instrument(self) -> Self:
        if self.variable is not None and not variable_of(self.variable):
            raise ValueError(f"{self.variable!r} is not a variable")
        if self.variable and self.instrument not in (None, instrument_of(self.variable)):
            raise ValueError(f"{self.variable} is read by the {instrument_of(self.variable)}")
        if self.instrument and self.instrument.startswith(f"{LOGGER}_"):
            raise ValueError("a station has one logger")
        return self


def acknowledge(context: Context, incident: int, remark: IncidentRemark) -> None:
    """Someone has seen it. It stays until the fault ends."""
    one, members = _locked(context, incident, remark.station)
    if one.row.state not in UNCLOSED:
        raise _conflict(one, "acknowledged")
    unseen = [member for member in members if member.state == "open" and not member.reported]
    whole = not _partial(one, remark.station)
    if not unseen and not (whole and one.row.state == "open"):
        _repeated(context, one, remark.note)
        return
    acknowledge_alerts(context, [member.id for member in unseen], remark.note)
    if whole:
        change_incident(
            context.connection, incident, acknowledged_by=one.row.acknowledged_by or context.actor
        )
    _done(context, one, "acknowledged", remark.note, remark.station)


def resolve(context: Context, incident: int, repair: IncidentRepair) -> None:
    """The fault was real and is put right. If it comes back within 14 days, the repair did not hold."""
    _close(context, incident, repair, "resolved", act_hour(context, repair.at))


def dismiss(context: Context, incident: int, remark: IncidentRemark) -> None:
    """It was no fault: what its sensors read now is accepted as normal for them."""
    _close(context, incident, remark, "dismissed", next_hour(context.connection))


def add_note(context: Context, incident: int, new: NewNote) -> None:
    lock_alerts(context.connection)
    _done(context, stored_incident(context, incident), "noted", new.note)


def plan(context: Context, incident: int, wanted: Plan) -> None:
    """Give it the agency's work-order number, or put it off to a date."""
    one, _ = _locked(context, incident, None)
    given: dict[str, Any] = wanted.model_dump(exclude_unset=True, exclude={"note"})
    changes = {
        name: value or None for name, value in given.items() if getattr(one.row, name) != (value or None)
    }
    if until := changes.get("deferred_until"):
        if one.row.state not in UNCLOSED:
            raise _conflict(one, "put off")
        if until <= context.now.astimezone(context.settings.zone).date():
            raise InputError("An incident can only be put off to a day after today.")
    if not changes:
        _repeated(context, one, wanted.note)
        return
    change_incident(context.connection, incident, **changes)
    if "work_order" in changes:
        _done(context, one, "numbered", changes["work_order"] or "No work order.")
    if "deferred_until" in changes:
        _done(context, one, "deferred", f"Until {until}." if until else "No longer.")
    if wanted.note:
        _done(context, one, "noted", wanted.note)


def report_fault(context: Context, new: NewIncident) -> IncidentDetail:
    """It opens an incident, or joins and confirms the one that its instrument has."""
    if station_row(context, new.station)["retired_at"] is not None:
        raise ConflictError(f"Station {new.station} is retired.")
    lock_alerts(context.connection)
    part = new.variable or new.instrument or LOGGER
    report = add_report(context.connection, new.station, part, new.note, new.severity, context.hour)
    steps = regroup(context.connection)
    incident = incident_of_report(context.connection, report)
    add_steps(context.connection, [Step(incident, "reported", None, context.actor, new.note)])
    outbox.enqueue(context.connection, incident_messages(context.connection, steps, context.settings, 0))
    return get_incident(context, incident)


def _close(context: Context, incident: int, remark: IncidentRemark, state: Closed, hour: int) -> None:
    one, members = _locked(context, incident, remark.station)
    row = one.row
    if row.closed_by and row.state != state:
        raise _conflict(one, state)
    # An incident that cleared by itself can still be called false, which gives its hours back to training.
    chosen = [m for m in members if m.unclosed or (state == "dismissed" and m.closed_by is None)]
    repaired_before = state == "resolved" and row.outcome == "cleared" and not _partial(one, remark.station)
    if not (chosen or repaired_before):
        _repeated(context, one, remark.note)
        return
    if repaired_before:
        change_incident(context.connection, incident, outcome="fixed", closed_by=context.actor)
    close_alerts(context, (member for member in chosen if not member.reported), state, remark.note, hour)
    for report in (member for member in chosen if member.reported):
        close_report(context.connection, report, state, context.actor, hour)
    _done(context, one, state, remark.note, remark.station)


def _locked(context: Context, incident: int, station: str | None) -> tuple[Stored, list[Member]]:
    """The incident, and the members of its latest spell that an act reaches."""
    lock_alerts(context.connection)
    one = stored_incident(context, incident)
    if one.row.merged_into:
        raise ConflictError(
            f"Incident {incident} is now part of incident {one.row.merged_into}; act on that."
        )
    latest = {id(alert) for alert in one.spells[-1].alerts if station in (None, alert.station)}
    if not latest:
        raise InputError(f"Station {station!r} is no part of incident {incident}.")
    return one, [member for member in one.members if id(member.alert) in latest]


def _partial(one: Stored, station: str | None) -> bool:
    return station is not None and one.row.family == "outage"


def _done(context: Context, one: Stored, action: str, note: str | None, station: str | None = None) -> None:
    about = station if _partial(one, station) else None
    regroup(context.connection, act=Step(one.row.id, action, None, context.actor, note, about))


def _repeated(context: Context, one: Stored, note: str | None) -> None:
    """Asking again changes nothing, so a request may be repeated. A new note is kept."""
    notes = [step.note for step in trails_of(context.connection, [one.row.id])[one.row.id] if step.actor]
    if note and [note] != notes[-1:]:
        _done(context, one, "noted", note)


def _conflict(one: Stored, wanted: str) -> ConflictError:
    return ConflictError(f"Incident {one.row.id} is {one.row.state}, so it cannot be {wanted}.")
