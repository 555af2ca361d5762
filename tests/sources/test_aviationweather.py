import json
from datetime import UTC, datetime, timedelta

import pytest
from pydantic import ValidationError
from rwis.sources.batch import join_batches
from rwis.sources.feeds.settings import MetarSettings, open_feed

from tests.sources.loopback import Loopback, serving
from tests.sources.tables import rows

NOW = datetime.now(UTC).replace(minute=0, second=0, microsecond=0)
HOUR = timedelta(hours=1)


def service(reports):
    """Answers as the provider does: newest first, at most 400, and 204 for none."""

    def answer(request):
        query = request.query
        end = datetime.fromisoformat(query["date"]).timestamp()
        south, west, north, east = map(float, query.get("bbox", "-90,-180,90,180").split(","))
        found = [
            report
            for report in sorted(reports, key=lambda report: -report["obsTime"])
            if end - 3600 * float(query["hours"]) <= report["obsTime"] <= end
            and report["icaoId"] in query.get("ids", report["icaoId"]).split(",")
            and south <= report["lat"] <= north
            and west <= report["lon"] <= east
        ]
        return json.dumps(found[:400]) if found else (204, "")

    return serving(Loopback(answer))


def feed(server, **settings):
    return open_feed(MetarSettings(url=server.url, pause_seconds=0, backoff_seconds=0, **settings))


def report(number, time, **fields):
    place = {
        "lat": 40 + number % 10 / 2,
        "lon": -100 + number // 10 / 2,
        "elev": 0,
        "name": f"Field {number}",
    }
    return (
        {"icaoId": f"K{number:03}", "obsTime": int(time.timestamp()), "temp": 1, "rawOb": "METAR RMK AO2"}
        | place
        | fields
    )


def test_variable_wind_open_visibility_and_weather():
    fields = {
        "wdir": "VRB",
        "wspd": 4,
        "wgst": 15,
        "visib": "10+",
        "altim": 1001.5,
        "wxString": "-FZRA",
        "precip": 0.05,
    }
    with service([report(1, NOW - timedelta(minutes=7), **fields)]) as server:
        server.fail("cut", 429)
        metar = feed(server, stations=["k001"], prefix="AWC")
        (batch,) = metar.readings(NOW - HOUR, NOW)
        stations = metar.stations()
    assert rows(batch.readings.drop(columns="time")) == [
        {"station": "AWC:K001", "precip_rate": 1.27, "air_temp": 1, "wind_speed": 2.0578, "wind_gust": 7.7167,
         "visibility": 16093.44, "pressure": 1001.5, "precip_type": "frozen"}
    ]  # fmt: skip
    assert not batch.skipped and batch.until == NOW
    assert rows(stations[["station", "kind", "source", "lat"]]) == [
        {"station": "AWC:K001", "kind": "awos", "source": "metar", "lat": 40.5}
    ]


@pytest.mark.parametrize(
    "selection",
    [{"stations": [f"K{number:03}" for number in range(100)]}, {"bbox": (39, -101, 46, -94)}],
    ids=["ids", "bbox"],
)
def test_a_reply_at_the_cap_is_split_until_nothing_is_missing(selection):
    times = [NOW - timedelta(minutes=10 * step) for step in range(1, 19)]
    with service([report(number, time) for number in range(100) for time in times]) as server:
        readings = join_batches(feed(server, **selection).readings(NOW - 3 * HOUR, NOW)).readings
    assert len(readings) == len(readings.drop_duplicates(["station", "time"])) == 1800


def test_no_content_is_an_answer():
    with service([]) as server:
        batches = list(feed(server, stations=["KMSP"]).readings(NOW - 30 * HOUR, NOW))
        assert feed(server, stations=["KMSP"]).stations().empty
    assert [(len(batch.readings), batch.until) for batch in batches] == [(0, NOW - 6 * HOUR), (0, NOW)]


def test_it_needs_one_selection():
    with pytest.raises(ValidationError, match="either stations"):
        MetarSettings()
