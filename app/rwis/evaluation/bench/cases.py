"""The sensors that the bench evaluates, each with the readings that its models may use."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rwis.errors import InputError
from rwis.evaluation.bench.plan import EVALUATED, USUAL_VARIABLES, Plan
from rwis.predictors.chosen import LEAST_HOURS
from rwis.predictors.sites import extra_rows, site_sets
from rwis.weather.grid import Grid, possible
from rwis.weather.neighbours import best_fitting, nearest, places
from rwis.weather.sensors import Floats, Rows, Sensors, take_rows
from rwis.weather.variables import Variable

_CANDIDATES = 24
_LEAST_VARIETY = 0.01
"""A drawn sensor must spend this share of its hours away from its commonest value."""


@dataclass
class Case:
    sensor: str
    variable: Variable
    sites: list[str]
    """The other sites' stations, best first."""
    series: Floats
    """The target and then the other sites, by hours."""
    extra: Floats
    extra_names: list[str]
    hours: Rows
    """The samples: columns in which the target and another site both reported."""
    around: Grid
    place: NDArray[np.float64]
    """Every sensor of the stations nearby, and where each stands, for the default regression."""


def choose_cases(grid: Grid, stations: pd.DataFrame, plan: Plan) -> tuple[list[Case], list[str]]:
    """The cases, and a note on each usual variable that had none. What was asked for by name must work."""
    network = _Network(grid, stations, plan)
    cases, notes = [network.case(network.row(sensor)) for sensor in dict.fromkeys(plan.sensors)], []
    named = {case.variable.name for case in cases}
    for variable in dict.fromkeys(plan.variables or (() if plan.sensors else USUAL_VARIABLES)):
        try:
            cases += [] if variable in named else network.sample(variable)
        except InputError as error:
            if plan.variables:
                raise
            notes.append(str(error))
    if not cases:
        raise InputError(" ".join(["Nothing to evaluate; name other variables with --variable.", *notes]))
    return cases, notes


class _Network:
    def __init__(self, grid: Grid, stations: pd.DataFrame, plan: Plan) -> None:
        self.grid, self.sensors, self.plan = grid, grid.sensors, plan
        self.values, self.place = possible(grid.values, grid.sensors), places(grid.sensors, stations)
        self.references = set(stations.loc[stations["kind"] == "awos", "station"])

    def row(self, sensor: str) -> int:
        row = int(self.sensors.rows([sensor])[0])
        if row < 0:
            raise InputError(f"There are no readings of {sensor!r}. A sensor's id is like MN065.air_temp.")
        if self.sensors.variables[row].name not in EVALUATED:
            raise InputError(f"{sensor} cannot be evaluated; the variables are {', '.join(EVALUATED)}.")
        return row

    def sample(self, variable: str) -> list[Case]:
        """Monitored sensors drawn by the seed; those with at least the median count of readings first."""
        rows = np.flatnonzero(self.sensors.measuring(variable))
        rows = rows[np.array([self.sensors.stations[row] not in self.references for row in rows], bool)]
        if not len(rows):
            raise InputError(f"No monitored station reports {variable}.")
        rows = np.random.default_rng(self.plan.seed).permutation(rows)
        reported = (~np.isnan(self.values[rows])).sum(axis=1)
        cases: list[Case] = []
        reason = "Its readings hardly ever change."
        for row in rows[np.argsort(reported < np.median(reported), kind="stable")]:
            if len(cases) < self.plan.sample and _varies(self.values[row]):
                try:
                    cases.append(self.case(row))
                except InputError as error:
                    reason = str(error)
        if not cases:
            raise InputError(f"No {variable} sensor can be evaluated. {reason}")
        return sorted(cases, key=lambda case: case.sensor)

    def case(self, row: int) -> Case:
        sensors, settings, target = self.sensors, self.plan.predictors, np.array([row])
        sensor, variable = sensors.ids[row], sensors.variables[row]
        nearby = nearest(sensors, self.place, _CANDIDATES, target)[0]
        nearby = nearby[nearby >= 0]
        neighbours = np.full((len(sensors), len(nearby)), -1, np.intp)
        neighbours[row] = self._ranked(row, nearby) if variable.method != "events" else nearby
        rows = site_sets(sensors, target, neighbours, settings)[0]
        rows = rows[rows >= 0]
        if len(rows) < 2:
            raise InputError(
                f"{sensor} has no neighbours: give the stations' lat and lon, or name its sites."
            )
        series = self.values[rows]
        hours = np.flatnonzero(~np.isnan(series[0]) & ~np.isnan(series[1:]).all(axis=0))
        needed = LEAST_HOURS * (self.plan.fold_count("time") + 1)
        if len(hours) < needed:
            raise InputError(f"{sensor} shares {len(hours)} hours with its neighbours, and needs {needed}.")
        extras = settings.extra_inputs.get(variable.name, ())
        local = np.flatnonzero(np.isin(sensors.station_codes, sensors.station_codes[[row, *nearby]]))
        return Case(
            sensor,
            variable,
            sites=[sensors.stations[other] for other in rows[1:]],
            series=series,
            extra=take_rows(self.values, extra_rows(sensors, rows[None], extras)[0]),
            extra_names=[f"{name} at {site}" for name in extras for site in ("target", "site 1")],
            hours=hours,
            around=Grid(Sensors(sensors.ids[other] for other in local), self.grid.start, self.values[local]),
            place=self.place[local],
        )

    def _ranked(self, row: int, nearby: Rows) -> Rows:
        """By nearness and by fit over the target's first hours, which no time-ordered fold tests."""
        reported = np.flatnonzero(~np.isnan(self.values[row]))
        early = reported[: len(reported) // (self.plan.fold_count("time") + 1)]
        candidates = np.arange(1, len(nearby) + 1)[None]
        order = best_fitting(self.values[[row, *nearby]][:, early], candidates, len(nearby))[0]
        return np.asarray(nearby[order - 1])


def _varies(values: Floats) -> bool:
    counts = np.unique(values[~np.isnan(values)], return_counts=True)[1]
    return bool(len(counts) and counts.max() <= (1 - _LEAST_VARIETY) * counts.sum())
