"""Which readings speak for a measuring element, and which only go wrong with one.

| At fault            | Air   | Humidity | Dew point             |
|---------------------|-------|----------|-----------------------|
| Temperature element | moves | right    | moves as the air does |
| Humidity element    | right | moves    | moves                 |

Gusts go wrong with the mean wind.
"""

import numpy as np

from rwis.weather.sensors import Floats, Rows, Sensors, sensor_id, take_rows

_SOURCES = {"dew_point": ("air_temp", "humidity"), "wind_gust": ("wind_speed", "wind_speed")}


def sources(sensors: Sensors) -> Rows:
    """Sensors by two: the instrument's readings that each goes wrong with, or -1.

    A sensor that has the second does not speak for any element itself.
    """
    found = np.full((len(sensors), 2), -1, np.intp)
    for row in np.flatnonzero(sensors.measuring(*_SOURCES)).tolist():
        name, station = sensors.variables[row].name, sensors.stations[row]
        number = sensors.columns[row].removeprefix(name)
        found[row] = sensors.rows(sensor_id(station, source + number) for source in _SOURCES[name])
    return found


def own_share(residuals: Floats, sources: Rows) -> Floats:
    """The residuals that accuse each sensor's own element.

    Where a dew point stands in for the humidity, it must be off both by itself and against the air.
    """
    rows, own = np.flatnonzero(sources[:, 0] >= 0), residuals.copy()
    dew = residuals[rows]
    own[rows] = (dew - np.nan_to_num(take_rows(residuals, sources[rows, 0]))).clip(
        np.minimum(dew, 0), np.maximum(dew, 0)
    )
    own[sources[:, 1] >= 0] = np.nan
    return own
