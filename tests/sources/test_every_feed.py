"""What holds for every feed, each against a stand-in for its provider."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from rwis.errors import UnavailableError
from rwis.jobs.pull import pull_feeds
from rwis.settings import Settings
from rwis.sources.batch import join_batches
from rwis.sources.feeds.settings import open_feed
from rwis.store import heartbeats
from rwis.store.readings import load_readings

from tests.sources.loopback import serving
from tests.sources.providers import PROVIDERS, STATIONS, TOKEN, Datex, Export

HOUR = timedelta(hours=1)


@pytest.fixture(params=PROVIDERS, ids=lambda provider: provider.__name__)
def server(request):
    times = pd.date_range(end=pd.Timestamp.now("UTC").floor("min") - HOUR / 6, periods=22, freq="h")
    table = pd.MultiIndex.from_product([times, STATIONS.station], names=["time", "station"]).to_frame(
        index=False
    )
    with serving(request.param(table.assign(air_temp=np.arange(len(table)) % 8 * 5.0 - 20))) as running:
        yield running


def settings_of(server, **more):
    return Settings.only(feeds=[server.settings() | {"pause_seconds": 0, "backoff_seconds": 0} | more])


def fetch(server, **more):
    now = datetime.now(UTC)
    return list(open_feed(settings_of(server, **more).feeds[0]).readings(now - 23 * HOUR, now))


def held(readings):
    known = readings.dropna(subset="air_temp")
    return set(zip(known.station, known.time, known.air_temp.astype(float).round(1), strict=True))


def offered(server):
    return held(server.readings.groupby("station").tail(1) if isinstance(server, Datex) else server.readings)


def test_errors_throttling_and_empty_or_cut_replies_lose_nothing(server):
    passing = [500, (429, "slow down", {"Retry-After": 0}), "empty", "drop"]
    # A file that its server ends early cannot be told from a short one, and is made up for at the next pull.
    passing += [] if isinstance(server, Export) else ["cut", (200, "<html><p>Down for maintenance</html>")]
    fetch(server)
    requests = len(server.requests)
    for fault in passing:
        for place in {0, min(1, requests - 1)}:
            server.fail(*[None] * place, fault)
            batches = fetch(server)
            assert not server.faults
            assert held(join_batches(batches).readings) == offered(server), fault
            assert datetime.now(UTC) - batches[-1].until < HOUR


@pytest.mark.parametrize(("status", "tries"), [(503, 2), (403, 1)])
def test_a_lasting_failure_is_named_and_only_a_passing_one_is_retried(server, status, tries, caplog):
    caplog.set_level("DEBUG")
    server.fail(*[status] * 9)
    with pytest.raises(UnavailableError, match=str(status)) as failure:
        fetch(server, attempts=2)
    assert len(server.requests) == tries
    assert TOKEN not in f"{failure.value} {caplog.text} {settings_of(server)!r}"


def test_a_provider_with_no_readings_is_no_failure(server):
    server.readings = server.readings[:0]
    assert join_batches(fetch(server)).readings.empty


def test_late_rows_and_a_gap_that_fills_afterwards_are_fetched_and_a_sunset_is_shown(server, tmp_path):
    everything, now = server.readings, datetime.now(UTC)
    stalled = everything.time.between(now - 19 * HOUR, now - 10 * HOUR) & (everything.station != "1001")
    late = (everything.time == everything.time.max()) & (everything.station == "1002")
    settings = settings_of(server)
    with Settings.only(database_url=f"sqlite:///{tmp_path}/rwis.db").database() as database:
        server.readings = everything[~stalled & ~late]
        assert pull_feeds(database, settings, since=now - 23 * HOUR)[0].error is None
        server.readings, answer = everything, server.answer
        sunset = {"Sunset": "Tue, 13 Apr 2027 00:00:00 GMT"}
        server.answer = lambda request: (
            *(r if isinstance(r := answer(request), tuple) else (200, r)),
            sunset,
        )
        (result,) = pull_feeds(database, settings)
        assert result.error is None
        with database.read() as connection:
            assert (
                held(everything) >= held(load_readings(connection, now - 24 * HOUR, now)) >= offered(server)
            )
            assert "on Tue, 13 Apr 2027" in heartbeats.feed_states(connection)[result.feed].warning
        server.answer = answer
        (again,) = pull_feeds(database, settings)
        assert (again.saved.new, again.saved.changed, again.warning) == (0, 0, None)
