"""Stored metric values, shown in the units that a reader wants."""

from dataclasses import dataclass, replace
from typing import Literal

from rwis.weather.variables import Variable

UnitSystem = Literal["metric", "us"]


@dataclass(frozen=True)
class Display:
    unit: str
    factor: float = 1.0
    zero: float = 0.0
    decimals: int = 1

    def value(self, metric: float) -> float:
        return metric * self.factor + self.zero

    def difference(self, metric: float) -> float:
        return metric * self.factor

    def text(self, shown: float) -> str:
        """A value or a difference that is already in this unit: "2.1 °C", "40°"."""
        space = "" if self.unit in ("", "°") else " "
        return f"{shown:z,.{self.decimals}f}{space}{self.unit}"

    def fine_text(self, shown: float) -> str:
        """With one more decimal where it would otherwise have a single digit to it, or none."""
        small = abs(shown) < 3 * 10**-self.decimals
        return replace(self, decimals=self.decimals + small).text(shown)


_METRIC_DECIMALS = {"%": 0, "°": 0, "m": 0, "": 2}
_US = {
    "°C": Display("°F", 1.8, 32),
    "m/s": Display("mph", 3600 / 1609.344),
    "hPa": Display("inHg", 1 / 33.863886, decimals=2),
    "m": Display("mi", 1 / 1609.344, decimals=2),
    "mm/h": Display("in/h", 1 / 25.4, decimals=2),
}


def display(variable: Variable, system: UnitSystem = "metric") -> Display:
    if system == "us" and variable.unit in _US:
        return _US[variable.unit]
    return Display(variable.unit, decimals=_METRIC_DECIMALS.get(variable.unit, 1))
