import numpy as np
import pytest
from rwis.predictors.classes import cut
from rwis.predictors.consensus import Consensus


def showers(hours=1500):
    random = np.random.default_rng(0)
    front = np.repeat(random.random(hours // 5) < 0.2, 5)
    return 2 * (front & (random.random((1, 5, hours)) < 0.9)).astype(np.float32)


def test_temperature_follows_the_site_that_matches_the_target():
    departures = np.random.default_rng(0).normal(size=(1, 4, 2000)).astype(np.float32)
    departures[:, 0] = departures[:, 3]
    predicted = Consensus.fit_temperature(departures, 2).temperature(departures, 2)
    assert (predicted == cut(departures[:, 0])).mean() > 0.98


def test_the_probability_of_precipitation_is_calibrated():
    types = showers()
    predicted, wet = Consensus.fit_types(types, 2).types(types, 2)
    assert set(predicted[0]) == {0, 2}
    assert wet[predicted == 2].mean() == pytest.approx(0.9, abs=0.05)
    assert wet[predicted == 0].mean() < 0.02


@pytest.mark.parametrize("reported", [0, 1, np.nan])
def test_a_sensor_that_was_broken_in_training_gets_its_neighbours_vote(reported):
    types = showers()
    healthy = types[:, 0].copy()
    types[:, 0] = reported
    predicted, _ = Consensus.fit_types(types, 2).types(types, 2)
    assert (predicted == healthy).mean() > 0.95
