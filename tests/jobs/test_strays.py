"""A reading with a wrong date is kept and reported, and moves nothing."""

from datetime import timedelta

import pandas as pd
from rwis.cli.main import app
from rwis.jobs.score import score_due
from rwis.jobs.train import train_now
from rwis.services.context import Service
from rwis.services.health import health
from rwis.store import tables
from rwis.store.clock import hours_with_readings
from rwis.store.readings import save_readings
from typer.testing import CliRunner

from tests.fixtures.service import at, hour, monitored, network, rows, store, stored_alerts
from tests.jobs.conftest import open_site


def store_one(database, time):
    with database.write() as connection:
        save_readings(connection, pd.DataFrame([{"station": monitored(), "time": time, "air_temp": 1.0}]))


def reported(database, settings):
    with Service(settings, database).read() as context:
        return health(context).strays


def test_a_row_over_a_year_after_an_archive_hides_none_of_it(sqlite_url, tmp_path):
    site = open_site(sqlite_url, tmp_path)
    with site.database as database:
        store(database, stop=200)
        store_one(database, at(200) + timedelta(days=406))
        assert train_now(database, site.settings).state == "succeeded"
        assert site.score() == range(hour(192), hour(200))
        [notice] = reported(database, site.settings)
        assert "1 row is dated far" in notice and monitored() in notice


def test_rows_long_before_and_after_a_scored_network_move_nothing(database, settings):
    store(database, stop=30)
    score_due(database, settings)
    count = len(rows(database, tables.readings))
    store_one(database, at(30) + timedelta(days=365))
    store_one(database, at(0) - timedelta(days=300))
    assert not score_due(database, settings)
    assert (len(rows(database, tables.readings)), len(reported(database, settings))) == (count + 2, 2)
    store(database, 30, 40)
    assert score_due(database, settings) == range(hour(30), hour(40))
    assert score_due(database, settings, again=True) == range(hour(0), hour(40))
    assert stored_alerts(database) == []


def test_check_follows_the_same_clock_and_names_the_strays(tmp_path):
    readings = network().readings[network().readings.time < at(30)]
    strays = readings.head(2).assign(time=[at(0) - timedelta(days=300), at(30) + timedelta(days=3)])
    pd.concat([readings, strays]).to_csv(tmp_path / "r.csv", index=False)
    done = CliRunner().invoke(app, ["check", str(tmp_path / "r.csv"), "--out", str(tmp_path)])
    assert pd.read_csv(tmp_path / "alerts.csv").empty
    times = pd.to_datetime(pd.read_csv(tmp_path / "scores.csv").time)
    assert (times.min(), times.max()) == (at(0), at(29))
    assert "2 rows are dated far" in done.stderr


def test_both_databases_close_an_hour_at_half_past(database):
    for late, stop in ((timedelta(minutes=30), 1), (timedelta(minutes=30, seconds=1), 2)):
        store_one(database, at(0) + late)
        with database.read() as connection:
            assert hours_with_readings(connection) == range(hour(0), hour(stop))
