"""The drift check's arithmetic, on daily means made up here."""

import numpy as np
import pandas as pd
import pytest
from rwis.detection.checks.drift.elements import own_share, sources
from rwis.detection.checks.drift.fitting import fit_reference
from rwis.detection.checks.drift.levels import course
from rwis.weather.daily import DailyMeans, day_means
from rwis.weather.humidity import dew_point_of
from rwis.weather.medians import median
from rwis.weather.sensors import Sensors

COUNT = 16
STATIONS = pd.DataFrame(
    {
        "station": [f"S{n}" for n in range(COUNT)],
        "lat": 45 + np.arange(COUNT) // 4 / 4,
        "lon": np.arange(COUNT) % 4 / 3,
    }
)


def air(days, seed=0):
    """Shared weather, and for each site a level, a season and noise of its own."""
    rng = np.random.default_rng(seed)
    season = np.cos(2 * np.pi * np.arange(days) / 365.25)
    weather = 10 * season + rng.normal(0, 3, days)
    sites = rng.normal(0, 1.5, (COUNT, 1)) + rng.normal(0, 0.1, (COUNT, 1)) * season
    return weather + sites + rng.normal(0, 0.25, (COUNT, days))


def last_levels(**columns):
    sensors = Sensors(f"{station}.{column}" for column in columns for station in STATIONS.station)
    means = np.concatenate(list(columns.values())).astype(np.float32)
    _, residuals = fit_reference(DailyMeans(sensors, 19_000, means), STATIONS, np.zeros(means.shape, bool))
    return median(residuals[:, -15:])


@pytest.mark.parametrize("healthy_days", [90, 200, 450])
@pytest.mark.parametrize("drifting_days", [100, 180, 270])
def test_no_retraining_learns_a_drift_that_raised_no_alert(healthy_days, drifting_days):
    means = air(healthy_days + drifting_days)
    means[5, healthy_days:] += 0.01 * np.arange(drifting_days)
    levels = last_levels(air_temp=means)
    assert levels[5] == pytest.approx(0.01 * (drifting_days - 8), abs=0.35)
    assert np.abs(np.delete(levels, 5)).max() < 0.5


def test_a_third_of_the_network_may_drift_the_same_way():
    means = air(400)
    means[::3, 280:] -= 0.025 * np.arange(120)
    levels = last_levels(air_temp=means)
    assert (levels[::3] < -2).all()
    assert np.abs(np.delete(levels, np.s_[::3])).max() < 0.6


def test_a_site_with_seasons_of_its_own_is_not_off():
    for days in range(480, 800, 60):
        means = air(days)
        means[5] += 1.2 * np.cos(2 * np.pi * np.arange(days) / 365.25)
        assert abs(last_levels(air_temp=means)[5]) < 0.4


def test_a_cold_season_does_not_set_the_hills_barometers_apart():
    warmth, height = air(160), np.linspace(0, 1500, COUNT)[:, None]
    at_sea = 1013 + np.random.default_rng(1).normal(0, 5, 160)
    pressure = at_sea * np.exp(-9.81 * height / (287 * (273 + warmth.mean(axis=0))))
    assert np.ptp(pressure[-1] - pressure[0]) > 8
    assert np.abs(last_levels(air_temp=warmth, pressure=pressure)[COUNT:]).max() < 0.5


def test_a_dew_point_is_seen_to_drift_with_its_element_although_all_others_drift_too():
    warmth, humidity = air(300), 75 + 2 * (air(300, seed=1) - air(300, seed=2))
    humidity[:5, 200:] -= 0.2 * np.arange(100)
    warmth[-5:, 200:] -= 0.04 * np.arange(100)
    levels = last_levels(air_temp=warmth, humidity=humidity, dew_point=dew_point_of(warmth, humidity))[
        -COUNT:
    ]
    np.testing.assert_allclose(levels[np.r_[:5, -5:0]], -3.9, atol=1)
    assert np.abs(levels[5:-5]).max() < 1.2


def test_too_few_days_give_no_reference():
    assert np.isnan(last_levels(air_temp=air(35))).all()


@pytest.mark.parametrize("drifting", [True, False])
def test_the_course_gives_the_onset_and_the_error_now(drifting):
    rng = np.random.default_rng(2)
    ages, errors = rng.integers(20, 300, 200), rng.choice([-1, 1], 200) * rng.uniform(1.5, 5, 200)
    progress = np.clip(1 - np.arange(366)[::-1] / ages[:, None], 0, 1)
    residuals = errors[:, None] * (progress if drifting else progress > 0) + rng.normal(
        0, 0.2, progress.shape
    )
    residuals[:, :-1][rng.random((200, 365)) < 0.15] = np.nan
    age, ramp, size = course(residuals.astype(np.float32))
    assert (ramp == drifting).all()
    np.testing.assert_allclose(age, ages, rtol=0.12, atol=4)
    np.testing.assert_allclose(size, errors, atol=0.55)


def test_a_dew_point_accuses_the_humidity_element_only_where_it_is_off_against_the_air_too():
    sensors = Sensors(["A.air_temp", "A.dew_point", "B.air_temp", "B.dew_point", "B.humidity"])
    #       temperature element, humidity element, radiation shield
    faults = np.array([[3, 0, 3], [3, -2, 0], [0, 0, 0], [0, -2, 0], [0, -12, 0]], np.float32)
    own = own_share(faults, sources(sensors))
    assert own[1].tolist() == [0, -2, 0]
    assert np.isnan(own[3]).all()


def test_a_day_needs_a_reading_in_each_quarter_and_weighs_them_alike():
    hours = np.tile(np.arange(24, dtype=np.float32) // 6, (3, 1))
    hours[1, 1:6] = hours[2, :6] = np.nan
    np.testing.assert_array_equal(day_means(hours)[:, 0], [1.5, 1.5, np.nan])
