import pytest
from rwis.jobs.train import see_through, train_now
from rwis.store.runs import unfinished_run
from rwis.store.tables import statuses
from rwis.store.versions import live_version, report_damage
from rwis.weather.grid import time_of

from tests.api.network import Network, bearer


def work(service):
    """What a worker does with a queued run."""
    with service.database.read() as connection:
        run = unfinished_run(connection)
    see_through(service.database, service.settings, run)


def versions(page):
    return [(one["id"], one["live"], one["pinned"]) for one in page["items"]]


def test_a_run_without_readings_fails_and_says_why(api, empty):
    answer = api.client.post("/admin/retrain", headers=bearer())
    assert (answer.status_code, answer.json()["state"]) == (202, "queued")
    assert api.post("/admin/retrain", status=202)["id"] == answer.json()["id"]
    work(empty)
    run = api.get(answer.headers["location"])
    assert (run["state"], run["actor"], "no readings" in run["message"]) == ("failed", "admin", True)
    assert "NOWHERE" in api.post("/admin/retrain", {"stations": ["NOWHERE"]}, status=422)["detail"]
    api.post("/admin/models/rollback", status=409)
    api.post("/admin/models/7/activate", status=404)


def test_predictors_versions_and_a_damaged_model(api, empty):
    network = Network(empty, hours=24 * 12)
    train_now(empty.database, empty.settings, time_of(network.stop - 24))
    network.score()
    status = api.status(network.healthy)
    assert (status["status"], status["model_version"]) == ("ok", 1)
    assert [one["model"] for one in status["predictors"].values()] == ["ridge", "consensus", "hmm"]
    for one in status["predictors"].values():
        assert one["flagged"] is False
        assert one["deviation"] == pytest.approx(one["observed"] - one["prediction"], abs=0.011)
    with empty.database.write() as connection:
        connection.execute(statuses.update().values(flagged=0b101))
    flagged = {name: one["flagged"] for name, one in api.status(network.healthy)["predictors"].items()}
    assert flagged == {"regression": True, "classification": False, "hmm": True}
    in_us = api.status(network.healthy, units="us")["predictors"]["regression"]["deviation"]
    assert in_us == pytest.approx(1.8 * status["predictors"]["regression"]["deviation"], abs=0.02)
    rain = api.status(network.healthy.replace("air_temp", "precip_type"))["predictors"]["classification"]
    assert (type(rain["prediction"]), rain["deviation"]) == (str, rain["prediction"] != rain["observed"])

    run = api.post("/admin/retrain", {"stations": [status["station"]]}, status=202)
    work(empty)
    assert api.get(f"/admin/runs/{run['id']}")["version"] == 2
    assert [one["id"] for one in api.items("/admin/runs")] == [2, 1]
    assert versions(api.post("/admin/models/2/activate")) == [(2, True, True), (1, False, False)]
    network.go_on(1)
    assert [hour["model_version"] for hour in api.items(f"/sensors/{network.healthy}/history")[-2:]] == [1, 2]
    assert versions(api.post("/admin/models/rollback")) == [(2, False, False), (1, True, True)]
    assert versions(api.post("/admin/models/release")) == [(2, False, False), (1, True, False)]
    api.post("/admin/models/2/activate")
    assert api.post("/admin/models/prune", {"keep": 1}) == {"pruned": [1]}

    with empty.database.read() as connection:
        folder = empty.settings.model_dir / live_version(connection).folder
    max(folder.iterdir(), key=lambda path: path.stat().st_size).write_bytes(b"cut")
    assert api.client.get("/readyz").json()["checks"]["model"]["state"] == "failed"
    assert api.client.get("/readyz").status_code == 503
    assert api.items("/admin/models")[0]["damage"]
    with empty.database.write() as connection:
        report_damage(connection, 2, "cut short")
    assert api.items("/sensors", status="ok") == []
