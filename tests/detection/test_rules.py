"""The checks that need neither training nor neighbours, on series written out here."""

import numpy as np
import pytest
from rwis.detection.engine import score
from rwis.detection.settings import Tuning
from rwis.weather.stations import station_table
from rwis.weather.variables import VARIABLES

from tests.detection.networks import grid_of, said

WAVE = (5 + 3 * np.sin(np.arange(60) / 4)).round(2)
START = 480_000


def run(grid):
    return score(None, None, grid, station_table(also=grid.sensors.stations), Tuning())


def found(**series):
    return [(alert.column, alert.cause) for alert in run(grid_of(**series)).alerts]


def test_a_sound_sensor_without_a_position_is_unchecked_and_never_ok():
    scored = run(grid_of(A__air_temp=WAVE))
    assert not scored.alerts and said(scored.verdicts, "A.air_temp", START + 30) == (
        "unchecked",
        "no_position",
    )


def test_a_flat_line_from_the_first_reading_is_stuck():
    [alert] = run(grid_of(A__road_temp=[43.7] * 24)).alerts
    assert (alert.kind, alert.started_at, alert.size) == ("stuck", START, 43.7)


def test_gaps_do_not_end_a_flat_line():
    assert found(A__air_temp=[3.0, np.nan] * 30) == [("air_temp", "flat")]


@pytest.mark.parametrize(
    ("column", "value"), [("road_temp", 0.1), ("humidity", 100), ("visibility", 2000), ("subsurface_temp", 4)]
)
def test_values_where_a_healthy_sensor_rests_are_not_stuck(column, value):
    assert found(**{f"A__{column}": [value] * 60}) == []


def test_one_impossible_reading_is_suspect_and_clears_after_a_clean_day():
    grid = grid_of(A__road_temp=WAVE)
    grid.impossible["A.road_temp", START + 3] = -273.1
    [alert] = run(grid).alerts
    assert (alert.kind, alert.raised_at, alert.confirmed_at, alert.cleared_at) == (
        "out_of_range",
        START + 3,
        None,
        START + 27,
    )


def test_flagged_readings_between_the_hours_add_up_to_a_spikes_alert():
    def alerts(hours):
        grid = grid_of(A__road_temp=WAVE)
        grid.passed_over = {("A.road_temp", START + hour): 6.0 + hour for hour in hours}
        return [
            (one.kind, one.started_at - START, one.raised_at - START, one.size) for one in run(grid).alerts
        ]

    assert alerts([2, 6, 10, 14]) == [("spikes", 2, 14, 20)]
    assert alerts([2, 6, 10]) == alerts([2, 3, 4, 5, 6]) == []


def test_a_device_s_own_error_is_quoted():
    grid = grid_of(A__road_temp=[np.nan] * 10)
    grid.errors = {("A.road_temp", hour): "cut cable" for hour in range(START, START + 10)}
    [alert] = run(grid).alerts
    assert (alert.kind, alert.detail, alert.confirmed_at) == ("device_error", "cut cable", START + 5)


def test_readings_that_cannot_both_be_true():
    ice = VARIABLES["surface_state"].classes.index("ice")
    assert found(A__air_temp=WAVE, A__dew_point=WAVE + 3) == [("dew_point", "dew_over_air")]
    assert found(A__air_temp=WAVE, A__dew_point=WAVE + 0.3) == []
    assert found(A__wind_speed=WAVE + 2, A__wind_gust=WAVE) == [("wind_gust", "gust_under_mean")]
    assert found(A__road_temp=WAVE + 10, A__surface_state=[ice] * 60) == [("surface_state", "warm_ice")]
    assert found(A__road_temp=WAVE, A__road_temp_2=WAVE + 15) == [("road_temp_2", "twins_differ")]


def test_a_station_that_reports_twice_a_day_is_silent_only_until_that_is_known():
    assert found(A__air_temp=np.where(np.arange(60) % 12 == 0, WAVE, np.nan)) == [
        ("air_temp", "silent_station")
    ]


def test_a_sensor_that_stops_is_silent_but_one_that_reports_now_and_then_is_not():
    stops = np.where(np.arange(60) < 30, WAVE, np.nan)
    sometimes = np.where(np.arange(60) % 8 == 0, WAVE, np.nan)
    assert found(A__air_temp=WAVE, A__road_temp=stops, A__wind_speed=sometimes) == [("road_temp", "silent")]
