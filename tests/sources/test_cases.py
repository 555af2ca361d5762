"""Files in the shape of real exports that are easy to misread."""

import re
from datetime import UTC, datetime

import pytest
from rwis.cli.inputs import Inputs
from rwis.errors import InputError
from rwis.sources.columns.cells import dates, times

from tests.sources.tables import problems, rows


@pytest.fixture
def load(shared):
    return lambda *names, **options: Inputs([shared / "cases" / name for name in names], **options).load()


@pytest.mark.parametrize(
    ("name", "shown", "units", "column", "value"),
    [
        (
            "fahrenheit-unstated",
            "'RoadSurfaceTemperature' (38, 38.8, 39.5)",
            "temperature=F",
            "road_temp",
            3.3333,
        ),
        ("visibility-unstated", "'Visibility' (20, 18.5, 12)", "visibility=km", "visibility", 20_000),
        ("tenths-of-a-degree", "'Temperature' (20, 24, 28)", "temperature=0.1C", "air_temp", 2),
    ],
)
def test_an_unstated_unit_is_asked_for(load, name, shown, units, column, value):
    quantity = units.partition("=")[0]
    with pytest.raises(InputError, match=rf"{re.escape(shown)}.*--units {quantity}=UNIT.*under \[units\]"):
        load(f"{name}.csv")
    assert load(f"{name}.csv", units=units)[0][column][0] == value


def test_the_recorded_cases(load):
    readings, stations = load("wind-direction-in-tens.csv", timezone="-06:00")
    assert rows(readings[["time", "wind_dir", "pressure"]])[0] == {
        "time": "2026-01-13 06:00",
        "wind_dir": 270,
        "pressure": 992,
    }
    assert rows(stations[["station", "lat", "lon"]]) == [{"station": "PRAIRIE A", "lat": 50.2, "lon": -97.1}]
    readings, stations = load("synoptic-download.csv")
    assert rows(readings)[0] == {
        "station": "XYZ01", "time": "2026-01-13 07:00", "air_temp": -4.4444, "humidity": 80,
        "wind_speed": 4.0234, "road_temp": -2.7778, "road_temp_2": -3.0556, "dew_point": -7.3889,
    }  # fmt: skip
    assert rows(stations[["name", "lat", "elevation"]]) == [
        {"name": "Pass Summit", "lat": 40.5, "elevation": 2139.7}
    ]
    loggers = load("default-logger-name-1.dat", "default-logger-name-2.dat", timezone="UTC")[1]
    assert sorted(loggers.station) == ["CR1000_41002", "CR1000_41977"]
    assert load("grip-101.csv")[0].grip.agg(["count", "max"]).tolist() == [9, 0.82]
    assert load("id-in-two-cases.csv")[1].station.tolist() == ["MN065"]
    assert load("visibility-fractions.csv")[0].visibility[[2, 6, 10]].tolist() == [4023.36, 402.336, 16093.44]
    for name, zone in (("split-date-columns", "UTC"), ("hour-as-hhmm", None), ("utc-time-header", None)):
        hours = load(f"{name}.csv", timezone=zone)[0].time
        assert hours.tolist() == [datetime(2026, 1, 13, hour, tzinfo=UTC) for hour in range(12)]


@pytest.mark.parametrize(
    ("header", "cells", "expected"),
    [
        ("Year,Month,Day,Hour,Minute", ["26,1,13,0,5", "26,1,13,23,50"], ["00:05", "23:50"]),
        ("Yr,Mo,Dy,Time", ["2026,Jan,13,7:30"], ["07:30"]),
        ("Date,HHMM", ["2026-01-13,0", "2026-01-13,10", "2026-01-13,130"], ["00:00", "00:10", "01:30"]),
        ("Date,Time", ["2026-01-13,013000"], ["01:30"]),
        ("Time", ["2026/01/13 0130 UTC"], ["01:30"]),
        ("Time", ["2026011301", "2026011302"], ["01:00", "02:00"]),
        ("Time,Date/Time", ["01:30,2026-01-13 01:30"], ["01:30"]),
        ("Date,Day,Hour", ["2026-01-13,Tue,4"], ["04:00"]),
    ],
)
def test_times_in_parts(read, header, cells, expected):
    text = f"{header},station,air_temp\n" + "".join(f"{cell},A,1\n" for cell in cells)
    assert [row["time"] for row in rows(read(text, zone="UTC").readings)] == [
        f"2026-01-13 {at}" for at in expected
    ]


def test_unix_times_of_the_2030s(read, monkeypatch):
    class Later(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime(2036, 1, 1, tzinfo=UTC)

    for module in (dates, times):
        monkeypatch.setattr(module, "datetime", Later)
    for seconds in ([1_900_010_100], [2_026_011_300], range(2_026_011_300, 2_026_054_500, 3600)):
        readings = read("station,time,air_temp\n" + "".join(f"A,{second},1\n" for second in seconds)).readings
        assert [time.timestamp() for time in readings.time] == list(seconds)


def test_rows_that_repeat_a_time_with_other_values_are_listed(read):
    cells = ["1,", "1,", ",5", "2,", "3,NA", "3,"]
    batch = read("station,time,air_temp,road_temp\n" + "".join(f"A,2026-01-13T03:00Z,{c}\n" for c in cells))
    assert [line for line, *_ in problems(batch)] == [2, 3, 5]


def test_ntcip_s_missing_markers_are_no_readings(read):
    text = "station,time,air_temp,wind_dir,pressure,grip,humidity\n"
    text += "A,2026-01-13T03:00Z,100.1,361,6553.5,1.01,101\n"
    assert rows(read(text).readings.drop(columns=["station", "time"])) == [{"humidity": 101}]


def test_ids_are_spelt_as_in_the_stations_file(write):
    files = [
        write(f"station,time,air_temp\n{name},2026-01-13T03:00Z,1\n", f"{name}.csv") for name in ("ab", "aB ")
    ]
    readings, stations = Inputs(files, write("station,lat,lon\nAB,44,-93\n", "stations.csv")).load()
    assert set(readings.station) == set(stations.station) == {"AB"}


def test_a_logger_with_neither_name_nor_serial_number_is_asked_for(read):
    with pytest.raises(InputError, match="one station"):
        read('"TOA5","CR6Series","CR6"\nTIMESTAMP,RH\nTS,%\n,Smp\n2026-01-13 00:00,80\n', zone="UTC")


def test_no_list_of_columns_is_cut_off(read):
    names = [f"x{number}" for number in range(60)]
    with pytest.raises(InputError, match="'x59'"):
        read(f"station,time,{','.join(names)}\n")
    with pytest.raises(InputError, match="'x59'"):
        read("station,time,variable,value\n" + "".join(f"A,2026-01-13T03:00Z,{name},1\n" for name in names))


def test_an_elevation_under_another_name_needs_its_unit(write):
    path = write("Site,Lat,Lon,Elev\nA,44,-93,1000\n")
    with pytest.raises(InputError, match=r"'Elev' \(1000\).*--units elevation=UNIT"):
        Inputs([], path).station_table()
    assert Inputs([], path, units="elevation=ft").station_table().elevation.item() == 304.8


@pytest.mark.parametrize(("units", "message"), [("us", "names each quantity"), ("wind=F", "given for wind")])
def test_a_wrong_option_is_named(write, units, message):
    with pytest.raises(InputError, match=message):
        Inputs([write("station,time,Wind\nA,2026-01-13T03:00Z,1\n")], units=units).load()
