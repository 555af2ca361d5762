import csv
import io
from datetime import timedelta

import pytest
from rwis.services import exports
from rwis.weather.grid import time_of

from tests.api.network import HOSTILE


def rows(api, path, **query):
    answer = api.client.get(path, params=query)
    assert (answer.status_code, answer.headers["content-type"]) == (200, "text/csv; charset=utf-8")
    return list(csv.DictReader(io.StringIO(answer.content.decode("utf-8-sig"), newline="")))


def test_alerts_export_whole_and_no_name_becomes_a_formula(api, fixed, monkeypatch):
    monkeypatch.setattr(exports, "_ALERTS_PER_PIECE", 2)
    assert [int(row["id"]) for row in rows(api, "/alerts.csv")] == [a["id"] for a in api.items("/alerts")]
    [row] = rows(api, "/alerts.csv", sensor=fixed.broken, kind="out_of_range")
    assert (row["station_name"], row["reason"]) == (f"'{HOSTILE}", api.status(fixed.broken)["reason"])


@pytest.mark.parametrize("units", ["metric", "us"])
def test_readings_carry_the_verdicts_of_the_history(api, fixed, monkeypatch, units):
    monkeypatch.setattr(exports, "_STATION_HOURS_PER_PIECE", 50)
    exported = rows(api, "/readings.csv", units=units)
    assert [row["time"] for row in exported] == sorted(row["time"] for row in exported)
    for sensor in (fixed.broken, fixed.healthy):
        own = [row for row in exported if f"{row['station']}.{row['variable']}" == sensor]
        hours = api.items(f"/sensors/{sensor}/history", units=units)[-24:]
        assert [row["status"] for row in own] == [hour["status"] for hour in hours]
        for field in ("observed", "expected", "low", "high"):
            assert [float(row[field]) for row in own] == pytest.approx([h[field] for h in hours], abs=0.006)


def test_flagged_readings_alone(api, fixed):
    flagged = rows(api, "/readings.csv", flagged=True, district="Coast", variable="air_temp")
    assert {row["status"] for row in flagged} <= {"suspect", "faulty"}
    assert [row["observed"] for row in flagged][-3:] == ["997"] * 3


def test_a_reading_between_hours_or_not_yet_scored_is_exported_too(api, network):
    station = network.broken.removesuffix(".air_temp")
    times = [time_of(network.stop - 1) + timedelta(minutes=minutes) for minutes in (30, 31)]
    pushed = [
        {"station": name, "time": t.isoformat(), "air_temp": -1.5}
        for name in (station, "-2+3")
        for t in times
    ]
    api.post("/readings", {"readings": pushed})
    span = {"start": times[0].isoformat(), "end": times[1].isoformat(), "variable": "air_temp"}
    exported = [
        row for row in rows(api, "/readings.csv", **span) if row["time"] in (t.isoformat() for t in times)
    ]
    assert sorted((row["station"], row["observed"], row["status"]) for row in exported) == [
        ("'-2+3", "-1.5", "unchecked"),
        ("'-2+3", "-1.5", "unchecked"),
        (station, "-1.5", "faulty"),
        (station, "-1.5", "unchecked"),
    ]


def test_too_long_a_span_is_refused_before_the_download_starts(api, fixed):
    answer = api.client.get("/readings.csv?start=2001-01-01")
    assert (answer.status_code, "366 days" in answer.text) == (422, True)
