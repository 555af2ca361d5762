"""What an operator does about alerts. Each act joins the trail, and some become orders to the engine."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Annotated, Literal

from pydantic import Field

from rwis.detection.alerts.incidents import instrument_named
from rwis.detection.verdicts import OperatorAction
from rwis.errors import ConflictError
from rwis.services.acts import DoneAt, act_hour
from rwis.services.alerts import AlertDetail, alert_row, get_alert
from rwis.services.context import Context
from rwis.services.queries import Given, Note
from rwis.services.sensors import SensorStatus, sensor_row, sensor_status
from rwis.store import alert_lists
from rwis.store.actions import add_order, add_orders
from rwis.store.alerts import UNCLOSED, change_alert, change_alerts, lock_alerts
from rwis.store.incidents.members import Member, close_report, members_numbered, open_reports
from rwis.store.incidents.regroup import regroup
from rwis.store.incidents.trail import Step
from rwis.store.lookup import Row
from rwis.store.scoring import next_hour
from rwis.store.selection import Selection
from rwis.weather.instruments import instrument_of
from rwis.weather.sensors import split_id

Closed = Literal["resolved", "dismissed"]


class Remark(Given):
    note: Note | None = None
    whole_incident: bool = False
    """Do the same to the other open alerts of its incident, at its station."""


class Repair(Remark):
    at: DoneAt = None


class NewNote(Given):
    note: Annotated[Note, Field(min_length=1)]


class Replacement(Given):
    note: Note | None = None
    at: DoneAt = None


def acknowledge(context: Context, alert: int, remark: Remark) -> AlertDetail:
    """Someone has seen it. The alert stays until the fault ends."""
    rows = _to_change(context, alert, remark, "acknowledged")
    acknowledge_alerts(context, [row["id"] for row in rows], remark.note)
    return _done(context, alert)


def acknowledge_alerts(context: Context, alerts: list[int], note: str | None) -> None:
    changes = {"state": "acknowledged", "acknowledged_by": context.actor}
    change_alerts(context.connection, alerts, "acknowledged", context.actor, note, **changes)


def resolve(context: Context, alert: int, repair: Repair) -> AlertDetail:
    """The fault was real and is put right. Only later readings can raise another alert."""
    return _close(context, alert, repair, "resolved", act_hour(context, repair.at))


def dismiss(context: Context, alert: int, remark: Remark) -> AlertDetail:
    """It was no fault: what the sensor reads now is accepted as normal for it."""
    return _close(context, alert, remark, "dismissed", next_hour(context.connection))


def add_note(context: Context, alert: int, new: NewNote) -> AlertDetail:
    lock_alerts(context.connection)
    alert_row(context, alert)
    change_alert(context.connection, alert, "noted", context.actor, new.note)
    return _done(context, alert)


def replace_sensor(context: Context, sensor: str, replacement: Replacement) -> SensorStatus:
    """Resolve the sensor's alert. The new sensor is held to the site's healthy past."""
    row = sensor_row(context, sensor)
    hour = act_hour(context, replacement.at)
    order = OperatorAction("replaced", row["station"], row["column"], hour)
    add_order(context.connection, order, context.actor, replacement.note)
    close_all(context, Selection({"sensor": [sensor]}), "replaced", replacement.note, hour)
    close_reports(context, row["station"], instrument_of(row["column"]), "replaced", replacement.note, hour)
    return sensor_status(context, sensor)


def close_all(
    context: Context, selection: Selection, action: str, note: str | None, hour: int | None = None
) -> None:
    """Resolve the open alerts raised before `hour`, which an order that is already given will clear."""
    lock_alerts(context.connection)
    hour = next_hour(context.connection) if hour is None else hour
    for row in alert_lists.find_alerts(
        context.connection, Selection({**selection.any_of, "state": UNCLOSED})
    ):
        if row["raised_at"] < hour:
            closed = {"state": "resolved", "closed_by": context.actor, "cleared_at": hour}
            change_alert(context.connection, row["id"], action, context.actor, note, **closed)
    regroup(context.connection)


def close_reports(
    context: Context, station: str, instrument: str | None, action: str, note: str | None, hour: int
) -> None:
    """Resolve what people have reported of an instrument, or of anything at the station."""
    lock_alerts(context.connection)
    for report in open_reports(context.connection, station):
        if instrument in (None, instrument_named(report.alert)) and report.incident:
            close_report(context.connection, report, "resolved", context.actor, hour)
            regroup(context.connection, act=Step(report.incident, action, None, context.actor, note))


def close_alerts(
    context: Context, members: Iterable[Member], state: Closed, note: str | None, earliest: int
) -> None:
    orders, by_end = [], defaultdict(list)
    for member in members:
        # The engine can only clear an alert that it has raised.
        hour = max(earliest, member.alert.raised_at + 1) if member.unclosed else None
        by_end[hour].append(member.id)
        if hour is not None:
            orders.append(OperatorAction(state, *split_id(member.alert.sensor), hour))
    add_orders(context.connection, orders, context.actor, note)
    for hour, numbers in by_end.items():
        changes = {
            "state": state,
            "closed_by": context.actor,
            **({} if hour is None else {"cleared_at": hour}),
        }
        change_alerts(context.connection, numbers, state, context.actor, note, **changes)


def _close(context: Context, alert: int, remark: Remark, state: Closed, earliest: int) -> AlertDetail:
    numbers = [row["id"] for row in _to_change(context, alert, remark, state)]
    close_alerts(context, members_numbered(context.connection, numbers), state, remark.note, earliest)
    return _done(context, alert)


def _done(context: Context, alert: int) -> AlertDetail:
    regroup(context.connection)
    return get_alert(context, alert)


def _to_change(context: Context, alert: int, remark: Remark, state: str) -> list[Row]:
    """Asking again for the state that an alert has changes nothing, so a request may be repeated."""
    lock_alerts(context.connection)
    row = alert_row(context, alert)
    # A false alert that cleared by itself can still be dismissed, which gives its hours back to training.
    lapsed = state == "dismissed" and row["closed_by"] is None
    if row["state"] not in (*UNCLOSED, state) and not lapsed:
        raise ConflictError(f"Alert {alert} is {row['state']}, so it cannot be {state}.")
    if row["state"] == state and remark.note and remark.note != _last_note(context, alert):
        change_alert(context.connection, alert, "noted", context.actor, remark.note)
    rows = {alert: row}
    if remark.whole_incident and row["incident"]:
        same = Selection({"incident": [row["incident"]], "station": [row["station"]], "state": UNCLOSED})
        rows |= {other["id"]: other for other in alert_lists.find_alerts(context.connection, same)}
    return [row for row in rows.values() if row["state"] != state]


def _last_note(context: Context, alert: int) -> str | None:
    trail = alert_lists.trail_of(context.connection, alert)
    return trail[-1]["note"] if trail else None
