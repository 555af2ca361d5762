from collections import Counter
from datetime import UTC, datetime, timedelta

from rwis.store.actions import load_actions
from rwis.weather.grid import time_of

from tests.api.network import Network


def alert_of(api, sensor):
    return api.status(sensor)["alert"]["id"]


def orders(network):
    with network.database.read() as connection:
        return [(order.action, order.column, order.start) for order in load_actions(connection)]


def test_the_trail_says_who_did_what_and_scoring_keeps_it(api, network):
    number, token = alert_of(api, network.broken), network.token("operator", "Dana")
    for _ in range(2):
        api.post(f"/alerts/{number}/acknowledge", {"note": "On my way"}, token=token)
    api.post(f"/alerts/{number}/notes", {"note": "Cable chewed"})
    network.go_on(2)
    alert = api.get(f"/alerts/{number}")
    assert (alert["state"], alert["acknowledged_by"]) == ("acknowledged", "Dana")
    assert [(step["actor"], step["action"], step["note"]) for step in alert["trail"]] == [
        (None, "raised", None),
        (None, "confirmed", None),
        ("Dana", "acknowledged", "On my way"),
        ("admin", "noted", "Cable chewed"),
    ]
    assert api.status(network.broken)["alert"]["id"] == number


def test_a_resolved_alert_stays_closed_and_later_readings_raise_a_new_one(api, network):
    number = alert_of(api, network.broken)
    assert (
        api.post(f"/alerts/{number}/resolve", {"at": time_of(network.stop - 1).isoformat()})["closed_by"]
        == "admin"
    )
    status = api.status(network.broken)
    assert (status["status"], status["alert"]) == ("unchecked", None)
    assert network.broken in [one["id"] for one in api.items("/sensors", status="unchecked")]
    assert "is resolved" in api.post(f"/alerts/{number}/acknowledge", status=409)["detail"]
    api.post(f"/alerts/{number}/dismiss", status=409)
    api.post("/alerts/9999/resolve", status=404)
    network.go_on()
    assert api.get(f"/alerts/{number}")["state"] == "resolved"
    assert alert_of(api, network.broken) != number


def test_a_dismissed_alert_does_not_come_straight_back(api, network):
    api.post(f"/alerts/{alert_of(api, network.broken)}/dismiss", {"note": "Test rig"})
    network.go_on(6)
    assert [one["state"] for one in api.items("/alerts", sensor=network.broken)] == ["dismissed"]


def test_an_act_can_cover_the_whole_incident(api, network):
    number = alert_of(api, f"{network.dead}.air_temp")
    api.post(f"/alerts/{number}/acknowledge")
    assert api.items("/incidents", station=network.dead)[0]["state"] == "open"
    api.post(f"/alerts/{number}/acknowledge", {"whole_incident": True})
    assert api.items("/incidents", station=network.dead)[0]["state"] == "acknowledged"
    assert api.status(network.broken)["alert"]["state"] == "open"


def test_replacing_a_sensor_resolves_its_alert_and_orders_a_new_baseline(api, network):
    number, path = alert_of(api, network.broken), f"/sensors/{network.broken}/replaced"
    api.post(path, {"at": (datetime.now(UTC) + timedelta(days=2)).isoformat()}, status=422)
    assert api.post(path, {"note": "New probe", "at": time_of(network.stop - 1).isoformat()})["alert"] is None
    assert orders(network) == [("replaced", "air_temp", network.stop)]
    rows = network.grid.sensors.rows([network.broken, network.healthy])
    network.grid.values[rows[0]] = network.grid.values[rows[1]]
    network.go_on(6)
    assert api.get(f"/alerts/{number}")["trail"][-1]["action"] == "replaced"
    assert api.status(network.broken)["status"] == "ok"


def test_a_replacement_recorded_late_hides_no_fault_of_the_new_sensor(api, empty):
    """The alert was raised eleven hours ago, and a window of two hours leaves no state from back then."""
    empty.settings = empty.settings.model_copy(update={"rescore_hours": 2})
    network = Network(empty).score().go_on(1)
    at = time_of(network.stop - 8).isoformat()
    api.post(f"/sensors/{network.broken}/replaced", {"at": at})
    network.go_on(4)
    assert api.status(network.broken)["status"] == "faulty"


def test_a_replacement_in_the_hour_of_an_alert_hides_no_fault_of_the_new_sensor(api, network):
    raised_at = api.status(network.broken)["alert"]["raised_at"]
    api.post(f"/sensors/{network.broken}/replaced", {"at": raised_at})
    network.go_on(1)
    assert api.status(network.broken)["status"] == "faulty"


def test_a_window_shows_at_once_and_keeps_the_engine_from_raising(api, network):
    start, end = (time_of(network.stop + hours).isoformat().replace("+00:00", "Z") for hours in (0, 40))
    window = api.post("/maintenance", {"sensor": network.healthy, "start": start, "end": end}, status=201)
    assert (window["state"], window["start"], window["end"]) == ("active", start, end)
    assert api.items("/maintenance") == [window]
    assert [one["id"] for one in api.items("/sensors", status="maintenance")] == [network.healthy]
    network.grid.values[network.grid.sensors.rows([network.healthy])[0]] = 997
    network.go_on(6)
    assert api.items("/alerts", sensor=network.healthy, kind="out_of_range") == []
    assert api.items(f"/sensors/{network.healthy}/history")[-1]["status"] == "maintenance"
    assert api.post(f"/maintenance/{window['id']}/end")["state"] == "ended"
    assert (api.items("/maintenance"), len(api.items("/maintenance", past=True))) == ([], 1)


def test_counts_follow_a_closed_alert_and_one_sensors_window_at_once(api, network):
    api.post(f"/alerts/{alert_of(api, network.broken)}/dismiss")
    api.post("/maintenance", {"sensor": network.healthy}, status=201)
    listed = Counter((sensor["station"], sensor["status"]) for sensor in api.items("/sensors"))
    stations = api.items("/stations")
    assert listed == {(one["id"], status): n for one in stations for status, n in one["counts"].items()}
    assert 'rwis_sensors{status="maintenance"} 1.0' in api.client.get("/metrics").text


def test_windows_of_a_station_planned_and_refused(api, network):
    tomorrow = (datetime.now(UTC) + timedelta(days=1)).isoformat()
    planned = api.post("/maintenance", {"station": network.dead, "start": tomorrow, "hours": 4}, status=201)
    assert (planned["state"], api.get(f"/stations/{network.dead}")["status"]) == ("planned", "silent")
    assert api.post(f"/maintenance/{planned['id']}/end")["state"] == "cancelled"
    current = api.post("/maintenance", {"station": network.dead}, status=201)
    assert api.get(f"/stations/{network.dead}")["counts"] == {"maintenance": 4}
    api.post(f"/maintenance/{current['id']}/end")
    assert api.get(f"/stations/{network.dead}")["status"] == "silent"
    api.post("/maintenance", {"station": "NOWHERE"}, status=404)
    api.post("/maintenance", {}, status=422)
    api.post("/maintenance", {"station": network.dead, "end": "2001-01-01"}, status=422)
