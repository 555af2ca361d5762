"""The benchmark's own arithmetic, on cases small enough to check by hand."""

import numpy as np
import pandas as pd
import pytest
from rwis.evaluation.faults import Fault, seed_faults
from rwis.evaluation.trial.network import Network
from rwis.evaluation.trial.scoring import Truth, spans
from rwis.weather.grid import Grid
from rwis.weather.sensors import Sensors
from rwis.weather.stations import station_table

from benchmarks.detection import peers


def network(values):
    names = [f"S{number}" for number in range(len(values))]
    stations = pd.DataFrame({"station": names, "lat": 50 + 0.05 * np.arange(len(names)), "lon": 10.0})
    grid = Grid(Sensors(f"{name}.air_temp" for name in names), 0, np.array(values, np.float32))
    return Network(station_table(stations), grid, 0, np.zeros(grid.values.shape, bool))


def test_catches_and_false_alerts():
    quiet = network(np.zeros((3, 1000)))
    faults = [Fault(f"S{row}.air_temp", "step", 100, stop) for row, stop in enumerate([200, 200, 103])]
    truth = Truth.of(quiet, seed_faults(quiet.grid, faults), faults)
    alerted = np.zeros((3, 1000), bool)
    alerted[0, 110:120] = alerted[0, 150:210] = True
    alerted[1, 90:600] = True
    catches = truth.catches(spans(alerted))
    assert catches.caught.tolist() == [True, False]
    assert catches.loc[0, ["raised", "cleared", "alerts"]].tolist() == [110, 210, 2]
    assert truth.false_alerts(spans(alerted)).tolist() == [0, 3, 0]
    assert truth.years[0] == pytest.approx(852 / 8766)


def test_clarus_uses_the_larger_of_its_floor_and_the_spread_and_needs_five_neighbours():
    given = network([[7, 20, 7], [0, 0, 0], [0, 2, 0], [0, 4, 0], [0, 6, 0], [0, 8, np.nan]])
    departure = peers.clarus(given.grid, given.stations, 0)[0]
    np.testing.assert_allclose(departure, [7 / 3.5, 16 / (3 * 0.7413 * 4), np.nan], rtol=1e-5)


def test_hubbard_learns_a_slope_and_measures_in_three_standard_errors():
    rng = np.random.default_rng(0)
    weather = rng.normal(0, 5, 800)
    own = 2 + 0.5 * weather + rng.normal(0, 0.2, 800)
    own[750] = 2 + 0.5 * weather[750] + 1.2
    given = network([own, *[weather] * 5])
    departure = peers.hubbard(given.grid, given.stations, 720)[0]
    assert departure[750] == pytest.approx(2, rel=0.1)
    assert np.median(departure[720:]) < 0.3


@pytest.mark.parametrize("hours", [1, 3, 6])
def test_a_peer_alert_uses_no_later_hour(hours):
    departure = np.zeros((1, 100), np.float32)
    departure[0, 10:20] = 2
    found = peers.alerts(departure, np.zeros((1, 100), bool), hours=hours)
    assert found.to_numpy().tolist() == [[0, 9 + hours, 43]]
