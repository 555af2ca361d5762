import re
from datetime import UTC, datetime

from prometheus_client.parser import text_string_to_metric_families
from rwis.services.context import Service
from rwis.settings import Settings
from rwis.store import heartbeats

from tests.api.network import ADMIN, bearer
from tests.fixtures.postgres import Cluster


def samples(api):
    families = text_string_to_metric_families(api.client.get("/metrics").text)
    return {(one.name, *sorted(one.labels.values())): one.value for f in families for one in f.samples}


def test_metrics_count_sensors_and_requests_by_route(api, fixed):
    series = ("rwis_http_request_seconds_count", "/sensors/{id}/status", "200", "GET")
    before = samples(api).get(series, 0)
    api.status(fixed.broken)
    after = samples(api)
    assert after[series] == before + 1
    assert (after["rwis_sensors", "faulty"], after["rwis_sensors", "silent"]) == (2, 4)
    assert (after["rwis_database_up",], after["rwis_stale",]) == (1, 1)


def test_an_empty_install_is_ready_but_warns_of_what_it_lacks(api, empty):
    checks = api.get("/readyz")["checks"]
    assert {name for name, check in checks.items() if check["state"] != "ok"} == {
        "model",
        "scoring",
        "worker",
    }
    assert api.get("/readyz")["healthy"] is False
    for path in ("/sensors", "/stations", "/alerts", "/incidents", "/feeds", "/admin/models", "/admin/runs"):
        assert api.items(path) == []


def test_a_first_scoring_that_waits_for_a_feed_says_so(api, empty, tmp_path):
    api.configure(feeds=[{"type": "folder", "name": "vendor", "path": tmp_path}])
    assert "waits" not in api.get("/readyz")["checks"]["scoring"]["detail"]
    with empty.database.write() as connection:
        heartbeats.record_pull(connection, "vendor", datetime.now(UTC), "It is not a folder.")
    assert "waits up to 3 hours for a failing feed" in api.get("/readyz")["checks"]["scoring"]["detail"]


def test_a_clear_503_while_the_database_is_down_and_recovery_after(api, cluster):
    with Cluster() as own:
        settings = Settings.only(
            database_url=own.create().replace("rwis@", "rwis:s3cret@"), admin_token=ADMIN, public_read=True
        )
        with settings.database() as database:
            api.use(Service(settings, database))
            assert api.items("/alerts") == []
            own.stop()
            answers = [
                api.client.get(path) for path in ("/alerts", "/sensors/A.grip/status", "/readings.csv")
            ]
            answers += [api.client.post("/admin/retrain", headers=bearer()), api.client.get("/readyz")]
            for answer in answers:
                assert (answer.status_code, "database is not available" in answer.text) == (503, True)
                assert not re.search("s3cret|rwis-pg", answer.text)
            assert answers[0].headers["retry-after"] == "5"
            assert (api.get("/healthz")["status"], samples(api)["rwis_database_up",]) == ("ok", 0)
            own.start()
            assert (api.items("/alerts"), api.get("/readyz")["ready"]) == ([], True)


def test_the_docs_page_needs_nothing_from_another_host(api, fixed):
    links = re.findall(r'(?:src|href)="([^"]+)"', api.client.get("/docs").text)
    assert len(links) >= 2
    for link in links:
        assert re.match("/[^/]", link)
        assert api.client.get(link).status_code == 200
