"""The baseline: what each sensor should read, from its neighbours alone, and how far it may miss.

One ridge regression per sensor predicts its departure from the neighbours' consensus. Its running
sums are kept, so that a daily refit costs little and follows the season.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property

import joblib
import numpy as np
from numpy.typing import NDArray

from rwis.predictors.bundle import Bundle, PerSensor
from rwis.predictors.neighbours import inputs
from rwis.predictors.neighbours.inputs import CONDITION_NAMES, INPUTS, NEIGHBOURS
from rwis.predictors.neighbours.ridge import SUMS
from rwis.weather.compass import ANGLE, SPEED, methods, on_compass
from rwis.weather.sensors import Floats, Rows, Sensors
from rwis.weather.variables import VARIABLES

MEMORY_DAYS = 30
COLOCATED = 4
COLOCATED_INPUTS = 3 * COLOCATED
SPREAD_NAMES = [*CONDITION_NAMES, "departure", "neighbour_error", "neighbour_error_lately", "constant"]
SPREAD_INPUTS = len(SPREAD_NAMES)


@dataclass
class Baseline(PerSensor):
    """Row i is about sensor i. Sensors of events have neighbours here, and nothing else."""

    place: Floats
    neighbours: Rows
    shift: Floats
    gain: Floats
    """A neighbour's reading, times `gain` plus `shift`, is at the target's level."""
    sums: Floats
    """The upper triangle of the weighted products of inputs and target."""
    weights: Floats
    hours: Floats
    """How many hours it has learned from."""
    usual_error: Floats
    """The mean absolute error in ordinary conditions."""
    allowance: Floats
    """How far a healthy sensor may sit from its neighbours before its site is known."""
    spread_weights: Floats
    colocated_sums: Floats
    colocated_weights: Floats
    autocorrelation: Floats
    """How much of one hour's residual is still there the next hour."""

    @classmethod
    def unfitted(
        cls, sensors: Sensors, place: NDArray[np.float64], rows: Rows, neighbours: Rows
    ) -> "Baseline":
        """For these rows: the neighbours' consensus as it is, corrected for height."""
        count, tolerance = len(rows), sensors.fact("tolerance")[rows]
        climb_km = np.where(neighbours >= 0, place[rows, None, 2] - place[neighbours, 2], np.nan) / 1000
        shift = np.nan_to_num(climb_km) * sensors.fact("lapse_per_km")[rows, None]
        apart_km = np.nansum(np.abs(climb_km), axis=1) / np.maximum((~np.isnan(climb_km)).sum(axis=1), 1)
        # Pressure may be the station's or reduced to sea level, and the two part by 120 hPa per km.
        by_pressure = np.where(
            np.isnan(place[rows, 2]), 30, 2 + 120 * np.abs(place[rows, 2]) / 1000 + 120 * apart_km
        )
        allowance = np.where(
            sensors.measuring("pressure")[rows], by_pressure, tolerance * (1.2 + 4 * apart_km)
        )
        # A buried probe's depth is seldom stated, and decides what it reads.
        allowance *= np.where(sensors.measuring("subsurface_temp")[rows], 2, 1)

        def zeros(*shape: int) -> Floats:
            return np.zeros((count, *shape), np.float32)

        return cls(
            place=place[rows].astype(np.float32),
            neighbours=neighbours,
            shift=shift.astype(np.float32),
            gain=zeros(NEIGHBOURS) + 1,
            sums=zeros(SUMS),
            weights=zeros(INPUTS),
            hours=zeros(),
            usual_error=0.6 * tolerance,
            allowance=allowance.astype(np.float32),
            spread_weights=zeros(SPREAD_INPUTS),
            colocated_sums=zeros(COLOCATED_INPUTS, COLOCATED_INPUTS + 1),
            colocated_weights=zeros(COLOCATED_INPUTS),
            autocorrelation=zeros() + 0.7,
        )

    @classmethod
    def empty(cls) -> "Baseline":
        nobody = np.zeros(0, np.intp)
        return cls.unfitted(Sensors([]), np.zeros((0, 3)), nobody, np.zeros((0, NEIGHBOURS), np.intp))

    def to_bundle(self) -> Bundle:
        """The running sums are most of the bulk, so those that are empty are left out."""
        return Bundle(arrays=self.arrays() | {"sums": self.sums[self.hours > 0]})

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> "Baseline":
        learned = bundle.arrays["hours"] > 0
        sums = np.zeros((len(learned), SUMS), np.float32)
        sums[learned] = bundle.arrays["sums"]
        arrays = dict(bundle.arrays, sums=sums)
        return cls(**arrays)

    def copy_rows(self, rows: Rows, source: "Baseline", source_rows: Rows, moved: Rows) -> None:
        """Take rows of another baseline, whose sensor j is our sensor `moved[j]`."""
        self.put(rows, source.take(source_rows))
        theirs = source.neighbours[source_rows]
        self.neighbours[rows] = np.where(theirs >= 0, moved[theirs], -1)


