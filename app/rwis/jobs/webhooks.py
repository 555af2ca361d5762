"""Incidents' events for a ticket system, signed as standardwebhooks.com lays down."""

import base64
import hmac
import json
import uuid
from datetime import UTC, datetime
from functools import cache
from typing import Any

import httpx

from rwis.services.context import Context, Service
from rwis.services.incidents import shown
from rwis.settings import Channel
from rwis.store import outbox, webhooks
from rwis.store.incidents.lists import Stored, incidents_numbered
from rwis.store.outbox import Message
from rwis.store.scoring import position
from rwis.store.stations import load_stations

VERSION = 1
"""Of the body. New fields may appear within a version."""
_EVENTS_PER_STEP = 200
_MOST_ALERTS = 20
_PATIENCE_SECONDS = 15
_trusted = cache(httpx.create_ssl_context)
"""Reading the certificates takes longer than sending a message."""


def queue_events(service: Service) -> None:
    """Copy new events from the trails to the outbox. Each webhook's place moves in the same commit."""
    for name, channel in service.settings.channels.items():
        while channel.secret:
            with service.read() as context:
                after, newest = (
                    webhooks.place(context.connection, name),
                    webhooks.newest_step(context.connection),
                )
            if after is not None and after >= newest:
                break
            with service.write(None) as context:
                _queue(context, name, channel)


def post(channel: Channel, event_id: str, body: str) -> str | None:
    """None if the receiver took it; otherwise why not, without the address."""
    stamp = str(int(datetime.now(UTC).timestamp()))
    digest = hmac.digest(channel.signing_key, f"{event_id}.{stamp}.{body}".encode(), "sha256")
    headers = {
        "content-type": "application/json",
        "webhook-id": event_id,
        "webhook-timestamp": stamp,
        "webhook-signature": f"v1,{base64.b64encode(digest).decode()}",
    }
    url = channel.url.get_secret_value()
    try:
        # The answer's body is never read.
        with httpx.stream(
            "POST", url, content=body, headers=headers, timeout=_PATIENCE_SECONDS, verify=_trusted()
        ) as answer:
            return None if answer.is_success else f"The receiver answered {answer.status_code}."
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        return f"The receiver could not be reached ({type(error).__name__})."


def envelope(kind: str, at: datetime, data: dict[str, Any]) -> tuple[str, str]:
    """An event's id and its body. The id is random, so that a restored database never uses one twice."""
    event_id = f"evt_{uuid.uuid4().hex}"
    body = {"version": VERSION, "id": event_id, "type": kind, "timestamp": at.isoformat(), "data": data}
    return event_id, json.dumps(body)


def _queue(context: Context, name: str, channel: Channel) -> None:
    connection = context.connection
    after = webhooks.place(connection, name)
    if after is None:
        last, events = webhooks.opening_events(connection, context.now)
    else:
        last, events = webhooks.events_after(connection, after, _EVENTS_PER_STEP)
    found = incidents_numbered(
        connection, list({event.incident for event in events}), context.time(context.now)
    )
    districts = load_stations(connection).set_index("station")["district"].fillna("").str.casefold()
    wanted, watching_from = (
        [district.casefold() for district in channel.districts],
        position(connection).watching_from,
    )

    def concerns(one: Stored) -> bool:
        """What was over before the service first scored is history."""
        stations = {one.row.station, *(member.alert.station for member in one.members)}
        history = one.row.cleared_at is not None and one.row.cleared_at < (watching_from or 0)
        here = not wanted or any(districts[station] in wanted for station in stations)
        # A receiver that has a ticket must hear of its end, wherever the station belongs by then.
        return (here and not history) or outbox.has_thread(connection, name, _thread(one.row.id))

    incidents = shown(context, [one for one in found if concerns(one)], most_alerts=_MOST_ALERTS)
    bodies = {int(one.id): one.model_dump(mode="json") for one in incidents}
    site, messages = context.settings.public_url, []
    for event in (event for event in events if event.incident in bodies):
        link = site and f"{site.rstrip('/')}/ui/incidents/{event.incident}"
        data = {"incident": bodies[event.incident], "url": link, "units": context.units}
        data |= {"action": event.action, "actor": event.actor, "note": event.note}
        event_id, body = envelope(f"incident.{event.event}", context.time(event.at), data)
        messages.append(Message(f"event:{event_id}", name, event_id, body, _thread(event.incident)))
    outbox.enqueue(connection, messages)
    webhooks.move_to(connection, name, last)


def _thread(incident: int) -> str:
    return f"incident:{incident}"
