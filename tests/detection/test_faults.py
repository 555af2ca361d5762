"""Naming a fault, and blaming the right sensor."""

import numpy as np
import pytest
from rwis.detection.alerts.incidents import group_alerts
from rwis.detection.alerts.sentences import explain
from rwis.evaluation.faults import Fault, seed_faults

from tests.detection.networks import DAY, about, changed, of_station, said

CASES = [
    ("air_temp", "step", 3, "offset"),
    ("dew_point", "hiss", 6, "noise"),
    ("air_temp", "frozen", 1, "stuck"),
    ("air_temp", "late", 3, "clock"),
    ("road_temp", "dropouts", 3, "spikes"),
    ("wind_speed", "wrong_scale", -4, "gain"),
    ("wind_dir", "turned", 3, "offset"),
    ("pressure", "step", -3, "offset"),
    ("humidity", "step", -3, "offset"),
]


@pytest.fixture(scope="module")
def seeded(network):
    start, stop = network.cut + DAY, network.cut + 4 * DAY
    faults = [
        Fault(f"{station}.{column}", shape, start, stop - DAY * (shape == "dropouts"), size)
        for station, (column, shape, size, _) in zip(network.roadside[::2], CASES, strict=False)
    ]
    return faults, network.run(seed_faults(network.grid, faults))


@pytest.mark.parametrize("case", range(len(CASES)), ids=[f"{case[0]}-{case[1]}" for case in CASES])
def test_one_fault_is_one_alert_of_its_kind(seeded, case):
    fault = seeded[0][case]
    [alert] = about(seeded[1].alerts, fault.sensor)
    assert alert.kind == CASES[case][3]
    assert fault.start <= alert.raised_at < fault.stop <= alert.cleared_at


def test_an_offset_is_dated_sized_and_cleared_within_a_day(seeded):
    fault = seeded[0][0]
    [alert] = about(seeded[1].alerts, fault.sensor)
    assert abs(alert.started_at - fault.start) <= 1 and alert.size == pytest.approx(3, abs=0.7)
    assert alert.cleared_at <= fault.stop + DAY
    assert said(seeded[1].verdicts, fault.sensor, fault.stop - 1) == ("faulty", "")
    assert "°C warmer than 1" in explain(alert) and "°F warmer" in explain(alert, "us")


def test_a_fault_that_shows_for_a_few_hours_each_day_does_not_flap(network):
    sensor = f"{network.roadside[0]}.road_temp"

    def edit(series):
        series(sensor, network.cut).reshape(-1, DAY)[:, 10:14] += 9

    alerts = about(network.run(changed(network.grid, edit)).alerts, sensor)
    assert 1 <= len(alerts) <= 2 and alerts[-1].cleared_at is None


def newly_confirmed(network, scored):
    def confirmed(alerts):
        return {alert.sensor for alert in alerts if alert.confirmed_at is not None}

    return confirmed(scored.alerts) - confirmed(network.run().alerts)


def test_neighbours_that_break_together_do_not_get_the_healthy_one_accused(network):
    healthy = f"{network.roadside[0]}.air_temp"
    nearest = network.run().state.neighbours(healthy)
    broken = [sensor for sensor in nearest if sensor.split(".")[0] in network.roadside][:3]
    faults = [Fault(sensor, "step", network.cut + DAY, network.grid.stop, 4) for sensor in broken]
    scored = network.run(seed_faults(network.grid, faults))
    assert newly_confirmed(network, scored) == set(broken)
    assert not about(scored.alerts, healthy)


def test_a_broken_airport_is_distrusted_and_accuses_nobody(network):
    sensor = f"{network.airports[0]}.air_temp"
    scored = network.run(
        seed_faults(network.grid, [Fault(sensor, "step", network.cut + DAY, network.grid.stop, 8)])
    )
    assert said(scored.verdicts, sensor, network.grid.stop - 1) == ("faulty", "")
    assert newly_confirmed(network, scored) == set()


def test_of_twin_pavement_sensors_the_drifting_one_is_blamed(network):
    station = network.roadside[0]
    fault = Fault(f"{station}.road_temp_2", "creep", network.cut + 5, network.grid.stop, 3)
    scored = network.run(seed_faults(network.grid, [fault]))
    assert about(scored.alerts, fault.sensor) and not about(scored.alerts, f"{station}.road_temp")


@pytest.mark.parametrize("kind", ["stuck", "silent"])
def test_a_station_that_fails_as_a_whole_is_one_incident(network, kind):
    station, start = network.roadside[2], network.cut + DAY

    def edit(series):
        for sensor in of_station(network.grid, station):
            values = series(sensor, start)
            values[:] = values[~np.isnan(values)][0] if kind == "stuck" else np.nan

    alerts = [alert for alert in network.run(changed(network.grid, edit)).alerts if alert.station == station]
    [whole] = [one for one in group_alerts(alerts, network.grid.stop) if one.subject.instrument == "logger"]
    assert len(whole.alerts) >= 8 and (whole.latest.kind, whole.latest.queue) == (kind, "truck")


def test_a_feed_outage_is_no_sensor_s_fault(network):
    def edit(series):
        for sensor in network.grid.sensors.ids:
            series(sensor, network.cut + DAY, network.cut + 4 * DAY)[:] = np.nan

    scored = network.run(changed(network.grid, edit))
    assert {alert.cause for alert in scored.alerts if alert.kind == "silent"} == {"outage"}
    assert said(scored.verdicts, f"{network.roadside[0]}.air_temp", network.cut + 3 * DAY) == (
        "unchecked",
        "outage",
    )
