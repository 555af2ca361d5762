from datetime import UTC, datetime, timedelta
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from rwis.errors import InputError, UnavailableError
from rwis.jobs.pull import pull_feeds
from rwis.settings import Settings
from rwis.sources.batch import join_batches
from rwis.sources.feeds.settings import IemAsosSettings, IemRwisSettings, open_feed, state_feeds
from rwis.store.readings import load_readings

from tests.sources.iem_server import iem_server
from tests.sources.tables import rows

START = datetime(2024, 1, 1, tzinfo=UTC)
DAY = timedelta(days=1)
QUICK = {"pause_seconds": 0, "backoff_seconds": 0}
STATIONS = pd.DataFrame(
    {
        "station": ["MN001", "MN002", "MSP"],
        "name": ["North", "South", "Airport"],
        "lat": [45.0, 44.0, 44.9],
        "lon": [-93.0, -93.5, -93.2],
        "elevation": [300, -999, 265],
        "kind": ["rwis", "rwis", "awos"],
    }
)


def weather(start, stop):
    index = pd.MultiIndex.from_product(
        [pd.date_range(start, stop, freq="20min", inclusive="left"), STATIONS.station]
    )
    table = index.to_frame(index=False, name=["time", "station"])
    return table.assign(
        air_temp=np.arange(len(table)) % 200 / 10, road_temp_2=-1.5, surface_state_2="damp", pressure=980.0
    )


@pytest.fixture
def iem():
    with iem_server(weather(START, START + DAY), STATIONS) as server:
        yield server


def rwis(iem, **settings):
    return open_feed(IemRwisSettings(network="MN_RWIS", url=iem.url, **QUICK | settings))


def assert_complete(readings, offered):
    def essentials(table):
        table = table[table.station.str.startswith("MN0")].drop_duplicates(["station", "time"])
        table = table.astype({"air_temp": float})
        return rows(
            table.sort_values(["time", "station"])[["station", "time", "air_temp"]].round({"air_temp": 3})
        )

    assert essentials(readings) == essentials(offered)


def test_a_state_gives_road_stations_and_prefixed_airports(iem):
    roads, airports = (open_feed(feed.model_copy(update=QUICK)) for feed in state_feeds("mn", iem.url))
    assert rows(roads.stations()[["station", "kind", "source", "lat", "elevation"]]) == [
        {"station": "MN001", "kind": "rwis", "source": "MN_RWIS", "lat": 45, "elevation": 300},
        {"station": "MN002", "kind": "rwis", "source": "MN_RWIS", "lat": 44},
    ]
    assert rows(airports.stations()[["station", "kind"]]) == [{"station": "MN_ASOS:MSP", "kind": "awos"}]
    road = join_batches(roads.readings(START, START + DAY)).readings
    assert_complete(road, iem.readings)
    assert (road.road_temp_2[0], road.surface_state_2[0], road.surface_state_2_text[0]) == (
        -1.5,
        "damp",
        "Trace Moisture",
    )
    airport = join_batches(airports.readings(START, START + DAY)).readings
    assert (set(airport.station), len(airport)) == ({"MN_ASOS:MSP"}, 72)
    assert airport.pressure[0] == pytest.approx(980, abs=0.2)


def test_a_state_that_the_mesonet_lacks_is_refused_with_the_feeds_that_would_serve():
    with pytest.raises(ValueError, match=r'no road network for TX.*"synoptic".*"TX_ASOS"'):
        Settings.only(state="tx")


def test_a_network_that_has_ended_is_named_at_once(iem):
    iem.fail((200, iem.station_list("MN_RWIS").replace('"archive_end": null', '"archive_end": "2019-05-01"')))
    with pytest.raises(InputError, match=r'no readings in MN_RWIS since 2019-05-01.*"synoptic"'):
        rwis(iem).stations()


def test_an_unknown_network_is_named(iem):
    with pytest.raises(InputError, match="no stations in XX_RWIS"):
        open_feed(IemRwisSettings(network="XX_RWIS", url=iem.url, **QUICK)).stations()


