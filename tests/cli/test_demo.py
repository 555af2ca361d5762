import re
from contextlib import suppress

import httpx

from tests.api.network import bearer
from tests.fixtures.service import PATIENCE_SECONDS, Process, wait_for


def test_the_demo_is_labelled_usable_and_leaves_the_users_things_alone(tmp_path, monkeypatch):
    home, scratch = tmp_path / "home", tmp_path / "scratch"
    home.mkdir()
    scratch.mkdir()
    (home / "rwis.toml").write_text("this is not even TOML")
    monkeypatch.setenv("TMPDIR", str(scratch))

    def welcome():
        assert process.poll() is None
        text = process.log_path.read_text()
        return "Ctrl-C" in text and text

    def health():
        with suppress(httpx.TransportError):
            return client.get("/health", headers=bearer(token)).json()

    with Process(home, f"sqlite:///{home}/own.db", "demo", "--port", 0) as process:
        text = wait_for(welcome)
        assert "SIMULATED" in text
        token, url, path = re.search(r"Bearer (\S+)' (http://127.0.0.1:\d+)(\S+)", text).groups()
        with httpx.Client(base_url=url, trust_env=False, timeout=PATIENCE_SECONDS) as client:
            now = wait_for(health)
            assert (now["simulated"], now["stale"], now["model_version"]) == (True, False, 1)
            faulty = client.get("/sensors?status=faulty", headers=bearer(token)).json()["items"]
            assert len(faulty) >= 3
            assert all(sensor["simulated"] for sensor in faulty)
            assert client.post(path).status_code == 401
            assert client.post(path, headers=bearer(token)).json()["state"] == "acknowledged"
        assert list(scratch.glob("rwis-demo-*"))
        assert process.finish() == 0
    assert not list(scratch.glob("rwis-demo-*"))
    assert {path.name for path in home.iterdir()} == {"rwis.toml", "rwis.log"}
