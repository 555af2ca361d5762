import numpy as np
import pytest
from rwis.snow.inversion import PROPERTIES, invert

from tests.snow.signals import SPACING, snow


def medians(force, *names, spacing=SPACING, floor=0.014):
    values = invert(force, spacing, floor).values
    return [np.nanmedian(values[:, PROPERTIES.index(name)]) for name in names]


@pytest.mark.parametrize("length", [0.7, 1.0, 1.5])
@pytest.mark.parametrize("force", [0.05, 0.3])
@pytest.mark.parametrize("deflection", [0.05, 0.1, 0.2])
def test_recovers_length_force_and_deflection(length, force, deflection):
    found = medians(snow(length, force, deflection, 400), "L", "f", "delta")
    assert found == pytest.approx([length, force, deflection], rel=0.05)


def test_takes_the_spacing_that_it_is_given():
    found = medians(snow(1, 0.1, 0.1, 300, spacing=0.002), "L", "f", "delta", spacing=0.002)
    assert found == pytest.approx([1, 0.1, 0.1], rel=0.05)


def test_derived_properties_follow_from_the_three():
    found = medians(snow(1.2, 0.2, 0.1, 400), "k", "E", "sigma", "Pc", "Na")
    assert found == pytest.approx([2, 2 / 1.2, 0.2 / 1.44, 0.1 / 1.2, 19.635 / 0.72], rel=0.06)


def test_a_flat_top_counts_once_and_small_drops_do_not():
    tooth = [0, 0.3, 0.6, 0.55, 1, 1] + [0] * 236
    assert medians(np.tile(tooth, 30), "Nm") == pytest.approx([0.9], abs=0.11)


def test_drops_under_the_floor_leave_only_the_mean_force():
    values = invert(snow(1.5, 0.005, 0.1, 30), SPACING, 0.014).values
    assert len(values) == 21
    assert (values[:, 0] > 0).all() and (values[:, 1] == 0).all() and np.isnan(values[:, 2:]).all()


def test_a_signal_shorter_than_a_window_has_none():
    assert invert(np.ones(100), SPACING, 0.014).values.shape == (0, 13)
