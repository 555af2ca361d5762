from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from rwis.weather.grid import (
    first_hour_from,
    hour_of,
    hourly_grid,
    join_grids,
    last_closed_hour,
    time_of,
)

NOON = datetime(2024, 1, 5, 12, tzinfo=UTC)


def readings(minutes, **columns):
    return pd.DataFrame({"station": "A", "time": [NOON + timedelta(minutes=m) for m in minutes], **columns})


def test_an_hour_closes_at_half_past():
    assert (
        time_of(hour_of(NOON + timedelta(minutes=30)))
        == NOON
        == time_of(hour_of(NOON - timedelta(minutes=29)))
    )
    assert last_closed_hour(NOON + timedelta(minutes=30)) + 1 == last_closed_hour(
        NOON + timedelta(minutes=31)
    )
    assert first_hour_from(NOON) + 1 == first_hour_from(NOON + timedelta(minutes=1)) == hour_of(NOON) + 1


@pytest.mark.parametrize("seed", range(20))
def test_each_hour_is_the_nearest_reading_and_the_later_on_a_tie(seed):
    rng = np.random.default_rng(seed)
    minutes = (5 * rng.choice(120, 25, replace=False)).tolist()
    values = np.where(rng.random(25) < 0.2, np.nan, np.arange(25.0))
    grid = hourly_grid(readings(minutes, air_temp=values), hour_of(NOON), hour_of(NOON) + 10)
    for hour in range(10):
        near = [
            (abs(m - 60 * hour), -m, v)
            for m, v in zip(minutes, values, strict=True)
            if -30 < m - 60 * hour <= 30 and v == v
        ]
        np.testing.assert_equal(grid.values[0, hour], min(near)[2] if near else np.nan)


def test_range_and_error_checks_see_every_reading():
    table = readings(
        [0, 20], road_temp=[1.0, 997.0], road_temp_2_error=[None, "cut cable"], surface_state=["ice", None]
    )
    grid = hourly_grid(table)
    assert grid.sensors.ids == ["A.road_temp", "A.road_temp_2", "A.surface_state"]
    np.testing.assert_equal(grid.values[:, 0], [1, np.nan, 7])
    assert grid.impossible == {("A.road_temp", hour_of(NOON)): 997}
    assert grid.errors == {("A.road_temp_2", hour_of(NOON)): "cut cable"}


def test_grids_join_and_cut():
    joined = join_grids(
        [hourly_grid(readings([0], air_temp=[1.0])), hourly_grid(readings([120], grip=[0.5]))]
    )
    np.testing.assert_equal(
        joined.between(joined.start + 1, joined.stop + 1).values, [[np.nan] * 3, [np.nan, 0.5, np.nan]]
    )
