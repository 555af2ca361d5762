"""The baseline: what each sensor should read, from its neighbours alone, and how far it may miss.

One ridge regression per sensor predicts its departure from the neighbours' consensus. Its running
sums are kept, so that a daily refit costs little and follows the season.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property

import joblib
import numpy as np
from numpy.typing import NDArray

from rwis.predictors import baseline_inputs as inputs
from rwis.predictors.baseline_inputs import ANGLE, CONDITIONS, INPUTS, NEIGHBOURS, SPEED
from rwis.predictors.bundle import Bundle, PerSensor
from rwis.weather.sensors import Floats, Rows, Sensors, take_rows
from rwis.weather.variables import VARIABLES

MEMORY_DAYS = 30
PENALTY = 25.0
SIBLINGS = 3
SIBLING_INPUTS = 3 * SIBLINGS
UNREST_HOURS = 6
SPREAD_INPUTS = CONDITIONS + 4
SETTLED_HOURS = 240
"""With fewer hours learned than this, the spread allows for a site that is not known yet."""
_DEVIATION_PER_MISS = 1.25
_RUNNING = ("sums", "weights", "hours", "usual_miss", "sibling_sums", "sibling_weights")
_UPPER = np.triu_indices(INPUTS + 1)
_SQUARE = np.zeros((INPUTS + 1, INPUTS + 1), np.intp)
_SQUARE[_UPPER] = _SQUARE.T[_UPPER] = np.arange(len(_UPPER[0]))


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
    usual_miss: Floats
    """The mean absolute error in ordinary conditions."""
    allowance: Floats
    """How far a healthy sensor may sit from its neighbours before its site is known."""
    spread_weights: Floats
    sibling_sums: Floats
    sibling_weights: Floats
    carry: Floats
    """How much of one hour's miss is still there the next hour."""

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
            sums=zeros(len(_UPPER[0])),
            weights=zeros(INPUTS),
            hours=zeros(),
            usual_miss=0.6 * tolerance,
            allowance=allowance.astype(np.float32),
            spread_weights=zeros(SPREAD_INPUTS),
            sibling_sums=zeros(SIBLING_INPUTS, SIBLING_INPUTS + 1),
            sibling_weights=zeros(SIBLING_INPUTS),
            carry=zeros() + 0.7,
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
        sums = np.zeros((len(learned), len(_UPPER[0])), np.float32)
        sums[learned] = bundle.arrays["sums"]
        return cls(**bundle.arrays | {"sums": sums})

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
        self.method = inputs.methods(sensors)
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
    def siblings(self) -> Rows:
        found = np.full((len(self.sensors), SIBLINGS), -1, np.intp)
        found[:, -1] = self.twins
        for variable in VARIABLES.values():
            own = self.sensors.measuring(variable.name)
            for slot, name in enumerate(variable.siblings):
                found[own, slot] = self.sensors.beside(name)[own]
        return found

    def difference(self, values: Floats, reference: Floats, rows: Rows | slice = slice(None)) -> Floats:
        """`values - reference` for arrays of these rows; angles go the short way round."""
        gap = values - reference
        angles = self.method[rows] == ANGLE
        gap[angles] = (gap[angles] + 180) % 360 - 180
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
        self.centre, self.scatter = known or np.full((2, *trusted.shape), np.nan, np.float32)
        self.weather = np.full(
            (layout.weather_rows.shape[1], trusted.shape[1], inputs.WEATHER_FACTS), np.nan, np.float32
        )

    def survey(self, first: int, stop: int) -> None:
        """Take in these columns of `trusted`."""
        self.read_weather(first, stop)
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
        return inputs.describe(
            self.trusted, self.weather, self.centre, self.scatter, self.start, first, stop, rows,
            *self._links(), self.layout.sensors.station_codes, self.baseline.place,
        )  # fmt: skip

    def departures(self, values: Floats, rows: Rows, first: int, stop: int) -> Floats:
        """The regression's target: how many tolerances these rows' values lie from the consensus."""
        gap = self.layout.difference(values, self.centre[rows, first:stop], rows)
        return gap / self.layout.tolerance[rows, None]

    def expected(self, rows: Rows, first: int, stop: int, departure: Floats) -> Floats:
        """A predicted departure as a reading."""
        value = self.centre[rows, first:stop] + departure * self.layout.tolerance[rows, None]
        method = self.layout.method[rows, None]
        value = np.where(method == ANGLE, value % 360, np.where(method == SPEED, np.maximum(value, 0), value))
        return np.fmin(
            value, self.layout.sensors.fact("ceiling")[rows, None], where=~np.isnan(value), out=value
        )

    def _links(self) -> tuple[Rows, Floats, Floats, Rows, Floats]:
        baseline = self.baseline
        return baseline.neighbours, baseline.shift, baseline.gain, self.layout.method, self.layout.tolerance


