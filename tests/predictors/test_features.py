import numpy as np
from rwis.predictors.features import feature_names, inputs, lagged

SERIES = np.array([[670, 671], [190, 191], [270, 271]], np.float32)
NONE = np.empty((0, 2), np.float32)


def test_the_published_vector_for_target_67():
    assert feature_names(["T67", "T19", "T27"], 1) == ["T19[t-1]", "T27[t-1]", "T67[t-1]", "T19[t]", "T27[t]"]
    assert lagged(SERIES, 1)[1].tolist() == [190, 270, 670, 191, 271]


def test_own_lags_can_be_left_out():
    assert lagged(SERIES, 1, own_lags=False)[1].tolist() == [190, 270, 191, 271]


def test_a_missing_site_takes_the_mean_of_the_others():
    series = np.array([[5, 5], [1, np.nan], [3, 4]], np.float32)
    matrix, level = inputs(series, NONE, 0, own_lags=True, centred=True)
    assert matrix.tolist() == [[-1, 1], [0, 0]]
    assert level.tolist() == [2, 4]


def test_a_missing_type_takes_one_that_was_reported():
    series = np.array([[0, 0], [0, np.nan], [2, np.nan], [np.nan, np.nan]], np.float32)
    matrix, level = inputs(series, NONE, 0, own_lags=True, types=True)
    assert matrix[0].tolist() == [0, 2, 0]
    assert np.isnan(level).tolist() == [False, True]
