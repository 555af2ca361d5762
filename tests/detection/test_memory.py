"""A saved state outlives changes to the table of checks."""

import numpy as np
import pytest
from rwis.detection.checks.table import CHECKS, NAMES
from rwis.detection.state import State
from rwis.evaluation.faults import Fault, seed_faults


@pytest.fixture(scope="module")
def state(network):
    fault = Fault(f"{network.roadside[0]}.air_temp", "sentinel", network.cut, network.cut + 6)
    return network.run(seed_faults(network.grid, [fault]).between(network.cut, network.cut + 6)).state


def test_names_and_causes_do_not_clash():
    causes = {cause for check in CHECKS for cause in check.causes}
    assert len({cause.name for cause in causes}) == len({cause.code for cause in causes}) == len(causes)
    assert len({*NAMES, "holds", "notes", "window", "baseline", "panel"}) == len(NAMES) + 5


def test_what_is_missing_or_of_another_shape_starts_fresh(state):
    bundle = state.to_bundle()
    del bundle.facts["stuck"], bundle.arrays["range.size"]
    bundle.arrays["range.first"] = np.ones((len(state.sensors), 3), np.intp)
    memory = State.from_bundle(bundle).memory
    assert state.memory["stuck"].readings.any() and not memory["stuck"].readings.any()
    assert state.memory["range"].size.any() and not (
        memory["range"].size.any() or memory["range"].first.any()
    )
    np.testing.assert_equal(memory["range"].breaches, state.memory["range"].breaches)


def test_an_alert_stays_with_its_check_when_the_table_changes(state):
    bundle, holds = state.to_bundle(), state.memory.holds
    bundle.facts["checks"] = ["gone", *reversed(NAMES)]
    bundle.arrays["holds.held"] = np.column_stack([np.ones(len(holds.held), bool), holds.held[:, ::-1]])
    bundle.arrays["holds.namer"] = len(NAMES) - holds.namer
    assert holds.held[:, NAMES.index("range")].any()
    np.testing.assert_equal(State.from_bundle(bundle).memory.holds.arrays(), holds.arrays())
