"""What an operator does about alerts. Each act joins the trail, and some become orders to the engine."""

from typing import Annotated, Literal

from pydantic import Field

from rwis.detection.verdicts import OperatorAction
from rwis.errors import ConflictError, InputError
from rwis.services.alerts import AlertDetail, alert_row, get_alert
from rwis.services.context import Context
from rwis.services.queries import Given, Moment, Note
from rwis.services.sensors import SensorStatus, sensor_row, sensor_status
from rwis.store import alert_lists
from rwis.store.actions import add_order
from rwis.store.alerts import UNCLOSED, change_alert, lock_alerts
from rwis.store.lookup import Row
from rwis.store.scoring import next_hour, position
from rwis.store.selection import Selection
from rwis.weather.sensors import split_id

Closed = Literal["resolved", "dismissed"]


class Remark(Given):
    note: Note | None = None
    whole_incident: bool = False
    """Do the same to the other open alerts of its incident."""


class NewNote(Given):
    note: Annotated[Note, Field(min_length=1)]


class Replacement(Given):
    note: Note | None = None
    at: Moment | None = None
    """When the new sensor went in. By default, from the first hour that has no verdict yet.
    A time further back than `rescore_hours` counts from the start of those hours."""


def acknowledge(context: Context, alert: int, remark: Remark) -> AlertDetail:
    """Someone has seen it. The alert stays until the fault ends."""
    changes = {"state": "acknowledged", "acknowledged_by": context.actor}
    for row in _to_change(context, alert, remark, "acknowledged"):
        change_alert(context.connection, row["id"], "acknowledged", context.actor, remark.note, **changes)
    return get_alert(context, alert)


def resolve(context: Context, alert: int, remark: Remark) -> AlertDetail:
    """The fault was real and is put right. Only later readings can raise another alert."""
    return _close(context, alert, remark, "resolved")


def dismiss(context: Context, alert: int, remark: Remark) -> AlertDetail:
    """It was no fault: what the sensor reads now is accepted as normal for it."""
    return _close(context, alert, remark, "dismissed")


def add_note(context: Context, alert: int, new: NewNote) -> AlertDetail:
    lock_alerts(context.connection)
    alert_row(context, alert)
    change_alert(context.connection, alert, "noted", context.actor, new.note)
    return get_alert(context, alert)


def replace_sensor(context: Context, sensor: str, replacement: Replacement) -> SensorStatus:
    """Resolve the sensor's alert, and start its baseline afresh."""
    row = sensor_row(context, sensor)
    hour = next_hour(context.connection) if replacement.at is None else context.hour_of(replacement.at)
    if replacement.at is not None and hour > context.hour:
        raise InputError("`at` is in the future. Record a replacement once it is done.")
    scored = position(context.connection)
    if scored.stop is not None:
        # The engine would never meet an order for an hour that is not scored again.
        hour = max(hour, scored.start, scored.stop - context.settings.rescore_hours)
    order = OperatorAction("replaced", row["station"], row["column"], hour)
    add_order(context.connection, order, context.actor, replacement.note)
    close_all(context, Selection({"sensor": [sensor]}), "replaced", replacement.note, hour)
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


def _close(context: Context, alert: int, remark: Remark, state: Closed) -> AlertDetail:
    rows = _to_change(context, alert, remark, state)
    hour = next_hour(context.connection)
    for row in rows:
        changes: dict[str, object] = {"state": state, "closed_by": context.actor}
        if row["state"] in UNCLOSED:
            add_order(
                context.connection,
                OperatorAction(state, *split_id(row["sensor"]), hour),
                context.actor,
                remark.note,
            )
            changes["cleared_at"] = hour
        change_alert(context.connection, row["id"], state, context.actor, remark.note, **changes)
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
