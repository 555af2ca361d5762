import numpy as np
import pytest
from rwis.weather.compass import ANGLE, LEVEL, arrow_of, on_compass, wrapped

DEGREES = np.r_[np.random.default_rng(0).uniform(-800, 800, 300), -360, -180, 0, 90, 180, 360].astype(
    np.float32
)


def test_an_arrow_is_the_cosine_and_the_sine():
    turn = np.radians(DEGREES.astype(float))
    assert np.array([arrow_of(one) for one in DEGREES]) == pytest.approx(
        np.c_[np.cos(turn), np.sin(turn)], abs=3e-6
    )


def test_angles_go_round_and_levels_do_not():
    assert on_compass(DEGREES) == pytest.approx(DEGREES % 360, abs=1e-4)
    assert [wrapped(np.float32(one), ANGLE) for one in (350, -190, 20)] == [-10, 170, 20]
    assert wrapped(np.float32(350), LEVEL) == 350
