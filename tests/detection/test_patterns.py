"""The scans recover the onset and size of faults laid on synthetic misses."""

import numpy as np
import pytest
from rwis.detection.checks.residuals.patterns import CLOCK, DRIFT, GAIN, NOISE, OFFSET, STUCK, WINDOW, Series
from rwis.predictors.neighbours.inputs import ANGLE, LEVEL, SPEED


def week(seed):
    rng = np.random.default_rng(seed)
    expected = 8 + 5 * np.sin(np.arange(WINDOW) * np.pi / 12 + rng.uniform(0, 6))
    return rng, expected, expected + rng.normal(0, 0.2, WINDOW), int(rng.integers(30, 80))


def measure(observed, expected, method=LEVEL):
    def row(values):
        return np.broadcast_to(values, (1, WINDOW)).astype(np.float32, order="C")

    facts = np.float32([0.3]), np.float32([1]), np.array([method]), np.float32([np.nan])
    series = Series(row(observed), row(expected), row(0), row(0.2), *facts)
    figures, fits = series.measure(np.array([0]), np.array([WINDOW - 1]), np.array([WINDOW]))
    assert np.isfinite(figures).all()
    return fits[0]


@pytest.mark.parametrize("seed", range(8))
def test_each_scan_finds_its_fault(seed):
    rng, expected, true, age = week(seed)
    during = np.arange(WINDOW) >= WINDOW - 1 - age
    size = rng.uniform(1.5, 4) * rng.choice([-1, 1])

    def fit(pattern, wrong, method=LEVEL):
        return measure(np.where(during, wrong, true), expected, method)[pattern]

    assert fit(OFFSET, true + size) == pytest.approx([age, size], abs=0.15)
    assert fit(DRIFT, true + size * during.cumsum() / during.sum()) == pytest.approx([age, size], rel=0.2)
    assert fit(GAIN, true * 0.5, SPEED) == pytest.approx([age, 0.5], rel=0.05)
    assert fit(NOISE, true + rng.normal(0, 2, WINDOW)) == pytest.approx([age, 2], rel=0.35)
    assert fit(CLOCK, np.roll(true, 3)) == pytest.approx([age, 3], rel=0.15)
    assert fit(STUCK, 7.5) == pytest.approx([age, 7.5])


@pytest.mark.parametrize("seed", range(8))
def test_gaps_and_the_turn_of_the_compass_leave_an_offset_as_it_is(seed):
    rng, expected, true, age = week(seed)
    observed = true + 350 + 40 * (np.arange(WINDOW) >= WINDOW - 1 - age)
    observed[:-1][rng.random(WINDOW - 1) < 0.3] = np.nan
    found_age, size = measure(observed % 360, (expected + 350) % 360, ANGLE)[OFFSET]
    assert age - 6 <= found_age <= age and size == pytest.approx(40, abs=0.2)


def test_a_single_reading_gives_finite_figures():
    assert measure(np.r_[np.full(WINDOW - 1, np.nan), 3.0], 1.0)[OFFSET] == pytest.approx([0, 2])