class Layout:
    """How a set of sensors hangs together, in the form that the arithmetic needs."""

    def __init__(self, sensors: Sensors) -> None:
        self.sensors = sensors
        self.rows = np.flatnonzero(~sensors.compared_by("events"))
        self.method = methods(sensors)
        self.tolerance = sensors.fact("tolerance")
        self.weather_rows = inputs.weather_rows(sensors)

    @cached_property
    def twins(self) -> Rows:
        """Another sensor of the same variable at the same station, or -1."""
        sensors, found = self.sensors, np.full(len(self.sensors), -1, np.intp)
        for name in {variable.name for variable in sensors.variables}:
            own, first = sensors.measuring(name), sensors.beside(name)
            found[own] = np.where(first == np.arange(len(first)), sensors.beside(f"{name}_2"), first)[own]
        return found

    @cached_property
    def colocated(self) -> Rows:
        found = np.full((len(self.sensors), COLOCATED), -1, np.intp)
        found[:, -1] = self.twins
        for variable in VARIABLES.values():
            own = self.sensors.measuring(variable.name)
            for slot, name in enumerate(variable.colocated):
                found[own, slot] = self.sensors.beside(name)[own]
        return found

    @cached_property
    def partners(self) -> Rows:
        found = np.full(len(self.sensors), -1, np.intp)
        for variable in VARIABLES.values():
            if variable.partner:
                own = self.sensors.measuring(variable.name)
                found[own] = self.sensors.beside(variable.partner)[own]
        return found

    def readable(self, values: Floats, rows: Rows | slice = slice(None)) -> Floats:
        """Values of these rows as an instrument could read them: on the compass, and within its scale."""
        readable, angles = self.on_scale(values, rows), np.flatnonzero(self.method[rows] == ANGLE)
        readable[angles] = on_compass(values[angles])
        return readable

    def on_scale(self, values: Floats, rows: Rows | slice = slice(None)) -> Floats:
        """With no speed below 0, and no humidity above saturation."""
        bottom, top = (end[rows].reshape(-1, *[1] * (values.ndim - 1)) for end in self._scale)
        return np.minimum(np.maximum(values, bottom), top)

    @cached_property
    def _scale(self) -> tuple[Floats, Floats]:
        ceiling, endless = self.sensors.fact("ceiling"), np.float32(np.inf)
        topless = self.sensors.compared_by("events") | np.isnan(ceiling)
        return np.where(self.method == SPEED, 0, -endless), np.where(topless, endless, ceiling)

    def difference(self, values: Floats, reference: Floats, rows: Rows | slice = slice(None)) -> Floats:
        """`values - reference` for arrays of these rows; angles go the short way round."""
        gap = values - reference
        angles = np.flatnonzero(self.method[rows] == ANGLE)
        gap[angles] = on_compass(gap[angles] + 180) - 180
        return gap


class Surroundings:
    """What the neighbours of every sensor read over a run of hours; column 0 is grid hour `start`."""

    def __init__(
        self,
        layout: Layout,
        baseline: Baseline,
        trusted: Floats,
        start: int,
        known: tuple[Floats, Floats] | None = None,
    ) -> None:
        """`known` is the consensus and its scatter, where some of their columns are filled in already."""
        self.layout, self.baseline, self.trusted, self.start = layout, baseline, trusted, start
        self.centre: Floats = known[0] if known else np.full_like(trusted, np.nan)
        self.scatter: Floats = known[1] if known else np.full_like(trusted, np.nan)
        self.weather = np.empty(
            (layout.weather_rows.shape[1], trusted.shape[1], inputs.WEATHER_FACTS), np.float32
        )
        self.stations = layout.sensors.station_codes  # Each sensor's row of the weather.

    def survey(self, first: int, stop: int) -> None:
        """Find the consensus in these columns of `trusted`."""
        inputs.consensus(
            self.trusted, first, stop, self.layout.rows, *self._links(), self.centre, self.scatter
        )

    def survey_all(self) -> None:
        """The same for every column, on every core."""
        hours = self.trusted.shape[1]
        with ThreadPoolExecutor(joblib.cpu_count()) as threads:
            list(threads.map(lambda first: self.survey(first, min(first + 240, hours)), range(0, hours, 240)))

    def read_weather(self, first: int, stop: int) -> None:
        self.weather[:, first:stop] = inputs.station_weather(
            self.trusted[:, first:stop], self.layout.weather_rows
        )

    def describe(self, rows: Rows, first: int, stop: int) -> tuple[Floats, Floats]:
        """The inputs and conditions of columns that are surveyed, and whose weather is read."""
        return inputs.describe(
            self.trusted, self.weather, self.centre, self.scatter, self.start, first, stop, rows,
            *self._links(), self.stations, self.baseline.place,
        )  # fmt: skip

    def departures(self, values: Floats, rows: Rows, first: int, stop: int) -> Floats:
        """The regression's target: how many tolerances these rows' values lie from the consensus."""
        gap = self.layout.difference(values, self.centre[rows, first:stop], rows)
        return gap / self.layout.tolerance[rows, None]

    def expected(self, rows: Rows, first: int, stop: int, departure: Floats) -> Floats:
        """A predicted departure as a reading."""
        value = self.centre[rows, first:stop] + departure * self.layout.tolerance[rows, None]
        return self.layout.readable(value, rows)

    def _links(self) -> tuple[Rows, Floats, Floats, Rows, Floats]:
        baseline = self.baseline
        return baseline.neighbours, baseline.shift, baseline.gain, self.layout.method, self.layout.tolerance


def robust_weight(residual: Floats, usual_error: Floats) -> Floats:
    """Huber's weights: an hour that misses by more than usual counts for less."""
    weight: Floats = 1.5 / np.maximum(np.abs(residual) / (usual_error[:, None] + 1e-6), 1)
    return weight.astype(np.float32)


def chunks(rows: Rows, size: int = 48) -> list[Rows]:
    return [rows[first : first + size] for first in range(0, len(rows), size)]
