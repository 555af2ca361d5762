"""A dismissal accepts the finding that was there, and no other."""

import numpy as np
import pytest
from rwis.detection.alerts.sizes import covers
from rwis.detection.checks.table import CAUSES
from rwis.detection.settings import Tuning
from rwis.detection.training.train import train
from rwis.detection.verdicts import Alert, OperatorAction
from rwis.evaluation.faults import Fault, seed_faults
from rwis.weather.grid import Grid
from rwis.weather.sensors import Sensors
from rwis.weather.variables import VARIABLES

from tests.detection.networks import DAY, about


@pytest.mark.parametrize(
    ("variable", "dismissed", "found", "same"),
    [
        ("wind_speed", ("gain", 0.6), ("gain", 0.5), True),
        ("wind_speed", ("gain", 0.6), ("gain", 0.3), False),
        ("wind_speed", ("gain", 0.6), ("gain", 1.5), False),
        ("wind_speed", ("gain", 0.6), ("offset", -2), True),
        ("wind_speed", ("gain", 0.6), ("offset", -3.5), False),
        ("wind_speed", ("gain", 0.6), ("offset", 2), False),
        ("wind_speed", ("offset", -1), ("gain", 0.7), True),
        ("wind_speed", ("offset", -1), ("gain", 0.2), False),
        ("air_temp", ("swing", 0.6), ("offset", 2), False),
        ("air_temp", ("offset", 2), ("slow_drift", 3), True),
        ("air_temp", ("offset", 2), ("offset", -2), False),
        ("air_temp", ("offset", 2), ("noise", 1), False),
        ("air_temp", ("erratic", 2), ("offset", -2), True),
        ("air_temp", ("spikes", 3), ("spikes", 9), False),
        ("air_temp", ("late", 2), ("late", 3), True),
        ("air_temp", ("late", 2), ("early", -2), False),
        ("air_temp", ("flat", 1), ("stuck", 5), True),
        ("precip_type", ("snow_as_rain", 6), ("snow_as_rain", 20), True),
        ("precip_type", ("snow_as_rain", 6), ("phantom_precipitation", 6), False),
    ],
)
def test_what_passes_for_the_dismissed_finding(variable, dismissed, found, same):
    expected = np.array([2, np.nan, 6], np.float32)
    findings = CAUSES[dismissed[0]], dismissed[1], CAUSES[found[0]], found[1]
    assert covers(*findings, VARIABLES[variable], expected) == same


def test_a_dismissed_gain_does_not_mute_an_offset(network):
    station, start = network.roadside[1], network.cut + DAY
    sensor = f"{station}.wind_speed"
    grid = seed_faults(network.grid, [Fault(sensor, "wrong_scale", start, start + 3 * DAY, -4)])
    grid.values[grid.sensors.rows([sensor]), start + 3 * DAY - grid.start :] += 6
    dismissal = OperatorAction("dismissed", station, "wind_speed", start + 2 * DAY)
    first, second = about(network.run(grid, [dismissal]).alerts, sensor)
    assert (first.kind, first.cleared_at) == ("gain", dismissal.start)
    assert start + 3 * DAY <= second.raised_at < start + 4 * DAY


def test_a_replacement_that_reads_high_is_raised(network):
    station, start = network.roadside[0], network.cut + DAY
    sensor = f"{station}.air_temp"
    grid = seed_faults(network.grid, [Fault(sensor, "step", start, network.grid.stop, 4)])
    [alert] = about(
        network.run(grid, [OperatorAction("replaced", station, "air_temp", start)]).alerts, sensor
    )
    assert (alert.status, alert.cleared_at) == ("faulty", None)
    assert alert.size == pytest.approx(4, abs=0.8)


def test_a_dismissal_excuses_only_the_standing_fault_that_it_was_about(network):
    ids = [f"{station}.air_temp" for station in network.roadside]
    grid = Grid(Sensors(ids), network.grid.start, network.grid.of(Sensors(ids)))
    grid = grid.between(network.cut - 8 * DAY, network.cut)
    long_ago = grid.start - 200 * DAY
    # The error all through the history, the alert that was dismissed, and whether that covers it.
    cases = [
        (7, "offset", 6.5, True),
        (7, "spikes", 5, False),
        (-7, "offset", 7, False),
        (9, "offset", 1.5, False),
    ]
    alerts, actions = [], []
    for row, (error, cause, size, _) in zip(range(0, 20, 5), cases, strict=True):
        grid.values[row] += error
        alerts.append(
            Alert(ids[row], cause, CAUSES[cause].kind, long_ago - 9, long_ago - 5, None, long_ago, size)
        )
        actions.append(OperatorAction("dismissed", network.roadside[row], "air_temp", long_ago))
    model = train(grid, network.stations, Tuning(), excluded=alerts, actions=actions)
    assert (model.broken_since[0:20:5] == 0).tolist() == [covered for *_, covered in cases]
