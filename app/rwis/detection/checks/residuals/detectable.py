"""The least lasting offset that would be found in a sensor within a week."""

import numpy as np

from rwis.weather.sensors import Floats

FOUND_SHARE = 0.9
_LEAST_TOLERANCES = 0.5
"""However closely a sensor follows its neighbours, an error has to matter before it is raised."""
_LEAST_HOURS = 12


def error_scale(sigma: Floats, tolerance: Floats) -> Floats:
    """What a detectable error is proportional to, from rows of a week's deviations; NaN with too few.

    The hours with the narrowest spread say the most, so it is the precisions that are averaged.
    """
    hours = (~np.isnan(sigma)).sum(axis=1)
    variance = hours / (np.nansum(sigma**-2.0, axis=1) + 1e-9)
    scale = np.sqrt(variance + (_LEAST_TOLERANCES * tolerance) ** 2)
    return np.where(hours >= _LEAST_HOURS, scale, np.nan).astype(np.float32)
