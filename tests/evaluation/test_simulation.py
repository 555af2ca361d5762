from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest
from rwis.errors import InputError
from rwis.evaluation.simulation import COLUMNS, TEN_COLUMNS, simulate
from rwis.weather.grid import hourly_grid


@pytest.mark.parametrize("terrain", ["plains", "mountains"])
@pytest.mark.parametrize("month", [1, 4, 7, 10])
def test_healthy_readings_are_physically_consistent(month, terrain):
    readings = simulate(
        end=datetime(2025, month, 20, tzinfo=UTC), seed=month, faults=False, terrain=terrain
    ).readings
    assert not hourly_grid(readings).impossible
    assert (readings.dew_point <= readings.air_temp).all()
    assert (readings.wind_gust >= readings.wind_speed).all()
    assert ((readings.precip_type == "none") == (readings.precip_rate == 0)).mean() > 0.999
    assert not (readings.air_temp[readings.precip_type == "snow"] > 5).any()
    assert not (readings.road_temp[readings.surface_state.isin(["ice", "frost", "snow"])] > 0).any()
    assert (readings.road_temp - readings.road_temp_2).abs().median() < 0.5
    assert 0.01 < (readings.precip_rate > 0).mean() < 0.35


def test_seasons_and_height_show():
    winter, summer = (
        simulate(end=datetime(2025, month, 1, tzinfo=UTC), terrain="mountains") for month in (2, 8)
    )
    assert summer.readings.air_temp.mean() > winter.readings.air_temp.mean() + 15
    means = summer.readings.groupby("station").air_temp.mean()
    assert -8 < np.polyfit(summer.stations.elevation / 1000, means, 1)[0] < -4


def test_the_seed_decides_everything():
    pd.testing.assert_frame_equal(simulate(6, 100).readings, simulate(6, 100).readings)
    assert not simulate(6, 100, seed=1).readings.equals(simulate(6, 100).readings)


def test_the_readings_table_is_the_grid():
    simulated = simulate()
    grid = hourly_grid(simulated.readings)
    assert grid.sensors.ids == simulated.grid.sensors.ids
    np.testing.assert_array_equal(grid.values, simulated.grid.values)
    assert grid.impossible == simulated.grid.impossible != {}
    assert set(simulated.readings) == {"station", "time", *COLUMNS}
    assert simulated.stations.name.str.startswith("Simulated").all()


def test_the_listed_faults_are_the_only_changes():
    healthy, faulty = simulate(faults=False).grid, simulate()
    changed = ~np.isclose(healthy.values, faulty.grid.values, rtol=0, equal_nan=True)
    for fault in faulty.faults:
        during = changed[
            healthy.sensors.ids.index(fault.sensor), fault.start - healthy.start : fault.stop - healthy.start
        ]
        assert during.any()
        during[:] = False
    assert not changed.any()
    assert {fault.stop == healthy.stop for fault in faulty.faults} == {True, False}


def test_airfields_have_no_pavement_sensors():
    simulated = simulate(16, 48, columns=TEN_COLUMNS)
    kinds = simulated.readings.merge(simulated.stations).groupby("kind")
    assert kinds.road_temp.count().gt(0).to_dict() == {"awos": False, "rwis": True}
    assert kinds.visibility.max().to_dict() == {"awos": 16093, "rwis": 2000}


@pytest.mark.parametrize("arguments", [{"stations": 0}, {"hours": 0}, {"columns": ["ozone"]}])
def test_an_impossible_request_is_refused(arguments):
    with pytest.raises(InputError):
        simulate(**arguments)
