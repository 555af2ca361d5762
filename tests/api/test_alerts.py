import random
import time
from concurrent.futures import ThreadPoolExecutor

from rwis.services.actions import NewNote, add_note
from rwis.weather.grid import time_of


def sensors(alerts):
    return {alert["sensor"] for alert in alerts}


def test_filters(api, fixed):
    everything = api.items("/alerts")
    assert [alert["id"] for alert in everything] == sorted((a["id"] for a in everything), reverse=True)
    assert sensors(api.items("/alerts", kind="out_of_range")) == {fixed.broken, fixed.other}
    assert sensors(api.items("/alerts", district="Coast", status="faulty")) == {fixed.broken}
    for field in ("route", "variable", "severity", "station", "sensor", "state"):
        value = everything[0][field]
        assert api.items("/alerts", **{field: value}) == [a for a in everything if a[field] == value]
    assert api.items("/alerts", state=["resolved", "open"]) == everything
    assert api.items("/alerts", state="dismissed") == []
    early = api.items("/alerts", end=time_of(fixed.stop - 15).isoformat())
    assert f"{fixed.dead}.air_temp" in sensors(early)
    assert fixed.broken not in sensors(early)


def test_pages_hold_each_alert_once(api, fixed):
    first = api.get("/alerts", limit=2)
    rest = api.get("/alerts", cursor=first["next_cursor"])
    assert first["items"] + rest["items"] == api.items("/alerts")
    assert rest["next_cursor"] is None


def test_an_unchanged_poll_is_a_304_until_an_alert_changes(api, network):
    def poll(path="/alerts?state=open"):
        return api.client.get(path, headers={"if-none-match": f"W/{tag}"})

    tag = api.client.get("/alerts?state=open").headers["etag"]
    assert (poll().status_code, poll().content) == (304, b"")
    assert poll("/alerts?state=resolved").status_code == 200
    api.configure(units="us")
    assert poll().status_code == 200
    api.configure(units="metric")
    assert poll().status_code == 304
    api.post(f"/stations/{network.dead}", {"district": "Hills"}, method="PATCH")
    assert "Hills" in poll().text


def test_since_gives_only_what_changed_in_order(api, network):
    start = api.get("/alerts")
    assert api.items("/alerts", since=start["next_since"]) == []
    newest, older = (alert["id"] for alert in start["items"][:2])
    api.post(f"/alerts/{newest}/acknowledge")
    api.post(f"/alerts/{older}/resolve")
    changes = api.get("/alerts", since=start["next_since"])
    assert [(a["id"], a["state"]) for a in changes["items"]] == [
        (newest, "acknowledged"),
        (older, "resolved"),
    ]
    assert api.items("/alerts", since=changes["next_since"]) == []
    ahead = api.client.get("/alerts?since=999999")
    assert (ahead.status_code, "restore" in ahead.text) == (409, True)


def test_a_poller_sees_every_change_during_concurrent_writes(api, network):
    """Each alert is changed once, so a change that the cursor passed over would never show again."""
    numbers = network.many_alerts(120)
    since = api.get("/alerts", limit=1)["next_since"]

    def change(number):
        with network.service.write("writer") as context:
            add_note(context, number, NewNote(note="seen"))
            # Hold the transaction open, so that a later one would commit first if it could.
            time.sleep(random.Random(number).random() / 100)

    seen = []
    with ThreadPoolExecutor(6) as pool:
        writes = [pool.submit(change, number) for number in numbers]
        while True:
            finished = all(write.done() for write in writes)
            page = api.get("/alerts", since=since, limit=3)
            seen, since = seen + [alert["id"] for alert in page["items"]], page["next_since"]
            if finished and page["next_cursor"] is None:
                break
    assert [write.exception() for write in writes] == [None] * len(numbers)
    assert sorted(seen) == sorted(numbers)
