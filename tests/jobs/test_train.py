from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from rwis.errors import ConflictError, DamagedModelError, InputError
from rwis.jobs.train import see_through, train_now
from rwis.store import runs, tables, versions
from rwis.store.bundles import read_bundle
from rwis.store.verdicts import load_verdicts

from tests.fixtures.service import at, hour, monitored, network, rows, scored_until, store
from tests.jobs.conftest import open_site


def live(site):
    with site.database.read() as connection:
        return versions.live_version(connection)


def version_of_next_hour(site):
    stop = scored_until(site.database) - hour(0) + 1
    store(site.database, stop - 1, stop)
    site.score(stop)
    return {status.version for status in rows(site.database, tables.statuses)}


def damage(site):
    largest = max(
        (site.settings.model_dir / live(site).folder).iterdir(), key=lambda path: path.stat().st_size
    )
    largest.write_bytes(largest.read_bytes()[:-9] + b"\x01" * 9)


def test_versions_go_live_roll_back_stay_pinned_and_are_pruned(site):
    steps, folder = [], site.settings.model_dir

    def look(step, done):
        steps.append(rows(site.database, tables.training_runs)[-1].step)

    assert train_now(site.database, site.settings, progress=look).state == "succeeded"
    assert "Training" in steps
    assert version_of_next_hour(site) == {2}
    with site.database.write() as connection:
        assert versions.roll_back(connection, folder, "kim") == 1
        with pytest.raises(ConflictError, match="no earlier version"):
            versions.roll_back(connection, folder)
    run = train_now(site.database, site.settings, stations=[monitored()])
    assert (run.state, run.version, version_of_next_hour(site)) == ("rejected", 3, {1})

    site.score(again=True)
    with site.database.read() as connection:
        assert load_verdicts(connection, [monitored()], hour(215), hour(218))[1][0].tolist() == [1, 2, 1]
    assert versions.prune(site.database, folder, 1) == [2]
    assert len(list((folder / "versions").iterdir())) == 2
    with site.database.write() as connection:
        versions.release(connection)
    assert (live(site).id, live(site).pinned) == (1, False)


def test_a_failed_run_leaves_the_live_version_serving(site):
    run = train_now(site.database, site.settings, at(30))
    assert (run.state, run.version) == ("failed", None)
    assert "at least 7 days" in run.message
    assert version_of_next_hour(site) == {1}


def test_a_worse_run_leaves_the_live_version_serving(site):
    # Bad corrections of old readings, which are too late to be scored but do reach training.
    spoilt, random = network().readings.copy(), np.random.default_rng(0)
    for column in ("air_temp", "road_temp", "humidity"):
        spoilt[column] += spoilt.station.factorize()[0] % 3 * 2 - 4 + random.normal(0, 1, len(spoilt))
    store(site.database, stop=140, readings=spoilt)
    run = train_now(site.database, site.settings)
    assert (run.state, run.version) == ("rejected", 2)
    assert "did worse" in run.message
    assert version_of_next_hour(site) == {1}


def test_a_run_that_can_predict_nothing_is_rejected(site):
    with site.database.write() as connection:
        connection.execute(tables.stations.update().values(lat=None, lon=None))
    run = train_now(site.database, site.settings)
    assert (run.state, run.version) == ("rejected", 2)
    assert "predicts too few" in run.message


def test_a_damaged_model_is_reported_and_replaced(site):
    damage(site)
    with site.database.read() as connection:
        assert "checksum" in versions.version_problem(connection, site.settings.model_dir)
    assert version_of_next_hour(site) == {2}
    assert "checksum" in rows(site.database, tables.model_versions)[0].damage
    with site.database.write() as connection, pytest.raises(ConflictError, match="cannot go live"):
        versions.activate(connection, site.settings.model_dir, 1)


def test_nothing_is_scored_with_a_damaged_model_that_cannot_be_replaced(site):
    damage(site)
    with site.database.write() as connection:
        connection.execute(tables.readings.delete())
    with pytest.raises(DamagedModelError, match=r"checksum.*Retraining failed"):
        version_of_next_hour(site)
    assert scored_until(site.database) == hour(216)


def test_requests_at_once_make_one_run(database):
    def request(_):
        with database.write() as connection:
            return runs.request_run(connection).id

    with ThreadPoolExecutor(6) as threads:
        assert set(threads.map(request, range(12))) == {1}
    with database.write() as connection, pytest.raises(InputError, match="no station 'X'"):
        runs.request_run(connection, ["X"])


def test_a_run_that_keeps_killing_its_process_is_given_up(site):
    with site.database.write() as connection:
        run = runs.request_run(connection)
        runs.update_run(connection, run.id, state="running", attempts=3)
    assert "died 3 times" in see_through(site.database, site.settings, run).message


def test_a_first_training_leaves_hours_to_score_even_of_three_hourly_readings(sqlite_url, tmp_path):
    site = open_site(sqlite_url, tmp_path)
    with site.database:
        assert "no readings" in train_now(site.database, site.settings).message
        readings = network().readings
        store(site.database, stop=205, readings=readings[readings.time.dt.hour % 3 == at(0).hour % 3])
        assert train_now(site.database, site.settings).state == "succeeded"
        assert site.score() == range(hour(192), hour(205))


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_a_dask_cluster_fits_the_same_model(site):
    distributed = pytest.importorskip("distributed")
    train_now(site.database, site.settings)
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with distributed.LocalCluster(n_workers=2, processes=True, **options) as cluster:
        site.configure(dask_scheduler=cluster.scheduler_address)
        run = train_now(site.database, site.settings)
        assert run.version == 3, run.message
        with distributed.Client(cluster) as client:
            executed = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert len(executed) == 2
    assert sum(executed.values()) > 1
    folders = (row.folder for row in rows(site.database, tables.model_versions)[1:])
    local, remote = (read_bundle(site.settings.model_dir / folder) for folder in folders)
    assert local.facts == remote.facts
    np.testing.assert_equal(local.arrays, remote.arrays)
