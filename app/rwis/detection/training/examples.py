"""Healthy weeks of a history, as they were and with faults seeded in, as the fault classifier's inputs."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from rwis.detection.checks.residuals.classifier import INPUTS, classifier_inputs
from rwis.detection.checks.residuals.series import Series
from rwis.detection.training.screening import layout_of, plainly_faulty
from rwis.detection.training.seeding import Seeder, Shape, weeks
from rwis.predictors.interface import WEEK
from rwis.weather.grid import possible
from rwis.weather.sensors import Floats, Mask, Rows

if TYPE_CHECKING:
    from rwis.detection.training.past import Past

BATCH = 1000
"""Weeks whose arrays fit in a processor's cache."""
_MOST_STATIONS = 200
"""Each variable is learned from the sensors of at most this many stations, however large the network."""


@dataclass
class Examples:
    """Every array has a week of empty columns before the first hour. A cell is a row and a week's end."""

    series: Series
    rows: Rows = field(init=False)
    ends: Rows = field(init=False)

    def __post_init__(self) -> None:
        self.rows, self.ends = np.nonzero(_compared(self.series))

    def inputs(self, cells: Rows) -> Floats:
        x = np.empty((len(cells), INPUTS), np.float32)
        for first in range(0, len(cells), BATCH):
            own = cells[first : first + BATCH]
            x[first : first + BATCH] = _inputs(
                self.series, self.rows[own], self.ends[own], np.full(len(own), WEEK)
            )
        return x

    def altered(self, cells: Rows, shape: Shape | None, repaired: bool, seed: int) -> Floats:
        """Inputs for these weeks with a fault seeded in or, without a shape, only roughened."""
        both = weeks(self.series, self.rows[cells], self.ends[cells])
        seeder = Seeder(both, np.random.default_rng(seed))
        seeder.roughen()
        shows = seeder.seed(shape, repaired) if shape else True
        seeder.disturb_others(0.1 if shape else 0.25)
        # Some weeks are cut short, as they are after an alert clears.
        spans = np.where(seeder.chance(0.1), seeder.between(3, WEEK), WEEK)[:, 0].astype(np.intp)
        kept = np.flatnonzero(shows & _compared(seeder.week)[:, -1])
        return _inputs(both, kept, np.full(len(kept), WEEK - 1), spans[kept])

    def offset(self, cells: Rows, sizes: Floats, age: int) -> tuple[Rows, Floats]:
        """Inputs for the weeks that end `age` hours into offsets that begin at these cells; and for which."""
        both = weeks(self.series, self.rows[cells], self.ends[cells] + age)
        seeder = Seeder(both, np.random.default_rng(age))
        seeder.write(seeder.week.observed + sizes[:, None], np.arange(WEEK)[None] >= WEEK - 1 - age)
        kept = np.flatnonzero(_compared(seeder.week)[:, -1])
        return kept, _inputs(both, kept, np.full(len(kept), WEEK - 1), np.full(len(kept), WEEK))


def examples_from(past: "Past") -> Examples:
    layout, history = past.layout, past.history
    sensors = layout.sensors
    # One order of stations serves every variable, so that most sensors come with their partners.
    rank = np.random.default_rng(0).permutation(len(sensors))[sensors.station_codes]
    ranked = layout.rows[np.argsort(rank[layout.rows], kind="stable")]
    codes = sensors.variable_codes[ranked]
    rows = np.unique(
        np.concatenate([ranked[:0], *(ranked[codes == c][:_MOST_STATIONS] for c in np.unique(codes))])
    )
    # Alerts that were never confirmed may be false, and without them the limits would sink.
    observed = possible(past.grid.values, sensors, rows)
    expected, local, sigma = history.hindcast.of(rows)
    passable = past.unconfirmed[rows] & ~plainly_faulty(layout_of(sensors, rows), observed, expected)
    blank = np.zeros((len(sensors), 0), np.float32)
    facts = Series.of(layout, history.baseline, past.grid.start - WEEK, blank, blank, blank, blank).take(rows)
    place = np.full(len(sensors) + 1, -1)
    place[rows] = np.arange(len(rows))

    def padded(values: Floats, filler: float = np.nan) -> Floats:
        return np.pad(values, ((0, 0), (WEEK, 0)), constant_values=filler)

    return Examples(
        replace(
            facts,
            observed=padded(np.where(passable, observed, history.healthy[rows])),
            expected=padded(expected),
            local=padded(local, 0),
            sigma=padded(sigma),
            partner=place[facts.partner],
        )
    )


def _compared(series: Series) -> Mask:
    compared: Mask = ~np.isnan(series.observed + series.expected + series.sigma)
    return compared


def _inputs(series: Series, rows: Rows, ends: Rows, spans: Rows) -> Floats:
    return classifier_inputs(series.measure(rows, ends, spans)[0], series.variable[rows])
