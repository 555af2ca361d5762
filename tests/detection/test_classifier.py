"""The fault classifier by itself, and what `false_alerts_per_year` does to it. The readings are simulated."""

import numpy as np
import pytest
from rwis.detection.checks.residuals.classifier import FaultClassifier, classifier_inputs
from rwis.detection.checks.residuals.series import PATTERNS, Series
from rwis.detection.engine import score
from rwis.detection.settings import Tuning
from rwis.detection.training.train import train
from rwis.evaluation.faults import Fault, seed_faults
from rwis.evaluation.simulation import simulate
from rwis.predictors.interface import WEEK
from rwis.weather.variables import VARIABLES

KNOBS = (0.05, 1, 24)
AGO = np.arange(WEEK)[::-1]
NOISE = np.random.default_rng(0).normal(size=WEEK)
FAULTS = {
    "offset": lambda true: true + 3 * (AGO < 48),
    "drift": lambda true: true + 4 * (1 - AGO / WEEK),
    "noise": lambda true: true + 2 * NOISE * (AGO < 48),
    "spikes": lambda true: true + 7 * ((AGO < 60) & (AGO % 9 == 1)),
    "clock": lambda true: np.where(AGO < 72, np.roll(true, 4, axis=1), true),
    "stuck": lambda true: np.where(AGO < 30, np.nanmean(true[:, -31:-28], axis=1, keepdims=True), true),
}


@pytest.fixture(scope="module")
def look(network):
    """The verdict on every air sensor's last week, which training never saw, after an edit."""
    state, classifier = network.run().state, FaultClassifier.from_bundle(network.model.learned["patterns"])
    window, air = state.window, state.sensors.measuring("air_temp")

    def look(edit):
        observed = window.observed[:, -WEEK:].copy()
        observed[air] = edit(observed[air])
        hourly = observed, window.expected, window.local, window.sigma
        series = Series.of(state.layout, state.baseline, state.stop - WEEK, *hourly)
        rows = np.flatnonzero(air & ~np.isnan(observed + window.expected)[:, -1])
        features, _ = series.measure(rows, np.full(len(rows), WEEK - 1), np.full(len(rows), WEEK))
        chances = classifier.chances(classifier_inputs(features, series.variable[rows]))
        assert len(rows) >= 20
        return chances.odds > classifier.limits[series.variable[rows], 0], chances

    return look


def test_a_healthy_week_is_under_the_limit(look):
    raised, chances = look(lambda true: true)
    assert not raised.any()
    np.testing.assert_allclose(chances.shares.sum(axis=1), 1, rtol=1e-5)


@pytest.mark.parametrize("pattern", FAULTS)
def test_a_fault_is_over_the_limit_and_named(look, pattern):
    raised, chances = look(FAULTS[pattern])
    assert raised.mean() >= 0.85
    assert (chances.shares.argmax(axis=1) == PATTERNS.index(pattern)).mean() >= 0.75


def test_a_larger_offset_is_more_likely_a_fault(look):
    odds = [
        np.median(look(lambda true, size=size: true + size * (AGO < 48))[1].odds) for size in (0, 0.6, 1.5)
    ]
    assert (np.diff(odds) > 0).all()


def test_a_repaired_fault_is_told_from_a_lasting_one(look):
    repaired = look(lambda true: true + 3 * ((AGO < 90) & (AGO > 30)))[1]
    assert (repaired.lasting < 0).mean() >= 0.9 and (look(FAULTS["offset"])[1].lasting > 0).all()


@pytest.fixture(scope="module")
def by_knob():
    """For each setting, the classifier and its alerts on a ladder of small offsets."""
    made = simulate(24, 24 * 20, seed=4, faults=False, columns=("air_temp",), awos_share=0)
    grid, cut = made.grid, made.grid.stop - 4 * 24
    ladder = zip(grid.sensors.ids[::2], np.linspace(0.3, 1.6, 12), strict=True)
    seeded = seed_faults(grid, [Fault(sensor, "step", cut + 24, grid.stop, size) for sensor, size in ladder])
    found = []
    for tuning in (Tuning(false_alerts_per_year=knob) for knob in KNOBS):
        model = train(grid.between(grid.start, cut), made.stations, tuning)
        alerts = score(model, None, seeded.between(cut, grid.stop), made.stations, tuning).alerts
        found.append((FaultClassifier.from_bundle(model.learned["patterns"]), alerts))
    return found


def test_the_knob_moves_the_limits_and_nothing_else(by_knob):
    air = list(VARIABLES).index("air_temp")
    limits = np.array([classifier.limits[air] for classifier, _ in by_knob])
    # Each factor of e in the rate is worth the same step in log-odds.
    slopes = np.diff(limits[:, 0]) / np.diff(np.log(KNOBS))
    assert slopes[0] == pytest.approx(slopes[1], rel=1e-3) and slopes[0] < -0.5
    assert (limits[:, 1] > limits[:, 0]).all()
    np.testing.assert_equal(by_knob[0][0].weights, by_knob[2][0].weights)


def test_bearing_more_false_alerts_finds_smaller_faults(by_knob):
    strict, usual, eager = (len({alert.sensor for alert in alerts}) for _, alerts in by_knob)
    assert strict <= usual <= eager and eager >= strict + 2
