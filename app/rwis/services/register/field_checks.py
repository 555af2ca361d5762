"""A technician's reference reading, compared with the sensor's, and what follows from the result."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, Literal

import numpy as np
import sqlalchemy as sa
from pydantic import Field

from rwis.detection.verdicts import OperatorAction
from rwis.errors import ConflictError, InputError, NotFoundError
from rwis.services import incident_actions
from rwis.services.actions import NewNote
from rwis.services.acts import act_hour
from rwis.services.context import Context, Service
from rwis.services.incidents import IncidentFilter, find_incidents
from rwis.services.queries import Described, Given, Moment, Name, Note, Page, Paged, Places, cut
from rwis.services.register.replacements import replacements
from rwis.services.sensors import sensor_row
from rwis.services.stations import station_row
from rwis.store import register
from rwis.store.actions import add_order
from rwis.store.alerts import lock_alerts
from rwis.store.incidents.lists import Stored
from rwis.store.readings import load_readings
from rwis.store.selection import Selection
from rwis.weather.field_checks import agrees, error_of, tolerance_at, value_at
from rwis.weather.instruments import instrument_of
from rwis.weather.sensors import split_id
from rwis.weather.units import display
from rwis.weather.variables import VARIABLES, Variable, column_label, variable_of

Result = Literal["passed", "failed", "pending", "no_reading"]
_CLOCK_SLACK = timedelta(minutes=5)
"""A phone's clock may run this far ahead."""
_SHOWN_BY_ONE_READING = ("offset", "drift", "gain", "reported")
"""A confirmed fault of another kind comes and goes, so one right reading does not end it."""
_MOISTURE = ("humidity", "dew_point")


class NewFieldCheck(Given):
    sensor: Name
    time: Moment | None = None
    """When the reference was read. By default now."""
    reference: float | Name
    """In the units of the request, or the name of a category."""
    observed: float | Name | None = None
    """What the sensor showed on site. Without it, its stored readings are used, once they have come."""
    note: Note | None = None


class FieldCheck(Described):
    id: int
    sensor: str
    time: datetime
    result: Result
    """`pending` until the sensor's readings of that time are stored."""
    reason: str
    reference: float | str | None
    observed: float | str | None
    difference: float | None
    tolerance: float | None
    unit: str
    incident: str | None
    """The one that it raised, confirmed, resolved or was noted in."""
    note: str | None
    created_by: str | None
    created_at: datetime


class FieldCheckQuery(Places, Paged):
    sensor: list[Name] = Field([])
    result: list[Result] = Field([])


def record_check(context: Context, new: NewFieldCheck) -> FieldCheck:
    """Sending the same check again changes nothing."""
    sensor = sensor_row(context, new.sensor)
    station = station_row(context, sensor["station"])
    if station["retired_at"] is not None or station["kind"] != "rwis":
        raise ConflictError(
            f"Station {station['id']} is retired or a reference, so it takes no field checks."
        )
    variable = VARIABLES[sensor["variable"]]
    time = context.now if new.time is None else new.time.replace(tzinfo=new.time.tzinfo or context.zone)
    if time > context.now + _CLOCK_SLACK:
        raise InputError("That time is in the future. Record a check once it is done.")
    reference = _metric(context, variable, new.reference)
    if not variable.classes and not variable.low <= reference <= variable.high:
        unit = display(variable, context.units).unit
        raise InputError(
            f"{new.reference} is not a possible {variable.label}{' in ' + unit if unit else ''}."
        )
    observed = None if new.observed is None else _metric(context, variable, new.observed)
    lock_alerts(context.connection)
    for row in _checks(context, sensor=[new.sensor]):
        if (row.time, row.reference, row.note) == (time, reference, new.note) and observed in (
            None,
            row.observed,
        ):
            return _shown(context, row)
    facts = {
        "sensor": new.sensor,
        "time": time,
        "reference": reference,
        "observed": observed,
        "note": new.note,
    }
    number = register.add_check(
        context.connection, **facts, result="pending", actor=context.actor, created_at=context.now
    )
    _settle(context, _checks(context, check=[number])[0])
    return get_check(context, number)


def settle_checks(service: Service) -> None:
    """Give a result to the checks that waited for their readings, each in the name of whoever made it."""
    with service.read() as context:
        waiting = [
            row for row in _checks(context, result=["pending"]) if _comparison(context, row)[0] != "pending"
        ]
    for row in sorted(waiting, key=lambda row: row.time):
        with service.write(row.actor) as context:
            lock_alerts(context.connection)
            for still in _checks(context, check=[row.id], result=["pending"]):
                _settle(context, still)


def list_checks(context: Context, query: FieldCheckQuery) -> Page[FieldCheck]:
    found = register.find_checks(
        context.connection, query.selection(), before_id=query.place, limit=query.limit + 1
    )
    rows, cursor = cut(found, query.limit, lambda row: row.id)
    return Page(items=[_shown(context, row) for row in rows], next_cursor=cursor)


def get_check(context: Context, number: int) -> FieldCheck:
    for row in _checks(context, check=[number]):
        return _shown(context, row)
    raise NotFoundError(f"There is no field check {number}.")


def checks_of(context: Context, sensors: Sequence[str]) -> list[FieldCheck]:
    return [_shown(context, row) for row in _checks(context, sensor=sensors)]


def _checks(context: Context, **any_of: Sequence[Any]) -> Sequence[sa.Row[Any]]:
    return register.find_checks(context.connection, Selection(any_of))


def _variable(sensor: str) -> Variable:
    column = split_id(sensor)[1]
    return variable_of(column) or VARIABLES[column]