@pytest.mark.parametrize(
    "fault",
    [429, 503, "hang", "empty", "drop", "cut", "cut_at_line", (200, "<html>Down for maintenance</html>\n"),
     (200, "station,obtime,tmpf\n")],
    ids=str,
)  # fmt: skip
def test_a_passing_fault_loses_nothing(iem, fault):
    iem.fail(fault)
    batches = list(rwis(iem, timeout_seconds=1 if fault == "hang" else 60).readings(START, START + DAY))
    assert len(iem.requests) >= 2
    assert_complete(join_batches(batches).readings, iem.readings)
    assert batches[-1].until == START + DAY


def test_the_watermark_never_passes_what_a_cut_reply_held(iem):
    iem.fail("cut_at_line", 503)
    batches = rwis(iem, attempts=1).readings(START, START + DAY)
    first = next(batches)
    assert first.until == first.readings.time.max() < START + DAY / 2
    with pytest.raises(UnavailableError, match="503"):
        next(batches)


@pytest.mark.parametrize(
    ("fault", "message"), [(429, "429 Too Many"), ("cut", "cut short"), ("empty", "empty reply")]
)
def test_a_lasting_fault_is_named_after_the_tries(iem, fault, message):
    iem.fail(*[fault] * 5)
    with pytest.raises(UnavailableError, match=message):
        list(rwis(iem, attempts=3).readings(START, START + DAY))
    assert len(iem.requests) == 3


def test_a_refusal_is_not_retried(iem):
    iem.fail(422)
    with pytest.raises(UnavailableError, match="422"):
        rwis(iem).stations()
    assert len(iem.requests) == 1


def test_no_results_is_an_answer(iem):
    batches = list(rwis(iem).readings(START - DAY, START))
    assert join_batches(batches).readings.empty
    assert batches[-1].until == START


def test_a_long_stretch_with_gaps_comes_whole_and_in_order(iem):
    iem.readings = pd.concat([weather(START, START + 6 * DAY), weather(START + 18 * DAY, START + 19 * DAY)])
    batches = list(rwis(iem).readings(START - 7 * DAY, START + 20 * DAY))
    assert_complete(join_batches(batches).readings, iem.readings)
    marks = [batch.until for batch in batches]
    assert marks == sorted(marks) and marks[-1] == START + 20 * DAY


def test_two_feeds_share_the_host_s_rate_limit(iem):
    for settings in (IemRwisSettings(network="MN_RWIS"), IemAsosSettings(network="MN_ASOS")) * 2:
        open_feed(settings.model_copy(update={"url": iem.url, "pause_seconds": 0.3})).stations()
    assert min(b.at - a.at for a, b in pairwise(iem.requests)) >= 0.3


def test_waits_double_and_follow_retry_after(iem):
    iem.fail(503, 503, (429, "slow down", {"Retry-After": 1}))
    rwis(iem, backoff_seconds=0.1).stations()
    waits = [b.at - a.at for a, b in pairwise(iem.requests)]
    assert all(wait >= least for wait, least in zip(waits, [0.1, 0.2, 1], strict=True))


def test_a_day_of_downtime_and_late_rows_lose_nothing(iem, settings, database, monkeypatch):
    class Clock(datetime):
        current = START + DAY

        @classmethod
        def now(cls, tz=None):
            return cls.current

    monkeypatch.setattr("rwis.jobs.pull.datetime", Clock)
    feeds = [IemRwisSettings(network="MN_RWIS", url=iem.url, attempts=2, **QUICK)]
    everything = weather(START, START + 2 * DAY)
    late = (everything.station == "MN002") & (everything.time > START + DAY - timedelta(hours=4))
    iem.readings = everything[~late]
    assert pull_feeds(database, settings, feeds, since=START)[0].error is None

    iem.down, iem.readings = True, everything
    for hours in (1, 12, 23):
        Clock.current = START + DAY + timedelta(hours=hours)
        assert "503" in pull_feeds(database, settings, feeds)[0].error
    iem.down, Clock.current = False, START + 2 * DAY
    assert pull_feeds(database, settings, feeds)[0].error is None
    again = pull_feeds(database, settings, feeds)[0].saved

    assert (again.new, again.changed) == (0, 0)
    with database.read() as connection:
        assert_complete(load_readings(connection, START - DAY, START + 3 * DAY), everything)
