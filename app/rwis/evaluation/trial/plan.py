"""The faults of `rwis trial`: at most one for each instrument, which breaks as a whole."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import cycle

import numpy as np

from rwis.evaluation.faults import (
    SCALE_STEP,
    SHAPES,
    Fault,
    follow_probe,
    seed_faults,
    with_gust,
)
from rwis.evaluation.trial.network import Network
from rwis.weather.grid import Grid
from rwis.weather.instruments import LOGGER, instrument_id
from rwis.weather.sensors import Sensors
from rwis.weather.variables import Variable

SIZES = (0.75, 5.0)
"""The least and the largest error, in tolerances."""
_SHARES = {"probe": 0.9, "pavement": 0.7}
_USUAL_SHARE = 0.35
"""Of each kind of instrument that is broken. Faults are spread over weeks, so most are sound at any time."""
_LOGGER_SHARE = 0.06
_MOISTURE = ("humidity", "dew_point")


@dataclass(frozen=True)
class Recipe:
    name: str
    shape: str
    days: tuple[int, int]
    sized: bool = False
    weight: int = 1
    only: tuple[str, ...] = ()
    """Variables; by default all that the shape applies to."""


RECIPES = (
    Recipe("offset", "step", (5, 14), sized=True, weight=4),
    Recipe("offset", "turned", (5, 14), sized=True, weight=2),
    Recipe("drift", "ages", (20, 35), sized=True, weight=3),
    Recipe("loose_contact", "loose_contact", (5, 14), only=("air_temp", "road_temp")),
    Recipe("overheats", "overheats", (7, 14)),
    Recipe("sluggish", "sluggish", (7, 14), only=("road_temp",)),
    Recipe("stuck", "frozen", (2, 6), only=("air_temp", "road_temp", "pressure", "wind_speed", "wind_dir")),
    Recipe("wrong_scale", "wrong_scale", (7, 14), sized=True, weight=2),
    Recipe("worn_bearing", "worn_bearing", (7, 14)),
    Recipe("never_reports", "never_reports", (14, 28), only=("precip_type",)),
    Recipe("always_rain", "always_rain", (5, 14)),
    Recipe("dirty_lens", "dirty_lens", (5, 14)),
    Recipe("always_dry", "always_dry", (14, 28)),
)
_LOGGER_RECIPES = (Recipe("frozen_logger", "frozen", (1, 3)), Recipe("late_clock", "late", (5, 14)))
_UNSIZED = 3.0
"""In tolerances: the strength of a fault that no one number describes."""


@dataclass(frozen=True)
class Breakage:
    recipe: Recipe
    fault: Fault
    """Of the element at fault; for a logger, of the sensor by which the station's health was judged."""
    instrument: str
    rows: list[int]
    """The sensors on which an alert counts as a catch."""
    tolerances: float

    @property
    def of_logger(self) -> bool:
        return self.recipe in _LOGGER_RECIPES


def size_of(tolerances: float, variable: Variable) -> float:
    """An error in the variable's unit; for a wind, the factor by which it is too high or too low."""
    return SCALE_STEP**tolerances if variable.method == "speed" else tolerances * variable.tolerance


def plan_faults(network: Network, rng: np.random.Generator) -> list[Breakage]:
    sensors = network.grid.sensors
    stations: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for row in np.flatnonzero(network.monitored).tolist():
        stations[sensors.stations[row]][instrument_id(sensors.ids[row])].append(row)
    planned, loggers = [], cycle(_LOGGER_RECIPES)
    for station, instruments in stations.items():
        if rng.random() < _LOGGER_SHARE:
            rows = [row for own in instruments.values() for row in own]
            lively = [row for row in rows if sensors.variables[row].name in SHAPES["late"].variables]
            recipe = next(loggers)
            planned.append(_first(network, f"{station}.{LOGGER}", rows, [(recipe, r) for r in lively], rng))
            continue
        for instrument, rows in instruments.items():
            if rng.random() < _SHARES.get(sensors.variables[rows[0]].instrument, _USUAL_SHARE):
                options = _options(sensors, rows)
                drawn = [options[place] for place in rng.permutation(len(options))[:3]]
                planned.append(_first(network, instrument, rows, drawn, rng))
    return [breakage for breakage in planned if breakage]


def break_instruments(grid: Grid, breakages: list[Breakage], seed: int) -> Grid:
    """A copy of the grid with the faults in it."""
    faults: list[Fault] = []
    for one in breakages:
        if one.of_logger:
            faults += [replace(one.fault, sensor=grid.sensors.ids[row]) for row in one.rows]
        else:
            faults += with_gust(one.fault, grid.sensors)
    seeded = seed_faults(grid, faults, seed)
    for one in breakages:
        if not one.of_logger:
            follow_probe(grid, seeded, one.fault)
    return seeded


def _options(sensors: Sensors, rows: list[int]) -> list[tuple[Recipe, int]]:
    """Only elements break: a gust follows the mean, and a dew point the humidity if there is one."""
    names = {sensors.variables[row].name: row for row in rows}
    derived = {"wind_gust", "dew_point"} if "humidity" in names else {"wind_gust"}
    return [
        (recipe, row)
        for name, row in names.items()
        for recipe in RECIPES
        if name not in derived and name in (recipe.only or SHAPES[recipe.shape].variables)
        for _ in range(recipe.weight)
    ]


def _first(
    network: Network,
    instrument: str,
    rows: list[int],
    options: Iterable[tuple[Recipe, int]],
    rng: np.random.Generator,
) -> Breakage | None:
    """The first of the options for which a healthy stretch is found."""
    for recipe, row in options:
        tolerances = float(np.exp(rng.uniform(*np.log(SIZES)))) if recipe.sized else _UNSIZED
        # Saturation would hide most of an error towards the wet side.
        sign = -1 if network.grid.sensors.variables[row].name in _MOISTURE else int(rng.choice([-1, 1]))
        hours = int(24 * rng.uniform(*recipe.days))
        if fault := network.place(row, recipe.shape, hours, sign * tolerances, rng):
            return Breakage(recipe, fault, instrument, rows, tolerances)
    return None
