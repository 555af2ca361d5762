import gc
from dataclasses import fields

import numpy as np
import pytest
from rwis.detection.checks.protocol import Scene
from rwis.detection.engine import score
from rwis.detection.model import Model
from rwis.detection.settings import Tuning
from rwis.detection.state import State
from rwis.detection.verdicts import OperatorAction, Verdicts
from rwis.evaluation.faults import Fault, seed_faults
from rwis.store.bundles import read_bundle, write_bundle
from rwis.weather.grid import Grid
from rwis.weather.sensors import Sensors

from tests.detection.networks import DAY, about, changed, of_station, said


@pytest.fixture(scope="module")
def troubled(network):
    a, b, c, d = network.roadside[:4]
    cut = network.cut
    faults = [
        Fault(f"{a}.air_temp", "step", cut + 5, cut + 30, 4),
        Fault(f"{b}.road_temp", "frozen", cut + 10, cut + 60),
        Fault(f"{c}.wind_speed", "sentinel", cut + 20, cut + 26),
        Fault(f"{d}.dew_point", "silence", cut + 3, cut + 50),
    ]
    return seed_faults(network.grid, faults).between(cut, cut + 3 * DAY)


def same_verdicts(one, other):
    rows = one.sensors.rows(other.sensors.ids)
    hours = slice(other.start - one.start, other.start - one.start + other.status.shape[1])
    for item in fields(Verdicts)[2:]:
        np.testing.assert_array_equal(
            getattr(one, item.name)[rows, hours], getattr(other, item.name), item.name
        )


def test_hour_by_hour_through_storage_equals_all_at_once(network, troubled, tmp_path):
    late = np.where(np.arange(troubled.hours) < 17, np.nan, troubled.values[0]).astype(np.float32)
    ids = [*troubled.sensors.ids, f"{troubled.sensors.ids[0]}_2"]
    grid = Grid(Sensors(ids), troubled.start, np.vstack([troubled.values, late]), troubled.impossible)
    orders = [
        OperatorAction("maintenance", network.roadside[5], None, grid.start + 8, grid.start + 20),
        OperatorAction("replaced", network.roadside[1], "road_temp", grid.start + 60),
    ]
    whole = score(network.model, None, grid, network.stations, Tuning(), orders)

    write_bundle(tmp_path / "model", network.model.to_bundle())
    model, state, alerts = Model.from_bundle(read_bundle(tmp_path / "model")), None, {}
    for hour in range(grid.start, grid.stop):
        part = score(model, state, grid.between(hour, hour + 1), network.stations, Tuning(), orders)
        same_verdicts(whole.verdicts, part.verdicts)
        alerts |= {(alert.sensor, alert.raised_at): alert for alert in part.alerts}
        state = State.from_bundle(part.state.to_bundle())
    assert len(whole.alerts) >= 4
    assert list(alerts.values()) == whole.alerts


def test_cutting_off_the_future_changes_no_verdict(network, troubled):
    whole, early = network.run(troubled), network.run(troubled.between(troubled.start, troubled.start + 31))
    same_verdicts(whole.verdicts, early.verdicts)
    raised = {
        (alert.sensor, alert.raised_at) for alert in whole.alerts if alert.raised_at < troubled.start + 31
    }
    assert raised == {(alert.sensor, alert.raised_at) for alert in early.alerts} != set()


def test_the_state_passed_in_is_left_as_it_was(network, troubled):
    state = network.run(troubled.between(troubled.start, troubled.start + DAY)).state
    before = {name: array.copy() for name, array in state.to_bundle().arrays.items()}, list(state.alerts)
    score(network.model, state, troubled.between(state.stop, troubled.stop), network.stations, Tuning())
    np.testing.assert_equal((state.to_bundle().arrays, state.alerts), before)


def test_expected_does_not_follow_a_broken_sensor(network):
    sensor = f"{network.roadside[0]}.air_temp"
    broken = seed_faults(network.grid, [Fault(sensor, "step", network.cut + DAY, network.grid.stop, 6)])
    healthy, faulty = network.run().verdicts, network.run(broken).verdicts
    row = healthy.sensors.ids.index(sensor)
    assert np.nanmean(np.abs(healthy.expected[row] - faulty.expected[row])) < 0.05


def test_a_new_station_is_checked_from_its_first_hours(network):
    station, cut = network.roadside[0], network.cut
    rows = network.grid.sensors.rows(of_station(network.grid, station))
    ids = [
        *network.grid.sensors.ids,
        *(network.grid.sensors.ids[row].replace(station, "NEW") for row in rows),
    ]
    grid = Grid(Sensors(ids), network.grid.start, np.vstack([network.grid.values, network.grid.values[rows]]))

    def edit(series):
        for sensor in of_station(grid, "NEW"):
            series(sensor, stop=cut + DAY)[:] = np.nan
        series("NEW.dew_point")[:] -= 12

    sites = network.stations.copy()
    sites.loc[len(sites)] = sites[sites["station"] == station].iloc[0]
    sites.loc[len(sites) - 1, "station"] = "NEW"
    scored = network.run(changed(grid, edit), sites=sites)
    assert said(scored.verdicts, "NEW.air_temp", cut) == ("unchecked", "unknown")
    assert said(scored.verdicts, "NEW.air_temp", cut + DAY + 1) == ("ok", "")
    assert not about(scored.alerts, "NEW.air_temp")
    [alert] = about(scored.alerts, "NEW.dew_point")
    assert alert.kind == "offset" and alert.raised_at < cut + DAY + 12 and alert.cleared_at is None


def test_a_station_moved_out_of_reach_says_what_was_not_checked(network):
    station, sites = network.roadside[0], network.stations.copy()
    sites.loc[sites["station"] == station, "lat"] -= 10
    scored = network.run(network.grid.between(network.cut, network.cut + 3), sites=sites)
    assert said(scored.verdicts, f"{station}.air_temp", network.cut) == ("unchecked", "isolated")
    assert not any(
        other.startswith(station) for others in scored.state.all_neighbours().values() for other in others
    )


def test_a_scored_block_does_not_wait_for_the_garbage_collector(network, troubled):
    gc.collect()
    gc.disable()
    try:
        network.run(troubled.between(network.cut, network.cut + 2))
        assert not [one for one in gc.get_objects() if type(one) is Scene]
    finally:
        gc.enable()
