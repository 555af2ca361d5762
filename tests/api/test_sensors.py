from datetime import datetime

import pandas as pd
import pytest
from rwis.jobs.score import score_due
from rwis.store.readings import save_readings
from rwis.weather.grid import time_of


def test_a_broken_sensor_is_faulty_with_a_reason_and_its_alert(api, fixed):
    status = api.status(fixed.broken)
    assert (status["status"], status["observed"], status["unit"]) == ("faulty", 997, "°C")
    assert "impossible values such as 997.0 °C" in status["reason"]
    assert status["alert"]["id"] in [alert["id"] for alert in api.items("/alerts", state="open")]
    assert datetime.fromisoformat(status["as_of"]) == time_of(fixed.stop - 1)
    assert status["simulated"] is False


def test_a_healthy_sensor_is_ok_and_names_each_neighbours_kind(api, fixed):
    status = api.status(fixed.healthy)
    assert (status["status"], status["alert"]) == ("ok", None)
    assert status["low"] < status["expected"] < status["high"]
    assert status["detectable_error"] is None  # Nothing has been trained.
    kinds = dict(zip(fixed.stations["station"], fixed.stations["kind"], strict=True))
    assert all(one["kind"] == kinds[one["station"]] for one in status["neighbours"])
    assert {one["kind"] for one in status["neighbours"]} == {"rwis", "awos"}


def test_predictors_say_why_they_have_nothing_to_say(api, fixed):
    untrained = api.status(fixed.healthy)["predictors"]["hmm"]
    assert (untrained["model"], untrained["prediction"]) == ("hmm", None)
    assert "No trained model" in untrained["reason"]
    vane = api.status(fixed.healthy.replace("air_temp", "wind_dir"))["predictors"]["classification"]
    assert (vane["model"], vane["reason"]) == (None, "It does not apply to wind direction.")
    api.configure(detection={"predictors": {"hmm": {"air_temp": False}}})
    assert "settings turn it off" in api.status(fixed.healthy)["predictors"]["hmm"]["reason"]


def test_stale_follows_how_far_scoring_is_behind(api, fixed):
    assert api.status(fixed.healthy)["stale"] is True
    api.configure(stale_hours=24)
    assert api.status(fixed.healthy)["stale"] is False


def test_us_units_and_the_agencys_zone_reach_values_and_reasons(api, fixed):
    metric = api.status(fixed.broken)
    api.configure(units="us", timezone="Asia/Kolkata")
    us = api.status(fixed.broken)
    assert (us["unit"], us["observed"], us["alert"]["size"]) == ("°F", 1826.6, 1826.6)
    assert us["expected"] == pytest.approx(metric["expected"] * 1.8 + 32, abs=0.02)
    assert "1,826.6 °F" in us["reason"]
    assert us["as_of"].endswith(":30:00+05:30")
    assert datetime.fromisoformat(us["as_of"]) == datetime.fromisoformat(metric["as_of"])
    assert api.status(fixed.broken, units="metric", timezone="UTC") == metric


def test_a_category_is_shown_by_name(api, fixed):
    observed = api.status(fixed.healthy.replace("air_temp", "precip_type"))["observed"]
    assert observed in ("none", "rain", "snow", "mixed", "frozen", "unidentified")


@pytest.mark.parametrize("sensor", ["NOWHERE.air_temp", "nodot", "SIM001.nothing", "a%00b", "a/b"])
def test_an_unknown_id_is_a_404(api, fixed, sensor):
    for part in ("status", "history"):
        assert api.client.get(f"/sensors/{sensor}/{part}").status_code == 404


def test_the_list_filters_and_pages(api, fixed):
    everything = api.items("/sensors")
    assert [one["id"] for one in everything] == fixed.grid.sensors.ids
    assert {one["id"] for one in api.items("/sensors", status="faulty")} == {fixed.broken, fixed.other}
    [one] = api.items("/sensors", district="Coast", variable="air_temp")
    assert one.items() <= api.status(fixed.broken).items()
    assert {one["station"] for one in api.items("/sensors", q="<B>Šiauliai")} == {one["station"]}
    assert api.items("/sensors", q="%") == []
    paged, cursor = [], {}
    while cursor is not None:
        page = api.get("/sensors", limit=7, **cursor)
        paged, cursor = paged + page["items"], page["next_cursor"] and {"cursor": page["next_cursor"]}
    assert paged == everything


def test_history_has_every_hour_once_and_ends_at_the_status(api, fixed):
    path = f"/sensors/{fixed.broken}/history"
    hours = api.items(path)
    assert [hour["observed"] for hour in hours] == pytest.approx(
        fixed.grid.values[fixed.grid.sensors.rows([fixed.broken])[0], :48].tolist(), abs=1e-4
    )
    assert hours[-1]["status"] == "faulty" != hours[30]["status"]
    first = api.get(path, limit=30)
    assert first["items"] + api.items(path, cursor=first["next_cursor"]) == hours
    assert api.items(path, start=hours[5]["time"], end=hours[7]["time"]) == hours[5:8]
    assert api.items(path, start="1980-01-01", end="2199-01-01") == hours


def test_a_time_without_an_offset_is_in_the_readers_zone(api, fixed):
    path = f"/sensors/{fixed.healthy}/history"
    time = api.items(path, timezone="Asia/Tokyo")[3]["time"]
    [hour] = api.items(path, timezone="Asia/Tokyo", start=time[:19], end=time[:19])
    assert hour["time"] == time


@pytest.mark.parametrize(
    ("query", "named"),
    [
        ("distrct=North", "query.distrct: no such field"),
        ("variable=temperature", "choose from air_temp"),
        ("timezone=Mars/Olympus", "not a time zone"),
        ("limit=1000000", "query.limit"),
        ("q=%00", "query.q"),
    ],
)
def test_a_wrong_query_names_its_cause(api, fixed, query, named):
    answer = api.client.get(f"/sensors?{query}")
    assert answer.status_code == 422
    assert named in answer.json()["detail"]


def test_sensors_that_were_never_fitted_are_listed_apart(api, empty):
    hours = pd.date_range("2025-01-01", periods=5, freq="h", tz="UTC")
    readings = pd.DataFrame(
        {"station": "A", "time": hours, "air_temp": [1.0, 2, 3, 2, 1], "road_temp": -273.14}
    )
    with empty.database.write() as connection:
        save_readings(connection, readings)
    score_due(empty.database, empty.settings)

    [slot] = api.items("/sensors", fitted=False)
    assert (slot["id"], slot["status"], slot["reason"][:10]) == ("A.road_temp", "unchecked", "Not fitted")
    assert [one["id"] for one in api.items("/sensors", fitted=True)] == ["A.air_temp"]
    assert not api.items("/alerts")
    assert "A.road_temp" not in api.client.get("/ui/sensors").text
    assert "A.road_temp" in api.client.get("/ui/sensors?fitted=false").text
