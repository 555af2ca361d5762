from datetime import UTC, datetime

import numpy as np
import pytest
from rwis.evaluation.faults import SHAPES, Fault, seed_faults
from rwis.evaluation.simulation import simulate
from rwis.weather.grid import Grid
from rwis.weather.sensors import Sensors


@pytest.fixture(scope="module")
def grid():
    return simulate(1, 900, datetime(2025, 2, 1, tzinfo=UTC), faults=False).grid


@pytest.mark.parametrize("shape", SHAPES)
def test_a_shape_changes_its_own_hours_only_and_fills_no_gap(grid, shape):
    for variable in SHAPES[shape].variables:
        sensor = f"SIM001.{variable}"
        seeded = seed_faults(grid, [Fault(sensor, shape, grid.start + 50, grid.start + 850)])
        rows, hours = np.nonzero(~np.isclose(seeded.values, grid.values, rtol=0, equal_nan=True))
        assert set(rows) == {grid.sensors.ids.index(sensor)}
        assert 50 <= hours.min() <= hours.max() < 850
        assert np.isnan(seeded.values[np.isnan(grid.values)]).all()
        assert bool(seeded.impossible) == (shape == "sentinel")


@pytest.mark.parametrize(
    ("column", "shape", "size", "reported"),
    [
        ("air_temp", "step", -2, [10, 20, 30, 38, np.nan, 48]),
        ("air_temp", "late", 1, [10, 20, 30, 20, np.nan, 40]),
        ("air_temp", "frozen", 0, [10, 20, 30, 40, np.nan, 40]),
        ("wind_dir", "turned", 10.5, [10, 20, 30, 355, np.nan, 5]),
        ("wind_speed", "wrong_scale", -1, [10, 20, 30, 32, np.nan, 40]),
    ],
)
def test_shapes_by_hand(column, shape, size, reported):
    grid = Grid(Sensors([f"A.{column}"]), 100, np.array([[10, 20, 30, 40, np.nan, 50]], np.float32))
    np.testing.assert_array_equal(
        seed_faults(grid, [Fault(f"A.{column}", shape, 103, 106, size)]).values[0], reported
    )
