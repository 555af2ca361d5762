"""What the baseline would have said in each hour of its history."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rwis.predictors.neighbours.spread import NEIGHBOUR_ERROR_HOURS
from rwis.weather.sensors import Floats, Rows, take_rows


class Hindcast:
    """It is much of training's memory, so it holds only `rows`, in half precision where that is enough."""

    def __init__(self, rows: Rows, sensors: int, hours: int) -> None:
        self.places = np.full(sensors + 1, -1, np.intp)  # The last is for a row of -1.
        self.places[rows] = np.arange(len(rows))
        self.expected = np.empty((len(rows), hours), np.float32)
        self.local: NDArray[Any] = np.zeros((len(rows), hours), np.float16)
        self.sigma: NDArray[Any] = np.empty((len(rows), hours), np.float16)
        self.neighbour_error = np.ones((sensors, NEIGHBOUR_ERROR_HOURS), np.float32)

    def of(self, rows: Rows, columns: slice = slice(None)) -> tuple[Floats, Floats, Floats]:
        """`expected`, `local` and `sigma`, as in a `Window`."""
        places = self.places[rows]
        expected, local, sigma = (
            take_rows(own[:, columns], places) for own in (self.expected, self.local, self.sigma)
        )
        local[places < 0] = 0
        return expected, local, sigma
