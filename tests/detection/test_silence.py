"""Kinds of silence, and empty slots, on readings written out here."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from rwis.detection.alerts.incidents import group_alerts
from rwis.detection.checks.silence.gaps import Gaps
from rwis.detection.checks.silence.watch import Watch
from rwis.detection.engine import score
from rwis.detection.replay import replay
from rwis.detection.settings import Tuning
from rwis.detection.verdicts import OperatorAction
from rwis.evaluation.simulation import simulate
from rwis.weather.sensors import Sensors
from rwis.weather.stations import station_table

from tests.detection.networks import grid_of, said

START = 480_000
HOURS = np.arange(150)


def reads(present=True):
    return np.where(present, (5 + 3 * np.sin(HOURS / 4)).round(2), np.nan)


def dark(first, stop=10**4):
    return reads((first > HOURS) | (stop <= HOURS))


def run(grid, stations=None, actions=(), state=None):
    return score(None, state, grid, station_table(stations, grid.sensors.stations), Tuning(), actions)


def network(count, **special):
    return grid_of(**{f"S{n:02}__air_temp": special.get(f"S{n:02}", reads()) for n in range(count)})


def story(scored):
    """Each alert's station, cause, and the hours in which it was raised and cleared."""
    return [
        (alert.station, alert.cause, alert.raised_at - START, alert.cleared_at and alert.cleared_at - START)
        for alert in scored.alerts
    ]


def incidents(scored):
    found = group_alerts(scored.alerts, scored.state.stop)
    return [(one.subject.family, one.latest.kind, {alert.station for alert in one.alerts}) for one in found]


def test_a_regular_station_is_silent_after_silent_hours_and_waited_for_longer_the_next_time():
    twice = reads(~np.isin(HOURS, [*range(20, 30), *range(100, 130)]))
    assert story(run(network(1, S00=twice))) == [
        ("S00", "silent_station", 25, 30),
        ("S00", "silent_station", 123, 130),
    ]


def test_a_link_that_drops_each_night_is_one_intermittent_incident_with_its_share():
    scored = run(network(1, S00=reads(HOURS % 24 < 16)))
    assert incidents(scored) == [("silence", "intermittent", {"S00"})]
    last = scored.alerts[-1]
    assert (last.started_at, last.cleared_at) == (START + 16, None)
    assert last.size == pytest.approx(1 / 3, abs=0.08)
    assert said(scored.verdicts, "S00.air_temp", START + 125)[0] == "unchecked"
    assert said(scored.verdicts, "S00.air_temp", START + 140)[0] == "silent"


@pytest.mark.parametrize("every", [1, 3, 6])
def test_a_steady_cadence_with_the_odd_lost_report_raises_nothing(every):
    sent = (HOURS % every == 0) & ((HOURS % 37 != 36) | (every == 6))
    assert not run(network(4, **{f"S{n:02}": reads(sent) for n in range(4)})).alerts


def test_a_flaky_station_that_dies_is_silent_within_two_days():
    scored = run(network(1, S00=reads((HOURS % 12 < 7) & (HOURS < 90))))
    assert [cause for _, cause, *_ in story(scored)] == ["intermittent_station", "silent_station"]
    assert scored.alerts[-1].raised_at <= START + 90 + 48
    assert incidents(scored) == [("silence", "silent", {"S00"})]


def test_a_flaky_sensor_that_dies_is_silent():
    scored = run(grid_of(A__air_temp=reads(), A__road_temp=reads((HOURS % 10 < 4) & (HOURS < 70))))
    last = scored.alerts[-1]
    assert (last.sensor, last.cause, last.cleared_at) == ("A.road_temp", "silent", None)


def test_a_fault_is_found_under_an_intermittent_link():
    scored = run(network(1, S00=np.where(HOURS >= 100, 4 + 0 * reads(HOURS % 12 < 7), reads(HOURS % 12 < 7))))
    assert [alert.kind for alert in scored.alerts] == ["intermittent", "stuck"]
    assert scored.alerts[0].cleared_at == scored.alerts[1].raised_at


def test_a_district_that_goes_dark_is_one_outage_without_the_station_that_went_later():
    names = [f"S{n:02}" for n in range(60)]
    stations = pd.DataFrame({"station": names, "district": ["North"] * 4 + ["South"] * 56})
    grid = network(60, S00=dark(20, 92), S01=dark(21, 92), S02=dark(23), S03=dark(32, 92))
    scored = run(grid.between(START, START + 110), stations)
    assert incidents(scored) == [
        ("outage", "silent", {"S00", "S01", "S02"}),
        ("silence", "silent", {"S03"}),
        ("silence", "silent", {"S02"}),
    ]
    assert story(scored)[-1] == ("S02", "silent_station", 97, None)
    assert said(scored.verdicts, "S00.air_temp", START + 60) == ("unchecked", "outage")


@pytest.mark.parametrize(("gone", "outage"), [((10, 11, 12), True), ((3, 14, 25), False)])
def test_neighbours_that_go_dark_together_are_an_outage_and_strangers_are_not(gone, outage):
    sensors = Sensors(f"S{n:02}.air_temp" for n in range(40))
    stations = station_table(pd.DataFrame({"station": sensors.stations, "lat": 45, "lon": np.arange(40) / 4}))
    watch, gaps, nobody = Watch(sensors, stations, 6), Gaps.fresh(40, START), np.zeros(40, bool)
    for hour in range(20):
        heard = ~np.isin(np.arange(40), gone) | (hour < 10)
        found = watch.step(gaps, START + hour, heard, nobody, nobody)
    assert tuple(found.rows) == gone
    assert found.cut_off.any() == outage