def _metric(context: Context, variable: Variable, given: float | str) -> float:
    if variable.classes:
        if given not in variable.classes:
            raise InputError(f"The {variable.label} is one of {', '.join(variable.classes)}.")
        return variable.classes.index(given)
    try:
        number = float(given)
    except ValueError:
        number = np.nan
    if not abs(number) < 1e9:
        raise InputError(f"{given!r} is not a number like -2.5.")
    shown = display(variable, context.units)
    return (number - shown.zero) / shown.factor


def _replaced(context: Context, sensor: str) -> list[datetime]:
    station, column = split_id(sensor)
    return [
        one.at
        for one in replacements(context, station, instrument_of(column))
        if one.column in (None, column)
    ]


def _comparison(context: Context, row: sa.Row[Any]) -> tuple[Result, float | None]:
    variable, observed = _variable(row.sensor), row.observed
    if observed is None:
        station, column = split_id(row.sensor)
        reach = timedelta(hours=2)
        table = load_readings(context.connection, row.time - reach, row.time + reach, [station])
        overdue = context.now - row.time > timedelta(hours=context.settings.rescore_hours)
        complete = overdue or bool((table["time"] > row.time).any())
        # The readings of the sensor that was there before, or came after, say nothing about this one.
        for at in _replaced(context, row.sensor):
            table = table[table["time"] > at] if at <= row.time else table[table["time"] < at]
        if column in table:
            observed = value_at(
                table.set_index("time")[column].dropna(), row.time, variable, complete=complete
            )
        if observed is None:
            return "no_reading" if complete else "pending", None
    return "passed" if agrees(observed, row.reference, variable) else "failed", observed


def _settle(context: Context, row: sa.Row[Any]) -> None:
    result, observed = _comparison(context, row)
    register.change_check(context.connection, row.id, result=result, observed=observed)
    later = [one.time for one in _checks(context, sensor=[row.sensor], result=["passed", "failed"])]
    station, column = split_id(row.sensor)
    outdated = any(time > row.time for time in (*later, *_replaced(context, row.sensor)))
    if observed is None or outdated or station_row(context, station)["retired_at"] is not None:
        return
    sentence = _reason(context, row, result, observed)
    if result == "failed":
        report = incident_actions.NewIncident(station=station, variable=column, note=sentence)
        incident: int | None = int(incident_actions.report_fault(context, report).id)
    else:
        incident = _pass(context, row, sentence)
    register.change_check(context.connection, row.id, incident=incident)


def _pass(context: Context, row: sa.Row[Any], sentence: str) -> int | None:
    """End the incident that the check answers. With none left, the sensor's level is its drift reference."""
    station, column = split_id(row.sensor)
    at = min(row.time, context.now)
    unclosed = find_incidents(context, IncidentFilter(station=[station], instrument=[instrument_of(column)]))
    incident = next((one for one in unclosed if one.row.family == "readings"), None)
    if incident and not _answers(incident, column, context.hour_of(at)):
        incident_actions.add_note(context, incident.row.id, NewNote(note=sentence))
        return int(incident.row.id)
    if incident:
        incident_actions.resolve(
            context, incident.row.id, incident_actions.IncidentRepair(note=sentence, at=at)
        )
    # An older check says nothing about the level that the sensor reads now.
    recent = context.now - at <= timedelta(hours=context.settings.rescore_hours)
    if recent and not any(
        member.unclosed for one in unclosed if one is not incident for member in one.members
    ):
        verified = OperatorAction("verified", station, column, act_hour(context, at))
        add_order(context.connection, verified, context.actor, row.note)
    return incident.row.id if incident else None


def _answers(incident: Stored, column: str, hour: int) -> bool:
    """Whether a right reading of this sensor at this hour shows that the incident's fault is over."""
    row = incident.row
    named = {
        row.column,
        *(member.alert.column for member in incident.members if member.reported and member.unclosed),
    }
    same = all(_element(other) == _element(column) for other in named)
    return same and row.raised_at <= hour and (row.confirmed_at is None or row.kind in _SHOWN_BY_ONE_READING)


def _element(column: str | None) -> str | None:
    """Humidity and dew point are read by one element."""
    return column and column.replace(*_MOISTURE)


def _reason(context: Context, row: sa.Row[Any], result: Result, observed: float | None) -> str:
    variable = _variable(row.sensor)
    shown, label = display(variable, context.units), column_label(split_id(row.sensor)[1])

    def said(metric: float) -> str:
        return (
            variable.classes[round(metric)].replace("_", " ")
            if variable.classes
            else shown.text(shown.value(metric))
        )

    if observed is None:
        why = (
            "waits for the sensor's reading"
            if result == "pending"
            else "has no reading of the sensor near its time"
        )
        return f"The field check of {label} against {said(row.reference)} {why}."
    allowed = shown.text(shown.difference(tolerance_at(row.reference, variable)))
    limit = "" if variable.classes else f", with a tolerance of {allowed}"
    readings = f"{said(observed)} against a reference of {said(row.reference)}"
    return f"Field check {result}: {label} read {readings}{limit}."


def _shown(context: Context, row: sa.Row[Any]) -> FieldCheck:
    variable = _variable(row.sensor)
    numeric, compared = not variable.classes, row.observed is not None
    return FieldCheck(
        id=row.id,
        sensor=row.sensor,
        time=context.time(row.time),
        result=row.result,
        reason=_reason(context, row, row.result, row.observed),
        reference=context.value(variable, row.reference),
        observed=context.value(variable, row.observed),
        difference=context.difference(variable, error_of(row.observed, row.reference, variable))
        if numeric and compared
        else None,
        tolerance=context.difference(variable, tolerance_at(row.reference, variable)) if numeric else None,
        unit=display(variable, context.units).unit,
        incident=row.incident and str(row.incident),
        note=row.note,
        created_by=row.actor,
        created_at=context.time(row.created_at),
    )
