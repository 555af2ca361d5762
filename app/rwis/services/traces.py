"""Verdicts as arrays, for plots of many hours or many sensors."""

from collections.abc import Iterable

import numpy as np

from rwis.detection.flags.codes import ALERT
from rwis.detection.flags.listing import Listing
from rwis.detection.verdicts import Verdicts
from rwis.services.context import Context
from rwis.store.daily import load_residuals
from rwis.store.flags import load_flagged
from rwis.store.scoring import position
from rwis.store.verdicts import load_verdicts
from rwis.weather.grid import hour_opens, instant_of
from rwis.weather.sensors import Floats, split_id


def scored_hours(context: Context) -> range:
    scored = position(context.connection)
    return range(0) if scored.stop is None else range(scored.start, scored.stop)


def daily_residuals(context: Context, sensor: str) -> tuple[int, Floats, float] | None:
    """The first day of its last year, each day's residual, and the level at which it is off."""
    return load_residuals(context.connection, sensor)


def traces(context: Context, sensors: Iterable[str], hours: range) -> Verdicts:
    """Those of the sensors' whole stations, in stored units."""
    stations = {split_id(sensor)[0] for sensor in sensors}
    return load_verdicts(context.connection, stations, hours.start, hours.stop)[0]


def flagged_readings(context: Context, sensor: str, hours: range) -> Listing:
    """Those that failed a check of their own, whatever alert covers them."""
    span = instant_of(hour_opens(hours.start)), instant_of(hour_opens(hours.stop))
    readings = load_flagged(context.connection, *span, [split_id(sensor)[0]]).listing()
    readings.code &= ~np.uint16(ALERT)
    return readings[readings.flagged & (readings.sensor == readings.sensors.rows([sensor])[0])]
