"""The register, field checks, the list before winter, and a station's change of id."""

import io
from datetime import UTC, date, datetime, timedelta

import openpyxl
import pandas as pd
import pytest
import sqlalchemy as sa
from rwis.jobs.saved import newest_state
from rwis.services.register.field_checks import settle_checks
from rwis.store import tables
from rwis.store.actions import load_actions
from rwis.store.readings import load_readings
from rwis.weather.grid import time_of

from tests.api.network import HOSTILE, bearer
from tests.fixtures.incidents import alert, store_alerts


def station_of(sensor):
    return sensor.rpartition(".")[0]


def upload(api, content, status=200, **query):
    answer = api.client.post("/instruments.csv", content=content, headers=bearer(), params=query)
    assert answer.status_code == status, answer.text
    return answer.json()


def readings(network, station):
    with network.database.read() as connection:
        return load_readings(connection, time_of(0), datetime.now(UTC), [station])


def test_the_register_goes_out_and_in_whole_and_keeps_text_as_text(api, network):
    station = station_of(network.broken)
    probe = f"/instruments/{station}.probe"
    api.post(probe, {"make": HOSTILE, "serial": "007", "calibration_due": "2020-03-01"}, method="PATCH")
    assert [one["id"] for one in api.items("/instruments", overdue=True)] == [f"{station}.probe"]
    exported = api.client.get("/instruments.csv").content
    table = pd.read_csv(io.BytesIO(exported), dtype=str).set_index(["station", "instrument"])
    assert set(table.loc[station].index) == {"logger", "pavement", "probe", "vane", "weather"}
    assert table.loc[(station, "probe"), "make"] == f"'{HOSTILE}"
    assert upload(api, exported) == {"changed": 0, "unchanged": len(table), "unused": []}

    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Our instruments"])
    book.active.append(["Station", "Instrument", "Make", "Serial number", "Installation date", "Shelf"])
    book.active.append([station, "Probe", None, 123456789012, date(2019, 4, 3), "B"])
    book.save(file)
    assert upload(api, file.getvalue()) == {"changed": 1, "unchanged": 0, "unused": ["Shelf"]}
    one = api.get(probe)
    assert (one["make"], one["serial"], one["installed"]) == (HOSTILE, "123456789012", "2019-04-03")
    assert one["life"][0]["text"] == "Recorded: serial number 123456789012 (was 007), installed 2019-04-03."

    good = f"station;instrument;serial;installed\n{station};vane;V1;\n"
    for row, words in (
        (f"{station};logger;;03/04/2020", "day or the month"),
        (f"{station};logger;;2020", "Line 3, installed"),
        (f"{station};logger;1.23457E+11;", "rounded"),
        (f"{station};mast;;", "'mast' is none of"),
        (f"{station};vane;V2;", "Lines 2 and 3"),
        ("nowhere;vane;;", "no monitored station 'nowhere'"),
    ):
        assert words in upload(api, good + row + "\n", 422)["detail"]
    assert api.items("/instruments", serial="V1") == []
    upload(api, f"{good}{station};logger;;03/04/2020\n", date_order="mdy")
    assert api.get(f"/instruments/{station}.logger")["installed"] == "2020-03-04"


def test_a_failed_check_confirms_a_doubt_and_a_replacement_ends_it(api, network):
    sensor, station = network.healthy, station_of(network.healthy)
    store_alerts(network.database, network.stop, alert(sensor, network.stop - 5, confirmed=False))
    (doubt,) = api.items("/incidents", station=station)
    last = readings(network, station).iloc[-1]
    body = {
        "sensor": sensor,
        "time": last.time.isoformat(),
        "reference": float(last.air_temp) * 1.8 + 32 + 1.9,
    }
    check = api.post("/field-checks?units=us", body, 201)
    assert [check[key] for key in ("result", "difference", "tolerance")] == ["failed", -1.9, 1.8]
    assert api.post("/field-checks?units=us", body, 201)["id"] == check["id"]
    (confirmed,) = api.items("/incidents", station=station)
    assert doubt["confirmed_at"] is None and confirmed["confirmed_at"]
    assert confirmed["id"] == doubt["id"] == check["incident"]

    api.post(f"/instruments/{station}.probe", {"serial": "A", "make": "Acme"}, method="PATCH")
    one = api.post(f"/instruments/{station}.probe/replaced", {"serial": "B"})
    assert (one["serial"], one["make"], one["open_incidents"]) == ("B", "Acme", [])
    kinds = [event["kind"] for event in one["life"]]
    assert sorted(kinds) == ["check", "incident", "record", "replacement", "visit"]
    assert "serial number B (was A)" in one["life"][kinds.index("replacement")]["text"]
    # A check of the old probe that is entered late raises nothing against the new one.
    assert (
        api.post("/field-checks", body | {"reference": float(last.air_temp) + 5}, 201)["result"] == "failed"
    )
    assert api.items("/incidents", station=station) == []


