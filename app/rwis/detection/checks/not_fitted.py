"""An empty slot of a logger, which some feeds fill with a placeholder from the first day on."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from rwis.detection.checks.evidence import Evidence
from rwis.detection.checks.protocol import Check, Hour
from rwis.predictors.bundle import PerSensor
from rwis.weather.grid import Grid
from rwis.weather.instruments import instrument_id
from rwis.weather.sensors import Mask, Rows, Sensors

if TYPE_CHECKING:
    from rwis.detection.training.past import Past

_ZERO_KELVIN = (-273.3, -273.0)
"""In °C, however it was rounded. The Iowa Environmental Mesonet sends it for empty pavement slots."""
_ROAD_CONDITION_ZERO = "sensor fault"
"""Digitraffic's road condition 0, which a station without such a sensor sends too."""


@dataclass
class Service(PerSensor):
    worked: Mask
    """It has said something other than a placeholder, so that one would now be a fault."""


class NotFittedCheck(Check[Service]):
    """Raises nothing: it keeps such slots from the checks after it."""

    name, causes = "not_fitted", ()

    @classmethod
    def fresh(cls, count: int, hour: int) -> Service:
        return Service(np.zeros(count, bool))

    @classmethod
    def prime(cls, past: "Past") -> dict[str, NDArray[Any]]:
        earlier = past.daily.sensors.rows(past.grid.sensors.ids)
        had_means = (~np.isnan(past.daily.values)).any(axis=1)
        return {"worked": heard_from(past.grid).any(axis=1) | np.append(had_means, False)[earlier]}

    @cached_property
    def instruments(self) -> Rows:
        return _instruments(self.scene.sensors)

    def step(self, now: Hour) -> Evidence:
        worked, empty = self.memory.worked, np.zeros(len(now.seen), bool)
        if not worked.all():
            empty[[row for row, value in now.impossible.items() if _is_zero_kelvin(value)]] = True
            empty &= np.isnan(now.values)
            in_empty_slot = np.isin(self.instruments, self.instruments[empty & ~worked])
            for row, text in now.errors.items():
                empty[row] |= not now.seen[row] and (text == _ROAD_CONDITION_ZERO or in_empty_slot[row])
            said = now.seen.copy()
            said[list(now.errors)] = True
            worked |= said & ~empty
            now.errors = {row: text for row, text in now.errors.items() if worked[row]}
            now.impossible = {row: value for row, value in now.impossible.items() if worked[row]}
            now.passed_over = {row: value for row, value in now.passed_over.items() if worked[row]}
        now.not_fitted = ~worked
        return Evidence.none(len(worked))

    def forget(self, rows: Rows, hour: int) -> None:
        """A replacement that sends the placeholder is not connected, which is a fault."""


def heard_from(grid: Grid) -> Mask:
    """Sensors by hours: a reading came, or a device's error, and it was no placeholder."""
    empty = _is_zero_kelvin(grid.values)
    heard: Mask = ~np.isnan(grid.values) & ~empty
    instruments = _instruments(grid.sensors)
    in_empty_slot = np.isin(instruments, instruments[empty.any(axis=1) & ~heard.any(axis=1)])
    rows = grid.sensors.rows(sensor for sensor, _ in grid.errors).tolist()
    for row, ((_, hour), text) in zip(rows, grid.errors.items(), strict=True):
        if row >= 0 and hour >= grid.start and text != _ROAD_CONDITION_ZERO and not in_empty_slot[row]:
            heard[row, hour - grid.start] = True
    # Once a sensor has worked, a placeholder is a word from it like any other.
    heard |= empty & np.maximum.accumulate(heard, axis=1)
    return heard


def _is_zero_kelvin(value: Any) -> Any:
    return (value >= _ZERO_KELVIN[0]) & (value <= _ZERO_KELVIN[1])


def _instruments(sensors: Sensors) -> Rows:
    return np.unique([instrument_id(sensor) for sensor in sensors.ids], return_inverse=True)[1]
