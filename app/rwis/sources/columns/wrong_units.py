"""Units that nothing states, and values that cannot be in the unit they were taken to be in.

One sensor that reads 90 °C is broken. A network whose sensors all do is reporting Fahrenheit.
No message proposes one unit: only the user knows which is true.
"""

from collections.abc import Sequence
from datetime import timedelta

import numpy as np
import pandas as pd

from rwis.errors import InputError
from rwis.sources.columns.sensor import Column, unit_rule
from rwis.sources.columns.units import QUANTITIES

NETWORK = 3
"""So many stations are not all broken in the same way."""
_SPELL = timedelta(hours=10)
"""Fog under 50 m, or a wind that stays between 0° and 36°, hardly lasts longer."""
_USUAL = {
    "temperature": "C, F, K, or 0.1C for tenths", "wind": "m/s, km/h, mph or kt", "grip": "fraction or %",
    "pressure": "hPa, Pa, kPa or inHg", "visibility": "m, km, mi or ft", "precipitation": "mm/h or in/h",
    "direction": "deg, or 10deg for tens", "humidity": "% or fraction", "elevation": "m or ft",
}  # fmt: skip
# By stored unit: other units, and the span of ordinary weather in each.
_RIVALS: dict[str, dict[str, tuple[float, float]]] = {
    "°C": {"Fahrenheit": (-40, 175), "kelvin": (220, 350), "tenths of a degree": (-400, 450)},
    "hPa": {"inHg": (20, 32), "kPa": (65, 108), "tenths of a hPa": (6500, 10_800), "Pa": (65_000, 108_000)},
    "%": {"fractions of 1": (0.02, 1)},
    "": {"percent": (2, 100)},
}
# By variable: the largest value that another unit gives, what that shows, and that unit.
_TOO_SMALL = {
    "visibility": (50, "is under 50 m at every station", "miles or km"),
    "wind_dir": (36, "never passes 36", "tens of degrees"),
}


def state_units(quantities: Sequence[str]) -> str:
    """The option that settles these quantities, and the mapping's equivalent."""
    option = ",".join(f"{quantity}=UNIT" for quantity in quantities)
    keys = ", ".join(f'{quantity} = "UNIT"' for quantity in quantities)
    usual = "; ".join(f"{quantity}: {_USUAL[quantity]}" for quantity in quantities)
    return f"give --units {option}, or put {keys} under [units] in a mapping file ({usual})"


def check_settled(readings: pd.DataFrame, columns: Sequence[Column]) -> None:
    bare = [c for c in columns if c.numeric and c.unit is None and c.rule.to in readings]
    if units := dict.fromkeys(c.variable.unit for c in bare if c.unsettled and readings[c.rule.to].count()):
        # Columns under our own names are shown too, since the option holds for them as well.
        shown = ", ".join(
            f"{c.name!r} ({', '.join(f'{value:g}' for value in readings[c.rule.to].dropna().unique()[:3])})"
            for c in bare
            if c.variable.unit in units and readings[c.rule.to].count()
        )
        raise InputError(
            f"no unit is stated for {shown}; {state_units([QUANTITIES[unit] for unit in units])}. "
            "A column in a unit of its own takes it in its name, in brackets"
        )


def check_values(readings: pd.DataFrame, columns: Sequence[Column], alone: bool) -> None:
    """`alone`: nothing else speaks for the unit, so that even one or two stations are doubted."""
    doubted = {c.rule.to: c for c in columns if c.numeric and not c.rule.unit and c.rule.to in readings}
    for column in doubted.values():
        _check_range(readings, column, alone)
        if column.unit is None and column.variable.name in _TOO_SMALL:
            _check_spread(readings, column, alone)
    if "humidity" in readings and {"air_temp", "dew_point"} <= {n for n in doubted if not doubted[n].unit}:
        _check_humidity(readings.head(5000), doubted["air_temp"])


def _check_range(readings: pd.DataFrame, column: Column, alone: bool) -> None:
    """Impossible values that would be ordinary weather in another unit."""
    variable, values = column.variable, readings[column.rule.to].to_numpy()
    impossible = (values < variable.low) | (values > variable.high)
    rivals = _RIVALS.get(variable.unit, {}) if np.count_nonzero(impossible) >= NETWORK else {}
    for low, high in rivals.values():
        raw, seen = (values - column.conversion[1]) / column.conversion[0], ~np.isnan(values)
        fits = (raw >= low) & (raw <= high)
        odd = impossible & fits
        if len(np.unique(raw[odd])) < 2 or (not alone and readings["station"][odd].nunique() < NETWORK):
            continue
        shares = pd.Series(odd[seen]).groupby(readings["station"].array[seen]).mean()
        network = (shares > 0.02).sum() >= max(NETWORK, (len(shares) + 1) / 2)
        # Too few stations to outvote a broken one, so nearly every value must fit the other unit.
        few = alone and len(shares) < NETWORK and column.unit is None and shares.min() > 0.5
        if network or (few and fits[seen].all()):
            typical = np.median(raw[odd])
            likely = " or ".join(rival for rival, span in rivals.items() if span[0] <= typical <= span[1])
            raise _refusal(column, f"has values such as {typical:g} at most stations", likely)


def _check_spread(readings: pd.DataFrame, column: Column, alone: bool) -> None:
    """Possible values that stay too small for too long, or in too many places."""
    variable, values = column.variable.name, readings[column.rule.to]
    top, evidence, likely = _TOO_SMALL[variable]
    if np.count_nonzero(values > top) > 0.01 * values.count() or (values > 0).sum() < 10:
        return
    seen = readings[values.notna()]
    lasting = alone and seen["time"].max() - seen["time"].min() >= _SPELL and values.nunique() > 3
    widespread = len(seen) >= 50 and seen["station"].nunique() >= NETWORK
    # A wind from one quarter can be widespread, and under our own name it is in degrees.
    if (lasting or widespread) if variable == "visibility" else (lasting and column.name != column.rule.to):
        raise _refusal(column, evidence, likely)


def _check_humidity(readings: pd.DataFrame, air: Column) -> None:
    """A winter's Fahrenheit passes for a summer's Celsius, but the humidity fits only one of them."""
    rows = readings[readings["air_temp"].between(-60, 130) & readings["dew_point"].between(-60, 130)]
    rows = rows[rows["humidity"].between(10, 95)]

    def misfit(factor: float, zero: float) -> float:
        # The Magnus formula, with the constants of Alduchov and Eskridge (1996).
        dew, dry = ((rows[name] - zero) / factor for name in ("dew_point", "air_temp"))
        humidity = 100 * np.exp(17.625 * (dew / (243.04 + dew) - dry / (243.04 + dry)))
        return float(np.median(np.abs(humidity - rows["humidity"])))

    enough = len(rows) >= 20 and rows["station"].nunique() >= NETWORK
    if enough and misfit(1, 0) > max(2.5, 4 * misfit(1.8, 32)):
        raise _refusal(air, "and the dew point do not give the humidity in °C", "Fahrenheit")


def _refusal(column: Column, evidence: str, likely: str) -> InputError:
    fix = state_units([QUANTITIES[column.variable.unit]])
    if column.unit:
        fix = f"correct the unit that was stated, or {unit_rule(column)}"
    return InputError(f"{column.name!r} {evidence}, so it seems to be in {likely}; {fix}")