def products(x: Floats, target: Floats, weight: Floats) -> Floats:
    """The running sums of hours (the last axis of `target`); a NaN target or weight adds nothing."""
    both = np.concatenate([x, np.nan_to_num(target)[..., None]], axis=-1)
    both *= np.sqrt(np.where(np.isnan(target + weight), np.float32(0), weight))[..., None]
    square: Floats = both.swapaxes(-1, -2) @ both
    return square[..., _UPPER[0], _UPPER[1]]


def solve(sums: Floats) -> Floats:
    """The ridge weights that running sums imply."""
    square = np.take(sums, _SQUARE, axis=-1).astype(np.float64)
    penalty = np.diag(np.r_[PENALTY / 20, np.full(INPUTS - 1, PENALTY)])
    return np.linalg.solve(square[..., :-1, :-1] + penalty, square[..., :-1, -1:])[..., 0].astype(np.float32)


def robust_weight(miss: Floats, usual_miss: Floats) -> Floats:
    """Huber's weights: an hour that misses by more than usual counts for less."""
    return (1.5 / np.maximum(np.abs(miss) / (usual_miss[:, None] + 1e-6), 1)).astype(np.float32)


def relative_miss(miss: Floats, baseline: Baseline) -> Floats:
    return np.minimum(np.abs(miss) / baseline.usual_miss[:, None], np.float32(6))


def unrest(relative: Floats, baseline: Baseline, rows: Rows) -> Floats:
    """How far these rows' neighbours miss in each hour, as a multiple of what is usual for them."""
    around = take_rows(relative, baseline.neighbours[rows])
    known = ~np.isnan(around)
    return ((np.where(known, around, 0).sum(axis=1) + 1) / (known.sum(axis=1) + 1)).astype(np.float32)


def spread_inputs(conditions: Floats, departure: Floats, unrest: Floats) -> Floats:
    """`unrest` ends with the same hours as the others, and has up to `UNREST_HOURS` more before them."""
    hours = departure.shape[1]
    padded = np.concatenate([np.ones((len(unrest), UNREST_HOURS), np.float32), unrest], axis=1)
    totals = padded[:, -hours - UNREST_HOURS :].cumsum(axis=1)
    means = [(totals[:, -hours:] - totals[:, -hours - span : -span]) / span for span in (1, UNREST_HOURS)]
    more = np.moveaxis(np.log(np.array([np.abs(departure) + 0.1, *means]) + np.float32(0.1)), 0, -1)
    return np.concatenate([conditions, more, np.ones_like(more[..., :1])], axis=-1, dtype=np.float32)


def spread_factor(baseline: Baseline, rows: Rows, figures: Floats) -> Floats:
    """How many times its usual miss a sensor may be expected to miss in each hour."""
    factor: Floats = np.exp(
        np.clip(np.einsum("stf,sf->st", figures, baseline.spread_weights[rows]), -1.2, 2.5)
    )
    return factor


def spread(baseline: Baseline, rows: Rows, factor: Floats) -> Floats:
    """The standard deviation of a healthy sensor's miss in each hour."""
    settled = _DEVIATION_PER_MISS * baseline.usual_miss[rows, None] * factor
    sigma: Floats = np.hypot(settled, _doubt(baseline, rows)[:, None])
    return sigma


def _doubt(baseline: Baseline, rows: Rows) -> Floats:
    doubt: Floats = baseline.allowance[rows] * np.maximum(1 - baseline.hours[rows] / SETTLED_HOURS, 0) ** 2
    return doubt


