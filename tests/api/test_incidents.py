import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pandas as pd
import pytest
from rwis.jobs.incident_messages import incident_messages, reminder_messages
from rwis.settings import Settings
from rwis.store import outbox, retention, scoring, tables
from rwis.store.alerts import record_alerts
from rwis.store.incidents.regroup import regroup
from rwis.store.readings import save_readings
from rwis.weather.grid import hour_of, time_of

from tests.fixtures.incidents import alert
from tests.fixtures.service import rows

NOW = hour_of(datetime.now(UTC))
T = NOW - 1000
CHANNELS = {"crew": {"url": "json://127.0.0.1:9/unused"}}


class Site:
    """Stands in for the engine: `scored` stores what it is given as the scoring job would."""

    def __init__(self, service):
        self.database, self.stop = service.database, T
        stations = pd.DataFrame({"station": list("ABC"), "district": ["North", "North", "South"]})
        readings = stations[["station"]].assign(time=time_of(T), air_temp=1.0, dew_point=0.0, road_temp=1.0)
        with self.database.write() as connection:
            save_readings(connection, readings, stations)

    def scored(self, stop, *alerts, since=None):
        since, self.stop = since or self.stop, stop
        with self.database.write() as connection:
            scoring.advance(connection, scoring.position(connection).revision, start=T, stop=stop)
            record_alerts(connection, alerts, since)
            steps = regroup(connection, scored_from=since)
            settings = Settings.only(channels=CHANNELS)
            outbox.enqueue(connection, incident_messages(connection, steps, settings, T))

    def told(self):
        return [message.title for message in rows(self.database, tables.outbox)]


@pytest.fixture
def site(empty):
    return Site(empty)


def story(api, incident):
    return [(step["action"], step["note"]) for step in api.get(f"/incidents/{incident}")["trail"]]


def test_the_scoring_job_stores_incidents_that_hold_every_alert(api, fixed):
    incidents = api.items("/incidents")
    [dead] = [one for one in incidents if one["station"] == fixed.dead]
    assert (dead["instrument"], dead["variable"], dead["stations"]) == ("logger", None, [fixed.dead])
    assert dead["reason"].startswith("4 sensors of the station have sent nothing")
    held = {alert["id"]: one["id"] for one in incidents for alert in one["alerts"]}
    assert held == {alert["id"]: alert["incident"] for alert in api.items("/alerts", state="open")}
    worst = api.items("/incidents", kind="out_of_range")
    assert [one["variable"] for one in worst] == ["road_temp", "air_temp"]
    first = api.get("/incidents", limit=1)
    assert first["items"] + api.items("/incidents", cursor=first["next_cursor"]) == incidents


def test_a_fault_that_returns_reopens_its_incident_with_its_notes_and_is_no_news(api, site):
    air = alert("A.air_temp", T + 5)
    site.scored(T + 10, air)
    api.post("/incidents/1/acknowledge", {"note": "Seen"})
    api.post("/alerts/1/notes", {"note": "Shield cracked"})
    site.scored(T + 30, replace(air, cleared_at=T + 20))
    assert api.items("/incidents") == []
    site.scored(T + 300, alert("A.dew_point", T + 290))
    [incident] = api.items("/incidents")
    assert (incident["id"], incident["state"], incident["returns"]) == ("1", "acknowledged", 1)
    assert [one["column"] for one in incident["alerts"]] == ["dew_point"]
    assert story(api, 1) == [
        *[("opened", None), ("confirmed", None), ("acknowledged", "Seen"), ("noted", "Shield cracked")],
        *[("cleared", None), ("reopened", None), ("confirmed", None)],
    ]
    assert site.told() == ["A: air temperature faulty"]


