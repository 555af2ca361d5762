from dataclasses import replace

import numpy as np
import pytest
from rwis.evaluation.bench.cases import choose_cases
from rwis.evaluation.bench.entrants import entrants
from rwis.evaluation.bench.plan import Plan
from rwis.evaluation.bench.rounds import rounds
from rwis.evaluation.simulation import simulate

SENSOR = "SIM002.air_temp"
MODELS = ("ridge", "linear", "consensus", "j48", "hmm")
NETWORK = simulate(8, 600, faults=False, columns=("air_temp", "wind_speed"), awos_share=0)


def first_round(grid, family, scheme, **options):
    plan = Plan(sensors=(SENSOR,), models=MODELS, folds=2, **options)
    (case,), _ = choose_cases(grid, NETWORK.stations, plan)
    return next(rounds(case, plan, family, scheme))


def answers(posed):
    return {model: entrant(posed)() for (_, model), entrant in entrants(posed).items()}


@pytest.mark.parametrize("family", ["regression", "classification"])
def test_time_ordered_predictions_use_no_later_hour(family):
    posed = first_round(NETWORK.grid, family, "time")
    values = NETWORK.grid.values.copy()
    values[:, posed.test[50] :] += np.linspace(1, 5, len(values), dtype=np.float32)[:, None]
    before, after = answers(posed), answers(first_round(replace(NETWORK.grid, values=values), family, "time"))
    for model in before:
        assert not np.isnan(before[model]).any()
        np.testing.assert_allclose(after[model][:50], before[model][:50], atol=1e-5, err_msg=model)
    assert (after["nearest_neighbour"] != before["nearest_neighbour"]).any()


@pytest.mark.parametrize("family", ["regression", "classification"])
def test_no_model_learns_from_the_answers_that_it_is_tested_on(family):
    posed = first_round(NETWORK.grid, family, "shuffled", own_lags=False)
    values = NETWORK.grid.values.copy()
    values[NETWORK.grid.sensors.ids.index(SENSOR), posed.test[posed.test > 250]] += 5
    changed = first_round(replace(NETWORK.grid, values=values), family, "shuffled", own_lags=False)
    before, after = answers(posed), answers(changed)
    assert (before.pop("last_hour") != after.pop("last_hour")).any()
    np.testing.assert_equal(after, before)


def test_the_default_regression_beats_the_baselines():
    posed = first_round(NETWORK.grid, "regression", "shuffled")
    errors = {
        model: np.nanmean(np.abs(values - posed.truth[0, posed.test]))
        for model, values in answers(posed).items()
    }
    assert errors["ridge"] < min(errors["last_hour"], errors["nearest_neighbour"], errors["median"])
