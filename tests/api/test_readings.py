import csv
import io
from datetime import UTC, datetime, timedelta

import pytest
from rwis.detection.verdicts import Alert
from rwis.services.readings import ChangesPage, LatestPage
from rwis.store.alerts import record_alerts
from rwis.store.incidents.regroup import regroup
from rwis.weather.grid import time_of

NOW = datetime.now(UTC).replace(second=0, microsecond=0)
STATIONS = list("ABCD")


@pytest.fixture
def push(api, empty):
    """Four stations that have read the same every ten minutes. `push(minutes, air)` sets A's own."""
    for place, name in enumerate(STATIONS):
        api.post("/stations", {"id": name, "lat": 45 + place / 10, "lon": -93, "district": name}, 201)

    def push(minutes, air_temp=2.0, stations=STATIONS):
        time = (NOW + timedelta(minutes=minutes)).isoformat()
        rows = [
            {
                "station": name,
                "time": time,
                "air_temp": air_temp if name == "A" else 2.0,
                "precip_type": "snow",
            }
            for name in stations
        ]
        api.post("/readings", {"readings": rows})

    for minutes in (-90, -80, -70):
        push(minutes)
    return push


def test_the_newest_reading_has_its_flag_and_its_best_value_at_once(api, push):
    push(0, 5.0)
    page = api.get("/readings/latest", district="A", units="us")
    LatestPage.model_validate(page)
    air, snow = page["items"]
    assert datetime.fromisoformat(air.pop("time")) == NOW
    assert air == {
        "sensor": "A.air_temp",
        "stale": False,
        "observed": 41.0,
        "unit": "°F",
        "flag": "suspect",
        "failed": ["jump"],
        "best": 35.6,
    }
    assert (snow["flag"], snow["failed"], snow["best"]) == ("good", [], "snow")

    push(-60, 2.1)
    assert api.items("/readings/latest", sensor="A.air_temp")[0]["observed"] == 5.0


def test_latest_marks_the_overdue_and_pages(api, push):
    push(-10, stations=["B"])
    first = api.get("/readings/latest", variable="air_temp", limit=3)
    rest = api.get("/readings/latest", variable="air_temp", cursor=first["next_cursor"])
    assert [one["stale"] for one in first["items"] + rest["items"]] == [True, False, True, True]
    assert api.get("/readings/latest", q="%') --") == {
        "items": [],
        "next_cursor": None,
        "simulated": False,
    }


def test_an_unchanged_poll_is_empty(api, push):
    again = {"if-none-match": api.client.get("/readings/latest").headers["etag"]}
    assert api.client.get("/readings/latest", headers=again).status_code == 304
    push(-70, 2.2)
    assert api.client.get("/readings/latest", headers=again).status_code == 200


def test_a_consumer_hears_of_new_revised_and_corrected_readings_and_of_no_others(api, push):
    since = api.get("/readings/changes")["next_since"]

    def news(**query):
        nonlocal since
        page = api.get("/readings/changes", since=since, **query)
        ChangesPage.model_validate(page)
        since = page["next_since"]
        return [
            (one["sensor"], one["observed"], one["on_arrival"], one["flag"], one["best"])
            for one in page["items"]
        ]

    assert news() == []
    push(-60, 5.0)
    assert news(sensor="A.air_temp") == [("A.air_temp", 5, "suspect", "suspect", 2)]
    push(-50)
    assert news(station="A", variable="air_temp") == [
        ("A.air_temp", 5, "suspect", "bad", 2),
        ("A.air_temp", 2, "good", "good", 2),
    ]
    push(-50)
    assert news() == []
    push(-80, 2.1)
    assert news(variable="air_temp") == [("A.air_temp", 2.1, "good", "good", 2.1)]


def test_pages_of_changes_miss_nothing_that_changes_between_them(api, push):
    page, items = api.get("/readings/changes", since=0, limit=1), []
    push(-60)
    while page["next_cursor"]:
        items += page["items"]
        assert page["next_since"] == 0
        page = api.get("/readings/changes", since=0, limit=1, cursor=page["next_cursor"])
    assert len({(one["sensor"], one["time"]) for one in items + page["items"]}) == 4 * 2 * 4
    assert api.items("/readings/changes", since=page["next_since"]) == []


def test_under_a_confirmed_offset_the_expected_value_stands_in_until_it_is_dismissed(api, network):
    sensor, stop = network.healthy, network.stop
    since = api.get("/readings/changes")["next_since"]
    with network.database.write() as connection:
        record_alerts(
            connection, [Alert(sensor, "offset", "offset", stop - 3, stop - 1, stop - 1, None, 2.0)], stop
        )
        regroup(connection)
    [newest] = api.items("/readings/latest", sensor=sensor)
    expected = api.items(f"/sensors/{sensor}/history")[-1]["expected"]
    assert (newest["flag"], newest["failed"], newest["best"]) == (
        "bad",
        ["offset"],
        pytest.approx(expected, abs=0.011),
    )
    changes = api.get("/readings/changes", since=since)
    assert [datetime.fromisoformat(one["time"]) for one in changes["items"]] == [
        time_of(stop - n) for n in (3, 2, 1)
    ]

    api.post(f"/alerts/{api.items('/alerts', sensor=sensor)[0]['id']}/dismiss")
    assert api.items("/readings/latest", sensor=sensor)[0]["flag"] == "good"
    assert [one["flag"] for one in api.items("/readings/changes", since=changes["next_since"])] == [
        "good"
    ] * 3


def test_the_export_keeps_a_flagged_reading_of_an_hour_that_has_no_verdict(api, push):
    push(-60, 25.0)
    push(-50)
    for query in ("flagged=true", "flag=bad"):
        [row] = csv.DictReader(io.StringIO(api.client.get(f"/readings.csv?{query}").text))
        assert list(row.items())[-3:] == [("flag", "bad"), ("failed", "spike"), ("best", "2")]
        assert (row["observed"], row["status"]) == ("25", "unchecked")
