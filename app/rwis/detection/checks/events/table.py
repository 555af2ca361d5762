"""The yes-or-no events that a sensor of rain, fog or road state is judged by, and how to read them off."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rwis.compiled import compiled
from rwis.weather.sensors import Floats
from rwis.weather.variables import VARIABLES

AMONG, ABOVE, BELOW, BELOW_CEILING, CHANGED = range(5)
LOWEST_CEILING_M = 1000.0
"""A visibility sensor that never reads this far is broken, not short-ranged."""
LAST, HAS_LAST, CEILING = range(MARK_MEMORY := 3)


@dataclass(frozen=True)
class Test:
    cause: str
    threshold: float
    """The evidence, in nats, that raises an alert at one false alert a year, before any training."""


@dataclass(frozen=True)
class Event:
    variable: str
    name: str
    rule: int
    prior: dict[str, float]
    """Log-odds per unit of each of `odds.FEATURES` that may speak about this event."""
    missed: Test | None
    phantom: Test | None = None
    limit: float = np.inf
    """For `CHANGED`, a reading may rest at or above it."""
    yes: tuple[str, ...] = ()
    no: tuple[str, ...] = ()
    """For `AMONG`: the classes that are the event and those that are not. Any other says nothing."""

    @property
    def key(self) -> str:
        return f"{self.variable}.{self.name}"

    @property
    def tests(self) -> tuple[Test | None, Test | None]:
        return self.missed, self.phantom

    @property
    def reading(self) -> tuple[float, float, float, float]:
        """The row that `mark` takes: the rule, its limit, and the two sets of classes as bits."""
        classes = VARIABLES[self.variable].classes
        yes, no = (sum(1 << classes.index(name) for name in names) for names in (self.yes, self.no))
        return self.rule, self.limit, yes, no


_NEIGHBOURS = {"base": -4.0, "near": 2.0, "wide": 1.0, "any": 3.0, "lately": 0.5}
_FALLING = _NEIGHBOURS | {"moist": 0.25, "wet_road": 0.5, "moistening": 0.5, "wetting": 0.5}
_ON_ROAD = _NEIGHBOURS | {"base": -3.0, "any": 2.0, "moist": 0.5, "falling": 0.5}
_SLIPPERY = _NEIGHBOURS | {"any": 2.0, "cold_road": 0.5, "falling": 0.5}
_CHANGING = {"base": -3.0, "near": 1.0, "wide": 1.0, "any": 1.5, "lately": 0.5}
_WET, _ICY = ("damp", "wet", "chemically_wet"), ("frost", "snow", "slush", "ice")

# A variable's first event also decides its expected value.
EVENTS = (
    Event("precip_type", "wet", AMONG, _FALLING,
          Test("misses_precipitation", 13), Test("phantom_precipitation", 45),
          yes=VARIABLES["precip_type"].classes[1:], no=("none",)),
    Event("precip_type", "snow", AMONG, {"base": -2.0, "near": 1.5, "wide": 2.0, "cold_air": 1.5},
          Test("snow_as_rain", 13), Test("rain_as_snow", 16), yes=("snow", "frozen"), no=("rain",)),
    Event("precip_rate", "wet", ABOVE, _FALLING | {"any": 2.5},
          Test("misses_precipitation", 15), Test("phantom_precipitation", 45), limit=0.05),
    Event("visibility", "poor", BELOW_CEILING, _NEIGHBOURS | {"saturated": 1.0},
          Test("misses_fog", 13), Test("phantom_fog", 40), limit=1800),
    Event("visibility", "nil", BELOW, _NEIGHBOURS, None, Test("blinded", 13), limit=20),
    Event("surface_state", "wet", AMONG, _ON_ROAD,
          Test("misses_wet_road", 200), Test("phantom_wet_road", 200), yes=_WET + _ICY, no=("dry",)),
    Event("surface_state", "icy", AMONG, _SLIPPERY,
          Test("misses_ice", 75), Test("phantom_ice", 200), yes=_ICY, no=("dry", *_WET)),
    Event("surface_state", "changed", CHANGED, _CHANGING, Test("stuck", 10)),
    Event("grip", "slippery", BELOW, _SLIPPERY,
          Test("misses_ice", 50), Test("phantom_ice", 130), limit=0.6),
    Event("grip", "changed", CHANGED, _CHANGING, Test("stuck", 20)),
    Event("freeze_point", "salted", BELOW, _ON_ROAD,
          Test("misses_salt", 200), Test("phantom_salt", 130), limit=-1),
    Event("freeze_point", "changed", CHANGED, _CHANGING, Test("stuck", 30), limit=-1),
)  # fmt: skip


@compiled
def mark(values: Floats, readings: NDArray[np.float64], memory: Floats) -> Floats:
    """1 where a row's reading is its event, 0 where it is not, and NaN where it does not say.

    Visibility is poor under the limit or a tenth below the sensor's own ceiling, whichever is lower.
    The ceiling is the most that two successive readings reached, so one wild value cannot lift it.
    """
    flags = np.full(values.shape, np.nan, np.float32)
    for row in range(len(values)):
        rule, limit, yes, no = readings[row]
        kept = memory[row]
        for hour, value in enumerate(values[row]):
            if np.isnan(value):
                continue
            if kept[HAS_LAST]:
                kept[CEILING] = max(kept[CEILING], min(value, kept[LAST]))
            changed = value != kept[LAST]
            if rule == AMONG:
                if (int(yes) | int(no)) >> int(value) & 1:
                    flags[row, hour] = int(yes) >> int(value) & 1
            elif rule == ABOVE:
                flags[row, hour] = value > limit
            elif rule == BELOW:
                flags[row, hour] = value < limit
            elif rule == BELOW_CEILING:
                flags[row, hour] = value < min(limit, 0.9 * max(kept[CEILING], LOWEST_CEILING_M))
            elif kept[HAS_LAST] and (changed or value < limit):
                flags[row, hour] = changed
            kept[LAST], kept[HAS_LAST] = value, 1
    return flags
