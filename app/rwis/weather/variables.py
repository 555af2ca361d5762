"""Every fact about a measured variable, in one table.

A readings table has `station`, `time` (UTC) and one column per sensor: the variable's name, with
`_2`, `_3`... for further sensors of a kind. Numbers are in the variable's unit and categories are
its class names; a missing reading is null. Beside a column may stand `<column>_text`, the
provider's own wording, and `<column>_error`, the fault that the device reports about itself.
"""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

TEXT_SUFFIX = "_text"
ERROR_SUFFIX = "_error"

Method = Literal["level", "speed", "angle", "events"]
"""How a sensor is compared with its neighbours: by difference, by difference and ratio, around the
compass, or (for what is mostly absent, such as rain or fog) by when it reports something."""

Instrument = Literal[
    "probe", "pavement", "subsurface", "barometer", "anemometer", "vane", "weather", "logger"
]
"""What a technician replaces. The logger is the station as a whole: its clock, power, link and record."""


@dataclass(frozen=True)
class Variable:
    name: str
    label: str
    instrument: Instrument
    unit: str
    method: Method
    low: float = 0.0
    high: float = 0.0
    """`low` and `high` bound what is physically possible at a roadside."""
    resolution: float = 1.0
    tolerance: float = 1.0
    """About the least error that is worth a visit. Fault sizes and severities are multiples of it."""
    lapse_per_km: float = 0.0
    """The usual change with 1 km of height."""
    ceiling: float | None = None
    """A value where a healthy sensor may rest. A visibility sensor's own ceiling may be lower."""
    stuck_hours: int | None = None
    """Hours without any change that no weather explains; None where long flat runs are normal."""
    colocated: tuple[str, ...] = ()
    """Variables that other instruments of the station measure, and that share its local weather."""
    partner: str | None = None
    """The variable that its readings are read with: a dew point and the air give the humidity."""
    classes: tuple[str, ...] = ()
    """Category names. The grid holds a category as its place in this tuple."""
    more: str = "higher"
    less: str = "lower"
    least_drift: float | None = None
    """The least error that is told from a site's seasons over weeks; None where daily means are not kept."""


_AROUND_A_PROBE = ("road_temp", "wind_speed", "pressure")
_TABLE = (
    Variable("air_temp", "air temperature", "probe", "°C", "level", -60, 57, 0.1, 1.0, -6.5, stuck_hours=18,
             colocated=_AROUND_A_PROBE, more="warmer", less="colder", least_drift=0.8),
    Variable("dew_point", "dew point", "probe", "°C", "level", -60, 36, 0.1, 1.2, -2.0, stuck_hours=18,
             colocated=_AROUND_A_PROBE, partner="air_temp", least_drift=1.2),
    Variable("road_temp", "road temperature", "pavement", "°C", "level", -55, 80, 0.1, 1.4, -6.5,
             stuck_hours=18, colocated=("air_temp", "dew_point"), more="warmer", less="colder",
             least_drift=1.4),
    Variable("subsurface_temp", "subsurface temperature", "subsurface", "°C", "level", -40, 60, 0.1, 2.0,
             -5.0, more="warmer", less="colder", least_drift=3),
    Variable("humidity", "humidity", "probe", "%", "level", 1, 104, 1, 7.0, ceiling=100, stuck_hours=36,
             colocated=_AROUND_A_PROBE, least_drift=6),
    Variable("wind_speed", "wind speed", "anemometer", "m/s", "speed", 0, 70, 0.1, 1.2, stuck_hours=18,
             colocated=("air_temp", "pressure"), partner="wind_gust", least_drift=0.5),
    Variable("wind_gust", "wind gust", "anemometer", "m/s", "speed", 0, 90, 0.1, 1.8, stuck_hours=18,
             colocated=("air_temp", "pressure"), partner="wind_speed", least_drift=0.9),
    Variable("wind_dir", "wind direction", "vane", "°", "angle", 0, 360, 1, 30.0, more="clockwise",
             less="anticlockwise", partner="wind_speed"),
    Variable("pressure", "pressure", "barometer", "hPa", "level", 550, 1090, 0.1, 1.5, stuck_hours=24,
             colocated=("air_temp", "wind_speed"), least_drift=0.7),
    Variable("visibility", "visibility", "weather", "m", "events", 0, 200_000, 1, 500.0, ceiling=2000),
    Variable("precip_rate", "precipitation rate", "weather", "mm/h", "events", 0, 400, 0.1, 0.5),
    Variable("freeze_point", "freeze point", "pavement", "°C", "events", -60, 1, 0.1, 2.0),
    Variable("grip", "grip", "pavement", "", "events", 0, 1, 0.01, 0.15),
    Variable("precip_type", "precipitation type", "weather", "", "events",
             classes=("none", "rain", "snow", "mixed", "frozen", "unidentified")),
    Variable("surface_state", "surface state", "pavement", "", "events",
             classes=("dry", "damp", "wet", "chemically_wet", "frost", "snow", "slush", "ice")),
)  # fmt: skip
VARIABLES = {variable.name: variable for variable in _TABLE}

_COLUMN = re.compile(r"(?P<name>[a-z_]+?)(_([2-9]|[1-9][0-9]))?")


@lru_cache(maxsize=4096)
def variable_of(column: str) -> Variable | None:
    """The variable that a column such as `road_temp_2` measures; None for any other name."""
    match = _COLUMN.fullmatch(column)
    return VARIABLES.get(match["name"]) if match else None


def column_label(column: str) -> str:
    """`road_temp_2` as a person says it: "road temperature 2"."""
    variable = variable_of(column)
    if variable is None:
        return column
    return variable.label + column.removeprefix(variable.name).replace("_", " ")
