"""The providers' real files. Expected values are worked out from their raw text."""

import csv
import json
import re
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from rwis.sources.batch import join_batches
from rwis.sources.feeds.settings import DigitrafficSettings, IemAsosSettings, IemRwisSettings, open_feed
from rwis.sources.mapping import load_mapping
from rwis.sources.push import parse_push
from rwis.sources.read import read_readings, read_stations
from rwis.store.database import Database
from rwis.store.readings import load_readings
from rwis.store.stations import load_stations
from rwis.weather.grid import hourly_grid

from tests.sources.loopback import Loopback, serving
from tests.sources.tables import rows

KNOT, MILE = 1852 / 3600, 1609.344
LITHUANIA = """
timezone = "Europe/Vilnius"

[columns]
prcp_amount_mm = { to = "precip_rate", unit = "mm/h" }
undrgrnd_020_temp_C = "subsurface_temp"

[columns.road_surface]
to = "surface_state"
codes = { 0 = "dry", 1 = "damp", 2 = "wet", 3 = "snow", 4 = "ice", 5 = "slush" }

[columns.prcp_type]
to = "precip_type"
[columns.prcp_type.codes]
""" + "".join(
    f'{code} = "{kind}"\n'
    for code, kind in enumerate(
        [
            "none",
            "rain",
            "unidentified",
            "none",
            "none",
            *["rain"] * 3,
            "frozen",
            "rain",
            "snow",
            "mixed",
            "snow",
            "snow",
        ]
    )
)


@pytest.fixture
def feeds(shared):
    return shared / "feeds"


def raw_rows(path, delimiter=","):
    lines = [line for line in path.read_text().splitlines() if not line.startswith("#")]
    return list(csv.DictReader(lines, delimiter=delimiter))


def assert_converted(readings, raw, columns):
    for source, (column, convert) in columns.items():
        if source in raw[0]:
            expected = [
                np.nan if row[source] in ("", "M", "NAN") else convert(float(row[source])) for row in raw
            ]
            np.testing.assert_allclose(readings[column], expected, atol=1e-4, err_msg=column)


def celsius(fahrenheit):
    return (fahrenheit - 32) / 1.8


IEM = {
    "tmpf": ("air_temp", celsius),
    "dwpf": ("dew_point", celsius),
    "relh": ("humidity", float),
    "sknt": ("wind_speed", KNOT.__mul__),
    "gust": ("wind_gust", KNOT.__mul__),
    "vsby": ("visibility", MILE.__mul__),
    "subf": ("subsurface_temp", celsius),
} | {f"tfs{n}": ("road_temp" + suffix, celsius) for n, suffix in enumerate(["", "_2", "_3", "_4"])}


def rwis(*arguments, **options):
    done = subprocess.run(
        [sys.executable, "-m", "rwis", *map(str, arguments)], capture_output=True, text=True, **options
    )
    assert done.returncode == 0, done.stderr
    return done


def test_iem_rwis(feeds, read):
    paths = sorted(feeds.glob("iem_rwis/*.csv"))
    assert len(paths) == 13
    states = {"Dry": "dry", "Wet": "wet", "Moist": "damp", "Trace Moisture": "damp", "Snow": "snow"}
    for path in paths:
        batch, raw = read(path), raw_rows(path)
        assert not batch.skipped
        assert batch.readings.station.tolist() == [row["station"] for row in raw]
        assert batch.readings.time.tolist() == [datetime.fromisoformat(row["obtime"] + "Z") for row in raw]
        assert batch.readings.surface_state.fillna("").tolist() == [
            states.get(row["tfs0_text"], "") for row in raw
        ]
        assert "precip_rate" not in batch.readings
        assert_converted(batch.readings, raw, IEM)


@pytest.mark.parametrize(
    "name",
    [
        "jfk_2019_comma.csv",
        "netherlands_2020_comma.csv",
        "vohy_all_columns_tdf.txt",
        "vohy_latlon_elev_tdf.txt",
    ],
)
def test_iem_asos(feeds, name):
    (batch,) = read_readings(feeds / "iem_asos" / name)
    raw = raw_rows(feeds / "iem_asos" / name, "\t" if "tdf" in name else ",")
    assert not batch.skipped and set(batch.stations.kind) == {"awos"}
    assert batch.readings.time.tolist() == [datetime.fromisoformat(row["valid"] + "Z") for row in raw]
    assert_converted(batch.readings, raw, IEM)
    if "lat" in raw[0]:
        place = batch.stations[["lat", "lon", "elevation"]].iloc[0].to_dict()
        assert place == {name: float(raw[0][name]) for name in place}


def test_iem_asos_precipitation(feeds, read):
    path = feeds / "iem_asos/jfk_2019_comma.csv"
    readings, raw = read(path).readings, pd.DataFrame(raw_rows(path))
    routine = raw.valid.str.endswith(":51")
    inches = pd.to_numeric(raw.p01i, errors="coerce")
    np.testing.assert_allclose(
        readings.precip_rate[routine & (inches > 0)], 25.4 * inches[routine & (inches > 0)]
    )
    assert readings.precip_rate[~routine].isna().all()
    assert set(readings.precip_type[raw.wxcodes == "-RA"]) == {"rain"}
    assert set(readings.precip_type[raw.wxcodes == "BR"]) == {"none"}
    assert read(feeds / "iem_asos/netherlands_2020_comma.csv").readings.precip_rate.isna().all()


