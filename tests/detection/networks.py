"""Small simulated networks with known faults. They test behaviour, and support no accuracy claim."""

from dataclasses import replace

import numpy as np
from rwis.detection.verdicts import STATUSES, UNCHECKED
from rwis.weather.grid import Grid
from rwis.weather.sensors import Sensors

DAY = 24


def changed(grid, edit):
    """A copy of the grid after `edit(series)`, where `series(sensor, start, stop)` views its values."""
    copy = replace(
        grid, values=grid.values.copy(), impossible=dict(grid.impossible), errors=dict(grid.errors)
    )

    def series(sensor, start=grid.start, stop=grid.stop):
        return copy.values[grid.sensors.ids.index(sensor), start - grid.start : stop - grid.start]

    edit(series)
    return copy


def of_station(grid, station):
    return [sensor for sensor in grid.sensors.ids if sensor.startswith(f"{station}.")]


def about(alerts, sensor):
    return [alert for alert in alerts if alert.sensor == sensor]


def said(verdicts, sensor, hour):
    """The status, and why it is unchecked."""
    cell = verdicts.sensors.ids.index(sensor), hour - verdicts.start
    return STATUSES[verdicts.status[cell]], list(UNCHECKED)[verdicts.why[cell]]


def grid_of(start=480_000, **series):
    """A grid written out by hand: `grid_of(A__air_temp=[1, 2])`."""
    return Grid(
        Sensors(name.replace("__", ".") for name in series),
        start,
        np.array(list(series.values()), np.float32),
    )
