from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest
from rwis.detection.checks.events.model import MEMORY, EventModel, fit_events
from rwis.detection.checks.runs import Runs
from rwis.detection.checks.table import CAUSE_OF_CODE
from rwis.evaluation.faults import Fault, seed_faults
from rwis.evaluation.simulation import simulate
from rwis.store.bundles import read_bundle, write_bundle
from rwis.weather.grid import hour_of, hourly_grid, possible
from rwis.weather.neighbours import nearest, places
from rwis.weather.sensors import Sensors
from rwis.weather.stations import station_table

CUT, START, STOP, END = 700, 750, 1450, 2000


@dataclass
class Run:
    strength: np.ndarray
    cause: np.ndarray
    age: np.ndarray
    expected: np.ndarray
    open: np.ndarray


def play(model, values, sensors, neighbours, first=0, vote=np.nan):
    """Hour by hour, with a sensor distrusted from its alert until it recovers."""
    checker, memory = model.bind(sensors, neighbours), np.zeros((len(sensors), MEMORY), np.float32)
    run = Run(*np.zeros((4, *values.shape)), np.zeros(values.shape, bool))
    alerted, votes = np.zeros(len(sensors), bool), np.full(len(sensors), vote, np.float32)
    runs = Runs.fresh(len(sensors))
    for hour in range(first, values.shape[1]):
        read = values[:, hour].copy()
        runs.extend(hour, read, read)
        trusted = np.where(alerted[:, None], np.float32(np.nan), values[:, max(hour - 2, 0) : hour + 1])
        found, run.expected[:, hour] = checker.step(memory, read, trusted, votes, hour - runs.first)
        alerted = (alerted | (found.strength >= 1)) & ~found.recovered
        run.strength[:, hour], run.cause[:, hour], run.age[:, hour] = found.strength, found.cause, found.age
        run.open[:, hour] = alerted
    return run


def star(column, own, others, count=4):
    """One sensor, A, among neighbours that all read `others`."""
    sensors = Sensors([f"{name}.{column}" for name in "ABCDE"[: count + 1]])
    neighbours = np.array([np.delete(np.arange(count + 1), row) for row in range(count + 1)])
    return np.array([own, *[others] * count], np.float32), sensors, neighbours


@pytest.fixture(scope="module")
def network():
    simulated = simulate(40, END, datetime(2025, 3, 20, tzinfo=UTC), seed=3, faults=False)
    sensors = simulated.grid.sensors
    return simulated.grid, nearest(sensors, places(sensors, simulated.stations), 14)


FAULTS = [
    ("precip_type", "never_reports", {"misses_precipitation"}),
    ("precip_type", "always_rain", {"stuck"}),
    ("precip_type", "snow_as_rain", {"snow_as_rain"}),
    ("precip_type", "phantom_showers", {"phantom_precipitation"}),
    ("precip_rate", "never_reports", {"misses_precipitation"}),
    ("precip_rate", "always_dripping", {"stuck", "phantom_precipitation"}),
    ("visibility", "stuck_low", {"stuck"}),
    ("visibility", "never_drops", {"misses_fog"}),
    ("surface_state", "frozen", {"stuck", "misses_ice"}),
    ("surface_state", "always_wet", {"stuck"}),
    ("grip", "frozen", {"stuck"}),
    ("grip", "reads_low", {"stuck", "phantom_ice"}),
    ("freeze_point", "reads_low", {"stuck", "phantom_salt"}),
]


def broken(network, start, stop):
    grid, neighbours = network
    stations = [sensor.split(".")[0] for sensor in grid.sensors.ids if sensor.endswith(".grip")][::2]
    faults = [
        Fault(f"{station}.{column}", shape, grid.start + start, grid.start + stop)
        for station, (column, shape, _) in zip(stations, FAULTS, strict=False)
    ]
    values = seed_faults(grid, faults).values
    model = fit_events(values[:, :CUT], grid.sensors, neighbours, 1.0)
    return grid.sensors.rows(fault.sensor for fault in faults), play(
        model, values, grid.sensors, neighbours, CUT
    )


@pytest.fixture(scope="module")
def repaired(network):
    return broken(network, START, STOP)


@pytest.mark.parametrize(
    "place", range(len(FAULTS)), ids=[f"{column}-{shape}" for column, shape, _ in FAULTS]
)
def test_a_fault_is_one_alert_that_lasts_until_the_repair(repaired, place):
    rows, run = repaired
    raised, cleared = np.flatnonzero(np.diff(run.open[rows[place]])) + 1
    assert START <= raised < STOP <= cleared
    assert CAUSE_OF_CODE[int(run.cause[rows[place], raised])].name in FAULTS[place][2]


def test_healthy_sensors_are_not_blamed(network, repaired):
    rows, run = repaired
    sensor_years = np.count_nonzero(~np.isnan(np.delete(run.strength, rows, axis=0)[:, CUT:])) / 8766
    assert np.delete(run.open, rows, axis=0).any(axis=1).sum() <= sensor_years / 2
    assert np.isnan(run.strength[~network[0].sensors.compared_by("events"), CUT:]).all()


