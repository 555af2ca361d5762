import re
from datetime import UTC, datetime, timedelta

import pandas as pd
import pytest
from rwis.jobs.backfill import backfill_step
from rwis.jobs.pull import backfilling, due_feeds, pull_feeds
from rwis.jobs.score import score_due
from rwis.settings import Settings
from rwis.sources.read import read_readings
from rwis.store import heartbeats, tables
from rwis.store.runs import finish_run, request_run, unfinished_run
from rwis.store.stations import save_stations
from rwis.weather.stations import station_table

from tests.fixtures.service import monitored, network, rows, scored_until, serving, wait_for
from tests.sources.iem_server import iem_server

READINGS = network().readings.assign(
    time=lambda rows: rows.time + (pd.Timestamp.now("UTC").floor("h") - rows.time.max())
)


def feeds_of(iem):
    quick = {"url": iem.url, "pause_seconds": 0, "backoff_seconds": 0, "attempts": 1}
    feeds = [{"type": f"iem_{kind}", "network": f"MN_{kind}"} | quick for kind in ("rwis", "asos")]
    return Settings.only(feeds=feeds, detection={"history_days": 14})


@pytest.fixture
def iem():
    with iem_server(READINGS, network().stations) as server:
        yield server


def test_a_new_feed_is_backfilled_and_pulling_twice_stores_nothing_twice(database, iem):
    first, second = (pull_feeds(database, feeds_of(iem)) for _ in range(2))
    assert [result.error for result in first + second] == [None] * 4
    assert sum(result.saved.new for result in first) == len(READINGS) == len(rows(database, tables.readings))
    assert [(result.saved.new, result.saved.changed) for result in second] == [(0, 0)] * 2
    assert {(row.kind, row.source) for row in rows(database, tables.stations)} == {
        ("rwis", "MN_RWIS"),
        ("awos", "MN_ASOS"),
    }


def test_a_failing_feed_stops_no_other_and_fills_its_gap_later(database, iem):
    settings = feeds_of(iem)
    iem.fail(None, None, 503)
    broken, sound = pull_feeds(database, settings)
    assert ("503" in broken.error, sound.error, sound.saved.new > 0) == (True, None, True)
    with database.read() as connection:
        soon = datetime.now(UTC) + timedelta(minutes=6)
        assert "MN_RWIS" in [feed.name for feed in due_feeds(connection, settings, soon)]
        assert backfilling(connection, settings, soon)
        assert not backfilling(connection, settings, soon + timedelta(hours=3))
    pull_feeds(database, settings)
    assert len(rows(database, tables.readings)) == len(READINGS)
    assert [feed.error for feed in rows(database, tables.feeds)] == [None, None]


def test_days_of_downtime_lose_nothing(database, iem):
    iem.readings = READINGS[READINGS.time < READINGS.time.min() + timedelta(hours=200)]
    pull_feeds(database, feeds_of(iem))
    with database.write() as connection:
        for name in ("MN_RWIS", "MN_ASOS"):
            heartbeats.update_feed(connection, name, watermark=READINGS.time.min() + timedelta(hours=200))
    iem.readings = READINGS
    pull_feeds(database, feeds_of(iem), since=READINGS.time.max())
    assert len(rows(database, tables.readings)) == len(READINGS)


def test_a_station_that_another_source_holds_elsewhere_is_left_out(database, iem):
    taken = monitored()
    with database.write() as connection:
        save_stations(connection, pd.DataFrame({"station": [taken], "lat": [0.0], "lon": [0.0]}))
    assert f"{taken} is already known" in pull_feeds(database, feeds_of(iem))[0].error
    assert len(rows(database, tables.readings)) == (READINGS.station != taken).sum()


def test_a_feed_is_due_as_often_as_it_is_set_to_be_and_its_provider_allows(database):
    feeds = [
        {"type": "folder", "path": ".", "every_minutes": 20},
        {"type": "url", "url": "http://127.0.0.1:9"},
    ]
    settings = Settings.only(state="MN", feeds=feeds, pull_every_minutes=5)
    pulled = datetime(2026, 1, 13, 3, 40, 5, tzinfo=UTC)
    with database.write() as connection:
        for feed in settings.all_feeds:
            heartbeats.record_pull(connection, feed.name, pulled, None)
        due = [len(due_feeds(connection, settings, pulled + timedelta(minutes=n))) for n in (4, 5, 10, 20)]
    assert due == [0, 1, 3, 4]
    for minutes, message in ((5, "at least 10"), (25, "divide the hour")):
        with pytest.raises(ValueError, match=message):
            Settings.only(feeds=[{"type": "iem_rwis", "network": "MN_RWIS", "every_minutes": minutes}])


