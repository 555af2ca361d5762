"""Reading incidents: lists, what changed since a poll, and one incident's whole story."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import date, datetime
from typing import Annotated, Any, Literal, get_args

from pydantic import Field

from rwis.detection.alerts import briefing
from rwis.detection.alerts.priority import Priority
from rwis.detection.verdicts import Kind, Severity
from rwis.errors import ConflictError, NotFoundError
from rwis.services import alerts
from rwis.services.alerts import Alert, AlertStatus, Findings, State, TrailEntry
from rwis.services.context import Context
from rwis.services.queries import MOST_ITEMS, Described, Name, NumberCursor, Page, Paged
from rwis.store import alert_lists
from rwis.store.alerts import UNCLOSED
from rwis.store.incidents import lists
from rwis.store.incidents.lists import Queue, Stored
from rwis.store.incidents.trail import Event, trails_of
from rwis.store.selection import Selection
from rwis.weather.instruments import INSTRUMENTS, instrument_label

Outcome = Literal["cleared", "fixed", "dismissed", "retired", "withdrawn", "merged"]
InstrumentName = Annotated[str, Field(pattern=f"^({'|'.join(INSTRUMENTS)})(_([2-9]|[1-9][0-9]))?$")]

_TIMES = ("opened_at", "started_at", "raised_at", "confirmed_at", "cleared_at", "changed_at")


class Incident(Described):
    """One job for one crew: an instrument's fault, a logger's, or an outage."""

    id: str
    station: str
    """Of an outage, the first of `stations`."""
    stations: list[str]
    """Of an open outage, those that are still dark."""
    station_name: str | None
    district: str | None
    route: str | None
    milepost: float | None
    instrument: str
    """Such as `probe`, `pavement_2` or, for the station as a whole, `logger`."""
    variable: str | None
    """The column of the element at fault; null for a logger."""
    title: str
    """What is at fault, as a person says it."""
    state: State
    queue: Queue | None
    """Where the overview lists it; null once it is closed."""
    status: AlertStatus
    kind: Kind
    severity: Severity
    """The size of the error. `priority` says how much it matters."""
    priority: Priority
    priority_grounds: list[str]
    reason: str
    action: str
    """What to check, and what to bring."""
    opened_at: datetime
    """When it was first raised. The next four times are of the last time that it stood open."""
    started_at: datetime
    raised_at: datetime
    confirmed_at: datetime | None
    cleared_at: datetime | None
    changed_at: datetime
    returns: int
    """How often it has reopened."""
    failed_repairs: int
    """How often it came back after someone had marked it fixed."""
    acknowledged_by: str | None
    closed_by: str | None
    outcome: Outcome | None
    """How it closed. `cleared` is by the readings, and `withdrawn` by late or corrected ones."""
    merged_into: str | None
    """The incident that took over its alerts, as when they proved to be the logger's fault."""
    work_order: str | None
    """The agency's own number."""
    deferred_until: date | None
    alerts: list[Alert]
    """The one that names the fault comes first. In a list, an open incident shows only its open alerts."""


class Spell(Described):
    """One time that an incident stood open."""

    kind: Kind
    variable: str | None
    reason: str
    started_at: datetime
    raised_at: datetime
    confirmed_at: datetime | None
    cleared_at: datetime | None


class IncidentStep(TrailEntry):
    hour: datetime | None
    """The hour of the readings that a finding rests on; null for a person's act."""
    event: Event | None
    about: str | None
    """The one station or sensor that an act was limited to."""


class IncidentDetail(Incident):
    spells: list[Spell]
    trail: list[IncidentStep]
    """Oldest first, as are the spells."""


class IncidentPage(Page[Incident]):
    next_since: str
    """Pass it as `since` to get what changes after this answer."""


class IncidentFilter(Findings):
    state: list[State] = Field([])
    """By default `open` and `acknowledged`; with `since`, all."""
    instrument: list[InstrumentName] = Field([])
    priority: list[Priority] = Field([])
    queue: list[Queue] = Field([])
    work_order: list[Name] = Field([])


class IncidentQuery(IncidentFilter, Paged):
    limit: int = Field(MOST_ITEMS, ge=1, le=MOST_ITEMS)
    since: NumberCursor | None = None
    """A `next_since`, or 0: only incidents that changed after it, in order of change."""


def list_incidents(context: Context, query: IncidentQuery) -> IncidentPage:
    """Open ones by queue, the most harmful first; then closed ones, newest first."""
    # Read first: whatever commits after this has a higher number, and is left to the next poll.
    revision, place = lists.revision(context.connection), query.place or 0
    if query.since is None:
        found = find_incidents(context, query, limit=query.limit + 1, offset=place)
        cursor = str(place + query.limit) if len(found) > query.limit else None
        next_since = str(revision)
    else:
        after = max(int(query.since), place)
        if after > revision:
            raise ConflictError("`since` is ahead of this database, as after a restore. Start again from 0.")
        found = lists.find_incidents(
            context.connection,
            query.selection(),
            _agency_time(context),
            limit=query.limit + 1,
            changed=(after, revision),
        )
        cursor = str(found[query.limit - 1].row.sequence) if len(found) > query.limit else None
        next_since = cursor or str(revision)
    items = shown(context, found[: query.limit])
    return IncidentPage(items=items, next_cursor=cursor, next_since=next_since)


