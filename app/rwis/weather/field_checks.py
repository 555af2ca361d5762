"""Comparing a sensor with a reference that someone holds beside it. All values are metric."""

from datetime import datetime

import pandas as pd

from rwis.weather.variables import Variable

SHARES = {"wind_speed": 0.2, "wind_gust": 0.2, "visibility": 0.3, "precip_rate": 0.3}
"""These vary so much within minutes and metres that the tolerance is this share of the reference, if more."""
_AT_ONCE_MINUTES, _NEAR_MINUTES, _BRIDGED_MINUTES = 5, 30, 65


def tolerance_at(reference: float, variable: Variable) -> float:
    return max(variable.tolerance, SHARES.get(variable.name, 0) * reference)


def error_of(observed: float, reference: float, variable: Variable) -> float:
    error = observed - reference
    return (error + 180) % 360 - 180 if variable.method == "angle" else error


def agrees(observed: float, reference: float, variable: Variable) -> bool:
    if variable.classes:
        return observed == reference
    if variable.name == "visibility" and variable.ceiling:
        # Most sensors show no more than this, however far one can see.
        observed, reference = min(observed, variable.ceiling), min(reference, variable.ceiling)
    rounding = variable.resolution / 100
    return abs(error_of(observed, reference, variable)) <= tolerance_at(reference, variable) + rounding


def value_at(
    readings: "pd.Series[float]", time: datetime, variable: Variable, *, complete: bool
) -> float | None:
    """What a sensor read at a time, from its readings in order of time. `complete`: no nearer one will come.

    It is a reading within five minutes; or else the line between the readings either side, an hour apart at
    most; or else a reading within half an hour.
    """
    if readings.empty:
        return None
    values = [float(variable.classes.index(one) if variable.classes else one) for one in readings]
    minutes: list[float] = [(at - time).total_seconds() / 60 for at in readings.index]
    away, nearest = min(zip(map(abs, minutes), values, strict=True))
    after = sum(offset < 0 for offset in minutes)
    if away > _AT_ONCE_MINUTES and 0 < after < len(values) and not variable.classes:
        span = minutes[after] - minutes[after - 1]
        if span <= _BRIDGED_MINUTES:
            change = error_of(values[after], values[after - 1], variable)
            value = values[after - 1] - change * minutes[after - 1] / span
            return value % 360 if variable.method == "angle" else value
    return nearest if away <= (_NEAR_MINUTES if complete else _AT_ONCE_MINUTES) else None