def test_metar_text_agrees_with_iem_s_own_decoding(feeds, read):
    path = feeds / "iem_asos/jfk_2019_comma.csv"
    ours = read(pd.DataFrame(raw_rows(path))[["station", "valid", "metar"]].to_csv(index=False)).readings
    theirs = read(path).readings
    for column, tolerance in {
        "air_temp": 0.1,
        "wind_speed": 1e-3,
        "wind_gust": 1e-3,
        "visibility": 10,
    }.items():
        np.testing.assert_allclose(ours[column], theirs[column], atol=tolerance, err_msg=column)
    assert ours.precip_type.tolist() == theirs.precip_type.tolist()
    first = read(feeds / "iem_asos/cvg_all_report_types_tdf.txt").readings.iloc[0]
    assert (first.air_temp, first.dew_point, first.wind_dir, first.wind_speed) == (
        3,
        -10,
        150,
        round(5 * KNOT, 4),
    )


def test_the_empty_replies(feeds, read):
    assert read(feeds / "iem_rwis/no_results.txt").readings.empty
    assert read(feeds / "iem_asos/empty_tdf.txt").readings.empty


@pytest.mark.parametrize(
    ("settings", "name"),
    [(IemRwisSettings, "iem_rwis/ia_20240701T05Z_4h.csv"), (IemAsosSettings, "iem_asos/jfk_2019_comma.csv")],
)
def test_recorded_iem_replies_through_the_feeds(feeds, read, settings, name):
    expected = read(feeds / name, prefix="X").readings
    until = expected.time.max().to_pydatetime() + timedelta(minutes=1)
    with serving(Loopback(lambda request: (feeds / name).read_bytes())) as server:
        feed = open_feed(settings(network="N", prefix="X", url=server.url, pause_seconds=0))
        (batch,) = feed.readings(until - timedelta(hours=4), until)
    pd.testing.assert_frame_equal(batch.readings, expected)


def test_station_lists(feeds, write):
    iowa = read_stations(feeds / "iem_stations/ia_rwis_locations_derived.csv").set_index("station")
    for row in raw_rows(feeds / "iem_stations/ia_rwis_locations_derived.csv"):
        assert iowa.loc[row["station"], ["lon", "elevation"]].tolist() == [
            float(row["lon"]),
            float(row["elevation_m"]),
        ]
    mapping = write('[stations]\nheader = ["station", "name", "device", "lat", "lon"]', "mapping.toml")
    michigan = read_stations(feeds / "ntcip1204/michigan_stations.csv", load_mapping(mapping)).set_index(
        "station"
    )
    with (feeds / "ntcip1204/michigan_stations.csv").open() as file:
        for station, _, _, lat, _ in csv.reader(file):
            assert michigan.lat[station] == float(lat) or float(lat) == 0
    india = read_stations(feeds / "iem_stations/api1_network_IN__ASOS.json")
    last = json.loads((feeds / "iem_stations/api1_network_IN__ASOS.json").read_text())["data"][-1]
    assert india.set_index("station").loc[last["id"], ["lat", "kind"]].tolist() == [last["latitude"], "awos"]


@pytest.mark.parametrize("name", ["metar_20260721.json", "metar_20260729.json"])
def test_aviationweather(feeds, read, name):
    raw = json.loads((feeds / "awc_metar" / name).read_text())
    for row, report in zip(read(feeds / "awc_metar" / name).readings.itertuples(), raw, strict=True):
        assert (row.station, row.time.timestamp(), row.air_temp) == (
            report["icaoId"],
            report["obsTime"],
            report["temp"],
        )
        assert row.wind_speed == pytest.approx(report["wspd"] * KNOT, abs=1e-4)
        assert row.visibility == pytest.approx(float(str(report["visib"]).rstrip("+")) * MILE)
        assert row.pressure == pytest.approx(
            report["altim"] - report["elev"] / 8.4, abs=max(0.5, report["elev"] / 100)
        )


