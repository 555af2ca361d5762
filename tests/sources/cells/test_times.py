from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rwis.errors import InputError
from rwis.sources.batch import join_batches
from rwis.sources.files import delimited
from rwis.sources.mapping import Mapping
from rwis.sources.read import read_body

from tests.sources.tables import problems, rows

CHICAGO = "America/Chicago"


def file(*times):
    return "station,time,grip\n" + "".join(f'A,"{time}",0.{n:03}\n' for n, time in enumerate(times))


def times(batch):
    return [row["time"] for row in rows(batch.readings.sort_values("grip"))]


@pytest.mark.parametrize(
    "text",
    ["2024-01-13T21:05:00Z", "2024-01-13 21:05 UTC", "2024-01-14T02:35+05:30", "2024-01-13 15:05:00.250",
     "2024/1/13 15:05", "1/13/2024 3:05 PM", "01/13/24 03:05:00 pm CST", "13/01/2024 15:05",
     "13.01.2024 15.05", "13-Jan-2024 15:05", "January 13, 2024 3:05 p.m.",
     "Sat, 13 Jan 2024 21:05:00 GMT", "1/13/2024 16:05 CDT",
     "202401131505", "20240113T150500", "1705179900", "1705179900000", "45304.628472222"],
)  # fmt: skip
def test_one_instant_however_it_is_written(read, text):
    assert times(read(file(text), zone=CHICAGO)) == ["2024-01-13 21:05"]


def test_a_date_and_a_time_in_two_columns(read):
    text = "station,date,time,grip\nA,2024-01-13,3:05 PM,0.1\nA,2024-01-13,1605,0.2\nA,2024-01-13,24:00,0.3\n"
    assert times(read(text, zone="UTC")) == ["2024-01-13 15:05", "2024-01-13 16:05", "2024-01-14 00:00"]


def test_a_time_without_an_offset_needs_a_zone(read):
    with pytest.raises(InputError, match=r"line 3: the time '2024-01-02 03:00' has no offset.*--timezone"):
        read(file("2024-01-02T02:00Z", "2024-01-02 03:00"))


def test_day_and_month_that_could_be_swapped_are_refused(read):
    with pytest.raises(InputError, match=r"swapped in '01/02/2024 03:00'.*date_order"):
        read(file("01/02/2024 03:00"), zone="UTC")
    assert times(read(file("01/02/2024 03:00"), 'date_order = "dmy"', "UTC")) == ["2024-02-01 03:00"]
    with pytest.raises(InputError, match="has the day first, but"):
        read(file("13/02/2024 03:00", "02/13/2024 03:00"), zone="UTC")


def test_a_two_digit_year_that_may_stand_first_is_refused(read):
    text = file("24/01/05 03:00", "24/01/06 03:00", "24/01/07 03:00")
    with pytest.raises(InputError, match="ymd"):
        read(text, zone="UTC")
    assert times(read(text, 'date_order = "ymd"', "UTC"))[0] == "2024-01-05 03:00"


def test_a_date_far_down_the_file_settles_the_order(read, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 30)
    days = [f"01/{day:02}/2024 03:00" for day in range(2, 14)]
    assert times(read(file(*days), zone="UTC")) == [f"2024-01-{day:02} 03:00" for day in range(2, 14)]


def test_the_hour_that_spring_skips_is_left_out_unless_the_clock_keeps_standard_time(read):
    text = file("2024-03-10 01:30", "2024-03-10 02:30")
    assert problems(read(text, zone=CHICAGO)) == [(3, "", "2024-03-10 02:30")]
    assert times(read(text, zone="-06:00")) == ["2024-03-10 07:30", "2024-03-10 08:30"]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.sampled_from([(CHICAGO, "2024-11-03T03:00Z"), ("Europe/Vilnius", "2021-10-30T21:00Z")]),
    st.sampled_from([10, 15, 30, 60]),
    st.sampled_from(["by instant", "backwards", "by station", "by local time"]),
    st.sampled_from([50, 10_000]),
    st.booleans(),
)
def test_the_repeated_hour_is_placed_in_any_order_of_rows(place, minutes, order, block, stuck):
    zone, start = place
    instants = [datetime.fromisoformat(start) + timedelta(minutes=n) for n in range(0, 480, minutes)]
    truth = [
        (time, station, 0.5 if stuck else n / 100) for n, time in enumerate(instants) for station in "AB"
    ]

    def local(time):
        return f"{time.astimezone(ZoneInfo(zone)):%Y-%m-%d %H:%M}"

    keys = {"by station": lambda row: row[1], "by local time": lambda row: local(row[0])}
    written = sorted(truth, key=keys.get(order), reverse=order == "backwards")
    text = "station,time,grip\n" + "".join(
        f"{station},{local(time)},{grip}\n" for time, station, grip in written
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "BLOCK_CHARACTERS", block)
        readings = join_batches(read_body(text.encode(), Mapping(timezone=zone))).readings
    assert sorted(zip(readings.time, readings.station, readings.grip, strict=True)) == truth


def test_a_repeated_hour_that_stands_once_is_left_out_unless_the_mapping_places_it(read):
    text = file("2024-11-03 00:30", "2024-11-03 01:30", "2024-11-03 02:30")
    assert problems(read(text, zone=CHICAGO)) == [(3, "", "2024-11-03 01:30")]
    assert times(read(text, 'repeated_hour = "second"', CHICAGO))[1] == "2024-11-03 07:30"


def test_a_header_that_says_standard_time_is_pointed_out_under_a_zone_with_summer_time(read):
    text = file("2024-07-02 03:00").replace("time", "Time (CST)")
    assert any("standard time" in note for note in read(text, zone=CHICAGO).understood.notes)
    assert not any("standard time" in note for note in read(text, zone="-06:00").understood.notes)


def test_a_time_in_the_future_is_left_out(read):
    batch = read(file("2024-01-02T03:00Z", (datetime.now(UTC) + timedelta(days=3)).isoformat()))
    assert (len(batch.readings), batch.skipped.rows) == (1, 1)
