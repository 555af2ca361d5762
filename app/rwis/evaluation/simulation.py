"""A simulated road weather network, for the demo, tests and benchmarks. It supports no accuracy claim."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from rwis.errors import InputError
from rwis.evaluation.faults import Fault, rounded, seed_faults
from rwis.evaluation.simulation_weather import Chance, Sites, weather
from rwis.weather.grid import Grid, hour_of
from rwis.weather.sensors import Floats, Mask, Sensors, sensor_id
from rwis.weather.stations import station_table
from rwis.weather.variables import VARIABLES, variable_of

Terrain = Literal["plains", "mountains"]
SOURCE = "simulated"
COLUMNS = (*VARIABLES, "road_temp_2")
TEN_COLUMNS = (
    "air_temp", "dew_point", "humidity", "road_temp", "road_temp_2",
    "wind_speed", "wind_dir", "visibility", "precip_type", "surface_state",
)  # fmt: skip
_PAVEMENT = ("road_temp", "road_temp_2", "subsurface_temp", "surface_state", "freeze_point", "grip")
_VISIBILITY_CEILING_M = {"rwis": 2000, "awos": 16093}
_SPIN_UP_HOURS = 120
_KM_PER_DEGREE = 111.2
_FAULTS = (
    # column, shape, size, hours before the end that it starts and stops
    ("air_temp", "step", 3.5, 96, 0),
    ("road_temp", "frozen", 0, 60, 0),
    ("wind_speed", "wrong_scale", -4, 132, 0),
    ("dew_point", "hiss", 6, 150, 84),
    ("visibility", "stuck_low", 0, 72, 0),
    ("road_temp_2", "creep", -3, 168, 0),
    ("humidity", "silence", 0, 30, 0),
    ("wind_dir", "turned", 3, 110, 0),
    ("precip_type", "always_rain", 0, 120, 0),
    ("pressure", "sentinel", 0, 100, 70),
)


@dataclass
class Simulated:
    stations: pd.DataFrame
    grid: Grid
    faults: list[Fault]

    @cached_property
    def readings(self) -> pd.DataFrame:
        """The grid as a readings table, on the hour, oldest first."""
        sensors, ids = self.grid.sensors, self.stations["station"]
        rows = {
            column: sensors.rows(sensor_id(station, column) for station in ids)
            for column in dict.fromkeys(sensors.columns)
        }
        reported = np.zeros((len(ids), self.grid.hours), bool)
        for row in rows.values():
            reported[row >= 0] |= ~np.isnan(self.grid.values[row[row >= 0]])
        hour, station = np.nonzero(reported.T)
        table: dict[str, Any] = {
            "station": ids.array.take(station),
            "time": pd.DatetimeIndex((self.grid.start + hour).astype("datetime64[h]"), tz=UTC).as_unit("us"),
        }
        for column, row in rows.items():
            variable = sensors.variables[row.max()]
            values = np.where(row[station] >= 0, self.grid.values[row[station], hour], np.nan)
            if variable.classes:
                places = np.nan_to_num(values, nan=-1).astype(np.intp)
                table[column] = pd.Series(variable.classes, dtype="str").array.take(places, allow_fill=True)
            else:
                table[column] = rounded(values.astype(np.float64), variable) + 0.0
        return pd.DataFrame(table, copy=False)


def simulate(
    stations: int = 24,
    hours: int = 45 * 24,
    end: datetime = datetime(2025, 2, 1, tzinfo=UTC),
    seed: int = 0,
    faults: bool = True,
    *,
    terrain: Terrain = "plains",
    spacing_km: float = 22.0,
    columns: Sequence[str] = COLUMNS,
    awos_share: float = 0.125,
    missing_share: float = 0.015,
) -> Simulated:
    """A network's readings for the `hours` up to and including the hour of `end`.

    `stations` counts the AWOS sites, which have no pavement sensors. The faults lie in the last
    week, or in the last quarter of a run under four weeks, each at a different station and at no
    more than half of the stations. The same arguments give the same network.
    """
    if stations < 1 or hours < 1:
        raise InputError("A simulation needs at least one station and one hour.")
    if unknown := sorted(set(columns) - set(COLUMNS)):
        raise InputError(f"Cannot simulate {', '.join(unknown)}; choose from {', '.join(COLUMNS)}.")
    rng = np.random.default_rng(seed)
    table, sites = _lay_out(stations, terrain, spacing_km, awos_share, rng)
    start = hour_of(end) + 1 - hours
    true = weather(sites, start - _SPIN_UP_HOURS, hours + _SPIN_UP_HOURS, rng)
    ceilings = table["kind"].map(_VISIBILITY_CEILING_M).to_numpy(np.float32)
    true["visibility"] = np.minimum(true["visibility"], ceilings[:, None])
    lost = rng.random((stations, hours), np.float32) < missing_share
    grid = _measure(table, {column: true[column][:, _SPIN_UP_HOURS:] for column in columns}, lost, start)
    listed = _list_faults(grid, table, rng) if faults else []
    return Simulated(table, seed_faults(grid, listed, seed) if listed else grid, listed)


def _lay_out(
    count: int, terrain: Terrain, spacing_km: float, awos_share: float, rng: np.random.Generator
) -> tuple[pd.DataFrame, Sites]:
    """Stations strung along east-west routes."""
    across = int(np.ceil(np.sqrt(1.4 * count)))
    route, stop = np.divmod(np.arange(count), across)
    km = spacing_km * (np.column_stack([stop, route]) + rng.uniform(-0.3, 0.3, (count, 2)))
    milepost = np.round((km[:, 0] + spacing_km) / 1.609344, 1)
    km -= km.mean(axis=0)
    lat = 45 + km[:, 1] / _KM_PER_DEGREE
    lon = -96 + km[:, 0] / (_KM_PER_DEGREE * np.cos(np.radians(lat)))
    mountains = terrain == "mountains"
    hollow = rng.beta(1.5, 2, count)
    relief = np.tanh(Chance(rng, km, 1).field(60, 1)[:, 0]) + 2 * (0.5 - hollow)
    elevation = np.round(1300 + 450 * relief if mountains else 300 + 45 * relief)
    awos = np.isin(np.arange(count), rng.permutation(count)[: int(awos_share * count)])
    digits = max(3, len(str(count)))
    table = pd.DataFrame({"lat": lat.round(4), "lon": lon.round(4), "elevation": elevation, "source": SOURCE})
    table["station"] = [f"SIM{number + 1:0{digits}}" for number in range(count)]
    table["kind"] = np.where(awos, "awos", "rwis")
    table["district"] = np.char.add(
        np.where(km[:, 1] > 0, "North", "South"), np.where(km[:, 0] > 0, "east", "west")
    )
    table["route"] = pd.Series([f"Route {10 * (number + 1)}" for number in route]).mask(awos)
    table["milepost"] = np.where(awos, np.nan, milepost)
    table["name"] = [
        f"Simulated airfield {number + 1}"
        if awos[number]
        else f"Simulated {road}, mile {milepost[number]:.0f}"
        for number, road in enumerate(table["route"])
    ]
    north, east, height, shelter = np.array([lat, lon, elevation, hollow], np.float32)[:, :, None]
    return station_table(table), Sites(km, north, east, height, shelter, 2.5 if mountains else 1.0)


def _measure(table: pd.DataFrame, true: dict[str, Floats], lost: Mask, start: int) -> Grid:
    fitted = {column: (table["kind"] == "rwis").to_numpy() | (column not in _PAVEMENT) for column in true}
    ids = {column: [sensor_id(name, column) for name in table["station"][fitted[column]]] for column in true}
    sensors = Sensors(sorted(sensor for some in ids.values() for sensor in some))
    values = np.empty((len(sensors), lost.shape[1]), np.float32)
    for column, series in true.items():
        reported = rounded(series, variable_of(column) or VARIABLES[column])
        values[sensors.rows(ids[column])] = np.where(lost, np.nan, reported)[fitted[column]]
    return Grid(sensors, start, values)


def _list_faults(grid: Grid, table: pd.DataFrame, rng: np.random.Generator) -> list[Fault]:
    monitored = table["station"][table["kind"] == "rwis"].to_list()
    chosen = [monitored[place] for place in rng.permutation(len(monitored))[: len(table) // 2]]
    squeeze = min(1, grid.hours / (4 * 168))
    planned = [plan for plan in _FAULTS if plan[0] in grid.sensors.columns]
    faults = [
        Fault(
            sensor_id(station, column),
            shape,
            grid.stop - int(since * squeeze),
            grid.stop - int(until * squeeze),
            size,
        )
        for station, (column, shape, size, since, until) in zip(chosen, planned, strict=False)
    ]
    return [fault for fault in faults if fault.start < fault.stop]
