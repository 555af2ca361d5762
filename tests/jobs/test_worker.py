"""The service in real processes, on PostgreSQL, while things go wrong."""

from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest
from rwis.store import runs, tables
from rwis.store.readings import load_readings
from rwis.weather.grid import hour_of

from tests.fixtures.postgres import Cluster
from tests.fixtures.service import (
    Process,
    at,
    hour,
    monitored,
    roadblock,
    rows,
    scored_until,
    serving,
    store,
    stored_alerts,
    wait_for,
    watch_everything,
    write_files,
)
from tests.jobs.conftest import open_site, restore_copy

END = 12 * 24


def readings(database):
    with database.read() as connection:
        return load_readings(connection, at(0), at(END))


def test_kill_9_in_every_job_loses_nothing(postgres_url, undisturbed, inbox, tmp_path):
    (tmp_path / "rwis.toml").write_text(f'[channels.all]\nurl = "{inbox.url()}"')
    importing = ("import", *write_files(tmp_path))

    def kill_while_writing(table, *command):
        with roadblock(postgres_url, table) as stopped, Process(tmp_path, postgres_url, *command):
            stopped()

    with open_site(postgres_url, tmp_path).database as database:
        watch_everything(database)
        kill_while_writing("changed_hours", *importing)
        assert rows(database, tables.readings) == []
        with Process(tmp_path, postgres_url, *importing) as process:
            assert process.wait() == 0
        kill_while_writing("activations", "worker")
        assert [run.state for run in rows(database, tables.training_runs)] == ["running"]
        kill_while_writing("outbox", "worker")
        assert hour(168) < scored_until(database) < hour(END)
        inbox.answering.clear()
        with Process(tmp_path, postgres_url, "worker"):
            wait_for(lambda: inbox.calls)
        inbox.answering.set()
        with Process(tmp_path, postgres_url, "worker") as process:
            wait_for(lambda: scored_until(database) == hour(END))
            wait_for(lambda: all(message.sent_at for message in rows(database, tables.outbox)))
            assert process.finish() == 0

        assert readings(database).equals(readings(undisturbed.database))
        assert stored_alerts(database) == stored_alerts(undisturbed.database)
        assert [run.state for run in rows(database, tables.training_runs)] == ["succeeded"]
        assert sorted(inbox.titles()) == sorted(message.title for message in rows(database, tables.outbox))
        faulty = [alert for alert in stored_alerts(database) if alert.confirmed_at and not alert.cleared_at]
        assert faulty
        assert all(any(alert.station in title for title in inbox.titles()) for alert in faulty)


def test_the_service_outlives_a_restart_of_the_database(site, undisturbed, tmp_path):
    folder = tmp_path / "own"
    folder.mkdir()
    with Cluster() as cluster:
        own = restore_copy(site, cluster, folder)
        with own.database as database, serving(folder, own.url) as (_, client):
            with roadblock(own.url, "statuses") as stopped:
                store(database)
                stopped()
                cluster.stop("immediate")
            for path in ("/alerts", f"/sensors/{monitored()}.air_temp/status", "/readyz"):
                answer = client.get(path)
                assert (answer.status_code, "database" in answer.text.lower()) == (503, True)
            cluster.start()
            wait_for(lambda: scored_until(database) == hour(END))
            assert client.get("/alerts?state=open").json()["items"]
            assert stored_alerts(database) == stored_alerts(undisturbed.database)


def test_two_workers_score_each_hour_once_and_one_outlives_the_other(site, undisturbed, tmp_path):
    def request(_):
        with site.database.write() as connection:
            return runs.request_run(connection).id

    with (
        Process(tmp_path, site.url, "worker", name="one") as one,
        Process(tmp_path, site.url, "worker", name="two") as two,
    ):
        wait_for(lambda: one.events("worker started") and two.events("worker started"))
        for stop in range(217, 221):
            store(site.database, stop - 1, stop)
            wait_for(lambda stop=stop: scored_until(site.database) == hour(stop))
        with roadblock(site.url, "statuses") as stopped:
            store(site.database)
            victim, survivor = (one, two) if stopped() == "one" else (two, one)
            victim.kill()
            victim.wait()
        wait_for(lambda: scored_until(site.database) == hour(END))
        assert stored_alerts(site.database) == stored_alerts(undisturbed.database)

        with ThreadPoolExecutor(2) as threads:
            assert len(set(threads.map(request, range(2)))) == 1
        wait_for(lambda: rows(site.database, tables.training_runs)[-1].finished_at)
        assert len(survivor.events("training")) == 1
        assert survivor.finish() == 0
    blocks = [
        (hour_of(datetime.fromisoformat(e["first"])), e["hours"])
        for p in (one, two)
        for e in p.events("scored")
    ]
    assert sorted(first + n for first, count in blocks for n in range(count)) == [
        *range(hour(216), hour(END))
    ]


@pytest.fixture
def admin(monkeypatch):
    token = "t" * 40
    monkeypatch.setenv("RWIS_ADMIN_TOKEN", token)
    return {"Authorization": f"Bearer {token}"}


def test_a_restored_backup_gives_the_same_answers_and_carries_on(undisturbed, cluster, tmp_path, admin):
    copy = restore_copy(undisturbed, cluster, tmp_path)
    sensor = stored_alerts(undisturbed.database)[-1].sensor
    paths = "/alerts", "/stations", "/sensors", f"/sensors/{sensor}/status", f"/sensors/{sensor}/history"
    with (
        copy.database,
        serving(undisturbed.settings.model_dir.parent, undisturbed.url, "--no-jobs") as (_, original),
        serving(tmp_path, copy.url, "--no-jobs") as (_, restored),
    ):
        for path in paths:
            assert restored.get(path).raise_for_status().json() == original.get(path).json()
        # No worker runs, so the API starts a process for this.
        assert restored.post("/admin/retrain", headers=admin).status_code == 202
        wait_for(lambda: rows(copy.database, tables.training_runs)[-1].finished_at)
        assert rows(copy.database, tables.model_versions)[-1].comparison["hours"] > 0
