"""Temperature classes: a standardised departure from what is expected at that place and hour.

The expected value is the other sites' mean at the same hour of this day and the seven before, plus
the site's usual difference from them. It follows the seasons, and the target's readings have no
part in it once the scale is fitted.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rwis.compiled import compiled
from rwis.predictors.bundle import PerSensor
from rwis.predictors.sites import mean_of_terms, mean_present
from rwis.weather.sensors import Floats

Classes = NDArray[np.int8]
"""Classes counted from 0; -1 is no reading."""

CLASS_COUNT = 9
CLASS_WIDTH = 0.5
"""In standard deviations. The first and last classes are open-ended."""
PAST_DAYS = 7
LEAST_SPREAD = 1.0
"""°C. Keeps a class wider than the differences between healthy instruments."""
_CENTRE = CLASS_COUNT // 2


@dataclass
class ClassScale(PerSensor):
    offsets: Floats
    """Targets by sites: the usual difference from the other sites' mean, in °C."""
    spread: Floats
    """The standard deviation of the other sites' departures, in °C."""

    @classmethod
    def fit(cls, series: Floats) -> "ClassScale":
        offsets = np.nan_to_num(_mean_over_time(series - mean_present(series[:, 1:], 1)[:, None]))
        departures, _ = cls(offsets, np.ones(len(series), np.float32)).departures(series)
        spread = np.sqrt(mean_present(_mean_over_time(departures[:, 1:] ** 2), 1))
        return cls(offsets, np.fmax(spread, np.float32(LEAST_SPREAD)))

    def departures(self, series: Floats, first: int = 0) -> tuple[Floats, Floats]:
        """From hour `first` on: every site's standardised departure, and the target's expected °C."""
        return _departures(np.ascontiguousarray(series, np.float32), self.offsets, self.spread, first)

    def middle(self, classes: Classes, departures: Floats, expected: Floats) -> Floats:
        """The middle of each class in °C. An open-ended class reaches as far out as the other sites."""
        middle = (classes - _CENTRE).astype(np.float32) * np.float32(CLASS_WIDTH)
        others = mean_present(departures[:, 1:], 1)
        middle = np.where(classes == 0, np.fmin(middle, others), middle)
        middle = np.where(classes == CLASS_COUNT - 1, np.fmax(middle, others), middle)
        return np.where(classes >= 0, expected + middle * self.spread[:, None], np.nan)


@compiled
def _departures(series: Floats, offsets: Floats, spread: Floats, first: int) -> tuple[Floats, Floats]:
    targets, sites, hours = series.shape
    departures = np.empty((targets, sites, hours - first), np.float32)
    expected = np.empty((targets, hours - first), np.float32)
    others = np.empty((1, sites - 1, hours), np.float32)
    days = np.empty((1, PAST_DAYS + 1, hours - first), np.float32)
    for target in range(targets):
        for site in range(sites - 1):
            for t in range(hours):
                others[0, site, t] = series[target, site + 1, t] - offsets[target, site + 1]
        pooled = mean_of_terms(others)[0]
        for day in range(PAST_DAYS + 1):
            for t in range(hours - first):
                then = first + t - 24 * day
                days[0, day, t] = pooled[np.uintp(then)] if then >= 0 else np.nan
        usual, whole = mean_of_terms(days)[0], series[target, :, first:]
        for site in range(sites):
            for t in range(hours - first):
                levelled = whole[site, t] - offsets[target, site]
                departures[target, site, t] = (levelled - usual[t]) / spread[target]
        for t in range(hours - first):
            expected[target, t] = usual[t] + offsets[target, 0]
    return departures, expected


def cut(departures: Floats) -> Classes:
    return as_classes(np.clip(np.floor(departures / CLASS_WIDTH + 0.5) + _CENTRE, 0, CLASS_COUNT - 1))


def as_classes(values: Floats) -> Classes:
    return np.fmax(values, -1).astype(np.int8)


def as_floats(classes: Classes) -> Floats:
    return np.where(classes >= 0, classes.astype(np.float32), np.nan)


def _mean_over_time(values: Floats) -> Floats:
    with np.errstate(invalid="ignore"):
        mean: Floats = np.nansum(values, axis=-1) / (~np.isnan(values)).sum(axis=-1, dtype=np.float32)
    return mean