def test_sensors_broken_all_through_training_are_reported(network):
    rows, run = broken(network, 0, END)
    assert run.open[rows, -1].all()


def test_a_dry_spell_neither_clears_nor_strengthens_a_missed_rain_alert():
    rain = [1] * 24 + [0] * 300 + [1] * 6
    run = play(EventModel.untrained(), *star("precip_type", [0] * 324 + [1] * 6, rain))
    assert run.open[0, 23:325].all()
    assert run.strength[0, 323] <= run.strength[0, 23]
    assert not run.open[0, 327]
    assert not run.open[1:].any()


def test_a_steady_fault_has_its_onset_and_clears_within_hours():
    own = [2000] * 10 + [300] * 60 + [2000] * 12
    run = play(EventModel.untrained(), *star("visibility", own, [2000] * 82))
    assert 69 - run.age[0, 69] == 10
    assert run.strength[0, 69] >= 2
    assert not run.open[0, 81]


def test_ice_that_comes_and_goes_on_dry_roads_is_one_alert():
    run = play(EventModel.untrained(), *star("surface_state", ([7] * 12 + [0] * 6) * 20, [0] * 360))
    assert np.diff(run.open[0]).sum() == 1


def test_a_local_shower_or_fog_patch_raises_nothing():
    assert not play(EventModel.untrained(), *star("precip_type", [1] * 6, [0] * 6)).open.any()
    assert not play(EventModel.untrained(), *star("visibility", [90] * 10, [2000] * 10)).open.any()


@pytest.mark.parametrize(("own", "others"), [(1000, 16093), (1609, 2000), (16093, 2000)])
def test_each_visibility_sensor_has_its_own_ceiling(own, others):
    readings = [own] * 5 + [50_000] + [own] * 94
    run = play(EventModel.untrained(), *star("visibility", readings, [others] * 100))
    assert not run.open.any()
    assert run.expected[0, -1] == own


def test_one_neighbour_or_no_reading_is_unchecked():
    alone = play(EventModel.untrained(), *star("precip_type", [1] * 50, [0] * 50, count=1))
    assert np.isnan(alone.strength).all()
    assert np.isnan(alone.expected).all()
    missing = play(EventModel.untrained(), *star("precip_type", [np.nan] * 3, [2] * 3))
    assert np.isnan(missing.strength[0]).all()
    assert (missing.expected[0] == 2).all()


def test_the_knob_and_the_classifier_both_move_the_evidence():
    given = star("precip_type", [0] * 5, [1] * 5)
    usual = play(EventModel.untrained(), *given).strength[0, -1]
    assert play(EventModel.untrained(0.1), *given).strength[0, -1] < usual
    assert play(EventModel.untrained(), *given, vote=0.05).strength[0, -1] < usual


def test_a_network_without_events():
    sensors, values = Sensors(["A.air_temp"]), np.zeros((1, 3), np.float32)
    neighbours = np.full((1, 4), -1)
    assert np.isnan(
        play(fit_events(values, sensors, neighbours, 1), values, sensors, neighbours).strength
    ).all()


def test_a_stored_model_gives_the_same_evidence_in_any_order_of_sensors(network, tmp_path):
    grid, neighbours = network
    model = fit_events(grid.values[:, :CUT], grid.sensors, neighbours, 1.0)
    write_bundle(tmp_path / "model", model.to_bundle())
    loaded = EventModel.from_bundle(read_bundle(tmp_path / "model"))
    values, last = grid.values[:, CUT : CUT + 200], len(grid.sensors) - 1
    turned = np.where(neighbours < 0, -1, last - neighbours)[::-1]
    before = play(model, values, grid.sensors, neighbours)
    after = play(loaded, values[::-1], Sensors(grid.sensors.ids[::-1]), turned)
    assert np.nanmax(before.strength) > 0
    np.testing.assert_array_equal(before.strength, after.strength[::-1])


def test_real_readings(shared):
    folder = shared / "data" / "lithuania"
    grid = hourly_grid(pd.read_parquet(folder / "hourly.parquet"))
    sensors, values = grid.sensors, possible(grid.values, grid.sensors)
    neighbours = nearest(sensors, places(sensors, station_table(pd.read_csv(folder / "stations.csv"))), 14)
    cut = hour_of(datetime(2021, 12, 1, tzinfo=UTC)) - grid.start
    run = play(fit_events(values[:, :cut], sensors, neighbours, 1.0), values, sensors, neighbours, cut)
    assert np.diff(run.open[sensors.ids.index("LT1071.visibility")]).sum() == 1
    rows = sensors.measuring("precip_type")
    observed, expected = values[rows, cut:], run.expected[rows, cut:]
    known = ~np.isnan(expected)
    assert (expected > 0)[known & (observed > 0)].mean() > 0.66
    assert (expected == 0)[known & (observed == 0)].mean() > 0.96
