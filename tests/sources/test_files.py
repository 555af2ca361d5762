import gzip
import io
from datetime import date, datetime, time

import openpyxl
import pandas as pd
import pytest
import xlwt
from hypothesis import given, settings
from hypothesis import strategies as st
from rwis.errors import InputError, RwisError
from rwis.sources.batch import join_batches
from rwis.sources.files import delimited
from rwis.sources.mapping import Mapping
from rwis.sources.read import read_body, read_readings, read_stations

from tests.sources.tables import problems, rows

CLEAN = """station,time,air_temp,visibility,surface_state
007,2024-01-02T03:00:00Z,-1.5,1250.5,dry
NA,2024-01-13T04:00:00Z,2.25,900,ice
"""
EXPECTED = [
    {
        "station": "007",
        "time": "2024-01-02 03:00",
        "air_temp": -1.5,
        "visibility": 1250.5,
        "surface_state": "dry",
    },
    {
        "station": "NA",
        "time": "2024-01-13 04:00",
        "air_temp": 2.25,
        "visibility": 900,
        "surface_state": "ice",
    },
]
HEADER, FIRST, SECOND = CLEAN.splitlines()
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
SAVED = {
    "clean": CLEAN,
    "byte order mark": "\ufeff" + CLEAN,
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "gzip": gzip.compress(CLEAN.encode()),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("1250", "1.250"),
    "thousands commas": CLEAN.replace("1250.5", '"1,250.5"'),
    "title": "Road station data by date and time\nExported:,2024-02-01\n\n" + CLEAN,
    "excel's hint": "sep=;\n" + EUROPEAN,
    "units row": f"{HEADER}\n,,°C,m,\n{FIRST}\n{SECOND}\n",
    "blank rows": f"{HEADER}\n\n{FIRST}\n   \n,,,,\n{SECOND}\n\n",
    "spaces and quotes": CLEAN.replace(",", ", ").replace("dry", '"dry"'),
    "trailing separators": f"{HEADER}\n{FIRST},\n{SECOND},,\n",
    "words": CLEAN.replace(HEADER, "Site ID,Timestamp,Air Temperature (C),Visibility (m),Road Condition"),
    "typographic minus": CLEAN.replace("-1.5", "−1.5"),
    "unit in the cell": CLEAN.replace("-1.5", "-1.5 °C"),
    "offsets": CLEAN.replace("2024-01-02T03:00:00Z", "2024-01-01 21:00-0600"),
    "one value per row": "station,time,variable,value\n"
    + "".join(
        f"{row['station']},{row['time']}Z,{name},{row[name]}\n" for row in EXPECTED for name in list(row)[2:]
    ),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_people_save_it_gives_the_clean_result(read, name):
    batch = read(SAVED[name])
    assert rows(batch.readings) == EXPECTED
    assert not batch.skipped


def test_parquet_keeps_its_types(read, tmp_path):
    table = pd.DataFrame(EXPECTED).astype({"station": "category", "air_temp": "float32"})
    table["time"] = pd.to_datetime(table.time, utc=True).dt.tz_convert("America/Chicago")
    table.set_index("time").to_parquet(tmp_path / "readings.dat")
    assert rows(read(tmp_path / "readings.dat").readings) == EXPECTED


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, cells in sheets.items():
        sheet = book.create_sheet(name)
        for row in cells:
            sheet.append(row)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def test_a_workbook_gives_every_sheet_of_readings_and_its_stations(write, read):
    path = write(
        workbook(
            Sites=[["Station", "Lat", "Lon"], [101, 44.5, -93.25]],
            January=[[], [None, "Export"], [None, "Station", "Time", "Air Temp (°F)"],
                     [None, 101, datetime.fromisoformat("2024-01-02 03:00"), 41],
                     [None, 101, datetime.fromisoformat("2024-01-03 00:00"), "broken"]],
            February=[["Station", "Date", "Time", "Air Temp (°C)"], [101, date(2024, 2, 1), time(6, 30), -2]],
        )
    )  # fmt: skip
    batch = read(path, zone="-06:00")
    assert rows(batch.readings) == [
        {"station": "101", "time": "2024-01-02 09:00", "air_temp": 5},
        {"station": "101", "time": "2024-01-03 06:00"},
        {"station": "101", "time": "2024-02-01 12:30", "air_temp": -2},
    ]
    assert problems(batch) == [(5, "Air Temp (°F)", "broken")]
    assert len(read(path, 'sheet = "February"', "UTC").readings) == 1
    assert rows(read_stations(path)) == [{"station": "101", "lat": 44.5, "lon": -93.25}]


def test_an_old_workbook_is_read_too(read):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Readings")
    for row, cells in enumerate([list(EXPECTED[0]), *(one.values() for one in EXPECTED)]):
        for column, cell in enumerate(cells):
            if row and column == 1:
                sheet.write(row, column, datetime.fromisoformat(cell), xlwt.easyxf("", "M/D/YY h:mm"))
            else:
                sheet.write(row, column, cell)
    book.save(saved := io.BytesIO())
    assert rows(read(saved.getvalue(), zone="UTC").readings) == EXPECTED
    with pytest.raises(InputError, match="not an Excel workbook"):
        read(saved.getvalue()[:600])


def test_a_bad_cell_costs_that_cell_and_is_listed_with_its_line(read):
    batch = read(
        "station,time,air_temp,road_temp,note\n"
        "A,2024-01-02T01:00Z,#VALUE!,1,\n"
        "\n"
        'A,2024-01-02T02:00Z,2,inf,"two\nlines"\n'
        "A,noon,3,3,\n"
        ",2024-01-02T04:00Z,4,4,\n"
        "A,2024-01-02T05:00Z,5,5,5,5\n"
        'A,2024-01-02T06:00Z,"6,6,\n'
        "A,1970-01-01T00:00Z,7,7,\n"
        "A,2024-01-02T08:00Z,8,8,\n"
        "A,2024-01-02T09:00Z,1"
    )
    assert [(row.get("air_temp"), row.get("road_temp")) for row in rows(batch.readings)] == [
        (None, 1),
        (2, None),
        (8, 8),
    ]
    assert [problem[:2] for problem in problems(batch)] == [
        (2, "air_temp"), (4, "road_temp"), (6, ""), (7, ""), (8, ""), (9, ""), (10, ""), (12, ""),
    ]  # fmt: skip
    assert (batch.skipped.cells, batch.skipped.rows) == (2, 6)


def test_blocks_change_neither_values_nor_line_numbers(read, monkeypatch):
    lines = [f"S{n % 7},{1_700_000_000 + 60 * n},{n % 40}.5," for n in range(300)]
    lines[100], lines[200] = "", lines[200].replace(".5", "x")
    lines[150] += '"a\nb"'
    text = "A title\n\nstation,time,air_temp,note\n" + "\n".join(lines) + "\n"
    whole = read(text)
    for size in (1, 97, 1000):
        monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", size)
        parts = read(text)
        pd.testing.assert_frame_equal(parts.readings, whole.readings)
        assert problems(parts) == [(205, "air_temp", "0x")]
    assert len(whole.readings) == 299


def test_missing_markers_are_dropped_and_impossible_readings_kept(read):
    cells = ["", "NA", "M", "-", "NaN", "-9999", "-9900", "9999", "-459.65", "1826.6"]
    text = "".join(f"A,2024-01-02T0{hour}:00Z,{cell},{cell}\n" for hour, cell in enumerate(cells))
    batch = read("station,time,road_temp_F,visibility_m\n" + text)
    assert batch.readings.road_temp.dropna().tolist() == [-273.1389, 997]
    assert batch.readings.visibility.dropna().tolist() == [9999, -459.65, 1826.6]
    assert not batch.skipped


def test_conditions_keep_their_wording_and_errors(read):
    words = ["Ice Warning", "chemicallyWet", "Error", "Other", "No report", "gravel"]
    text = "".join(f"A,2024-01-02T0{hour}:00Z,{word},None\n" for hour, word in enumerate(words))
    batch = read("station,time,Surface Status,Precip Type\n" + text)
    found = batch.readings.fillna("")
    assert found.surface_state.tolist() == ["ice", "chemically_wet", "", "", "", ""]
    assert found.surface_state_text.tolist() == [*words[:4], "", "gravel"]
    assert found.surface_state_error.tolist() == ["", "", "Error", "", "", ""]
    assert set(found.precip_type) == {"none"}
    assert problems(batch) == [(7, "Surface Status", "gravel")]


def test_a_long_file_has_a_unit_per_row_and_the_later_value_counts(read):
    batch = read(
        "site,timestamp,parameter,value,unit\n"
        "A,2024-01-02T03:00Z,Air Temp,50,degF\n"
        "B,2024-01-02T03:00Z,Air Temp,3,C\n"
        "A,2024-01-02T03:00Z,Battery,12,V\n"
        "A,2024-01-02T03:00Z,Wind Speed,36,km/h\n"
        "B,2024-01-02T03:00Z,AIR\u00a0TEMP,4,C\n"
        "B,2024-01-02T03:00Z,Air Temp,,C\n"
    )
    assert rows(batch.readings) == [
        {"station": "A", "time": "2024-01-02 03:00", "air_temp": 10, "wind_speed": 10},
        {"station": "B", "time": "2024-01-02 03:00", "air_temp": 4},
    ]
    assert batch.understood.unused == ["Battery"]


def test_a_mapping_explains_columns_units_codes_and_zone(read):
    mapping = """
        timezone = "Europe/Berlin"
        encoding = "cp1252"
        time_format = "%d%m%y %H%M"
        station = "Süd"
        prefix = "DE"
        missing = ["k.A."]
        [columns]
        Zeit = "time"
        "Luft (°F)" = "air_temp"
        Belag = { to = "road_temp_2", unit = "C", scale = 0.1, missing = [1001], codes = { 1002 = "error" } }
        "Böe" = { to = "wind_gust", unit = "foot / second" }
        Zustand = { to = "surface_state", codes = { 0 = "dry", 7 = "ice", 9 = "error" } }
        Temp = "ignore"
    """
    text = "Zeit;Luft (°F);Belag;Böe;Zustand;Temp\n020124 0400;50;-15;10;7.0;1\n020124 0500;k.A.;1001;;9;1\n"
    batch = read((text + "020124 0600;;1002;;;1\n").encode("cp1252"), mapping)
    assert [list(row.values()) for row in rows(batch.readings)] == [
        ["DE:Süd", "2024-01-02 03:00", 10, -1.5, 3.048, "ice", "7.0"],
        ["DE:Süd", "2024-01-02 04:00", "9", "code 9"],
        ["DE:Süd", "2024-01-02 05:00", "code 1002"],
    ]
    assert not batch.skipped and not batch.understood.unused


def test_a_file_without_a_header_takes_it_from_the_mapping(read):
    assert rows(read(f"{FIRST}\n{SECOND}\n", f"header = {HEADER.split(',')}").readings) == EXPECTED


@pytest.mark.parametrize(
    ("content", "mapping", "message"),
    [
        ("", None, "empty"),
        ("a,b\n1,2\n", None, "no column for the time among 'a', 'b'"),
        (",air_temp\n2024-01-02T03:00Z,1\n", None, "no column for the time among '', 'air_temp'"),
        ("2024,5,27,0,13.5\n2024,5,27,1,13.1\n", None, "header = [...] if the file has none"),
        ("station,time,Spd80mS\nA,2024-01-02T03:00Z,1\n", None, "any weather variable"),
        ("time,air_temp\n2024-01-02T03:00Z,1\n", None, "no column for the station"),
        ("station,time,x\nA,2024-01-02T03:00Z,1\n", None, "any weather variable"),
        ("station,time,air_temp\nA,soon,1\n", None, "no row can be read; line 2: 'soon'"),
        ("station,time,Temp,Temp\nA,2024-01-02T03:00Z,1,2\n", None, "two columns are named 'Temp'"),
        ("station,time,Temp (mph)\nA,2024-01-02T03:00Z,1\n", None, "'mph' is not a unit that converts to °C"),
        ("station,time,Temp (9**9**9**9x)\n", None, "is not a unit"),
        ("station,time,Wind,Vis\nA,2024-01-02T03:00Z,1,2\n", None, "--units wind=UNIT,visibility=UNIT"),
        ("station,time,variable,value\nA,2024-01-02T03:00Z,Temp,1\n", None, "no unit is stated for 'Temp'"),
        ("station,time,Temp (tenths)\n", None, 'unit = "UNIT" }, with scale = 0.1'),
        ('station,time,vis\nA,2024-01-02T03:00Z,"1,250"\n', None, "line 2: '1,250' may have a decimal mark"),
        ("station;time;vis\nA;2024-01-02T03:00Z;2.000\n", None, "'2.000' may have a decimal mark"),
        ("station,time,variable,value\nA,2024-01-02T03:00Z,x1,1\n", None, "none of the variables 'x1'"),
        ("station,time,Temp (°F)\n".encode("cp1252"), None, 'encoding = "cp1252"'),
        (CLEAN.encode("utf-16"), None, 'encoding = "utf-16"'),
        (CLEAN.encode("utf-16-le"), None, 'encoding = "utf-16-le"'),
        (CLEAN, 'encoding = "utf-88"', "not utf-88 text"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], None, "cut short"),
        (b"PAR1 and no more", None, "Parquet file is damaged"),
        (b"PK\x03\x04 and no more", None, "not an Excel workbook"),
        (
            "id,time,grip\n" + "".join(f"{n},2024-01-02T03:{n:02}Z,1\n" for n in range(30)),
            None,
            "counts the rows",
        ),
        (CLEAN, "timezon = 1", "timezon: Extra inputs"),
        (CLEAN, "[columns", "not a TOML file"),
        (CLEAN, 'columns.x = "air_tmp"', "'air_tmp' is not a variable"),
        (CLEAN, 'columns.x = { to = "precip_type", codes = { 1 = "wet" } }', "must mean one of none, rain"),
        (CLEAN, 'timezone = "Central"', "'Central' is not a time zone"),
        (
            "station,time,senid,road_temp\n"
            + "".join(f"A,2024-01-02T{n // 2:02}:00Z,{n % 2},{n}\n" for n in range(40)),
            None,
            "several rows with different values of 'road_temp'",
        ),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_refusal_names_the_cause(read, content, mapping, message):
    with pytest.raises(InputError) as refusal:
        read(content, mapping)
    assert message in str(refusal.value)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"gone\.csv: there is no such file"):
        next(read_readings(tmp_path / "gone.csv"))


PIECES = st.sampled_from(
    [*',,,;"\n\n\t\0 ', "A", "1.5", "1,250", "-", "1e999", "²", "2024-01-02T03:00Z", "01/13/2024 3:00 PM",
     "2024-11-03 01:30", "dry", "air_temp", "°F", "time", "9" * 30]
)  # fmt: skip


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    st.sampled_from(
        [HEADER, "station,date,time,variable,value,unit", "station,valid,tmpf,p01i,alti,metar,lat", ""]
    ),
    st.sampled_from(["", "A,2024-11-03 01:30,", "A,2024-01-02,03:00,"]),
    st.lists(PIECES, max_size=30),
)
def test_any_text_is_read_or_refused_with_a_message(header, start, pieces):
    body = f"{header}\n{start}{''.join(pieces)}".encode()
    try:
        readings = join_batches(read_body(body, Mapping(timezone="America/Chicago"))).readings
    except RwisError as error:
        assert str(error)
    else:
        assert readings.time.dtype == "datetime64[us, UTC]"
        assert readings[["station", "time"]].notna().all(axis=None)
