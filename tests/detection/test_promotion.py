"""A new version goes live unless it is clearly worse at errors, seeded faults or false alerts."""

from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
from rwis.detection.settings import Tuning
from rwis.detection.training.promotion import compare


@pytest.fixture(scope="module")
def compared(network):
    state = network.run(network.grid.between(network.cut, network.cut + 2)).state
    return lambda candidate: compare(candidate, network.model, state, network.stations)


def with_spread(model, factor):
    baseline = model.baseline.copy()
    baseline.usual_error *= np.float32(factor)
    return replace(model, baseline=baseline)


def with_limits(model, shift):
    learned = deepcopy(model.learned)
    learned["patterns"].arrays["limits"] += shift
    return replace(model, learned=learned)


def with_errors(model, rows):
    window = model.window.copy()
    window.expected[rows] += 3 * model.sensors.fact("tolerance")[rows, None]
    return replace(model, window=window)


def test_an_equal_version_is_accepted_and_catches_most_faults(network, compared):
    found = compared(network.model)
    assert found.accepted and found.worse is None
    assert found.candidate_caught == found.live_caught >= 0.6 * found.faults > 10


def test_larger_errors_refuse_it_but_not_those_of_one_station(network, compared):
    everywhere = compared(with_errors(network.model, slice(None)))
    assert not everywhere.accepted and "did worse" in everywhere.worse
    one = compared(
        with_errors(network.model, np.array(network.model.sensors.stations) == network.roadside[0])
    )
    assert one.accepted and one.candidate_error > 1.05 * one.live_error


def test_a_dull_version_is_refused_unless_fewer_alerts_were_asked_for(network, compared):
    dull = with_spread(with_limits(network.model, 50), 5)
    found = compared(dull)
    assert not found.accepted and "seeded faults" in found.worse
    assert found.candidate_error == found.live_error
    assert compared(replace(dull, tuning=Tuning(false_alerts_per_year=0.1))).accepted


def test_a_jumpy_version_is_refused(network, compared):
    found = compared(with_limits(network.model, -15))
    assert not found.accepted and "false alerts" in found.worse


def test_chance_does_not_refuse_a_version_that_differs_a_little(network, compared):
    jitter = np.random.default_rng(0).uniform(0.85, 1.2, len(network.model.sensors))
    assert compared(with_spread(network.model, jitter)).accepted
