import pytest
from rwis.errors import InputError
from rwis.sources.mapping import Mapping
from rwis.sources.read import read_station_file, read_stations

from tests.sources.tables import problems, rows


def test_common_names_units_and_angles(write):
    path = write(
        "Site ID;Site Name;Latitude;Longitude;Elevation (ft);Kind;Highway;Mile Marker;Owner\n"
        "007;Albert Lea;43,6123;93,25 W;1.000;;I-35;12,4;DOT\n"
        "MSP;Airport;44°30'N;266,75;;ASOS;;;FAA\n"
    )
    assert rows(read_stations(path, Mapping(prefix="MN"))) == [
        {"station": "MN:007", "name": "Albert Lea", "route": "I-35", "lat": 43.6123,
         "lon": -93.25, "elevation": 304.8, "milepost": 12.4},
        {"station": "MN:MSP", "name": "Airport", "kind": "awos", "lat": 44.5, "lon": -93.25},
    ]  # fmt: skip


def test_only_the_id_is_required(write):
    assert read_stations(write("station\nB\nA\nA\n")).station.tolist() == ["A", "B"]


def test_a_bad_cell_costs_that_cell(write):
    batch = read_station_file(
        write("station,lat,lon,kind\nA,tbd,-93,rwis\nB,0,0,buoy\nC,44,-93,\nTotal,44,-186,\n")
    )
    assert rows(batch.stations) == [
        {"station": "A", "kind": "rwis", "lon": -93},
        {"station": "B"},
        {"station": "C", "lat": 44, "lon": -93},
    ]
    assert problems(batch) == [(2, "lat", "tbd"), (3, "kind", "buoy"), (5, "", "Total")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("station,lat,lon\nA,-93.1,44\nB,-94.5,45\n", "swapped"),
        (
            "station,lat,lon\nA,44,-93\nB,44,-94\nA,45,-93\n",
            "lines 2 and 4 put the station A at different places",
        ),
        ("place,lat,lon\nA,44,-93\n", "no column for the station's id"),
        ("station,time,air_temp\nA,2024-01-02T03:00Z,1\n", "holds readings"),
        ("station,lat,lon\n", "no stations"),
    ],
)
def test_a_refusal_names_the_cause(write, text, message):
    with pytest.raises(InputError, match=message):
        read_stations(write(text))
