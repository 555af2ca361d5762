import json
from datetime import UTC, datetime, timedelta

import pytest
from rwis.errors import UnavailableError
from rwis.sources.batch import join_batches
from rwis.sources.feeds.settings import DigitrafficSettings, open_feed

from tests.sources.loopback import Loopback, serving
from tests.sources.tables import rows

NOW = datetime.now(UTC)
TIME = f"{NOW - timedelta(minutes=20):%Y-%m-%dT%H:%M:%SZ}"
STATUSES = {1: "GATHERING", 2: "GATHERING", 3: "REMOVED_TEMPORARILY", 4: "REMOVED_PERMANENTLY"}
VALUES = {
    1: {1: -3.5, 5: -1.0, 22: 4.0, 25: 11.0, 26: 1.25, 27: 4.0, 28: 0.0, 37: 0.0},
    2: {3: 55.0, 22: 1.0, 101: -3, 105: 7, 172: -5, 174: 6, 184: 1, 186: 0.4},
}


def answer(request):
    if "gzip" not in request.headers["Accept-Encoding"] or "Digitraffic-User" not in request.headers:
        return 406, ""
    parts = request.path.removeprefix("/api/weather/v2/stations").split("/")
    if parts == [""]:
        features = [
            {"id": number, "geometry": {"coordinates": [25.0, 60.0 + number, 0]},
             "properties": {"name": f"vt{number}", "collectionStatus": status}}
            for number, status in STATUSES.items()
        ]  # fmt: skip
        return json.dumps({"features": features})
    station = int(parts[1])
    if datetime.fromisoformat(request.query["from"]) < NOW - timedelta(hours=24):
        return 400, "too old"
    if station not in VALUES:
        return 404, "{}"
    values = [
        {
            "id": sensor,
            "stationId": station,
            "measuredTime": TIME,
            "value": value,
            "reliability": "FAULTY" if value == 55 else "OK",
        }
        for sensor, value in VALUES[station].items()
    ]
    return json.dumps({"id": station, "sensorValues": values})


@pytest.fixture
def server():
    with serving(Loopback(answer)) as running:
        yield running


def feed(server, **settings):
    return open_feed(DigitrafficSettings(url=server.url, pause_seconds=0, attempts=1, **settings))


def test_stations(server):
    assert feed(server).stations().station.tolist() == ["1", "2", "3"]
    assert rows(feed(server, stations=[2], prefix="FI").stations()) == [
        {"station": "FI:2", "name": "vt2", "kind": "rwis", "source": "digitraffic", "lat": 62, "lon": 25}
    ]


def test_history_codes_and_faults(server):
    batches = list(feed(server).readings(NOW - timedelta(days=3), NOW))
    assert rows(join_batches(batches).readings.drop(columns="time")) == [
        {"station": "1", "air_temp": -3.5, "road_temp_2": -1, "precip_type": "snow", "visibility": 1250,
         "surface_state": "chemically_wet", "surface_state_text": "wet and salted",
         "surface_state_2_text": "sensor fault", "surface_state_2_error": "sensor fault"},
        {"station": "2", "road_temp": 55, "road_temp_error": "marked faulty by Fintraffic",
         "precip_type": "unidentified", "road_temp_3": -3, "surface_state_3": "ice", "road_temp_5": -5,
         "surface_state_5": "snow", "surface_state_6": "dry", "grip_2": 0.4},
    ]  # fmt: skip
    assert [batch.until for batch in batches] == [None, NOW]


def test_one_failing_station_stops_no_other_but_holds_the_watermark(server):
    server.fail(None, 500)
    batches = feed(server).readings(NOW - timedelta(hours=1), NOW)
    batch = next(batches)
    assert (batch.readings.station.tolist(), batch.until) == (["2"], None)
    with pytest.raises(UnavailableError, match=r"station 1: .* 500"):
        next(batches)
