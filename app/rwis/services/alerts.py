"""Reading alerts: lists, and what changed since a poll."""

from dataclasses import fields
from datetime import datetime
from operator import itemgetter
from typing import Literal, get_args

import sqlalchemy as sa
from pydantic import Field

from rwis.detection import verdicts
from rwis.detection.alerts.sentences import explain
from rwis.detection.checks.table import CAUSES
from rwis.detection.verdicts import Kind, Severity
from rwis.errors import ConflictError, NotFoundError
from rwis.services.context import Context
from rwis.services.queries import (
    Described,
    Moment,
    Name,
    NumberCursor,
    Page,
    Paged,
    Places,
    VariableName,
    cut,
)
from rwis.store import alert_lists
from rwis.store.lookup import Row
from rwis.weather.units import display
from rwis.weather.variables import VARIABLES, column_label

State = Literal["open", "acknowledged", "resolved", "dismissed"]
AlertStatus = Literal["suspect", "silent", "faulty"]

_FINDING = [item.name for item in fields(verdicts.Alert)]


class Alert(Described):
    """One fault of one sensor."""

    id: int
    sensor: str
    station: str
    station_name: str | None
    column: str
    variable: str
    label: str
    """The column as a person says it."""
    district: str | None
    route: str | None
    milepost: float | None
    state: State
    status: AlertStatus
    """`suspect` is worth a look; `faulty` is enough evidence to send a truck."""
    kind: Kind
    severity: Severity
    reason: str
    size: float | None
    """The number that the reason quotes, in `size_unit`."""
    size_unit: str | None
    started_at: datetime
    """The estimated onset."""
    at_least: bool
    """The fault was there from the first hour in view, so it may be older than `started_at`."""
    raised_at: datetime
    confirmed_at: datetime | None
    cleared_at: datetime | None
    changed_at: datetime
    acknowledged_by: str | None
    closed_by: str | None
    """Null where the readings closed it."""
    withdrawn: bool
    """Resolved because late or corrected readings took its evidence away."""
    incident: str | None
    """The id of the incident that holds it."""


class TrailEntry(Described):
    at: datetime
    actor: str | None
    """A token's name; null for the scoring job."""
    action: str
    note: str | None


class AlertDetail(Alert):
    trail: list[TrailEntry]
    """Oldest first."""


class AlertPage(Page[Alert]):
    next_since: str
    """Pass it as `since` to get what changes after this answer."""


class Findings(Places):
    variable: list[VariableName] = Field([])
    kind: list[Kind] = Field([])
    severity: list[Severity] = Field([])
    status: list[AlertStatus] = Field([])


class AlertFilter(Findings):
    sensor: list[Name] = Field([])
    state: list[State] = Field([])
    start: Moment | None = None
    """Only faults that lasted until this time or later."""
    end: Moment | None = None
    """Only faults that had begun by this time."""


class AlertQuery(AlertFilter, Paged):
    since: NumberCursor | None = None
    """A `next_since`, or 0: only alerts that changed after it, in order of change."""


def alerts_revision(context: Context) -> int:
    """A number that grows with every change to any alert."""
    return alert_lists.revision(context.connection)


def list_alerts(context: Context, query: AlertQuery) -> AlertPage:
    """Newest first, or with `since` in order of change."""
    # Read first: whatever commits after this has a higher number, and is left to the next poll.
    revision = alerts_revision(context)
    if query.since is None:
        found = matching(context, query, query.limit + 1, before_id=query.place)
        rows, cursor = cut(found, query.limit, itemgetter("id"))
        next_since = str(revision)
    else:
        after = max(int(query.since), query.place or 0)
        if after > revision:
            raise ConflictError("`since` is ahead of this database, as after a restore. Start again from 0.")
        found = matching(context, query, query.limit + 1, changed=(after, revision))
        rows, cursor = cut(found, query.limit, itemgetter("sequence"))
        next_since = cursor or str(revision)
    return AlertPage(items=[shown(context, row) for row in rows], next_cursor=cursor, next_since=next_since)


def get_alert(context: Context, alert: int) -> AlertDetail:
    row = alert_row(context, alert)
    trail = [
        TrailEntry(at=context.time(step["at"]), actor=step["actor"], action=step["action"], note=step["note"])
        for step in alert_lists.trail_of(context.connection, alert)
    ]
    return AlertDetail(**dict(shown(context, row)), trail=trail)


def count_unclosed(context: Context) -> dict[str, int]:
    """Open and acknowledged alerts, by severity."""
    return dict.fromkeys(get_args(Severity), 0) | alert_lists.count_unclosed(context.connection)


def matching(
    context: Context,
    query: AlertFilter,
    limit: int,
    *,
    before_id: int | None = None,
    changed: tuple[int, int] | None = None,
) -> list[sa.RowMapping]:
    return alert_lists.find_alerts(
        context.connection,
        query.selection(),
        limit=limit,
        before_id=before_id,
        changed=changed,
        open_from=context.hour_of(query.start) if query.start else None,
        open_before=context.hour_of(query.end) + 1 if query.end else None,
    )


def alert_row(context: Context, alert: int) -> Row:
    row = alert_lists.find_alert(context.connection, alert)
    if row is None:
        raise NotFoundError(f"There is no alert {alert}.")
    return row


def shown(context: Context, row: Row) -> Alert:
    """A stored alert in the reader's units and zone."""
    finding = verdicts.Alert(**{name: row[name] for name in _FINDING})
    size, size_unit = _size(context, finding, row["variable"])
    times = ("started_at", "raised_at", "confirmed_at", "cleared_at", "changed_at")
    return Alert.model_validate(
        {
            **row,
            **{name: context.time(row[name]) for name in times},
            "incident": row["incident"] and str(row["incident"]),
            "column": finding.column,
            "label": column_label(finding.column),
            "reason": explain(finding, context.units, context.zone),
            "size": size,
            "size_unit": size_unit,
        }
    )


def _size(context: Context, finding: verdicts.Alert, name: str) -> tuple[float | None, str | None]:
    variable, quantity = VARIABLES[name], CAUSES[finding.cause].quantity
    if finding.size is None or variable.classes:
        return None, None
    unit = display(variable, context.units).unit
    if quantity == "difference":
        return context.difference(variable, finding.size), unit
    if quantity == "value":
        return context.number(variable, finding.size), unit
    if quantity == "ratio":
        return round(finding.size, 3), "ratio"
    return (finding.size, "h") if quantity == "hours" else (None, None)
