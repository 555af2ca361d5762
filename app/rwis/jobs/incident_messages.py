"""What notifications say about incidents, and which channels hear them."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

from rwis.detection.alerts import briefing
from rwis.settings import Channel, Settings
from rwis.store import outbox
from rwis.store.alerts import UNCLOSED
from rwis.store.incidents.lists import Stored, deferred_between, find_incidents, incidents_numbered
from rwis.store.incidents.trail import Step
from rwis.store.outbox import Message
from rwis.store.selection import Selection
from rwis.store.stations import load_stations

_NEWS = {"faulty": ("confirmed", "reopened"), "suspect": ("opened", "confirmed", "reopened"), "none": ()}
_SET_ASIDE = {"deferred": "put off", "paused": "in maintenance"}
_LISTED = 50
_REMINDING = timedelta(days=7)
"""A reminder that is later than this, after downtime, is left to the digest."""


def incident_messages(
    connection: sa.Connection, steps: Sequence[Step], settings: Settings, watching_from: int
) -> list[Message]:
    """What happened before `watching_from` is history.

    The outbox takes each subject once, so a fault that returns is no news, unless a repair has failed.
    """
    steps = [step for step in steps if step.action in _NEWS["suspect"] and (step.hour or 0) >= watching_from]
    if not steps or not settings.channels:
        return []
    now = datetime.now(UTC).astimezone(settings.zone)
    found = incidents_numbered(connection, list({step.incident for step in steps}), now)
    districts, messages = _districts(connection), []
    for name, channel in settings.channels.items():
        news = {step.incident for step in steps if step.action in _NEWS[channel.alerts]}
        for one in found:
            row = one.row
            if row.id in news and _wants(channel, one) and _covers(channel, districts, one):
                subject = f"incident:{row.id}" + (f":{row.failed_repairs}" if row.failed_repairs else "")
                title = _title(one) + (", the repair did not hold" if row.failed_repairs else "")
                messages.append(Message(subject, name, title, _body(one, settings)))
    return messages


def reminder_messages(connection: sa.Connection, settings: Settings, now: datetime) -> list[Message]:
    """One for each open incident whose day has come."""
    local = now.astimezone(settings.zone)
    numbers = (
        deferred_between(connection, local.date() - _REMINDING, local.date()) if settings.channels else []
    )
    if not numbers:
        return []
    districts, told = (
        _districts(connection),
        {(row.subject, row.channel) for row in outbox.told(connection, "due:")},
    )
    messages = [
        Message(
            f"due:{one.row.id}:{one.row.deferred_until}",
            name,
            f"Due again: {_title(one)}",
            _body(one, settings),
        )
        for one in incidents_numbered(connection, numbers, local)
        for name, channel in settings.channels.items()
        if _wants(channel, one) and _covers(channel, districts, one)
    ]
    return [message for message in messages if (message.subject, message.channel) not in told]


def open_incidents(connection: sa.Connection, now: datetime) -> list[Stored]:
    return find_incidents(connection, Selection({"state": UNCLOSED}), now)


def digest_of(
    connection: sa.Connection, incidents: Sequence[Stored], channel: Channel, settings: Settings
) -> tuple[int, list[str]]:
    """How many of the open incidents concern a channel, and the lines that list them."""
    districts = _districts(connection)
    own = [one for one in incidents if _covers(channel, districts, one)]
    due = [one for one in own if one.row.queue not in _SET_ASIDE]
    lines = [
        f"{_title(one)}, {one.row.priority} priority: {one.reason(settings.units, settings.zone)}"
        for one in due[:_LISTED]
    ]
    lines += [f"And {len(due) - _LISTED} more."] if len(due) > _LISTED else []
    for queue, words in _SET_ASIDE.items():
        if count := sum(one.row.queue == queue for one in own):
            lines.append(f"Not listed: {count} {words}.")
    return len(own), lines or ["No incident is open."]


def link(settings: Settings, path: str) -> list[str]:
    return [settings.public_url.rstrip("/") + path] if settings.public_url else []


def _title(one: Stored) -> str:
    row, what = one.row, briefing.title(one.spells[-1])
    if row.family == "outage":
        return what.capitalize()
    station = " ".join((f"{row.station_name} ({row.station})" if row.station_name else row.station).split())
    return f"{station}: {what} {'intermittent' if row.kind == 'intermittent' else row.status}"


def _body(one: Stored, settings: Settings) -> str:
    row, spell = one.row, one.spells[-1]
    lines = [one.reason(settings.units, settings.zone)]
    if row.family == "outage":
        more = len(spell.stations) - _LISTED
        lines.append(f"Stations: {', '.join(spell.stations[:_LISTED])}{f' and {more} more' * (more > 0)}.")
    lines += [f"Priority: {row.priority}. {' '.join(row.grounds)}", f"To do: {briefing.action(spell)}"]
    lines.append(f"Incident {row.id}" + (f", work order {row.work_order}." if row.work_order else "."))
    return "\n".join(lines + link(settings, f"/ui/incidents/{row.id}"))


def _districts(connection: sa.Connection) -> dict[str, str]:
    stations = load_stations(connection)
    return dict(zip(stations["station"], stations["district"].fillna("").str.casefold(), strict=True))


def _wants(channel: Channel, one: Stored) -> bool:
    sure = channel.alerts == "suspect" or (channel.alerts == "faulty" and one.row.confirmed_at is not None)
    return sure and one.row.state in UNCLOSED and one.row.queue not in _SET_ASIDE


def _covers(channel: Channel, districts: dict[str, str], one: Stored) -> bool:
    wanted = set(map(str.casefold, channel.districts))
    return not wanted or any(districts.get(station) in wanted for station in one.spells[-1].stations)