def test_a_feed_that_keeps_failing_reopens_one_outage():
    twice = reads(~np.isin(HOURS, [*range(20, 40), *range(70, 90)]))
    scored = run(network(5, **{f"S{n:02}": twice for n in range(5)}))
    [outage] = group_alerts(scored.alerts, START + 150)
    assert [(spell.raised_at - START, spell.cleared_at - START) for spell in outage.spells] == [
        (25, 40),
        (75, 90),
    ]


def test_a_variable_that_vanishes_from_a_feed_is_one_outage():
    columns = {"air_temp": reads(), "road_temp": dark(30)}
    scored = run(grid_of(**{f"{name}__{column}": row for name in "ABCD" for column, row in columns.items()}))
    assert incidents(scored) == [("outage", "silent", set("ABCD"))]
    assert {(alert.column, alert.cause) for alert in scored.alerts} == {("road_temp", "variable_outage")}


def test_maintenance_of_one_sensor_does_not_keep_its_station_out_of_an_outage():
    grid = grid_of(
        **{f"{name}__{column}": dark(20) for name in "ABCD" for column in ("air_temp", "road_temp")}
    )
    scored = run(grid, actions=[OperatorAction("maintenance", "A", "air_temp", START)])
    assert incidents(scored) == [("outage", "silent", set("ABCD"))]


def test_a_station_is_in_the_outage_throughout_although_an_older_alert_of_its_clears():
    grid = grid_of(
        **{f"{name}__{column}": dark(45) for name in "ABCD" for column in ("air_temp", "road_temp")}
    )
    grid.values[0, 5:35] = 3
    found = [told for told in story(run(grid)) if told[0] == "A"]
    assert [cause for _, cause, *_ in found] == ["flat", "outage"]
    assert found[0][3] > 50 and found[1][2:] == (50, None)


@pytest.mark.parametrize("seed", range(3))
def test_whatever_the_gaps_no_dead_station_is_missed_and_blocks_do_not_matter(seed):
    rng = np.random.default_rng(seed)
    heard = (rng.random((8, 30)) < rng.uniform(0.5, 1, (8, 1))).repeat(5, axis=1)
    heard &= (rng.random(15) < 0.8).repeat(10) & (rng.integers(20, 200, (8, 1)) > HOURS)
    heard[:, 0] = True
    grid = network(8, **{f"S{n:02}": reads(row) for n, row in enumerate(heard)})
    whole, state, alerts = run(grid), None, {}
    for stop in range(15, 151, 15):
        scored = run(grid.between(START + stop - 15, START + stop), state=state)
        state = scored.state
        alerts |= {(alert.raised_at, alert.sensor): alert for alert in scored.alerts}
        dead = {f"S{n:02}" for n in np.flatnonzero(~heard[:, max(stop - 48, 0) : stop].any(axis=1))}
        assert dead <= {alert.station for alert in state.alerts}
    assert whole.alerts == [alerts[key] for key in sorted(alerts)]


def with_placeholders(first):
    """From the hour `first` on: 0 K in a pavement slot, and road condition 0 at another station."""
    road, state = np.where(first <= HOURS, -273.139, reads()), np.where(first <= HOURS, np.nan, 0)
    grid = grid_of(A__air_temp=reads(), A__road_temp_2=road, B__air_temp=reads(), B__surface_state=state)
    hours = range(START + first, START + 150)
    return replace(
        grid,
        impossible={("A.road_temp_2", hour): -273.139 for hour in hours},
        errors={("B.surface_state", hour): "sensor fault" for hour in hours},
    )


def test_a_slot_that_only_ever_sent_a_placeholder_is_not_fitted():
    scored = run(with_placeholders(0))
    assert not scored.alerts
    for sensor in ("A.road_temp_2", "B.surface_state"):
        assert said(scored.verdicts, sensor, START + 100) == ("unchecked", "not_fitted")


def test_a_sensor_that_worked_and_then_sends_the_placeholder_is_faulty():
    found = {alert.sensor: (alert.kind, alert.status) for alert in run(with_placeholders(10)).alerts}
    assert found == {
        "A.road_temp_2": ("out_of_range", "faulty"),
        "B.surface_state": ("device_error", "faulty"),
    }


def test_stations_that_died_before_scoring_began_are_each_silent_from_their_own_day():
    """Two of them within the model's history, and one before it."""
    simulated = simulate(6, 12 * 24, faults=False, columns=("air_temp",), awos_share=0, missing_share=0)
    grid, deaths = simulated.grid, {"SIM001": 48, "SIM002": 150, "SIM003": 200}
    for station, hour in deaths.items():
        grid.values[grid.sensors.stations.index(station), hour:] = np.nan
    found = replay(grid, simulated.stations, Tuning(history_days=8), grid.stop - 12).alerts
    onsets = {
        alert.station: alert.started_at - grid.start for alert in found if alert.cause == "silent_station"
    }
    assert onsets == pytest.approx(deaths, abs=1)
