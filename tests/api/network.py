"""A small simulated network with known faults, scored by the real engine and served over real HTTP."""

import threading
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime

import httpx
import uvicorn
from rwis.detection.verdicts import Alert
from rwis.evaluation.faults import Fault, seed_faults
from rwis.evaluation.simulation import Simulated, simulate
from rwis.jobs.score import score_due
from rwis.server.app import create_app
from rwis.server.running import address, bound
from rwis.services.access import create_token
from rwis.services.context import Service
from rwis.store.alert_lists import find_alerts
from rwis.store.alerts import record_alerts
from rwis.store.incidents.regroup import regroup
from rwis.store.readings import save_readings
from rwis.store.selection import Selection
from rwis.weather.grid import last_closed_hour, time_of

ADMIN = "the-admin-token-of-the-settings"
COLUMNS = ("air_temp", "road_temp", "wind_dir", "precip_type")
AHEAD = 12
"""Hours that have closed but are not stored yet, so that a test can go on scoring."""
HOSTILE = '=HYPERLINK("x"), <b>Šiauliai</b>'


def bearer(token=ADMIN):
    return {"authorization": f"Bearer {token}"}


@contextmanager
def serving(service):
    """A client of the application, which runs in a thread. Its `app` is the application."""
    app = create_app(service)
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, access_log=False, ws="none"))
    with bound("127.0.0.1", 0) as listener:
        listener.listen()
        with httpx.Client(base_url=address(listener), trust_env=False, timeout=120) as client:
            thread = threading.Thread(target=server.run, args=([listener],))
            thread.start()
            client.app = app
            try:
                yield client
            finally:
                server.should_exit = True
                thread.join()


class Network:
    """`broken` and `other` report impossible values to the end, and the station `dead` falls silent."""

    def __init__(self, service, hours=48):
        self.service, self.database = service, service.database
        end = last_closed_hour(datetime.now(UTC)) + 1
        healthy = simulate(
            10, hours + AHEAD, time_of(end - 1), faults=False, columns=COLUMNS, missing_share=0
        )
        self.stations = healthy.stations.copy()
        monitored = list(self.stations["station"][self.stations["kind"] == "rwis"])
        self.reference = self.stations["station"][self.stations["kind"] == "awos"].iloc[0]
        self.broken, self.other = f"{monitored[0]}.air_temp", f"{monitored[-1]}.road_temp"
        self.dead, self.healthy = monitored[1], f"{monitored[2]}.air_temp"
        self.stations.loc[self.stations["station"] == monitored[0], ["name", "district"]] = HOSTILE, "Coast"
        self.stop, self.sends_as = end - AHEAD, {}
        silence = [Fault(f"{self.dead}.{column}", "silence", self.stop - 20, end) for column in COLUMNS]
        self.grid = seed_faults(healthy.grid, silence)
        self.grid.values[self.grid.sensors.rows([self.broken, self.other]), -AHEAD - 10 :] = 997
        self._store(self.grid.start, self.stop, self.stations)

    def score(self):
        score_due(self.database, self.service.settings)
        return self

    def go_on(self, hours=AHEAD):
        self._store(self.stop, self.stop + hours)
        self.stop += hours
        return self.score()

    def many_alerts(self, count):
        """Replace the open alerts by this many short ones, and return their ids."""
        hours = range(self.stop, self.stop + 2 * count, 2)
        found = [Alert(self.healthy, "offset", "offset", hour, hour, None, hour + 1, 2.0) for hour in hours]
        with self.database.write() as connection:
            record_alerts(connection, found, self.stop)
            regroup(connection)
            return [row["id"] for row in find_alerts(connection, Selection(), limit=count)]

    def token(self, role, name=None):
        with self.service.write(None) as context:
            return create_token(context, name or f"the {role}", role)

    def _store(self, start, stop, stations=None):
        readings = Simulated(self.stations, self.grid.between(start, stop), []).readings
        with self.database.write() as connection:
            save_readings(connection, readings.replace({"station": self.sends_as}), stations)


@dataclass
class Api:
    client: httpx.Client

    def use(self, service):
        self.client.app.state.service = service
        return self

    def configure(self, **changes):
        service = self.client.app.state.service
        settings = service.settings.only(**{**dict(service.settings), **changes})
        self.use(Service(settings, service.database))

    def get(self, path, **query):
        answer = self.client.get(path, params=query)
        assert answer.status_code == 200, answer.text
        return answer.json()

    def items(self, path, **query):
        return self.get(path, **query)["items"]

    def post(self, path, body=None, status=200, token=ADMIN, method="POST"):
        answer = self.client.request(method, path, json=body, headers=bearer(token))
        assert answer.status_code == status, answer.text
        return answer.json()

    def status(self, sensor, **query):
        return self.get(f"/sensors/{sensor}/status", **query)
