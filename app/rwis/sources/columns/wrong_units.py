"""Values that cannot be in the unit they were taken to be in.

One sensor that reads 90 °C is broken. A network whose sensors all do is reporting Fahrenheit.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from rwis.errors import InputError
from rwis.sources.columns.sensor import Column
from rwis.sources.columns.units import QUANTITIES, US_UNITS

NETWORK = 3
"""So many stations are not all broken in the same way."""

# By stored unit: another unit, and the span of ordinary weather in it.
_RIVALS = {
    "°C": (("°F", -40, 175), ("K", 220, 350)),
    "hPa": (("inHg", 20, 32), ("kPa", 65, 108), ("Pa", 65_000, 108_000)),
    "%": (("fraction", 0.02, 1),),
    "": (("%", 2, 100),),
}


def check_stated(columns: Sequence[Column]) -> None:
    """Beside "Air Temp (°F)", a bare "Wind Speed" is hardly in m/s, and could be in mph or knots."""
    american = next((column for column in columns if column.unit in US_UNITS), None)
    for column in columns if american else ():
        bare = column.numeric and column.unit is None and column.variable.unit in QUANTITIES
        if american and bare and column.name != column.rule.to:
            raise InputError(
                f"{american.name!r} is in {american.unit}, but {column.name!r} states no unit; "
                + _fix(column, "...")
            )


def check_values(readings: pd.DataFrame, columns: Sequence[Column], alone: bool) -> None:
    """`alone`: nothing else speaks for the unit, so that even one or two stations are doubted."""
    doubted = {c.rule.to: c for c in columns if c.numeric and not c.vouched and c.rule.to in readings}
    for name, column in doubted.items():
        variable, values = column.variable, readings[name].to_numpy()
        impossible = (values < variable.low) | (values > variable.high)
        for rival, low, high in _RIVALS.get(variable.unit, ()) if impossible.any() else ():
            telling = impossible & (values >= low) & (values <= high)
            if telling.sum() < NETWORK or len(np.unique(values[telling])) < 2:
                continue
            seen = ~np.isnan(values)
            shares = pd.Series(telling[seen]).groupby(readings["station"].array[seen]).mean()
            network = (shares > 0.02).sum() >= max(NETWORK, (len(shares) + 1) / 2)
            # Too few stations to outvote a broken one, so nearly every value must fit the other unit.
            few = alone and len(shares) < NETWORK and column.unit is None and shares.min() > 0.5
            if network or (few and ((values[seen] >= low) & (values[seen] <= high)).all()):
                raise _refusal(
                    column, rival, f"has values such as {np.median(values[telling]):g} at most stations"
                )
        if variable.name == "visibility" and column.unit is None:
            seen = values >= 0
            if (
                seen.sum() >= 50
                and 0 < np.quantile(values[seen], 0.99) <= 50
                and _is_network(readings["station"][seen])
            ):
                raise _refusal(column, "mi", "is under 50 m at every station", "miles or km")
    if {"air_temp", "dew_point"} <= doubted.keys() and "humidity" in readings:
        _check_humidity(readings.head(5000), doubted["air_temp"])


def _check_humidity(readings: pd.DataFrame, air: Column) -> None:
    """A winter's Fahrenheit passes for a summer's Celsius, but the humidity fits only one of them."""
    rows = readings[readings["air_temp"].between(-60, 130) & readings["dew_point"].between(-60, 130)]
    rows = rows[rows["humidity"].between(10, 95)]
    if len(rows) < 20 or not _is_network(rows["station"]):
        return

    def misfit(factor: float, zero: float) -> float:
        # The Magnus formula, with the constants of Alduchov and Eskridge (1996).
        dew, dry = ((rows[name] - zero) / factor for name in ("dew_point", "air_temp"))
        humidity = 100 * np.exp(17.625 * (dew / (243.04 + dew) - dry / (243.04 + dry)))
        return float(np.median(np.abs(humidity - rows["humidity"])))

    if misfit(1, 0) > max(2.5, 4 * misfit(1.8, 32)):
        raise _refusal(air, "°F", "and the dew point do not give the humidity in °C")


def _is_network(stations: "pd.Series[str]") -> bool:
    return stations.nunique() >= NETWORK


def _refusal(column: Column, unit: str, evidence: str, spoken: str | None = None) -> InputError:
    spoken = spoken or {"°F": "Fahrenheit", "K": "kelvin", "fraction": "fractions of 1"}.get(unit, unit)
    return InputError(f"{column.name!r} {evidence}, so it seems to be in {spoken}; {_fix(column, unit)}")


def _fix(column: Column, unit: str) -> str:
    quantity = QUANTITIES.get(column.variable.unit)
    if quantity and column.unit is None:
        mapped = f'put {quantity} = "{unit}" under [units]'
    else:
        mapped = f'put "{column.name}" = {{ to = "{column.rule.to}", unit = "{unit}" }} under [columns]'
    return f"state the true unit in the header, in brackets, or {mapped} in a mapping file"
