"""Each predictor's own check, on simulated readings."""

from copy import deepcopy
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from rwis.detection.checks.evidence import Evidence
from rwis.detection.checks.table import CHECKS
from rwis.detection.engine import score
from rwis.detection.settings import Tuning
from rwis.detection.verdicts import PREDICTORS, OperatorAction
from rwis.evaluation.faults import Fault, seed_faults
from rwis.predictors.choice import PredictorSettings
from rwis.predictors.panel import fit_panel

from tests.detection.networks import DAY, about, changed, said


def flagged(verdicts, family):
    return (verdicts.flagged >> PREDICTORS.index(family) & 1).astype(bool)


@pytest.fixture(scope="module")
def healthy(network):
    return network.run()


@pytest.fixture(scope="module")
def alone(network):
    """Faults, and what the three checks make of them with every other check silenced."""
    a, b, c, d = network.roadside[:4]
    cut, stop = network.cut, network.grid.stop
    faults = [
        Fault(f"{b}.precip_type", "always_rain", cut + 3 * DAY, stop),
        Fault(f"{c}.air_temp", "step", cut + 3 * DAY, stop, -9),
        Fault(f"{d}.surface_state", "always_wet", cut, stop),
    ]

    def spikes(series):
        for readings in (series(f"{a}.air_temp"), series(f"{d}.air_temp")):
            readings[:] = pd.Series(readings).interpolate()
        series(f"{a}.air_temp", cut + 30, cut + 51)[::10] += 6
        series(f"{d}.air_temp", cut + 30, cut + 31)[:] += 6

    with pytest.MonkeyPatch.context() as patch:
        for check in CHECKS:
            if check.name not in ("jumps", "classes", "sequences"):

                def silenced(self, now, step=check.step):
                    step(self, now)
                    return Evidence.none(len(now.values))

                patch.setattr(check, "step", silenced)
        return network.run(changed(seed_faults(network.grid, faults), spikes))


def test_healthy_readings_are_seldom_flagged(healthy):
    for family in PREDICTORS:
        voted = ~np.isnan(getattr(healthy.verdicts, family))
        assert flagged(healthy.verdicts, family)[voted].mean() < 0.01
        assert not flagged(healthy.verdicts, family)[~voted].any()


def test_the_regression_flags_one_jump_and_not_the_reading_after_it(network, alone):
    sensor, verdicts = f"{network.roadside[3]}.air_temp", alone.verdicts
    row = verdicts.sensors.ids.index(sensor)
    assert flagged(verdicts, "regression")[row, 29:33].tolist() == [False, True, False, False]
    assert said(verdicts, sensor, network.cut + 30) == ("unchecked", "doubtful")
    assert not flagged(verdicts, "hmm")[row].any() and not about(alone.alerts, sensor)


def test_the_third_spike_raises_an_alert(network, alone):
    [alert] = about(alone.alerts, f"{network.roadside[0]}.air_temp")
    assert (alert.cause, alert.raised_at) == ("jumps", network.cut + 51)
    assert alert.size == pytest.approx(6, abs=2) and alert.cleared_at is not None


def test_the_classifier_finds_rain_that_no_neighbour_has(network, alone):
    [alert] = about(alone.alerts, f"{network.roadside[1]}.precip_type")
    assert alert.cause == "unlikely_class" and 3 * DAY < alert.raised_at - network.cut < 4 * DAY


def test_the_hmm_finds_a_long_run_off_its_path(network, alone):
    sensor = f"{network.roadside[2]}.air_temp"
    [alert] = about(alone.alerts, sensor)
    assert alert.cause == "off_sequence" and alert.size == pytest.approx(-9, abs=1)
    assert alert.raised_at >= network.cut + 4 * DAY - 1
    assert flagged(alone.verdicts, "hmm")[alone.verdicts.sensors.ids.index(sensor), -1]


def test_the_classifier_finds_a_road_that_never_dries(network, alone):
    [alert] = about(alone.alerts, f"{network.roadside[3]}.surface_state")
    assert alert.cause == "unlikely_class"


def test_a_path_that_is_itself_astray_is_flagged_but_raises_nothing(network):
    model = deepcopy(network.model)
    air = model.panel.sections[0]
    air.hmms.symbols[: air.hmms.symbol_counts[0], 0] = 0
    state = network.run(network.grid.between(network.cut, network.cut + 4 * DAY)).state
    scored = score(
        model, state, network.grid.between(state.stop, network.grid.stop), network.stations, Tuning()
    )
    sensor = model.sensors.ids[air.sets[0, 0]]
    assert scored.state.memory["sequences"].level[scored.state.sensors.ids.index(sensor)] >= 1
    assert flagged(scored.verdicts, "hmm")[scored.verdicts.sensors.ids.index(sensor)].any()
    assert sensor.split(".")[0] in network.roadside and not about(scored.alerts, sensor)


def test_a_neighbour_under_suspicion_steers_no_predictor(network, healthy):
    nearest = healthy.state.neighbours(f"{network.roadside[0]}.air_temp")[0]
    station, cut = nearest.removesuffix(".air_temp"), network.cut
    rows = healthy.verdicts.sensors.rows([f"{station}.air_temp"])
    others = np.array(healthy.verdicts.sensors.stations) != station

    def votes(error, actions):
        grid = changed(network.grid, lambda series: series(f"{station}.air_temp", cut + 5).__iadd__(error))
        verdicts = network.run(grid.between(cut, cut + 30), actions).verdicts
        assert not np.isnan(verdicts.hmm[rows, :30]).any()
        return [getattr(verdicts, family)[others, :30] for family in PREDICTORS]

    suspected = [OperatorAction("maintenance", station, "air_temp", cut + 5)]
    np.testing.assert_equal(votes(3, suspected), votes(-7, suspected))
    assert not np.array_equal(votes(0, [])[1], votes(0, suspected)[1], equal_nan=True)


def test_a_chosen_model_changes_the_verdicts(network, healthy):
    model, cut = network.model, network.cut
    chosen = PredictorSettings(
        regression={"visibility": "linear"}, classification={"air_temp": "naive_bayes"}
    )
    history = network.grid.between(model.start, cut).of(model.sensors)
    model = replace(model, panel=fit_panel(history, model.sensors, model.baseline.neighbours, chosen))
    sensor, hour = f"{network.roadside[0]}.visibility", cut + 40
    grid = changed(network.grid, lambda series: series(sensor, hour, hour + 1).fill(30_000))
    grid = grid.between(cut, cut + 2 * DAY)
    usual, other = network.run(grid).verdicts, score(model, None, grid, network.stations, Tuning()).verdicts
    assert (said(usual, sensor, hour), said(other, sensor, hour)) == (("ok", ""), ("unchecked", "doubtful"))
    air = other.sensors.measuring("air_temp")
    assert not np.array_equal(usual.classification[air, :48], other.classification[air], equal_nan=True)