def test_a_fault_that_returns_after_a_repair_says_that_it_did_not_hold(api, site):
    site.scored(NOW - 5, alert("A.air_temp", NOW - 50), alert("A.dew_point", NOW - 40))
    for _ in range(2):
        fixed = api.post("/incidents/1/resolve", {"note": "New cable"})
    assert (fixed["outcome"], {one["state"] for one in fixed["alerts"]}) == ("fixed", {"resolved"})
    assert story(api, 1)[2:] == [("resolved", "New cable"), ("cleared", None)]
    api.post("/incidents/1/acknowledge", status=409)
    api.post("/incidents/1/dismiss", status=409)

    site.scored(NOW - 1, alert("A.humidity", NOW - 3))
    assert api.items("/incidents") == [], "the hours before the repair say nothing about it"
    site.scored(NOW + 30, alert("A.air_temp", NOW + 20))
    [incident] = api.items("/incidents")
    assert (incident["id"], incident["state"], incident["failed_repairs"]) == ("1", "open", 1)
    assert incident["reason"].startswith("The repair did not hold. Air temperature")
    assert site.told()[1:] == ["A: air temperature faulty, the repair did not hold"]


def test_what_follows_a_dismissal_is_a_new_incident(api, site):
    site.scored(T + 10, alert("A.air_temp", T + 5))
    api.post("/incidents/1/dismiss")
    site.scored(T + 30, alert("A.air_temp", T + 20, cause="flat"))
    found = api.items("/incidents", state=["open", "dismissed"])
    assert [(one["id"], one["state"]) for one in found] == [("2", "open"), ("1", "dismissed")]


def test_incidents_that_prove_to_be_the_loggers_merge_and_keep_what_people_wrote(api, site):
    alerts = [alert("A.air_temp", T + 5), alert("A.road_temp", T + 6)]
    site.scored(T + 10, *alerts)
    api.post("/incidents/2", {"work_order": "WO-7", "note": "Lane closure booked"}, method="PATCH")
    since = api.get("/incidents")["next_since"]
    site.scored(T + 20, *(replace(one, cause="late", kind="clock") for one in alerts))
    [clock] = api.items("/incidents")
    assert (clock["id"], clock["instrument"], clock["work_order"]) == ("1", "logger", "WO-7")
    assert ("noted", "Lane closure booked") in story(api, 1)
    assert {one["incident"] for one in api.items("/alerts")} == {"1"}
    changes = api.items("/incidents", since=since)
    assert {(one["id"], one["merged_into"]) for one in changes} == {("1", None), ("2", "1")}
    assert "incident 1" in api.post("/incidents/2/resolve", status=409)["detail"]

    site.scored(T + 30, *alerts)
    assert {one["id"]: one["instrument"] for one in api.items("/incidents")} == {
        "1": "probe",
        "2": "pavement",
    }


def test_an_incident_whose_evidence_goes_is_withdrawn_and_can_return(api, site):
    site.scored(T + 10, alert("A.air_temp", T + 5))
    site.scored(T + 10, since=T)
    assert api.get("/incidents/1")["outcome"] == "withdrawn"
    site.scored(T + 10, alert("A.air_temp", T + 4), since=T)
    assert [one["id"] for one in api.items("/incidents")] == ["1"]
    assert len(site.told()) == 1


def test_acting_on_one_station_never_closes_an_outage(api, site):
    site.scored(
        NOW, *(alert(f"{name}.air_temp", NOW - 30, cause="silent_station", outage="x") for name in "ABC")
    )
    [outage] = api.items("/incidents", district="South")
    assert (outage["stations"], outage["queue"], site.told()) == (
        list("ABC"),
        "outage",
        ["Outage of 3 stations"],
    )
    assert api.post("/incidents/1/acknowledge", {"station": "A"})["state"] == "open"
    api.post("/alerts/1/resolve", {"whole_incident": True})
    api.post("/incidents/1/dismiss", {"station": "Z"}, status=422)
    assert api.post("/incidents/1/dismiss", {"station": "B"})["stations"] == ["C"]
    assert [one["state"] for one in api.items("/incidents")] == ["open"]
    assert api.items("/incidents", station="A") == []


