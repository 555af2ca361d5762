"""The least lasting offset that would be found in a sensor within a week."""

import numpy as np

from rwis.detection.checks.residuals.classifier import FaultClassifier
from rwis.predictors.bundle import Bundle
from rwis.weather.sensors import Floats, Sensors

FOUND_SHARE = 0.9
_LEAST_TOLERANCES = 0.5
"""However closely a sensor follows its neighbours, an error has to matter before it is raised."""
_LEAST_HOURS = 12


def error_scale(sigma: Floats, tolerance: Floats) -> Floats:
    """What a detectable error is proportional to, from rows of a week's deviations; NaN with too few.

    The hours with the narrowest spread say the most, so it is the precisions that are averaged.
    """
    hours = (~np.isnan(sigma)).sum(axis=1)
    variance = hours / (np.nansum(1 / np.square(sigma), axis=1) + 1e-9)
    scale = np.sqrt(variance + (_LEAST_TOLERANCES * tolerance) ** 2)
    return np.where(hours >= _LEAST_HOURS, scale, np.nan).astype(np.float32)


def detectable_errors(learned: Bundle | None, sensors: Sensors, sigma: Floats) -> Floats:
    """In each sensor's unit, in weather like that of the week of `sigma`. NaN where none would be found.

    It is never under the variable's tolerance, since a smaller error is not sure to be raised.
    """
    if learned is None:
        return np.full(len(sensors), np.nan, np.float32)
    reach = FaultClassifier.from_bundle(learned).reach[sensors.variable_codes]
    tolerance = sensors.fact("tolerance")
    errors = np.maximum(reach * error_scale(sigma, tolerance), tolerance)
    return np.where(sensors.compared_by("angle") & (errors > 180), np.float32(np.nan), errors)
