from dataclasses import replace

import numpy as np
import pytest
from rwis.detection.replay import replay
from rwis.detection.roster import adopt
from rwis.detection.settings import Tuning
from rwis.detection.training.promotion import next_training
from rwis.detection.training.train import train
from rwis.errors import InputError
from rwis.evaluation.faults import Fault, seed_faults
from rwis.evaluation.simulation import simulate

from tests.detection.networks import DAY, about


@pytest.fixture(scope="module")
def dirty():
    """Faults that fill the training weeks, and one that outlasts the whole history of a later training."""
    simulated = simulate(
        stations=20, hours=64 * DAY, seed=5, faults=False, columns=("air_temp", "wind_speed"), awos_share=0
    )
    grid, names = simulated.grid, simulated.stations["station"].tolist()
    cut = grid.start + 20 * DAY
    faults = {
        "offset": Fault(f"{names[0]}.air_temp", "step", grid.start, grid.stop, 5),
        "noise": Fault(f"{names[4]}.air_temp", "hiss", grid.start, grid.stop, 6),
        "clock": Fault(f"{names[8]}.air_temp", "late", grid.start + DAY, grid.stop, 3),
        "stuck": Fault(f"{names[12]}.wind_speed", "frozen", grid.start, grid.stop),
        "lasting": Fault(f"{names[16]}.air_temp", "step", cut + 2 * DAY, grid.stop - 4 * DAY, 2.5),
    }
    tuning = Tuning(history_days=16, retrain_days=14)
    return faults, replay(seed_faults(grid, faults.values()), simulated.stations, tuning, cut).alerts, cut


@pytest.mark.parametrize("name", ["offset", "noise", "clock", "stuck"])
def test_a_sensor_that_was_broken_all_through_training_is_reported(dirty, name):
    faults, alerts, cut = dirty
    found = about(alerts, faults[name].sensor)
    assert found[0].raised_at < cut + 2 * DAY and found[0].started_at < cut
    assert found[-1].cleared_at is None


def test_a_fault_longer_than_the_history_is_never_learned_as_normal(dirty):
    faults, alerts, _ = dirty
    [alert] = about(alerts, faults["lasting"].sensor)
    assert faults["lasting"].stop <= alert.cleared_at <= faults["lasting"].stop + 2 * DAY


def test_too_little_history_is_refused_with_its_length(network):
    with pytest.raises(InputError, match=r"at least 7 days .* span 48 hours"):
        train(
            network.grid.between(network.grid.start - 500, network.grid.start + 48),
            network.stations,
            Tuning(),
        )


def test_a_young_model_is_replaced_when_its_history_has_doubled(network):
    young = replace(network.model, start=network.cut - 8 * DAY)
    assert next_training(young, Tuning()) == network.cut + 8 * DAY
    assert next_training(network.model, Tuning()) == network.cut + 28 * DAY
    assert next_training(network.model, Tuning(), attempted=network.cut + 28 * DAY) == network.cut + 35 * DAY


def test_retraining_some_stations_spares_the_rest_and_puts_off_nothing(network):
    state, station = (
        network.run(network.grid.between(network.cut, network.cut + 3 * DAY)).state,
        network.roadside[0],
    )
    history = network.grid.between(network.grid.start, state.stop)
    partial = train(history, network.stations, Tuning(), only=[station], live=network.model)
    assert next_training(partial, Tuning()) == next_training(network.model, Tuning())

    def changed_stations(before):
        rows = (adopt(before, partial, network.stations).baseline.weights != before.baseline.weights).any(
            axis=1
        )
        return set(np.array(before.sensors.stations)[rows])

    assert changed_stations(state) == {station}
    # Rolled back to from some later version, it replaces everything.
    assert changed_stations(replace(state, model_id="later")) == set(network.stations["station"])


def test_rolling_back_to_a_young_model_restores_its_baselines(network):
    state = network.run(network.grid.between(network.cut, network.cut + 3 * DAY)).state
    young = replace(network.model, id="young", baseline=network.model.baseline.copy())
    young.baseline.hours /= 3
    np.testing.assert_array_equal(
        adopt(state, young, network.stations).baseline.weights, young.baseline.weights
    )
