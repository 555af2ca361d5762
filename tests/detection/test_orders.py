import pytest
from rwis.detection.verdicts import OperatorAction
from rwis.evaluation.faults import Fault, seed_faults

from tests.detection.networks import DAY, about, said


@pytest.fixture(scope="module")
def case(network):
    station = network.roadside[0]
    sensor, start = f"{station}.air_temp", network.cut + DAY

    def run(order, *later):
        faults = [Fault(sensor, "step", start, network.grid.stop, -2.5), *later]
        scored = network.run(seed_faults(network.grid, faults), [order])
        return about(scored.alerts, sensor), scored

    return station, sensor, start, run


def test_maintenance_raises_nothing_until_it_ends(case):
    station, sensor, start, run = case
    [alert], scored = run(OperatorAction("maintenance", station, None, start - 2, start + DAY))
    assert said(scored.verdicts, sensor, start + 12) == ("maintenance", "")
    assert alert.raised_at >= start + DAY


def test_a_resolved_fault_that_is_still_there_comes_back(case):
    station, _, start, run = case
    first, second = run(OperatorAction("resolved", station, "air_temp", start + DAY))[0]
    assert first.cleared_at == start + DAY <= second.raised_at


def test_a_dismissed_fault_stays_away_but_a_new_one_is_raised(case):
    station, sensor, start, run = case
    dismissal = OperatorAction("dismissed", station, "air_temp", start + DAY)
    assert [alert.cleared_at for alert in run(dismissal)[0]] == [start + DAY]
    _, later = run(dismissal, Fault(sensor, "frozen", start + 3 * DAY, start + 6 * DAY))[0]
    assert later.kind == "stuck"


def test_a_dismissed_fault_comes_back_when_it_grows(case):
    station, sensor, start, run = case
    worse = Fault(sensor, "step", start + 3 * DAY, start + 6 * DAY, -10)
    _, later = run(OperatorAction("dismissed", station, "air_temp", start + DAY), worse)[0]
    assert worse.start <= later.raised_at < worse.start + 12


def test_a_moved_sensor_starts_its_baseline_afresh(case):
    station, sensor, start, run = case
    alerts, scored = run(OperatorAction("moved", station, None, start + 5 * DAY))
    assert alerts[0].cleared_at == start + 5 * DAY
    assert scored.state.baseline.hours[scored.state.sensors.ids.index(sensor)] == 0
