"""Verdicts as arrays, for plots of many hours or many sensors."""

from collections.abc import Iterable

from rwis.detection.verdicts import Verdicts
from rwis.services.context import Context
from rwis.store.scoring import position
from rwis.store.verdicts import load_verdicts
from rwis.weather.sensors import split_id


def scored_hours(context: Context) -> range:
    scored = position(context.connection)
    return range(0) if scored.stop is None else range(scored.start, scored.stop)


def traces(context: Context, sensors: Iterable[str], hours: range) -> Verdicts:
    """Those of the sensors' whole stations, in stored units."""
    stations = {split_id(sensor)[0] for sensor in sensors}
    return load_verdicts(context.connection, stations, hours.start, hours.stop)[0]
