import numpy as np
import pytest
from rwis.errors import InputError
from rwis.snow.profile import Profile
from rwis.snow.surface import air_offset, find_surface

from tests.snow.signals import SPACING, pack


@pytest.mark.parametrize("grain", ["PP", "RG"])
@pytest.mark.parametrize("drift", [0, 0.0003, -0.0001])
def test_finds_the_surface_past_drift_and_knocks(grain, drift):
    force = pack([(grain, 40)], air_mm=80)
    force += drift * SPACING * np.arange(len(force))
    force[:100] += 1
    force[5000:5600] += 0.2
    profile = Profile("a", force, SPACING)
    assert find_surface(profile) == pytest.approx(80, abs=1)
    assert air_offset(profile, 80) == pytest.approx(0.05 + 73 * drift, abs=0.001)


@pytest.mark.parametrize("force", [pack([], air_mm=100), pack([("RG", 100)], air_mm=0), np.zeros(0)])
def test_no_snow_or_no_air_asks_for_the_surface(force):
    with pytest.raises(InputError, match="surface marker"):
        find_surface(Profile("a", force, SPACING))


def test_without_air_nothing_is_taken_off():
    assert air_offset(Profile("a", np.ones(9000), SPACING), 0) == 0
