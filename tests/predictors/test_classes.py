import numpy as np
import pytest
from rwis.predictors.classes import CLASS_COUNT, ClassScale, cut


def test_classes_are_half_a_deviation_wide_and_open_ended():
    assert cut(np.array([-9, -0.26, -0.24, 0.24, 0.26, 1.76, 9, np.nan])).tolist() == [
        0,
        3,
        4,
        4,
        5,
        8,
        8,
        -1,
    ]


def test_a_scale_fitted_in_summer_still_spreads_the_classes_in_winter():
    hours = np.arange(24 * 200)
    weather = np.repeat(np.random.default_rng(0).normal(0, 3, len(hours) // 6), 6)
    common = 20 - 30 * hours / len(hours) + 5 * np.sin(hours * np.pi / 12) + weather
    series = (common + np.array([[-4], [0], [1]]))[None].astype(np.float32)
    scale = ClassScale.fit(series[:, :, :1000])
    departures, expected = scale.departures(series, first=3800)
    classes = cut(departures[:, 0])

    shares = np.bincount(classes[0], minlength=CLASS_COUNT) / classes.size
    assert shares.min() > 0.005
    assert shares.max() < 0.3
    assert scale.middle(classes, departures, expected) == pytest.approx(
        series[:, 0, 3800:], abs=scale.spread.item() / 4
    )
