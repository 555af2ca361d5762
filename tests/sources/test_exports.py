import gzip
import os
from datetime import UTC, datetime, timedelta

import pytest
from rwis.errors import InputError, UnavailableError
from rwis.sources.batch import join_batches
from rwis.sources.feeds.settings import FolderSettings, UrlSettings, open_feed

from tests.sources.loopback import Loopback, serving
from tests.sources.tables import rows

HOUR = timedelta(hours=1)


def export(station):
    return f"Site,Time,Air Temp (F)\n{station},2024-01-02 03:00,50\n"


def test_a_folder_gives_the_files_that_changed_since_the_watermark(write, tmp_path):
    os.utime(write(export("A"), "copied with its old date.csv"), (0, 0))
    write(export("X"), "upload.csv.part")
    write("", "just created.csv")
    stations = write("station,lat,lon\nA,44,-93\n", "stations.csv")
    feed = open_feed(FolderSettings(path=tmp_path, timezone="-06:00", prefix="V", stations_file=stations))
    now = datetime.now(UTC)
    batches = list(feed.readings(now - HOUR, now))
    assert rows(join_batches(batches).readings) == [
        {"station": "V:A", "time": "2024-01-02 09:00", "air_temp": 10}
    ]
    assert batches[-1].until == now
    assert rows(feed.stations()) == [{"station": "V:A", "source": "folder", "lat": 44, "lon": -93}]
    assert join_batches(feed.readings(now + HOUR, now + 2 * HOUR)).readings.empty


def test_a_bad_file_stops_no_other_and_is_read_once_mended(write, tmp_path):
    write("not readings", "a.csv")
    write(export("B"), "b.csv")
    feed, now, batches = open_feed(FolderSettings(path=tmp_path, timezone="UTC")), datetime.now(UTC), []
    with pytest.raises(InputError, match=r"a\.csv: no column"):
        batches.extend(feed.readings(now - HOUR, now))
    assert (join_batches(batches).readings.station.tolist(), batches[-1].until) == (["B"], now)
    with pytest.raises(InputError, match=r"a\.csv: no column"):
        list(feed.readings(now + HOUR, now + HOUR))
    write(export("A"), "a.csv")
    assert set(join_batches(feed.readings(now - HOUR, now)).readings.station) == {"A", "B"}


def test_a_missing_folder_is_an_error(tmp_path):
    now = datetime.now(UTC)
    with pytest.raises(UnavailableError, match="not a folder"):
        list(open_feed(FolderSettings(path=tmp_path / "unmounted")).readings(now - HOUR, now))


def test_a_url_keeps_its_query_and_its_key_stays_out_of_errors_and_logs(caplog):
    caplog.set_level("INFO")
    now = datetime.now(UTC)
    with serving(Loopback(lambda request: gzip.compress(export("A").encode()))) as server:
        url = server.url + "/export.csv.gz?key=hunter2"
        settings = UrlSettings(url=url, timezone="UTC", pause_seconds=0, backoff_seconds=0)
        server.fail(503, "drop")
        assert join_batches(open_feed(settings).readings(now - HOUR, now)).readings.air_temp.tolist() == [10]
        assert server.requests[-1].query == {"key": "hunter2"}
        server.fail(403)
        with pytest.raises(UnavailableError, match="403") as refusal:
            list(open_feed(settings).readings(now - HOUR, now))
    assert "hunter2" not in f"{refusal.value} {caplog.text} {settings!r}"