def test_a_network_with_no_readings_says_what_would_serve(database, iem):
    iem.readings = READINGS[:0]
    assert re.search(r'no readings so far.*"synoptic"', pull_feeds(database, feeds_of(iem))[0].warning)


def test_a_file_that_kills_the_worker_is_named_and_set_aside(database, tmp_path, monkeypatch):
    class Killed(BaseException):
        pass

    def read(path, mapping):
        if "deadly" in path.read_text():
            raise Killed
        return read_readings(path, mapping)

    monkeypatch.setattr("rwis.sources.feeds.exports.read_readings", read)
    (folder := tmp_path / "exports").mkdir()
    for name in ("deadly", "sound"):
        (folder / f"{name}.csv").write_text(f"station,time,air_temp\n{name},2026-01-13T03:00Z,1\n")
    settings = Settings.only(feeds=[{"type": "folder", "path": folder}])
    for _ in range(2):
        with pytest.raises(Killed):
            pull_feeds(database, settings)
    for _ in range(2):
        assert "deadly.csv is set aside" in pull_feeds(database, settings)[0].error
        assert [row.id for row in rows(database, tables.stations)] == ["sound"]
    (folder / "deadly.csv").write_text("station,time,air_temp\nSOUND,2026-01-13T04:00Z,1\n")
    assert pull_feeds(database, settings)[0].error is None
    assert (len(rows(database, tables.readings)), len(rows(database, tables.stations))) == (2, 1)


def test_older_history_is_fetched_once_scoring_has_begun_and_rewinds_nothing(database, iem, tmp_path):
    recent = READINGS[READINGS.time > READINGS.time.max() - timedelta(days=1)]
    iem.readings = pd.concat([recent.assign(time=recent.time - timedelta(days=n)) for n in (45, 35, 20, 0)])
    feeds = [feed.model_copy(update={"backfill_days": 40}) for feed in feeds_of(iem).feeds]
    settings = feeds_of(iem).model_copy(update={"feeds": feeds, "model_dir": tmp_path})
    pull_feeds(database, settings)
    backfill_step(database, settings)
    assert len(rows(database, tables.readings)) == len(recent)
    score_due(database, settings)
    for _ in range(3):
        backfill_step(database, settings)

    def train_meanwhile(step, done):
        with database.write() as connection:
            request_run(connection, actor="someone")

    backfill_step(database, settings, train_meanwhile)
    with database.write() as connection:
        finish_run(connection, unfinished_run(connection).id, "failed", "")
    for _ in range(2):
        backfill_step(database, settings)
    assert len(rows(database, tables.readings)) == 3 * len(recent)
    assert not score_due(database, settings)
    assert [(run.state, run.actor) for run in rows(database, tables.training_runs) if run.unfinished] == [
        ("queued", "backfill")
    ]


def test_the_first_day(shared, database_url, tmp_path):
    """Real Lithuanian readings, moved to the present, with every fourth site offered as an airport."""
    stations = station_table(pd.read_csv(shared / "data/lithuania/stations.csv"))
    stations = stations.loc[(abs(stations.lat - 54.9) + abs(stations.lon - 24.0)).nsmallest(12).index]
    stations.loc[stations.index[::4], "kind"] = "awos"
    readings = pd.read_parquet(shared / "data/lithuania/hourly.parquet")
    end, now = pd.Timestamp("2021-11-20", tz="UTC"), pd.Timestamp.now("UTC").floor("h")
    readings = readings[readings.time.between(end - timedelta(days=20), end)]
    readings = readings.assign(time=readings.time + (now - end)).astype({"station": "str"})

    with (
        iem_server(readings, stations) as iem,
        Settings.only(database_url=database_url).database() as database,
    ):
        (tmp_path / "rwis.toml").write_text(
            f'state = "MN"\niem_url = "{iem.url}"\n[detection]\nhistory_days = 21'
        )
        with serving(tmp_path, database_url) as (_, client):
            wait_for(lambda: "score" in [job.job for job in rows(database, tables.heartbeats)])
            assert scored_until(database) >= now.timestamp() // 3600 - 1
            assert len(client.get("/stations").json()["items"]) == 12
            status = client.get(f"/sensors/{stations.station.iloc[1]}.air_temp/status").json()
            assert client.get("/readyz").status_code == 200
    assert (status["status"], status["stale"]) == ("ok", False)
    assert status["predictors"]["hmm"]["prediction"] is not None
    assert "MN_ASOS:" in str(status["neighbours"])
