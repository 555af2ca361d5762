"""The daily digest, and what notifications say about stalls."""

from datetime import datetime, timedelta

import sqlalchemy as sa

from rwis.jobs.incident_messages import digest_of, link, open_incidents
from rwis.settings import Settings
from rwis.store import heartbeats, outbox
from rwis.store.clock import hours_with_readings
from rwis.store.outbox import Message
from rwis.store.scoring import position
from rwis.store.versions import version_problem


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
    incidents = open_incidents(connection, local)
    warnings = [f"{title}. {body}" for title, body in _stalls(connection, settings, now).values()]
    stop = position(connection).stop
    behind = (
        not incidents if stop is None else hours_with_readings(connection).stop - stop > settings.stale_hours
    )
    if behind and not warnings:
        return []  # It would give the all-clear for readings that scoring has yet to reach.
    messages = []
    for name, channel in due.items():
        count, lines = digest_of(connection, incidents, channel, settings)
        title = f"Road weather sensors on {local:%Y-%m-%d}: {count} open incident{'s' * (count != 1)}"
        messages.append(Message(subject, name, title, "\n".join(warnings + lines + link(settings, "/"))))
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
