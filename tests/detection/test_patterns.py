"""The scans recover the onset and size of faults laid on synthetic residuals."""

import numpy as np
import pytest
from rwis.detection.checks.residuals import series as scans
from rwis.detection.checks.residuals.series import CLOCK, DRIFT, GAIN, NOISE, OFFSET, STUCK, Series
from rwis.predictors.interface import WEEK as WINDOW
from rwis.predictors.neighbours.baseline import Baseline, Layout
from rwis.weather.humidity import dew_point_of
from rwis.weather.sensors import Sensors
from rwis.weather.sun import sunshine_of_days

PLACE = 48.0, 11.0, 500.0


def week(seed):
    rng = np.random.default_rng(seed)
    expected = 8 + 5 * np.sin(np.arange(WINDOW) * np.pi / 12 + rng.uniform(0, 6))
    return rng, expected, expected + rng.normal(0, 0.2, WINDOW), int(rng.integers(30, 80))


def measure(observed, expected, column="air_temp", air=np.nan):
    def rows(own, other):
        return np.float32([np.broadcast_to(values, WINDOW) for values in (own, other)])

    sensors = Sensors([f"A.{column}", "A.air_temp_2" if column == "air_temp" else "A.air_temp"])
    baseline = Baseline.unfitted(sensors, np.array([PLACE] * 2), np.arange(2), np.full((2, 14), -1))
    baseline.autocorrelation[:] = 0.3
    hourly = rows(observed, air), rows(expected, air), rows(0, 0), rows(0.2, 0.2)
    series = Series.of(Layout(sensors), baseline, 0, *hourly)
    figures, fits = series.measure(np.array([0]), np.array([WINDOW - 1]), np.array([WINDOW]))
    assert np.isfinite(figures).all()
    return fits[0]


@pytest.mark.parametrize("seed", range(8))
def test_each_scan_finds_its_fault(seed):
    rng, expected, true, age = week(seed)
    during = np.arange(WINDOW) >= WINDOW - 1 - age
    size = rng.uniform(1.5, 4) * rng.choice([-1, 1])

    def fit(pattern, wrong, column="air_temp"):
        return measure(np.where(during, wrong, true), expected, column)[pattern]

    assert fit(OFFSET, true + size) == pytest.approx([age, size], abs=0.15)
    assert fit(DRIFT, true + size * during.cumsum() / during.sum()) == pytest.approx([age, size], rel=0.2)
    assert fit(GAIN, true * 0.5, "wind_speed") == pytest.approx([age, 0.5], rel=0.05)
    assert fit(NOISE, true + rng.normal(0, 2, WINDOW)) == pytest.approx([age, 2], rel=0.35)
    assert fit(CLOCK, np.roll(true, 3)) == pytest.approx([age, 3], rel=0.15)
    assert fit(STUCK, 7.5) == pytest.approx([age, 7.5])


@pytest.mark.parametrize("seed", range(8))
def test_gaps_and_the_turn_of_the_compass_leave_an_offset_as_it_is(seed):
    rng, expected, true, age = week(seed)
    observed = true + 350 + 40 * (np.arange(WINDOW) >= WINDOW - 1 - age)
    observed[:-1][rng.random(WINDOW - 1) < 0.3] = np.nan
    found_age, size = measure(observed % 360, (expected + 350) % 360, "wind_dir")[OFFSET]
    assert age - 6 <= found_age <= age and size == pytest.approx(40, abs=0.2)


@pytest.mark.parametrize("seed", range(8))
def test_each_instrument_s_scan_finds_its_fault(seed):
    rng, expected, true, age = week(seed)
    during, size = np.arange(WINDOW) >= WINDOW - 1 - age, rng.uniform(2, 5)
    sun = sunshine_of_days(np.arange(0, WINDOW, 24), np.float32([PLACE] * 7)).ravel()
    onset, warmth = measure(true + during * size * sun, expected)[scans.RADIATION]
    assert abs(onset - age) <= 18 and warmth == pytest.approx(size, rel=0.15)

    lagging = true.copy()
    for t in np.flatnonzero(during):
        lagging[t] += (lagging[t - 1] - true[t]) * 0.5 ** (1 / 5)
    assert measure(lagging, expected, "road_temp")[scans.SLUGGISH] == pytest.approx([age, 7.2], rel=0.15)

    due = 50 + 3.5 * expected
    for pattern, level in ((scans.CAPPED, 75), (scans.SOAKED, 100)):
        read = np.where(during, np.minimum(due, level) if pattern == scans.CAPPED else level, due)
        for column, pair in (
            ("humidity", (read, due)),
            ("dew_point", dew_point_of(true, np.array([read, due]))),
        ):
            onset, found = measure(*pair, column, air=true)[pattern]
            assert abs(onset - age) <= 14 and found == pytest.approx(level, abs=1.5)


@pytest.mark.parametrize("turn", [70, 180, -120])
def test_a_turned_vane_is_measured_around_the_compass(turn):
    rng = np.random.default_rng(1)
    due = rng.uniform(0, 360, WINDOW)
    read = due + rng.normal(0, 25, WINDOW) + turn * (np.arange(WINDOW) >= WINDOW - 51)
    onset, size = measure(read % 360, due, "wind_dir")[OFFSET]
    assert abs(onset - 50) <= 2 and abs((size - turn + 180) % 360 - 180) < 10


def test_a_single_reading_gives_finite_figures():
    assert measure(np.r_[np.full(WINDOW - 1, np.nan), 3.0], 1.0)[OFFSET] == pytest.approx([0, 2])


def test_a_week_measures_the_same_beside_any_others():
    rng, columns = np.random.default_rng(0), ("air_temp", "dew_point", "humidity", "wind_speed", "wind_dir")
    sensors = Sensors(f"{station}.{column}" for station in "ABC" for column in columns)
    count, shape = len(sensors), (len(sensors), 2 * WINDOW)
    baseline = Baseline.unfitted(
        sensors, np.array([PLACE] * count), np.arange(count), np.full((count, 14), -1)
    )
    expected = 20 + rng.normal(size=shape).cumsum(axis=1) / 3
    observed = np.where(rng.random(shape) < 0.2, np.nan, expected + rng.standard_t(3, shape))
    hourly = np.float32([observed, expected, rng.normal(0, 0.1, shape), rng.uniform(0.5, 2, shape)])
    series = Series.of(Layout(sensors), baseline, 0, *hourly)
    rows, ends = rng.permutation(np.argwhere(~np.isnan(observed)))[:300].T.copy()
    spans = rng.integers(1, 2 * WINDOW, len(rows))

    together = series.measure(rows, ends, spans)
    assert np.isfinite(together[0]).all()
    for at in range(len(rows)):
        alone = series.measure(*(part[at : at + 1] for part in (rows, ends, spans)))
        assert all(np.array_equal(one[0], every[at]) for one, every in zip(alone, together, strict=True))
