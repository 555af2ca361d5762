"""What notifications say, and which channels hear them."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from urllib.parse import quote

import pandas as pd
import sqlalchemy as sa

from rwis.detection.alerts.sentences import explain
from rwis.detection.verdicts import Alert
from rwis.jobs.saved import hours_with_readings
from rwis.settings import Channel, Settings
from rwis.store import heartbeats, outbox
from rwis.store.alerts import News, as_alert, open_alerts
from rwis.store.outbox import Message
from rwis.store.scoring import position
from rwis.store.stations import load_stations
from rwis.store.versions import version_problem
from rwis.weather.variables import column_label

_LISTED = 50


def incident_messages(
    news: Sequence[News], stations: pd.DataFrame, settings: Settings, watching_from: int
) -> list[Message]:
    """One for each incident and channel. What happened before `watching_from` is history."""
    places, messages = stations.set_index("station"), []
    for name, channel in settings.channels.items():
        incidents = defaultdict(list)
        for item in news:
            alert = item.alert
            confirmed = item.confirmed and (alert.confirmed_at or 0) >= watching_from
            raised = item.raised and alert.raised_at >= watching_from
            wanted = {"faulty": confirmed, "suspect": confirmed or raised, "none": False}[channel.alerts]
            if wanted and _covers(channel, places, alert):
                incidents[f"incident:{alert.incident}" if alert.incident else f"alert:{item.id}"].append(
                    alert
                )
        for subject, alerts in incidents.items():
            first = alerts[0]
            what = column_label(first.column) if len(alerts) == 1 else f"{len(alerts)} sensors"
            title = f"{_station(places, first)}: {what} {first.status}"
            lines = [f"{alert.sensor}: {_reason(alert, settings)}" for alert in alerts]
            link = _link(settings, f"/?q={quote(first.station, safe='')}")
            messages.append(Message(subject, name, title, "\n".join(lines + link)))
    return messages


def digest_messages(connection: sa.Connection, settings: Settings, now: datetime) -> list[Message]:
    local = now.astimezone(settings.zone)
    subject = f"digest:{local:%Y-%m-%d}"
    due = {
        name: channel
        for name, channel in settings.channels.items()
        if channel.digest_hour is not None and channel.digest_hour <= local.hour
    }
    for row in outbox.told(connection, subject) if due else ():
        due.pop(row.channel, None)
    if not due:
        return []
    places = load_stations(connection).set_index("station")
    alerts = [as_alert(row) for row in open_alerts(connection)]
    alerts.sort(
        key=lambda alert: (alert.confirmed_at is None, ("high", "medium", "low").index(alert.severity))
    )
    warnings = [f"{title}. {body}" for title, body in _stalls(connection, settings, now).values()]
    stop = position(connection).stop
    behind = (
        not alerts if stop is None else hours_with_readings(connection).stop - stop > settings.stale_hours
    )
    if behind and not warnings:
        return []  # It would give the all-clear for readings that scoring has yet to reach.
    messages = []
    for name, channel in due.items():
        own = [alert for alert in alerts if _covers(channel, places, alert)]
        lines = [
            f"{_station(places, alert)}, {alert.column} {alert.status}: {_reason(alert, settings)}"
            for alert in own[:_LISTED]
        ] or ["No alert is open."]
        more = [f"And {len(own) - _LISTED} more."] if len(own) > _LISTED else []
        title = f"Road weather sensors on {local:%Y-%m-%d}: {len(own)} open alert{'s' * (len(own) != 1)}"
        messages.append(
            Message(subject, name, title, "\n".join(warnings + lines + more + _link(settings, "/")))
        )
    return messages


def stall_messages(connection: sa.Connection, settings: Settings, now: datetime) -> list[Message]:
    """One when a feed or scoring stalls, and one when that is over."""
    stalls = _stalls(connection, settings, now)
    told = {(row.subject, row.channel): row.title for row in outbox.told(connection, "stall:")}
    messages = [
        Message(subject, name, *text)
        for subject, text in stalls.items()
        for name, channel in settings.channels.items()
        if channel.stalls
    ]
    messages += [
        Message(f"{subject}:over", name, f"Resolved: {title}", "It works again.")
        for (subject, name), title in told.items()
        if subject not in stalls and not subject.endswith(":over") and name in settings.channels
    ]
    return [message for message in messages if (message.subject, message.channel) not in told]


def _stalls(connection: sa.Connection, settings: Settings, now: datetime) -> dict[str, tuple[str, str]]:
    """Titles and bodies, under subjects that stay the same while a stall lasts."""
    patience, stalls = timedelta(hours=settings.stale_hours), {}

    def shown(time: datetime) -> str:
        return f"{time.astimezone(settings.zone):%Y-%m-%d %H:%M %Z}"

    states = heartbeats.feed_states(connection)
    for state in (states[feed.name] for feed in settings.all_feeds if feed.name in states):
        # Measured up to the last attempt, so that the worker's own downtime is not blamed on a feed.
        since = state.newest_reading or state.failing_since
        if since and state.attempted_at and state.attempted_at - since > patience:
            cause = state.error or "It answers, but has nothing new."
            body = f"No reading has come since {shown(since)}. {cause}"
            stalls[f"stall:feed:{state.name}:{since.isoformat()}"] = f"Feed {state.name} has stalled", body

    job = heartbeats.job_states(connection).get("score")
    since = position(connection).scored_at or (job.failing_since if job else None)
    if since and now - since > patience:
        cause = (
            (job and job.error) or version_problem(connection, settings.model_dir) or "No new readings came."
        )
        body = f"No hour has been scored since {shown(since)}, so statuses are stale. {cause}"
        stalls[f"stall:score:{since.isoformat()}"] = "Scoring has stalled", body
    return stalls


def _covers(channel: Channel, places: pd.DataFrame, alert: Alert) -> bool:
    district = str(places["district"].fillna("")[alert.station]) if channel.districts else ""
    return not channel.districts or district.casefold() in map(str.casefold, channel.districts)


def _station(places: pd.DataFrame, alert: Alert) -> str:
    name = places["name"][alert.station]
    return " ".join((alert.station if pd.isna(name) else f"{name} ({alert.station})").split())


def _reason(alert: Alert, settings: Settings) -> str:
    return explain(alert, settings.units, settings.zone)


def _link(settings: Settings, path: str) -> list[str]:
    return [settings.public_url.rstrip("/") + path] if settings.public_url else []
