"""Which sensors get which fault, and when."""

from collections.abc import Iterator
from itertools import cycle

import numpy as np
from rwis.evaluation.faults import SHAPES, Fault, with_gust
from rwis.evaluation.trial.network import Network

LADDER_SIZES = (0.5, 1.0, 1.5, 2.0, 3.0, 4.0)
LADDER_SHAPES = ("step", "wrong_scale", "turned")
_WEEK = 168
_LEFT_OUT = ("silence", "ages")
"""No wrong reading; and a drift that takes longer than these faults last."""


def mixed(network: Network, rng: np.random.Generator) -> list[Fault]:
    """Every shape in turn, on half of the sensors: 1.5 to 5 tolerances either way, for 2 to 21 days."""
    faults = []
    for variable, rows in _by_variable(network, rng):
        names = [
            name for name, shape in SHAPES.items() if variable in shape.variables and name not in _LEFT_OUT
        ]
        for row, shape in zip(rows[: len(rows) // 2], cycle(rng.permutation(names).tolist())):
            size = rng.choice([-1, 1]) * np.exp(rng.uniform(np.log(1.5), np.log(5)))
            faults += _place(network, row, shape, int(rng.integers(48, 3 * _WEEK)), float(size), rng)
    return faults


def ladder(network: Network, rng: np.random.Generator) -> list[Fault]:
    """A week of plain bias on every monitored sensor, at each of `LADDER_SIZES` in turn."""
    faults = []
    for variable, rows in _by_variable(network, rng):
        for shape in (name for name in LADDER_SHAPES if variable in SHAPES[name].variables):
            for row, size in zip([row for row in rows if network.monitored[row]], cycle(LADDER_SIZES)):
                faults += _place(network, row, shape, _WEEK, size * int(rng.choice([-1, 1])), rng)
    return faults


def _by_variable(network: Network, rng: np.random.Generator) -> Iterator[tuple[str, list[int]]]:
    sensors = network.grid.sensors
    for variable in sorted({variable.name for variable in sensors.variables} - {"wind_gust"}):
        yield variable, rng.permutation(np.flatnonzero(sensors.measuring(variable))).tolist()


def _place(
    network: Network, row: int, shape: str, hours: int, size: float, rng: np.random.Generator
) -> list[Fault]:
    fault = network.place(row, shape, hours, size, rng)
    return [] if fault is None else with_gust(fault, network.grid.sensors)
