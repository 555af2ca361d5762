import json
from datetime import UTC, datetime, timedelta

import pandas as pd
import pytest
from pydantic import ValidationError
from rwis.errors import UnavailableError
from rwis.sources.batch import join_batches
from rwis.sources.feeds.settings import SynopticSettings, open_feed

from tests.sources.loopback import serving
from tests.sources.providers import STATIONS, Synoptic
from tests.sources.tables import rows

START = datetime(2026, 1, 13, tzinfo=UTC)
DAY = timedelta(days=1)


@pytest.fixture
def server():
    readings = pd.DataFrame({"station": "1001", "time": [START, START + DAY], "air_temp": [200.0, 1.0]})
    with serving(Synoptic(readings)) as running:
        yield running


def feed(server, **settings):
    return open_feed(SynopticSettings(**server.settings() | {"pause_seconds": 0} | settings))


def test_stations_are_in_metres_and_airports_are_references(server):
    assert rows(
        feed(server, stations=["1001", "1003"], network=59).stations().drop(columns=["lon", "name"])
    ) == [
        {"station": "1001", "kind": "rwis", "source": "synoptic", "lat": 45, "elevation": 304.8},
        {"station": "1003", "kind": "awos", "source": "synoptic", "lat": 44.5, "elevation": 304.8},
    ]
    assert {"state": "MN", "network": "59", "stid": "1001,1003"}.items() <= server.requests[0].query.items()


def test_an_impossible_value_arrives_and_the_end_of_the_span_does_not(server):
    assert join_batches(feed(server).readings(START, START + DAY)).readings.air_temp.tolist() == [200]


def test_a_large_network_stays_within_the_cap(server):
    server.stations = STATIONS.loc[[0] * 450].assign(station=[str(1001 + n) for n in range(450)])
    batches = list(feed(server).readings(START - 10 * DAY, START + 2 * DAY))
    assert join_batches(batches).readings.air_temp.tolist() == [200, 1]
    assert batches[-1].until == START + 2 * DAY


def test_units_codes_and_computed_sets(server):
    times = {"date_time": ["2026-01-13T00:00:00Z"]}
    measured = {
        "pressure_set_1": [90000],
        "pressure_set_1d": [91000],
        "road_temp_set_2": [23],
        "volt_set_1": [12],
    }
    computed = {"pressure_set_1d": [80000], "visibility_set_1": [-0.25], "road_surface_condition_set_1": [26],
                "road_surface_condition_set_2": [9.0]}  # fmt: skip
    reply = Synoptic.summary(
        1,
        "OK",
        UNITS={"pressure": "Pascals", "road_temp": "Fahrenheit", "visibility": "Statute miles",
               "road_surface_condition": "code"},
        STATION=[{"STID": "A", "OBSERVATIONS": times | measured},
                 {"STID": "B", "OBSERVATIONS": times | computed}],
    )  # fmt: skip
    server.fail(None, (200, reply))
    readings = join_batches(feed(server).readings(START, START + DAY)).readings
    assert rows(readings.drop(columns=["time", *readings.filter(like="_text")])) == [
        {"station": "A", "pressure": 900, "road_temp_2": -5},
        {"station": "B", "pressure": 800, "visibility": 402.336, "surface_state_error": "code 26",
         "surface_state_2": "slush"},
    ]  # fmt: skip


def test_the_provider_s_own_example(server, shared):
    reply = json.loads((shared / "feeds/synoptic/timeseries_mtmet.json").read_text())
    server.answer = lambda request: json.dumps(reply)
    start = datetime(2017, 1, 3, tzinfo=UTC)
    assert feed(server).stations().elevation.item() == 1522.78
    readings = join_batches(feed(server).readings(start, start + DAY)).readings
    assert readings.air_temp.tolist() == [-4.82, -4.87, -4.89, -4.89]


def test_a_refused_token_is_not_repeated(server):
    with pytest.raises(UnavailableError, match=r"Authentication failure for \(the token\)"):
        feed(server, token="wrong-token").stations()
    with pytest.raises(ValidationError, match="give state, network or stations") as refusal:
        SynopticSettings(token="wrong-token")
    assert "wrong-token" not in str(refusal.value)
