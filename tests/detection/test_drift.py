"""A drift that the hourly regression has learned as normal, in the whole engine."""

import re

import numpy as np
import pytest
from rwis.detection.alerts.sentences import explain
from rwis.detection.engine import score
from rwis.detection.settings import Tuning
from rwis.detection.state import State
from rwis.detection.training.train import train
from rwis.detection.verdicts import OperatorAction
from rwis.weather.daily import daily_means

from tests.detection.networks import DAY, about
from tests.fixtures.drifting import END, RATE, months

CUT = END - 10 * DAY
VISIT = CUT + 3 * DAY + 5


def trained(stop, **more):
    grid = months().grid()
    return train(
        grid.between(stop - 30 * DAY, stop), months().stations, Tuning(), daily=daily_means(grid), **more
    )


@pytest.fixture(scope="module")
def model():
    return trained(CUT)


def run(model, error=None, actions=(), state=None, stop=END):
    grid = months().grid(error or months().drift).between(state.stop if state else model.stop, stop)
    return score(model, state, grid, months().stations, Tuning(), actions)


@pytest.fixture(scope="module")
def found(model):
    return run(model, stop=VISIT)


def visit(action):
    return [OperatorAction(action, months().station, column, VISIT) for column in ("air_temp", "dew_point")]


def then(error):
    return lambda hours: np.where(hours < VISIT, months().drift(hours), error)


def test_the_sentence_gives_the_error_the_rate_and_the_onset(found):
    alert, along = found.alerts
    assert (alert.sensor, along.sensor) == (months().sensor, f"{months().station}.dew_point")
    assert (alert.kind, alert.status) == ("drift", "faulty")
    assert abs(alert.started_at - months().onset) < 12 * DAY
    pattern = r"Air temperature has drifted by about (\S+) °F a month to (\S+) °F warmer than 7 neighbours"
    rate, error = map(float, re.match(pattern, explain(alert, "us")).groups())
    assert rate == pytest.approx(1.8 * RATE, rel=0.2)
    assert error == pytest.approx(1.8 * months().drift(VISIT), rel=0.2)


def test_one_hour_at_a_time_through_saved_states_is_the_same(model, found):
    grid, state = months().grid(), None
    for hour in range(CUT, VISIT):
        state = score(model, state, grid.between(hour, hour + 1), months().stations, Tuning()).state
        state = State.from_bundle(state.to_bundle())
    assert state.alerts == found.state.alerts
    for name, array in found.state.to_bundle().arrays.items():
        np.testing.assert_array_equal(state.to_bundle().arrays[name], array, name)


def test_a_repair_clears_it_and_is_not_taken_for_a_new_fault(model, found):
    alerts = run(model, then(0), state=found.state).alerts
    assert len(alerts) == 2
    assert all(VISIT < alert.cleared_at <= VISIT + 3 * DAY for alert in alerts)


def test_a_new_sensor_is_held_to_the_sites_healthy_past(model, found):
    sound = run(model, then(0), visit("replaced"), found.state).alerts
    assert [alert.cleared_at for alert in sound] == [VISIT, VISIT]
    # As far off as the old one was, which the last month of history had made normal.
    _, new = about(run(model, then(2.4), visit("replaced"), found.state).alerts, months().sensor)
    assert new.size == pytest.approx(2.4, abs=0.7)
    assert new.cleared_at is None


@pytest.mark.parametrize("action", ["dismissed", "verified"])
def test_an_accepted_level_outlasts_retraining_and_the_loss_of_the_state(model, found, action):
    later = run(model, actions=visit(action), state=found.state, stop=VISIT + 4 * DAY)
    assert [alert.cleared_at for alert in later.alerts] == [VISIT, VISIT]
    assert run(trained(later.state.stop, excluded=later.alerts, actions=visit(action))).alerts == []
