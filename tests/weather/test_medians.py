import numpy as np
import pytest
from rwis.weather.medians import median


@pytest.mark.parametrize("terms", [*range(1, 19), 31, 32, 33, 366])
def test_is_numpy_s_median_of_what_is_there(terms):
    rng = np.random.default_rng(terms)
    values = rng.integers(-9, 9, (3, terms, 50)).astype(np.float32)
    values[rng.random(values.shape) < rng.random((3, 1, 50))] = np.nan
    due = np.ma.median(np.ma.masked_invalid(values), axis=1).filled(np.nan)
    np.testing.assert_array_equal(median(values, axis=1), due)
    enough = (~np.isnan(values)).sum(axis=1) >= 3
    np.testing.assert_array_equal(median(values.swapaxes(1, 2), least=3), np.where(enough, due, np.nan))


def test_of_nothing_is_nan():
    assert np.isnan(median(np.zeros((2, 0), np.float32))).tolist() == [True, True]
