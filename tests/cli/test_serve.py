import re
import socket

from rwis.jobs.score import score_due
from rwis.jobs.train import train_now
from rwis.settings import Settings

from tests.api.network import bearer
from tests.fixtures.service import PATIENCE_SECONDS, Process, at, network, serving, store, wait_for


def test_m5p_chosen_by_settings_shows_in_status_after_a_retrain_and_a_restart(tmp_path, sqlite_url):
    settings = Settings.only(database_url=sqlite_url, model_dir=tmp_path / "models")
    broken = {fault.sensor for fault in network().faults}
    sensor = next(one for one in network().grid.sensors.ids if one.endswith("air_temp") and one not in broken)

    def regression(client):
        return client.get(f"/sensors/{sensor}/status").json()["predictors"]["regression"]

    def finished(client, path):
        run = client.get(path).json()
        return run["finished_at"] and run

    with settings.database() as database:
        store(database, stop=270)
        train_now(database, settings, at(240))
        score_due(database, settings)
        toml = 'admin_token = "a-token-for-this-test"\n[detection.predictors.regression]\nair_temp = "m5p"\n'
        (tmp_path / "rwis.toml").write_text(toml)
        with serving(tmp_path, sqlite_url, "--no-jobs") as (process, client):
            assert regression(client)["model"] == "ridge"
            path = client.post("/admin/retrain", headers=bearer("a-token-for-this-test")).headers["location"]
            run = wait_for(lambda: finished(client, path))
            assert run["state"] == "succeeded", run
        assert process.returncode == 0
        assert not re.search(r"a-token-for-this-test|rwis_[\w-]{43}", process.log_path.read_text())
        store(database, start=270)
        score_due(database, settings)
    with serving(tmp_path, sqlite_url, "--no-jobs") as (_, client):
        shown = regression(client)
        assert 1 <= client.get(f"/sensors/{sensor}/status").json()["detectable_error"] < 5
    assert shown["model"] == "m5p"
    assert abs(shown["deviation"]) < 3


def test_a_busy_port_is_one_clear_line(tmp_path, sqlite_url):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with Process(tmp_path, sqlite_url, "serve", "--port", port) as process:
            assert process.wait(PATIENCE_SECONDS) == 1
    [line] = process.log_path.read_text().splitlines()
    assert line.startswith(f"rwis: Cannot listen on 127.0.0.1 port {port}")