def test_digitraffic(feeds):
    def answer(request):
        if request.path.endswith("/stations"):
            return (feeds / "digitraffic/stations.json").read_bytes()
        return (
            (feeds / "digitraffic/station_3036_data.json").read_bytes()
            if "3036" in request.path
            else (404, "")
        )

    now = datetime.now(UTC)
    with serving(Loopback(answer)) as server:
        feed = open_feed(DigitrafficSettings(url=server.url, pause_seconds=0))
        stations, batch = feed.stations(), join_batches(feed.readings(now - timedelta(hours=1), now))
    detail = json.loads((feeds / "digitraffic/station_3036.json").read_text())
    assert (
        stations.set_index("station").loc["3036", ["lon", "lat"]].tolist()
        == detail["geometry"]["coordinates"]
    )
    assert rows(batch.readings) == [
        {"station": "3036", "time": "2026-09-15 11:48", "air_temp": 14.6, "road_temp": 22.9,
         "wind_speed": 1.5, "wind_gust": 3.2, "wind_dir": 180, "humidity": 58, "precip_type": "none",
         "precip_rate": 0, "visibility": 20_000, "surface_state": "dry", "surface_state_2": "dry",
         "grip": 0.82}
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("name", "mapping", "station", "columns"),
    [
        (
            "cr1000_10min.dat",
            None,
            "E10212",
            {"Temperature_Avg": ("air_temp", float), "WindSpeed": ("wind_speed", float)},
        ),
        ("cr1000_daily_7999.dat", None, "FRF_Village", {"BP_kPa_Avg": ("pressure", (10.0).__mul__)}),
        (
            "cr1000x_10min_nan.dat",
            'units.temperature = "C"\n[columns]\nAsp_temp_L = "air_temp"\nAsp_temp_U = "air_temp_2"',
            "31346",
            {"Asp_temp_L": ("air_temp", float), "Asp_temp_U": ("air_temp_2", float)},
        ),
    ],
)
def test_toa5(feeds, read, name, mapping, station, columns):
    lines = (feeds / "toa5" / name).read_text().splitlines()
    raw = list(csv.DictReader([lines[1], *lines[4:]]))
    batch = read(feeds / "toa5" / name, mapping, "-03:00")
    assert set(batch.readings.station) == {station} and not batch.skipped
    assert batch.readings.time.tolist() == [
        datetime.fromisoformat(row["TIMESTAMP"] + "-03:00") for row in raw
    ]
    assert_converted(batch.readings, raw, columns)


def test_ntcip(feeds):
    body = (feeds / "ntcip1204/michigan_ess_20211102.concat.json").read_bytes()
    documents = json.loads(b"[" + re.sub(rb'\}\s*(?=\{\s*"Values")', b"},", body) + b"]")
    raw = [item for document in documents for item in document["Values"]]
    readings = parse_push(body).readings
    for row, item in zip(readings.itertuples(), raw, strict=True):
        assert (row.station, row.time.timestamp()) == (str(item["Id"]), item["End"])
        humidity, dew = (
            int(item["Value"].get(name, gap))
            for name, gap in [("essRelativeHumidity", 101), ("essDewpointTemp", 1001)]
        )
        np.testing.assert_equal(row.humidity, np.nan if humidity == 101 else humidity)
        np.testing.assert_equal(row.dew_point, np.nan if dew == 1001 else dew / 10)
    assert readings.filter(like="_error").isin(["cut cable"]).sum(axis=None) == len(
        re.findall(rb'SensorError": *"4"', body)
    )


def test_lithuania_s_raw_logs_import_with_one_mapping(shared, write, sqlite_url, monkeypatch):
    folder = shared / "data/lithuania"
    monkeypatch.setenv("RWIS_DATABASE_URL", sqlite_url)
    mapping = write(LITHUANIA, "lithuania.toml")
    rwis(
        "import",
        folder / "raw",
        "--stations",
        folder / "raw/stations.csv",
        "--mapping",
        mapping,
        cwd=mapping.parent,
    )
    with Database(sqlite_url) as database, database.read() as connection:
        readings = load_readings(
            connection, datetime(2021, 1, 1, tzinfo=UTC), datetime(2022, 1, 1, tzinfo=UTC)
        )
        stations = load_stations(connection)
    assert set(stations.station[stations.lat.isna()]) == {"384", "5650"}
    ours = hourly_grid(readings.assign(station="LT" + readings.station))
    theirs = hourly_grid(pd.read_parquet(folder / "hourly.parquet"), ours.start, ours.stop)
    temperatures = theirs.sensors.measuring("air_temp", "dew_point", "road_temp", "subsurface_temp")
    expected, found = theirs.values[temperatures], ours.of(theirs.sensors)[temperatures]
    known = ~np.isnan(expected)
    share = np.isclose(found[known], expected[known], atol=1e-3).mean()
    print(f"{share:.4%} of {known.sum():,} hourly temperatures agree")
    assert known.sum() > 200_000 and share >= 0.998


def test_one_day_of_suspect_stations_gets_its_alerts_without_training_or_positions(feeds, tmp_path):
    rwis("check", feeds / "iem_rwis/suspect_stations_20240701.csv", "--out", tmp_path, cwd=tmp_path)
    alerts = pd.read_csv(tmp_path / "alerts.csv")
    found = {(row.station, row.variable[:4], row.kind) for row in alerts.itertuples()}
    assert found >= {
        *((station, "road", "stuck") for station in ("MN065", "OH011")),
        *((station, "wind", "out_of_range") for station in ("MN017", "MC051", "CABW3")),
    }
    # These send 0 K from the first reading on, which marks an empty slot.
    assert not found & {(station, "road", "out_of_range") for station in ("IMC01", "SC003", "SC015")}