def test_an_incident_can_wait_for_spring(api, site):
    site.scored(T + 10, alert("A.road_temp", T + 5, confirmed=False))
    spring = (datetime.now(UTC).date() + timedelta(90)).isoformat()
    api.post("/incidents/1", {"deferred_until": "2020-04-01"}, 422, method="PATCH")
    assert api.post("/incidents/1", {"deferred_until": spring}, method="PATCH")["queue"] == "deferred"
    site.scored(T + 20, alert("A.road_temp", T + 5))
    assert (site.told(), api.items("/incidents", queue="truck")) == ([], [])
    with site.database.write() as connection:
        connection.execute(tables.incidents.update().values(deferred_until=datetime.now(UTC).date()))
        settings = Settings.only(channels=CHANNELS)
        for _ in range(2):
            outbox.enqueue(connection, reminder_messages(connection, settings, datetime.now(UTC)))
    assert api.get("/incidents/1")["queue"] == "truck"
    assert site.told() == ["Due again: A: road temperature faulty"]


def test_a_report_opens_an_incident_or_confirms_one_and_only_a_person_closes_it(api, site):
    air = alert("A.air_temp", NOW - 5, confirmed=False)
    site.scored(NOW - 2, air)
    joined = api.post("/incidents", {"station": "A", "instrument": "probe", "note": "2 °C off"}, 201)
    assert (joined["id"], joined["status"], joined["kind"]) == ("1", "faulty", "offset")
    site.scored(NOW + 40, replace(air, cleared_at=NOW + 1))
    assert api.get("/incidents/1")["reason"] == "Reported: 2 °C off"
    assert api.post("/sensors/A.air_temp/replaced") and api.get("/incidents/1")["outcome"] == "fixed"

    mast, door = (
        api.post("/incidents", {"station": "B", "note": note}, 201) for note in ("Mast leans", "Door")
    )
    assert (mast["kind"], mast["instrument"], mast["id"] != door["id"]) == ("reported", "logger", True)
    assert api.post(f"/incidents/{mast['id']}/resolve")["state"] == "resolved"
    api.post("/stations/B/retire")
    assert api.get(f"/incidents/{door['id']}")["outcome"] == "retired"
    api.post("/incidents", {"station": "B", "note": "x"}, 409)
    api.post("/incidents", {"station": "Z", "note": "x"}, 404)
    api.post("/incidents", {"station": "A", "note": " "}, 422)
    api.post("/incidents", {"station": "A", "note": "x", "instrument": "vane", "variable": "air_temp"}, 422)


def test_the_counts_agree_with_stations_retired_and_in_maintenance(api, site):
    site.scored(
        NOW, *(alert(f"{name}.{column}", NOW - 9) for name in "ABC" for column in ("air_temp", "dew_point"))
    )
    api.post("/maintenance", {"station": "B"}, 201)
    api.post("/stations/C/retire")
    assert [(one["station"], one["queue"]) for one in api.items("/incidents")] == [
        ("A", "truck"),
        ("B", "paused"),
    ]
    for path in ("/", "/ui/incidents"):
        text = " ".join(re.sub("<[^>]*>", " ", api.client.get(path).text).split())
        assert all(words in text for words in ("2 open incidents", "Send a truck 1", "or retired 1"))
    assert "1 fault to fix at 1 station" in api.client.get("/").text
    ever = api.items("/incidents", state=["open", "resolved"])
    assert api.get("/reports/availability")["total"]["faults"] == len(ever) == 3
    assert 'rwis_incidents{queue="truck"} 1.0' in api.client.get("/metrics").text


def test_retention_deletes_an_incident_whole_or_not_at_all(api, site):
    site.scored(
        T + 200,
        alert("A.air_temp", T + 5, T + 9),
        alert("B.air_temp", T + 5, T + 9),
        alert("B.dew_point", T + 99),
    )
    with site.database.write() as connection:
        assert retention.delete_closed_alerts(connection, T + 50) == 1
    assert api.client.get("/incidents/1").status_code == 404
    assert len(api.get("/incidents/2")["alerts"]) == 2
