"""The signed webhook, against a receiver on loopback that checks it with the convention's own library."""

import base64
import threading
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pandas as pd
import pytest
from pydantic import ValidationError
from rwis.jobs.notify import notify_due, send_test
from rwis.services import incident_actions
from rwis.services.context import Service
from rwis.services.incident_actions import IncidentRepair, NewIncident, Plan
from rwis.settings import Settings
from rwis.store.stations import save_stations
from rwis.store.tables import outbox
from standardwebhooks import Webhook

from tests.api.network import HOSTILE
from tests.fixtures.service import Process, rows, wait_for

SECRET = "whsec_" + base64.b64encode(bytes(range(32))).decode()


class Receiver(ThreadingHTTPServer):
    """It refuses the events of the stations in `refused`, and holds its answer while `answering` is clear."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler, bind_and_activate=False)
        self.server_bind()
        self.url, self.refused, self.events = f"http://127.0.0.1:{self.server_port}/hook", set(), []
        self.answering = threading.Event()
        self.answering.set()

    def start(self):
        self.server_activate()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def types(self, station):
        distinct = {event["id"]: event for event in self.events}.values()
        return [one["type"] for one in distinct if one["data"]["incident"]["station"] == station]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        event = Webhook(SECRET).verify(
            self.rfile.read(int(self.headers["Content-Length"])), dict(self.headers)
        )
        assert event["id"] == self.headers["webhook-id"]
        refused = event["data"].get("incident", {}).get("station") in self.server.refused
        self.server.events += [] if refused else [event]
        if not self.server.answering.is_set():
            self.server.answering.wait()
            return
        self.send_response(500 if refused else 204)
        self.end_headers()

    def log_message(self, *arguments):
        pass


@pytest.fixture
def receiver():
    with Receiver() as server:
        yield server
        server.answering.set()
        server.shutdown()


def with_channel(settings, receiver, **more):
    return Settings.only(
        **dict(settings) | {"channels": {"tickets": {"url": receiver.url, "secret": SECRET, **more}}}
    )


def report(service, station):
    with service.write("Ada") as context:
        save_stations(context.connection, pd.DataFrame({"station": [station], "district": [station]}))
        new = NewIncident(station=station, instrument="vane", note=HOSTILE)
        return int(incident_actions.report_fault(context, new).id)


def skip_the_wait(database):
    with database.write() as connection:
        connection.execute(outbox.update().where(outbox.c.sent_at.is_(None)).values(due_at=datetime.now(UTC)))


def test_every_event_arrives_in_order_despite_downtime_and_a_kill(
    settings, database, database_url, receiver, tmp_path
):
    settings = with_channel(settings, receiver)
    service = Service(settings, database)
    incident = report(service, "A")
    notify_due(database, settings)  # Nothing listens yet.
    assert [row.attempts for row in rows(database, outbox)] == [1, 0]
    with service.write("Ada") as context:
        incident_actions.plan(context, incident, Plan(work_order="WO-1"))
        incident_actions.resolve(context, incident, IncidentRepair())
    assert report(service, "A") == incident
    with service.write("Ada") as context:
        incident_actions.resolve(context, incident, IncidentRepair())

    receiver.answering.clear()
    receiver.start()
    skip_the_wait(database)
    channel = {"RWIS_CHANNELS__TICKETS__URL": receiver.url, "RWIS_CHANNELS__TICKETS__SECRET": SECRET}
    with Process(tmp_path, database_url, "worker", NO_PROXY="127.0.0.1", **channel) as worker:
        wait_for(lambda: receiver.events)
    assert SECRET not in worker.log_path.read_text() and receiver.url not in worker.log_path.read_text()
    receiver.answering.set()
    notify_due(database, settings)

    assert receiver.events[0] == receiver.events[1]
    kinds = "opened confirmed changed cleared reopened cleared"
    assert receiver.types("A") == [f"incident.{kind}" for kind in kinds.split()]
    last = receiver.events[-1]
    assert (last["version"], last["data"]["incident"]["work_order"]) == (1, "WO-1")
    assert HOSTILE in last["data"]["incident"]["reason"]
    assert notify_due(database, settings) == 0


def test_a_refused_event_holds_up_its_own_incident_only(settings, database, receiver):
    receiver.start()
    settings = with_channel(settings, receiver, districts=["a", "b"])
    notify_due(database, settings)
    for station in "ABC":
        report(Service(settings, database), station)
    receiver.refused = {"A"}
    for _ in range(2):
        notify_due(database, settings)
    assert [len(receiver.types(station)) for station in "ABC"] == [0, 2, 0]
    receiver.refused = set()
    skip_the_wait(database)
    notify_due(database, settings)
    assert receiver.types("A") == ["incident.opened", "incident.confirmed"]
    assert send_test(settings, "tickets") is None and receiver.events[-1]["type"] == "test"


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"secret": "hunter2"}, "openssl"),
        ({"url": "jsons://x"}, "https://"),
        ({"digest_hour": 6}, "every event"),
    ],
)
def test_a_webhook_that_cannot_work_is_refused(change, words):
    with pytest.raises(ValidationError, match=words) as error:
        Settings.only(channels={"tickets": {"url": "http://127.0.0.1/", "secret": SECRET} | change})
    assert "hunter2" not in str(error.value)
