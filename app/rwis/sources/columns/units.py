"""Units as headers spell them, and their conversion to the stored ones."""

import re
import unicodedata
from contextlib import suppress
from functools import lru_cache
from typing import Literal

from rwis.errors import InputError

# By stored unit: Pint's name for a unit, and its spellings. The stored unit itself comes first.
_SPELLINGS = {
    "°C": {"degC": "c oc celsius celcius centigrade", "degF": "f of fahrenheit", "kelvin": "k kelvin"},
    "%": {"percent": "% pct percent perc %rh", "dimensionless": "fraction"},
    "m/s": {
        "m/s": "m/s ms mps ms1 m/sec meters/second metres/second meterspersecond metrespersecond",
        "km/hour": "km/h kmh kph kmph km/hr kmh1 kilometers/hour kilometres/hour",
        "mile/hour": "mph mi/h mi/hr miles/hour milesperhour",
        "knot": "kt kts kn knot knots",
    },
    "°": {"degree": "deg degs degree degrees t true n", "radian": "rad radians"},
    "hPa": {
        "hPa": "hpa mb mbar millibar millibars hectopascals",
        "Pa": "pa pascal pascals",
        "kPa": "kpa",
        "inHg": "inhg in inches incheshg",
        "mmHg": "mmhg",
    },
    "m": {
        "m": "m meter meters metre metres masl",
        "km": "km kilometers kilometres",
        "mile": "mi mile miles sm statutemiles",
        "ft": "ft feet foot",
        "nautical_mile": "nm nmi",
    },
    "mm/h": {
        "mm/hour": "mm/h mm/hr mmh mmph mmhr mm/hour mmh1",
        "inch/hour": "in/h in/hr inh inhr iph in/hour inches/hour inches/hr inch/hr",
        "cm/hour": "cm/h cm/hr",
        "mm/minute": "mm/min",
    },
    "": {"dimensionless": "fraction 01 mu coef koef coefficient", "percent": "% pct percent"},
}
_NAMES = {
    stored: {spelling: name for name, spellings in units.items() for spelling in spellings.split()}
    for stored, units in _SPELLINGS.items()
}
Quantity = Literal[
    "temperature", "wind", "pressure", "visibility", "precipitation", "direction", "humidity",
    "grip", "elevation",
]  # fmt: skip
QUANTITIES: dict[str, Quantity] = {
    "°C": "temperature", "m/s": "wind", "hPa": "pressure", "m": "visibility", "mm/h": "precipitation",
    "°": "direction", "%": "humidity", "": "grip",
}  # fmt: skip
"""The key in --units and in a mapping's [units] table, by stored unit."""
FACTOR = r"0[.,]0?1(?!\d)|1/100?(?!\d)|tenths?|hundredths?|tens|10['’]?s|10(?= ?(?:deg|°))"
"""What may stand before a unit, as in "0.1 °C" and "10s deg"."""
_SCALED = re.compile(rf"(?:in )?({FACTOR})(?: of)?(?: an?\b)?[ _*]*(.+)")

_TERM = r"[^\W\d]{1,20}(?:(?:\^|\*\*)-?\d)?"
_EXPRESSION = re.compile(rf"{_TERM}(?: ?[/* ] ?{_TERM}){{0,3}}")


def spelled(text: str, stored: str) -> str | None:
    """Pint's name for a common spelling of a unit that converts to `stored`."""
    if scaled := _SCALED.fullmatch(text.strip().lower()):
        word, unit = scaled[1], None if _SCALED.match(scaled[2]) else spelled(scaled[2], stored)
        factor = "0.01" if re.search("01|100|hun", word) else "10" if re.match("10|tens", word) else "0.1"
        return unit and f"{factor} {unit}"
    key = re.sub(r"[^a-z0-9/%]", "", unicodedata.normalize("NFKC", text).lower().replace("°", "deg"))
    names = _NAMES[stored]
    return names.get(key) or names.get(re.sub(r"^a?(degrees?|degs?|grad)", "", key))


def unit_name(text: str, stored: str) -> str:
    """Pint's name for any unit that converts to `stored`."""
    name = spelled(text, stored) or text.strip()
    conversion(name, stored)
    return name


@lru_cache(maxsize=256)
def conversion(name: str | None, stored: str) -> tuple[float, float]:
    """The factor and then the offset that turn a value in this unit into the stored one."""
    target = next(iter(_SPELLINGS[stored]))
    if name is None or name == target:
        return 1.0, 0.0
    if scaled := re.fullmatch(r"(0\.0?1|10) (\D.*)", name):
        factor, offset = conversion(scaled[2], stored)
        return float(scaled[1]) * factor, offset
    import pint  # It takes about half a second to load, which a file in stored units never pays.

    with suppress(pint.PintError, ValueError, TypeError):
        if _EXPRESSION.fullmatch(name):
            zero, far = (float(pint.Quantity(value, name).m_as(target)) for value in (0.0, 1000.0))
            return (far - zero) / 1000, zero
    raise InputError(f"{name[:40]!r} is not a unit that converts to {stored or 'a plain number'}")
