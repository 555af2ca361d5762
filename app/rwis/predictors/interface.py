"""What every predictor is to the engine, and the window of hours that they all work on."""

from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from rwis.predictors.bundle import PerSensor
from rwis.predictors.neighbours.spread import NEIGHBOUR_ERROR_HOURS
from rwis.predictors.section import LOOKBACK
from rwis.weather.sensors import Floats, Rows

WEEK = 168
LEARNING_DELAY = 72
"""Hours are learned three days late, so that most faults are under an alert by then."""
_RECENT = LEARNING_DELAY + 48
KEPT_HOURS = max(WEEK, LOOKBACK)
TRUSTED, DOUBTED, BARRED = range(3)
"""A doubted reading does not vouch for neighbours; a barred one is not learned from either."""


class Predictor(Protocol):
    """It is made for one `Window` and one `Votes`, whose first hour is the window's column `KEPT_HOURS`."""

    def predict(self, column: int) -> None:
        """Write in what it expects of every sensor in this column, whose `standing` is known by now."""


@dataclass
class Window(PerSensor):
    """Sensors by the latest hours. Each array keeps as many as its readers need."""

    observed: Floats
    standing: NDArray[np.int8]
    expected: Floats
    """From the neighbours alone."""
    local: Floats
    """The part of the residual that the station's other instruments show too."""
    sigma: Floats
    """The standard deviation of a healthy sensor's residual."""
    centre: Floats
    scatter: Floats
    """The neighbours' consensus, and how far they lie from it."""
    neighbour_error: Floats
    """The size of the neighbours' own residuals, as a multiple of the usual."""

    @classmethod
    def empty(cls, count: int, hours: int | None = None) -> "Window":
        def filled(kept: int, value: float = np.nan) -> Floats:
            return np.full((count, hours or kept), value, np.float32)

        standing = np.zeros((count, hours or KEPT_HOURS), np.int8)
        week = filled(WEEK), filled(WEEK, 0), filled(WEEK)
        return cls(
            filled(KEPT_HOURS),
            standing,
            *week,
            filled(_RECENT),
            filled(_RECENT),
            filled(NEIGHBOUR_ERROR_HOURS, 1),
        )

    def extended(self, hours: int) -> "Window":
        """With so many empty hours more, and every array as long as the longest."""
        empty, longer = Window.empty(1, 1).arrays(), {}
        for name, own in self.arrays().items():
            longer[name] = array = np.empty((len(own), KEPT_HOURS + hours), own.dtype)
            first = KEPT_HOURS - own.shape[1]
            array[:, :first], array[:, first:KEPT_HOURS] = empty[name], own
            array[:, KEPT_HOURS:] = empty[name]
        return Window(**longer)

    def latest(self) -> "Window":
        """A view of the hours that are kept."""
        kept = Window.empty(0).arrays()
        return Window(**{name: own[:, -kept[name].shape[1] :] for name, own in self.arrays().items()})

    def trusted(self, columns: slice | int) -> Floats:
        """The readings that may vouch for others."""
        return np.where(self.standing[:, columns] == TRUSTED, self.observed[:, columns], np.float32(np.nan))

    @classmethod
    def from_arrays(cls, saved: dict[str, NDArray[Any]]) -> "Window":
        """A saved array may hold fewer hours, or more, or be missing."""
        count, kept = len(saved["observed"]), cls.empty(0).arrays()
        if all(name in saved and saved[name].shape[1:] == own.shape[1:] for name, own in kept.items()):
            return cls(**{name: saved[name] for name in kept})
        window = cls.empty(count)
        window.paste(slice(None), replace(window, **{name: saved[name] for name in saved.keys() & kept}))
        return window

    def paste(self, rows: Rows | slice, source: "Window", behind: int = 0) -> None:
        """Copy in what overlaps of a window that ends `behind` hours before this one does."""
        for name, theirs in source.arrays().items():
            ours = getattr(self, name)
            stop = ours.shape[1] - behind
            first = stop - theirs.shape[1]
            begin, end = max(first, 0), min(stop, ours.shape[1])
            if begin < end:
                ours[rows, begin:end] = theirs[:, begin - first : end - first]