def bounded_miss(miss: Floats, sigma: Floats) -> Floats:
    """A miss as its siblings hear of it: fading beyond a few deviations, so a broken one misleads little."""
    excess = np.square(miss / (3.5 * sigma))
    bounded: Floats = miss / np.sqrt(1 + excess * excess)
    return bounded


def sibling_misses(bounded: Floats, siblings: Rows, conditions: Floats) -> Floats:
    """The siblings' misses by weather: dew point follows the air when it is moist, and on calm nights."""
    others, told = np.nan_to_num(take_rows(bounded, siblings)), conditions[:, None].astype(np.float32)
    moist = np.exp(-0.5 * np.square(told[..., inputs.DRYNESS]))
    calm_night = 2 * told[..., inputs.CALM] * (1 - told[..., inputs.DAYLIGHT])
    return np.concatenate([others * moist, others * (1 - moist), others * calm_night], axis=1)


def learn_siblings(baseline: Baseline, rows: Rows, others: Floats, miss: Floats, sigma: Floats) -> None:
    """Add these hours to the regression of a sensor's miss on its siblings'. Later hours count more."""
    recency = np.exp(np.arange(-miss.shape[1], 0, dtype=np.float32) / (48 * MEMORY_DAYS))
    both = np.concatenate([others, np.clip(miss, -4 * sigma, 4 * sigma)[:, None]], axis=1)
    both = np.where(np.isnan(miss + sigma)[:, None], np.float32(0), both * (recency / sigma)[:, None])
    baseline.sibling_sums[rows] += both[:, :-1] @ both.swapaxes(1, 2)
    sums = baseline.sibling_sums[rows]
    baseline.sibling_weights[rows] = np.linalg.solve(
        sums[..., :-1] + 10 * np.eye(SIBLING_INPUTS), sums[..., -1:]
    )[..., 0]


def learn(
    around: Surroundings, first: int, stop: int, target: Floats, miss: Floats, sigma: Floats
) -> Baseline:
    """The baseline after it has also learned from these columns; `target` is NaN where it must not."""
    old = around.baseline
    new = replace(old, **{name: getattr(old, name).copy() for name in _RUNNING})
    usable = ~np.isnan(target + miss)
    around.read_weather(first, stop)
    bounded = bounded_miss(miss, sigma)
    for rows in chunks(
        np.flatnonzero(usable.any(axis=1) & ~around.layout.sensors.compared_by("events")), 256
    ):
        count, usual = usable[rows].sum(axis=1), old.usual_miss[rows]
        x, conditions = around.describe(rows, first, stop)
        fresh = products(
            x, around.departures(target[rows], rows, first, stop), robust_weight(miss[rows], 1.2 * usual)
        )
        kept = np.exp(-count / (24 * MEMORY_DAYS)).astype(np.float32)
        new.sums[rows] = old.sums[rows] * kept[:, None] + fresh
        new.sibling_sums[rows] *= kept[:, None, None]
        others = sibling_misses(bounded, around.layout.siblings[rows], conditions)
        learn_siblings(new, rows, others, miss[rows], sigma[rows])
        new.weights[rows] = solve(new.sums[rows])
        new.hours[rows] += count
        factor = (
            np.sqrt(np.maximum(sigma[rows] ** 2 - _doubt(old, rows)[:, None] ** 2, 1e-6))
            / _DEVIATION_PER_MISS
        )
        ratio = np.where(usable[rows], np.minimum(np.abs(miss[rows]) / factor, 5), 0).sum(axis=1) / count
        share = count / (count + 48 + np.minimum(old.hours[rows], 12 * MEMORY_DAYS))
        new.usual_miss[rows] = np.maximum(usual * (1 + share * (ratio - 1)), least_miss(around.layout)[rows])
    return new


def least_miss(layout: Layout) -> Floats:
    return np.float32(0.05) * layout.tolerance


def chunks(rows: Rows, size: int = 48) -> list[Rows]:
    return [rows[first : first + size] for first in range(0, len(rows), size)]