@pytest.mark.parametrize(
    ("cause", "confirmed", "ends"), [("spikes", False, True), ("drift", True, True), ("flat", True, False)]
)
def test_a_passed_check_ends_what_one_reading_can_disprove(api, network, cause, confirmed, ends):
    sensor, hour = network.healthy, network.stop - 5
    store_alerts(network.database, network.stop, alert(sensor, hour, cause=cause, confirmed=confirmed))
    check = api.post("/field-checks", {"sensor": sensor, "reference": 3.0, "observed": 4.0}, 201)
    incident = api.get(f"/incidents/{check['incident']}")
    assert check["result"] == "passed" and (incident["outcome"] == "fixed") == ends
    assert check["reason"] in [step["note"] for step in incident["trail"]]
    with network.database.read() as connection:
        assert ("verified" in [one.action for one in load_actions(connection)]) == ends


def test_a_check_waits_for_the_readings_either_side_of_it(api, network):
    sensor, time = network.healthy, time_of(network.stop - 1) + timedelta(minutes=15)
    check = api.post("/field-checks", {"sensor": sensor, "time": time.isoformat(), "reference": 50}, 201)
    settle_checks(network.service)
    assert api.items("/field-checks", result="pending") == [check]
    network.go_on(1)
    settle_checks(network.service)
    before, after = readings(network, station_of(sensor)).air_temp.iloc[-2:]
    check = api.get(f"/field-checks/{check['id']}")
    assert check["observed"] == pytest.approx(0.75 * before + 0.25 * after, abs=0.01)
    incident = api.get(f"/incidents/{check['incident']}")
    assert (incident["kind"], incident["status"], incident["variable"]) == ("reported", "faulty", "air_temp")

    for change, words in (
        ({"reference": 99}, "not a possible air temperature in °C"),
        ({"reference": "nan"}, "not a number"),
        ({"time": "2199-01-01T00:00Z"}, "future"),
        ({"sensor": sensor.replace("air_temp", "precip_type")}, "one of none, rain"),
    ):
        assert words in api.post("/field-checks", {"sensor": sensor, "reference": 1} | change, 422)["detail"]


def test_the_list_before_winter_is_in_route_order(api, network):
    ids = list(network.stations.query("kind == 'rwis'").station)
    drifting, broken, late, lost = station_of(network.healthy), station_of(network.broken), *ids[3:5]
    for station, route, milepost in ((drifting, "I-35", 2), (broken, "I-5", 100), (late, "I-5", 20)):
        place = {"district": "Pass", "route": route, "milepost": milepost}
        api.post(f"/stations/{station}", place, method="PATCH")
    api.post(f"/stations/{lost}", {"district": "Pass", "route": None, "lat": 10, "lon": 10}, method="PATCH")
    network.go_on(1)
    store_alerts(network.database, network.stop, alert(network.healthy, network.stop - 1, cause="drift"))
    api.post(f"/instruments/{late}.vane", {"calibration_due": "2100-01-01"}, method="PATCH")

    def stops(**query):
        (district,) = api.get("/reports/before-winter", district="Pass", **query)["districts"]
        return [(stop["station"], {job["need"] for job in stop["jobs"]}) for stop in district["stops"]]

    assert stops() == [(broken, {"open"}), (drifting, {"drifting"}), (lost, {"not_checkable"})]
    assert stops(due_by="2100-01-01")[:2] == [(late, {"calibration"}), (broken, {"open"})]


@pytest.mark.parametrize("merge", [False, True])
def test_a_renamed_station_keeps_its_history_and_scores_on(api, network, merge):
    old, new, everything = station_of(network.broken), "NEW.1", network.grid
    api.post(f"/instruments/{old}.probe", {"serial": "A"}, method="PATCH")
    api.post("/field-checks", {"sensor": f"{old}.road_temp", "reference": 1, "observed": 1}, 201)
    (incident,) = api.items("/incidents", station=old)
    if merge:
        network.sends_as = {old: new}
        network.go_on(2)
        assert "merge" in api.post(f"/stations/{old}/rename", {"id": new}, 409)["detail"]
    since = api.get("/incidents", since=0)["next_since"]

    assert api.post(f"/stations/{old}/rename", {"id": new, "merge": merge})["name"] == HOSTILE

    assert incident["id"] in [one["id"] for one in api.items("/incidents", since=since, station=new)]
    network.go_on(3)  # Without a merge, these still come under the old id.
    assert len(readings(network, new)) == network.stop - everything.start
    assert [one["id"] for one in api.items("/incidents", station=new)] == [incident["id"]]
    status = api.status(f"{new}.air_temp")
    assert (status["status"], status["alert"]["id"]) == ("faulty", incident["alerts"][0]["id"])
    assert api.status(f"{new}.road_temp")["status"] == "ok"
    assert api.get(f"/instruments/{new}.probe")["serial"] == "A"
    assert api.items("/field-checks")[0]["sensor"] == f"{new}.road_temp"
    assert old not in newest_state(network.database, network.service.settings).sensors.stations
    with network.database.read() as connection:
        holders = {
            t.name
            for t in tables.metadata.sorted_tables
            if old in str(connection.execute(sa.select(t)).all())
        }
    assert holders == {"renames"}
    assert "former id" in api.post("/stations", {"id": old}, 409)["detail"]

    api.post(f"/stations/{new}/rename", {"id": old})
    assert network.go_on(1) and api.status(network.broken)["alert"]["id"] == status["alert"]["id"]
