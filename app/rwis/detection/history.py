"""Fitting the baseline to a history that holds faults of its own: fit, mask what disagrees, fit again."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from rwis.compiled import compiled
from rwis.detection.standing_faults import never_sound, row_medians
from rwis.detection.stuck import FINE_REPEATS
from rwis.predictors.baseline import Baseline, Layout, Surroundings, robust_weight
from rwis.predictors.baseline_fitting import Hindcast, fit_spread, fit_weights, link
from rwis.predictors.baseline_inputs import ANGLE, SPEED
from rwis.predictors.baseline_spread import SETTLED_HOURS
from rwis.weather.sensors import Floats, Mask, Rows

_MARGIN_HOURS = 24


@dataclass
class History:
    baseline: Baseline
    hindcast: Hindcast
    healthy: Floats
    """The readings that look sound in hindsight."""

    def broken_since(self, observed: Floats) -> Rows:
        """For a sensor that ends the history broken, about the column where that began; else -1."""
        hours, sound = observed.shape[1], ~np.isnan(self.healthy)
        after = np.where(sound.any(axis=1), hours - sound[:, ::-1].argmax(axis=1) + _MARGIN_HOURS, 0)
        later = ~np.isnan(observed) & (np.arange(hours) >= after[:, None])
        return np.where(later.any(axis=1), later.argmax(axis=1), -1)

    def faulty(self, layout: Layout, values: Floats) -> Mask:
        """Which of these readings plainly disagree with the hindcast."""
        return _widened(_disagreeing(layout, values, self.hindcast.expected, 1.0))


def study(layout: Layout, values: Floats, start: int, place: NDArray[np.float64], accepted: Mask) -> History:
    """Fit the baseline. `accepted` marks sensors whose odd level an operator has called normal."""

    def survey(baseline: Baseline, trusted: Floats) -> Surroundings:
        around = Surroundings(layout, baseline, trusted, start)
        around.survey_all()
        return around

    def without(faulty: Mask) -> Floats:
        return np.where(_widened(faulty), np.float32(np.nan), values)

    # Until neighbours are chosen and compared, only a long flat line can be told from weather.
    flat_limit = np.nan_to_num(layout.sensors.fact("stuck_hours"), nan=np.inf)
    flat_limit[layout.sensors.measuring("humidity")] *= 2
    unmoved = _flat_runs(values, np.zeros_like(values), 2 * flat_limit, layout.tolerance)
    plausible = without(unmoved)
    first_look = link(layout, plausible, place)
    centre = survey(first_look, plausible).centre
    moving = np.where(np.isfinite(flat_limit), layout.tolerance, np.float32(np.inf))
    # A sensor that seldom repeats itself has less excuse for a flat line than a coarse one.
    repeats = (values[:, 1:] == values[:, :-1]).sum(axis=1) / np.maximum((~np.isnan(values)).sum(axis=1), 1)
    stuck = _flat_runs(
        values, centre, np.where(repeats < FINE_REPEATS, 0.6 * flat_limit, 2 * flat_limit), moving
    )
    miss = layout.difference(values, centre)
    healthy = without(stuck | _disagreeing(layout, values, centre, 1.25))
    unsound = never_sound(layout, first_look, plausible, centre, place) & ~accepted
    healthy[unsound] = np.nan

    baseline = link(layout, healthy, place)
    weight = robust_weight(miss, 1.15 * row_medians(np.abs(miss)))
    expected, departure, conditions = fit_weights(survey(baseline, healthy), healthy, weight)
    healthy[_widened(_disagreeing(layout, values, expected, 1.0))] = np.nan
    # With nothing to learn from, such a sensor is held to its neighbours' plain consensus.
    baseline.hours[unsound] = SETTLED_HOURS / 2
    return History(baseline, fit_spread(layout, baseline, healthy, expected, departure, conditions), healthy)


def _widened(faulty: Mask) -> Mask:
    wide: Mask = maximum_filter1d(faulty, 2 * _MARGIN_HOURS + 1, axis=1)
    return wide


def _disagreeing(layout: Layout, values: Floats, expected: Floats, leniency: float) -> Mask:
    """Hours that miss grossly, or amid days that miss by more than this sensor's weather explains."""
    tolerance, miss = layout.tolerance[:, None], layout.difference(values, expected)
    miss = miss - row_medians(miss)[:, None]
    deviation = 1.48 * row_medians(np.abs(miss))[:, None]
    gross = np.abs(miss) > leniency * np.maximum(8 * tolerance, 10 * deviation)
    known = ~np.isnan(miss)
    # A vane scatters widely from hour to hour, yet days on one side of its neighbours are rare.
    limit = leniency * np.maximum(1.5 * tolerance, 3 * deviation * (layout.method != ANGLE)[:, None])
    share = uniform_filter1d(known.astype(np.float32), 49, axis=1)
    lasting = np.zeros_like(known)
    for beyond in (miss > limit, miss < -limit):
        lasting |= (uniform_filter1d(beyond.astype(np.float32), 49, axis=1) > 0.6 * share) & (share > 0.4)
    # A wind sensor that drags or races errs by little in light wind, but always in proportion.
    wind = layout.method == SPEED
    read, due = (
        uniform_filter1d(np.where(known[wind], part[wind], 0), 73, axis=1) for part in (values, expected)
    )
    factor = 1.7 * leniency
    lasting[wind] |= (np.maximum(read, due) > 0.7 * tolerance[wind]) & (
        (read > factor * due) | (due > factor * read)
    )
    return gross | (lasting & known)


@compiled
def _flat_runs(values: Floats, centre: Floats, longest: Floats, tolerance: Floats) -> Mask:
    """Runs of one value that last `longest` readings, or that outlast a clear change at the neighbours."""
    flat = np.zeros(values.shape, np.bool_)
    for row in range(len(values)):
        first, length, value, low, high = 0, 0, np.nan, np.inf, -np.inf
        for t in range(values.shape[1]):
            if np.isnan(values[row, t]):
                continue
            if values[row, t] != value:
                first, length, value, low, high = t, 0, values[row, t], np.inf, -np.inf
            length += 1
            if not np.isnan(centre[row, t]):
                low, high = min(low, centre[row, t]), max(high, centre[row, t])
            least = 12 if value == 0 or value == 100 else 6
            if length >= longest[row] * (2 if least == 12 else 1) or (
                length >= least and high - low >= 2 * tolerance[row]
            ):
                flat[row, first : t + 1] = True
                first = t
    return flat