def find_incidents(
    context: Context, query: IncidentFilter, *, limit: int | None = None, offset: int = 0
) -> list[Stored]:
    selection = Selection({"state": UNCLOSED, **query.selection().any_of}, query.q)
    return lists.find_incidents(
        context.connection, selection, _agency_time(context), limit=limit, offset=offset
    )


def tally_incidents(context: Context, query: IncidentFilter) -> Sequence[Any]:
    """The `station`, `state` and `queue` of each incident that `find_incidents` would give."""
    selection = Selection({"state": UNCLOSED, **query.selection().any_of}, query.q)
    return lists.tally(context.connection, selection, _agency_time(context))


def count_queues(context: Context) -> dict[str, int]:
    counts = Counter(row.queue for row in tally_incidents(context, IncidentFilter()))
    return {queue: counts[queue] for queue in get_args(Queue)}


def get_incident(context: Context, incident: int) -> IncidentDetail:
    return detailed(context, [stored_incident(context, incident)])[0]


def brief_incident(context: Context, incident: int) -> Incident:
    """Without its alerts."""
    return shown(context, [stored_incident(context, incident)], most_alerts=0)[0]


def stored_incident(context: Context, incident: int) -> Stored:
    found = lists.incidents_numbered(context.connection, [incident], _agency_time(context))
    if not found:
        raise NotFoundError(f"There is no incident {incident}.")
    return found[0]


def shown(context: Context, found: Sequence[Stored], *, most_alerts: int | None = None) -> list[Incident]:
    """Stored incidents in the reader's units and zone."""
    own = _alerts(context, found, every=False, most=most_alerts)
    return [Incident.model_validate(_facts(context, one) | {"alerts": own[one.row.id]}) for one in found]


def detailed(
    context: Context, found: Sequence[Stored], *, most_alerts: int | None = None
) -> list[IncidentDetail]:
    own = _alerts(context, found, every=True, most=most_alerts)
    trails = trails_of(context.connection, [one.row.id for one in found])
    details = []
    for one in found:
        spells = [
            Spell(
                kind=spell.kind,
                variable=spell.column,
                reason=briefing.reason(spell, context.units, context.zone),
                **{name: context.time(getattr(spell, name)) for name in _TIMES[1:-1]},
            )
            for spell in one.spells
        ]
        trail = [
            step._asdict() | {"at": context.time(step.at), "hour": context.time(step.hour)}
            for step in trails[one.row.id]
        ]
        story = {"alerts": own[one.row.id], "spells": spells, "trail": trail}
        details.append(IncidentDetail.model_validate(_facts(context, one) | story))
    return details


def _facts(context: Context, one: Stored) -> dict[str, Any]:
    row = one.row
    if one.spells:
        spell = one.spells[-1]
        words = {
            "title": briefing.title(spell),
            "reason": one.reason(context.units, context.zone),
            "action": briefing.action(spell),
            "stations": spell.stations,
        }
    else:
        words = {
            "title": instrument_label(row.instrument),
            "reason": f"It proved to be part of incident {row.merged_into}.",
            "action": f"See incident {row.merged_into}.",
            "stations": [row.station],
        }
    return {
        **row._asdict(),
        **{name: context.time(getattr(row, name)) for name in _TIMES},
        **words,
        "id": str(row.id),
        "merged_into": row.merged_into and str(row.merged_into),
        "variable": row.column,
        "priority_grounds": row.grounds,
    }


def _alerts(
    context: Context, found: Sequence[Stored], *, every: bool, most: int | None
) -> dict[int, list[Alert]]:
    chosen: dict[int, list[int]] = defaultdict(list)
    for one in (one for one in found if one.spells):
        lead, closed = one.spells[-1].lead, one.row.state not in UNCLOSED
        own = [m for m in one.members if not m.reported and (every or closed or m.unclosed)]
        own.sort(key=lambda member: (member.alert is not lead, not member.unclosed, member.id))
        chosen[one.row.id] = [member.id for member in own[:most]]
    rows = alert_lists.alerts_numbered(context.connection, [id for ids in chosen.values() for id in ids])
    return defaultdict(
        list, {key: [alerts.shown(context, rows[id]) for id in ids] for key, ids in chosen.items()}
    )


def _agency_time(context: Context) -> datetime:
    return context.now.astimezone(context.settings.zone)
