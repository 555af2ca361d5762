"""Sensor ids, and the facts of many sensors as arrays."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rwis.weather.variables import VARIABLES, Variable, variable_of

Floats = NDArray[np.float32]
Rows = NDArray[np.intp]
Mask = NDArray[np.bool_]


def sensor_id(station: str, column: str) -> str:
    return f"{station}.{column}"


def split_id(sensor: str) -> tuple[str, str]:
    """The station and the column. A station's id may itself hold dots."""
    station, _, column = sensor.rpartition(".")
    return station, column


class Sensors:
    """An ordered set of sensors. Row i of any array about them belongs to `ids[i]`."""

    def __init__(self, ids: Iterable[str]) -> None:
        self.ids = list(ids)
        self._facts: dict[str, Floats] = {}
        self._beside: dict[str, Rows] = {}

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def stations(self) -> list[str]:
        return [split_id(sensor)[0] for sensor in self.ids]

    @cached_property
    def columns(self) -> list[str]:
        return [split_id(sensor)[1] for sensor in self.ids]

    @cached_property
    def variables(self) -> list[Variable]:
        return [variable_of(column) or VARIABLES[column] for column in self.columns]

    @cached_property
    def variable_codes(self) -> Rows:
        """Each sensor's variable, as its place in `VARIABLES`."""
        places = {name: place for place, name in enumerate(VARIABLES)}
        return np.array([places[variable.name] for variable in self.variables], np.intp)

    @cached_property
    def station_ids(self) -> list[str]:
        """Each once, in the order of `station_codes`."""
        return list(dict.fromkeys(self.stations))

    @cached_property
    def station_codes(self) -> Rows:
        """A number that the sensors of one station share."""
        return pd.factorize(np.array(self.stations, object))[0]

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {sensor: row for row, sensor in enumerate(self.ids)}

    def rows(self, ids: Iterable[str]) -> Rows:
        """Where these sensors are; -1 for one that is not here."""
        return np.array([self._rows.get(sensor, -1) for sensor in ids], np.intp)

    def at_station(self, station: str) -> Rows:
        return np.array(self._by_station.get(station, ()), np.intp)

    @cached_property
    def _by_station(self) -> dict[str, list[int]]:
        rows: dict[str, list[int]] = {}
        for row, station in enumerate(self.stations):
            rows.setdefault(station, []).append(row)
        return rows

    def among(self, ids: Iterable[str]) -> "Sensors":
        """Those of the ids that are here, each once."""
        return Sensors(sensor for sensor in dict.fromkeys(ids) if sensor in self._rows)

    def beside(self, column: str) -> Rows:
        """For each sensor, the row of its station's `column`; -1 where the station has none."""
        if column not in self._beside:
            of_station = np.full(len(self), -1, np.intp)
            rows = np.flatnonzero(self._column_names == column)
            of_station[self.station_codes[rows]] = rows
            self._beside[column] = of_station[self.station_codes]
        return self._beside[column].copy()

    @cached_property
    def _column_names(self) -> NDArray[np.str_]:
        return np.array(self.columns, str)

    def measuring(self, *names: str) -> Mask:
        return np.array([name in names for name in VARIABLES])[self.variable_codes]

    def compared_by(self, *methods: str) -> Mask:
        return np.array([v.method in methods for v in VARIABLES.values()])[self.variable_codes]

    def fact(self, name: str) -> Floats:
        """A numeric field of each sensor's variable; NaN where it has none."""
        if name not in self._facts:
            values = np.array([getattr(variable, name) for variable in VARIABLES.values()], np.float32)
            self._facts[name] = values[self.variable_codes]
        return self._facts[name]


def take_rows(values: Floats, rows: Rows) -> Floats:
    """`values[rows]`, with NaN where a row is -1."""
    if not len(values):
        return np.full((*rows.shape, *values.shape[1:]), np.nan, np.float32)
    taken = values[rows].astype(np.float32, copy=False)
    taken[rows < 0] = np.nan
    return taken
