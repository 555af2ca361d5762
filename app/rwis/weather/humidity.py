"""Dew point and relative humidity over water, by the Magnus formula (WMO-No. 8, annex 4.B)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

MAGNUS_SLOPE, MAGNUS_CELSIUS = 17.62, 243.12


def log_saturation(celsius: NDArray[Any]) -> NDArray[Any]:
    """The logarithm of the saturation vapour pressure, relative to that at 0 °C."""
    return np.asarray(MAGNUS_SLOPE * celsius / (MAGNUS_CELSIUS + celsius))


def relative_humidity(air_temp: NDArray[Any], dew_point: NDArray[Any]) -> NDArray[Any]:
    """In per cent; over 100 where the dew point is above the air's temperature."""
    return np.asarray(100 * np.exp(log_saturation(dew_point) - log_saturation(air_temp)))


def dew_point_of(air_temp: NDArray[Any], humidity: NDArray[Any]) -> NDArray[Any]:
    vapour = log_saturation(air_temp) + np.log(humidity / 100)
    return np.asarray(MAGNUS_CELSIUS * vapour / (MAGNUS_SLOPE - vapour))
