from datetime import UTC, datetime, timedelta

import pandas as pd
import pytest
from rwis.weather.field_checks import agrees, value_at
from rwis.weather.variables import VARIABLES

NOON = datetime(2025, 1, 1, 12, tzinfo=UTC)


@pytest.mark.parametrize(
    ("name", "observed", "reference", "passes"),
    [
        ("air_temp", -0.3, 0.7, True),
        ("air_temp", -0.4, 0.7, False),
        ("wind_dir", 350, 15, True),
        ("wind_dir", 350, 25, False),
        ("wind_speed", 12.1, 15, True),
        ("wind_speed", 1.7, 3, False),
        ("visibility", 2000, 16_000, True),
        ("visibility", 900, 16_000, False),
        ("visibility", 16_000, 300, False),
        ("surface_state", 1, 2, False),
    ],
)
def test_tolerances(name, observed, reference, passes):
    assert agrees(observed, reference, VARIABLES[name]) == passes


@pytest.mark.parametrize(
    ("name", "readings", "complete", "value"),
    [
        ("air_temp", {-4: 1, 20: 9}, False, 1),
        ("air_temp", {-15: 0, 45: 4}, True, 1),
        ("air_temp", {-20: 1}, False, None),
        ("air_temp", {-20: 1, 100: 9}, True, 1),
        ("air_temp", {-40: 1, 80: 9}, True, None),
        ("wind_dir", {-45: 350, 15: 10}, True, 5),
        ("precip_type", {-40: "none", 20: "snow"}, True, 2),
    ],
)
def test_what_a_sensor_read_between_its_readings(name, readings, complete, value):
    series = pd.Series({NOON + timedelta(minutes=minutes): one for minutes, one in readings.items()})
    assert value_at(series, NOON, VARIABLES[name], complete=complete) == value
