"""The reference: what a healthy sensor's daily mean is, given its neighbours' means and the season."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rwis.predictors.bundle import PerSensor
from rwis.weather.humidity import dew_point_of
from rwis.weather.medians import median
from rwis.weather.sensors import Floats, Mask, Rows, take_rows

NEIGHBOURS = 10
# Places among the regression's inputs, after each neighbour's departure from the neighbours' median.
SLOPE, SEASON, CONSTANT, INPUTS = NEIGHBOURS, slice(NEIGHBOURS + 1, NEIGHBOURS + 5), -1, NEIGHBOURS + 6
YEAR_DAYS = 365.25
MONTHS = 12
LIMIT_DEVIATIONS = 1.8
"""A level that lasts for weeks is off at this many deviations of one day's residual."""
DISTRUST = 0.7
"""From this share of its limit on, a sensor's level vouches for no neighbour."""
_ODD_DAY_DEVIATIONS = 3.5
_FAST_WIND = 3
"""Wear slows an anemometer. One that gains on its neighbours has more often been given new bearings."""
_LEAST_NEIGHBOURS = 2
_STANDARD_AIR = 15.0  # °C
_CELLS_PER_CHUNK = 20_000


def month_of(days: Rows | int) -> Rows:
    """Which twelfth of the year these days are in."""
    return np.asarray(np.asarray(days) % YEAR_DAYS * MONTHS // YEAR_DAYS, np.intp)


def in_chunks(means: Floats) -> Iterator[slice]:
    """Slices of its rows, each small enough to set beside all its neighbours."""
    step = max(_CELLS_PER_CHUNK // max(means.shape[1], 1), 1)
    return (slice(first, first + step) for first in range(0, len(means), step))


@dataclass
class Reference(PerSensor):
    """`means` are always all its sensors by some days."""

    neighbours: Rows
    gaps: Floats
    """How far the sensor usually reads above each neighbour."""
    usual: Floats
    weights: Floats
    """NaN for a sensor with too little history."""
    sigma: Floats
    """The deviation of a healthy day's residual."""
    floor: Floats
    """The least error that is worth an alert."""
    speed: Mask
    in_ground: Mask
    months: NDArray[np.bool_]
    """The twelfths of the year that it has learned from."""
    sources: Rows
    """As `elements.sources` gives them."""
    dew_gap: Floats
    """For a dew point beside a humidity: how far it usually lies above that of the mean air and humidity."""
    air: Rows
    hydrostatic: Floats
    """For a barometer: its station's thermometer, and the hPa it gains as the air below warms by 1 °C."""

    @property
    def limit(self) -> Floats:
        limit: Floats = np.maximum(self.floor, LIMIT_DEVIATIONS * self.sigma)
        return limit

    def weighed(self, levels: Floats, rows: slice = slice(None)) -> Floats:
        """Levels of these rows, as they count against a limit."""
        return np.where(self.speed[rows, None] & (levels > 0), levels / _FAST_WIND, levels)

    def reduced(self, means: Floats) -> Floats:
        """With pressures as in standard air, or every cold spell would set the hills apart from the plain.

        The temperature is the one that the neighbours imply, so a broken thermometer accuses no barometer.
        """
        rows, means = np.flatnonzero(self.hydrostatic), means.copy()
        warmth = median(self._implied(means, self.air[rows]), axis=0) - _STANDARD_AIR
        means[rows] -= self.hydrostatic[rows, None] * warmth
        return means

    def inputs(self, means: Floats, days: Rows, rows: slice) -> tuple[Floats, Floats]:
        """The regression's inputs, as rows by `INPUTS` by days, and the neighbours' median it adds to."""
        implied = self._implied(means, rows)
        centre, angle = median(implied, _LEAST_NEIGHBOURS, axis=0), 2 * np.pi * days / YEAR_DAYS
        inputs = np.ones((len(centre), INPUTS, len(days)), np.float32)
        inputs[:, :NEIGHBOURS] = (implied - centre).swapaxes(0, 1)
        inputs[:, SLOPE] = centre - self.usual[rows, None]
        inputs[:, SEASON] = [wave(k * angle) for k in (1, 2) for wave in (np.sin, np.cos)]
        np.copyto(inputs, 0, where=np.isnan(inputs))
        return inputs, centre

    def residuals(self, means: Floats, days: Rows, distrusted: Mask) -> Floats:
        """The means less what the neighbours imply.

        A neighbour that is missing, distrusted or has an odd day is stood in for by its own expected value.
        """
        means = self.reduced(means)
        trusted = np.where(distrusted, np.float32(np.nan), means)
        expected = self._expected(trusted, days)
        odd = np.abs(means - expected) > np.maximum(_ODD_DAY_DEVIATIONS * self.sigma, self.floor)[:, None]
        expected = self._expected(np.where(np.isnan(trusted) | odd, expected, trusted), days)
        # Both elements move a dew point, so too many may be off for them to vouch for each other.
        rows = np.flatnonzero(~np.isnan(self.dew_gap))
        implied = self.dew_points(expected, rows) + self.dew_gap[rows, None]
        expected[rows] = np.where(np.isnan(implied), expected[rows], implied)
        return means - expected

    def dew_points(self, means: Floats, rows: Rows) -> Floats:
        """For these dew points' rows: what the air and the humidity of their probes come to."""
        air, humidity = means[self.sources[rows].T]
        return np.asarray(dew_point_of(air, humidity.clip(1, 100)), np.float32)

    def _expected(self, means: Floats, days: Rows) -> Floats:
        expected = np.empty_like(means)
        for rows in in_chunks(means):
            inputs, centre = self.inputs(means, days, rows)
            expected[rows] = centre + np.einsum("skd,sk->sd", inputs, self.weights[rows])
        return expected

    def _implied(self, means: Floats, rows: Rows | slice) -> Floats:
        """Neighbours by rows by days: what each neighbour alone implies."""
        return take_rows(means, self.neighbours[rows].T) + self.gaps[rows].T[..., None]
