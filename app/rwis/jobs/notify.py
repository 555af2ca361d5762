"""Send what is in the outbox. A message is marked once sent: a crash may repeat one, but loses none."""

import logging
from datetime import UTC, datetime

import apprise

from rwis.errors import InputError
from rwis.jobs import webhooks
from rwis.jobs.incident_messages import reminder_messages
from rwis.jobs.messages import digest_messages, stall_messages
from rwis.progress import Progress, quiet
from rwis.services.context import Service
from rwis.settings import Settings
from rwis.store import outbox
from rwis.store.database import Database

log = logging.getLogger(__name__)
# Its warnings quote addresses and replies, which hold secrets.
logging.getLogger("apprise").propagate = False


def open_channel(settings: Settings, name: str) -> apprise.Apprise | None:
    """None for a signed webhook."""
    if settings.channels[name].secret:
        return None
    channel = apprise.Apprise(
        asset=apprise.AppriseAsset(app_id="rwis-monitor", app_desc="Road weather sensors")
    )
    if not channel.add(settings.channels[name].url.get_secret_value()):
        raise InputError(f"channels.{name}.url is not an Apprise URL; docs/notifications.md has examples.")
    return channel


def send(settings: Settings, name: str, title: str, body: str) -> str | None:
    """None if the channel took the message; otherwise why not. A signed webhook's title is its event's id."""
    if name not in settings.channels:
        return "The settings have no such channel."
    channel = open_channel(settings, name)
    if channel is None:
        return webhooks.post(settings.channels[name], title, body)
    # Declared as text, a station's name is escaped for the services that take HTML.
    taken = channel.notify(body, title, body_format=apprise.NotifyFormat.TEXT)
    return None if taken else "The service could not be reached, or refused the message."


def send_test(settings: Settings, name: str) -> str | None:
    if name in settings.channels and settings.channels[name].secret:
        return send(settings, name, *webhooks.envelope("test", datetime.now(UTC), {}))
    return send(settings, name, "Test from rwis-monitor", "This channel works.")


def notify_due(database: Database, settings: Settings, progress: Progress = quiet) -> int:
    """Returns how many messages were tried. The caller holds the lock "notify"."""
    now = datetime.now(UTC)
    with database.read() as connection:
        messages = stall_messages(connection, settings, now) + digest_messages(connection, settings, now)
        messages += reminder_messages(connection, settings, now)
    if messages:
        with database.write() as connection:
            outbox.enqueue(connection, messages)
    webhooks.queue_events(Service(settings, database))
    tried, down = 0, set[str]()
    # A message that is taken lets the next of its thread go.
    while count := _send_due(database, settings, down, progress):
        tried += count
    return tried


def _send_due(database: Database, settings: Settings, down: set[str], progress: Progress) -> int:
    with database.read() as connection:
        waiting = outbox.due(connection)
    tried = 0
    for message in waiting:
        # One time-out a round is enough for a channel: the others must not wait behind it.
        if message.channel in down:
            continue
        progress("Notifying", tried / len(waiting))
        error = send(settings, message.channel, message.title, message.body)
        tried += 1
        with database.write() as connection:
            if error:
                outbox.mark_failed(connection, message, error)
            else:
                outbox.mark_sent(connection, message)
        facts = {"channel": message.channel, "subject": message.subject}
        if error:
            down.add(message.channel)
            log.warning("notification failed", extra=facts | {"error": error})
        else:
            log.info("notified", extra=facts)
    return tried
