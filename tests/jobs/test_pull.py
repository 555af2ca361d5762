from datetime import UTC, datetime, timedelta

import pandas as pd
import pytest
from rwis.jobs.pull import backfilling, due_feeds, pull_feeds
from rwis.settings import Settings
from rwis.store import heartbeats, tables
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
