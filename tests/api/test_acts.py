"""An action does what it says: from when it was done, and for good."""

from datetime import UTC, datetime, timedelta

import pandas as pd
import pytest
from rwis.store.actions import load_actions
from rwis.store.stations import save_stations
from rwis.weather.grid import hour_of, time_of


def open_alerts(api, sensor):
    return api.items("/alerts", sensor=sensor, state="open")


@pytest.mark.parametrize("act", ["/alerts/{alert}/resolve", "/sensors/{sensor}/replaced"])
def test_unscored_readings_from_before_a_repair_raise_nothing(api, network, act):
    [alert] = open_alerts(api, network.broken)
    before = hour_of(datetime.now(UTC))
    api.post(act.format(alert=alert["id"], sensor=network.broken))
    for hours in (5, 7):
        network.go_on(hours)
        assert open_alerts(api, network.broken) == []
    with network.database.read() as connection:
        [action] = load_actions(connection)
    # The hour that is under way may hold a reading from before the repair.
    assert before < action.start <= hour_of(datetime.now(UTC)) + 1


def test_a_fault_that_is_first_seen_after_its_sensor_was_replaced_opens_no_alert(api, network):
    network.grid.values[network.grid.sensors.rows([network.healthy])[0]] = 997
    api.post(f"/sensors/{network.healthy}/replaced")
    network.go_on(6)
    assert {alert["state"] for alert in api.items("/alerts", sensor=network.healthy)} == {"resolved"}


def test_a_repair_dated_back_has_the_hours_since_judged_again(api, network):
    [alert] = open_alerts(api, network.broken)
    path, done = f"/alerts/{alert['id']}/resolve", time_of(network.stop - 5) - timedelta(minutes=10)
    assert "future" in api.post(path, {"at": str(datetime.now(UTC) + timedelta(hours=2))}, 422)["detail"]
    api.post(path, {"at": done.isoformat()})
    network.score()
    [again] = open_alerts(api, network.broken)
    assert again["id"] != alert["id"]
    assert datetime.fromisoformat(again["started_at"]) == time_of(network.stop - 4)


def test_maintenance_covers_the_hour_in_which_it_ends(api, network):
    asked = {"sensor": network.healthy, "start": time_of(network.stop).isoformat()}
    path = f"/maintenance/{api.post('/maintenance', asked, 201)['id']}/end"
    now = datetime.now(UTC)
    ended = api.post(path, {"at": now.isoformat()})
    assert (ended["state"], datetime.fromisoformat(ended["end"])) == ("ended", time_of(hour_of(now)))
    api.post(path, {"at": (time_of(network.stop + 2) - timedelta(minutes=10)).isoformat()})
    network.go_on(4)
    hours = api.items(f"/sensors/{network.healthy}/history")[-4:]
    assert [hour["status"] == "maintenance" for hour in hours] == [True, True, True, False]


def test_a_correction_outlasts_the_feeds_next_pull(api, empty):
    def listed(source, by_hand=False, **facts):
        with empty.database.write() as connection:
            save_stations(connection, pd.DataFrame([{"station": "A", **facts}]), source, by_hand=by_hand)
        station = api.get("/stations/A")
        return [station[name] for name in ("name", "route", "district", "milepost")]

    feed = {"name": "Typo", "route": "I-9", "district": "1"}
    listed("feed", **feed, milepost=1.0)
    api.post("/stations/A", {"name": "Right", "route": None}, method="PATCH")
    assert listed(None, name="Old", district="2") == ["Right", None, "2", 1.0]
    assert listed("feed", **feed, milepost=7.0) == ["Right", None, "2", 7.0]
    assert listed(None, district="3")[2] == "3"
    listed(None, by_hand=True, name="Newer")
    assert listed("feed", **feed)[0] == "Newer"


def test_search_ignores_letter_case_and_accents(api, empty):
    names = ["Šiauliai", "S\u030ciaule\u0307nai", "Łódź (A1)", "Große Straße", "Tromsø 50%", "Київ"]
    for number, name in enumerate(names):
        api.post("/stations", {"id": f"s{number}", "name": name}, 201)
    cases = {"siauliai": [0], "ŠIAUL": [0, 1], "siaulen": [1], "lodz (a": [2], "STRASSE": [3], "straße": [3],
             "tromso": [4], "%": [4], "КИЇВ": [5], "S5": [5], ".": [], "[\\": [], "a" * 250: []}  # fmt: skip
    for wanted, numbers in cases.items():
        assert [one["name"] for one in api.items("/stations", q=wanted)] == [names[n] for n in numbers], (
            wanted
        )
