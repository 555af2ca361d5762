"""How rough the force is at five scales. Unlike the inversion, this needs no rupture to be picked."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from rwis.snow.profile import Profile

LAGS_UM = (4, 16, 60, 250, 1000)
"""From one sample to about one grain."""
TEXTURES = (*(f"rough{lag}" for lag in LAGS_UM), *(f"growth{lag}" for lag in LAGS_UM[1:]))
WEAKEST_N = 0.005
"""A smaller mean force is mostly the error of the air offset."""


def mean_force(profile: Profile) -> NDArray[np.float64]:
    """Per millimetre, and always positive."""
    return np.asarray(profile.millimetres().mean(axis=1).clip(WEAKEST_N))


def mean_change(profile: Profile, lag_um: float) -> NDArray[np.float64]:
    """Per millimetre, the mean absolute change of force over the lag; always positive."""
    lag = max(1, round(lag_um / 1000 / profile.spacing_mm))
    change = np.pad(np.abs(profile.force[lag:] - profile.force[:-lag]), (0, lag), mode="edge")
    return np.asarray(replace(profile, force=change).millimetres().mean(axis=1).clip(1e-6))


def texture(profile: Profile) -> NDArray[np.float64]:
    """A row per millimetre: each lag's change over the force, then over the change at the lag before."""
    changes = np.column_stack([mean_change(profile, lag) for lag in LAGS_UM])
    return np.hstack([changes / mean_force(profile)[:, None], changes[:, 1:] / changes[:, :-1]])
