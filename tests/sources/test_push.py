import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rwis.errors import InputError, RwisError
from rwis.sources.push import PUSH_SCHEMA, parse_push

from tests.sources.tables import problems, rows

WHERE = {"station": "A", "time": "2024-01-02T03:00:00Z"}


def push(*readings):
    return parse_push(json.dumps({"readings": readings}).encode())


def values(**fields):
    return rows(push(WHERE | fields).readings.drop(columns=["station", "time"]))[0]


def test_the_documented_example():
    batch = parse_push(json.dumps(PUSH_SCHEMA["examples"][0]).encode())
    assert rows(batch.readings) == [{"station": "MN065", "time": "2025-01-15 06:00", "air_temp": -7.5}]


def test_a_bad_value_costs_that_value():
    batch = push(
        WHERE | {"air_temp": 997, "road_temp_2": "warm", "grip": None, "surface_state": "ice", "battery": 12},
        {"station": 12, "time": 1704164400, "air_temp": True, "grip": [1], "road_temp_error": "cut cable"},
        {"station": "B", "air_temp": 1},
    )
    assert rows(batch.readings) == [
        {"station": "A", "time": "2024-01-02 03:00", "air_temp": 997, "surface_state": "ice"},
        {"station": "12", "time": "2024-01-02 03:00", "road_temp_error": "cut cable"},
    ]
    assert [problem[:2] for problem in problems(batch)] == [
        (1, "road_temp_2"),
        (2, "air_temp"),
        (2, "grip"),
        (3, ""),
    ]
    assert batch.understood.unused == ["battery"]


def test_friction_is_a_percentage():
    body = b'[{"station": "A", "time": 1736920800, "pavementSensorFrictionCoefficient.1": 82}]'
    assert parse_push(body).readings.grip.item() == 0.82


def test_one_station_s_impossible_readings_are_evidence_but_a_network_s_are_fahrenheit():
    def hot(station):
        return [{"station": station, "time": 1704164400 + 600 * n, "air_temp": 80 + n} for n in range(6)]

    assert push(*hot("A")).readings.air_temp.max() == 85
    with pytest.raises(InputError, match=r"Fahrenheit.*; send"):
        push(*hot("A"), *hot("B"), *hot("C"))


def test_csv():
    batch = parse_push(b"station,time,Air Temp (F)\nA,2024-01-02T03:00Z,50\n", "text/csv; charset=utf-8")
    assert batch.readings.air_temp.tolist() == [10]


def test_ntcip_scales():
    assert values(
        essAirTemperature=-15, essAvgWindSpeed=52, essAtmosphericPressure="9921", essVisibility=160860,
        essPrecipRate=10, essPrecipSituation=8,
    ) == {
        "air_temp": -1.5, "wind_speed": 5.2, "pressure": 992.1, "visibility": 16086, "precip_rate": 3.6,
        "precip_type": "snow", "precip_type_text": "moderate snow",
    }  # fmt: skip


def test_ntcip_missing_markers_are_each_field_s_own():
    assert values(
        essAirTemperature=101,
        essRelativeHumidity=101,
        essDewpointTemp=1001,
        essVisibility=65535,
        essAvgWindSpeed=65535,
        essAvgWindDirection=361,
    ) == {"air_temp": 10.1, "visibility": 6553.5}


def test_ntcip_tables_codes_and_errors():
    table = [
        {
            "essPavementSensorIndex": 2,
            "essSurfaceTemperature": 1001,
            "essSurfaceStatus": 2,
            "essPavementSensorError": 4,
        },
        {
            "essPavementSensorIndex": 1,
            "essSurfaceTemperature": -3,
            "essSurfaceStatus": 8,
            "essPavementSensorError": 2,
        },
    ]
    assert values(essPavementSensorTable=table, **{"essSubSurfaceTemperature.3": 44}) == {
        "road_temp": -0.3, "surface_state": "ice", "surface_state_text": "ice watch",
        "subsurface_temp_3": 4.4, "road_temp_2_error": "cut cable",
        "surface_state_2_text": "error", "surface_state_2_error": "error",
    }  # fmt: skip
    assert problems(push(WHERE | {"essSurfaceStatus": 99})) == [(1, "surface_state", "99")]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (b"", "empty"),
        (b'{"readings": [', "not JSON"),
        (b'{"rows": []}', "must be"),
        (b"[" * 50_000, "nested too deeply"),
        (b'[{"station": "A", "time": "2024-01-02 03:00", "grip": 1}]', "has no offset; send"),
    ],
    ids=range(5),
)
def test_a_refusal_names_the_cause(body, message):
    with pytest.raises(InputError, match=message):
        parse_push(body)


KEYS = st.sampled_from(
    [
        "station",
        "time",
        "air_temp",
        "surface_state",
        "grip_error",
        "essSurfaceStatus",
        "lat",
        "essAirTemperature.x",
        "essPavementSensorTable",
        "Value",
        "variable",
        "value",
        "date",
    ]
)
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.floats()
    | st.integers()
    | st.sampled_from(["", "\0", "\ud800", "1e999", "dry"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=2),
    max_leaves=3,
)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.dictionaries(KEYS, VALUES, max_size=4), max_size=3))
def test_any_json_is_read_or_refused_with_a_message(readings):
    try:
        batch = push(*(WHERE | reading for reading in readings))
    except RwisError as error:
        assert str(error)
    else:
        assert len(batch.readings) + batch.skipped.rows <= len(readings)
        assert batch.readings[["station", "time"]].notna().all(axis=None)
