"""Fitting the baseline to a history that holds faults of its own: fit, mask what disagrees, fit again."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from rwis.compiled import compiled
from rwis.detection.checks.stuck import FINE_REPEATS
from rwis.detection.training.standing_faults import never_sound, row_medians
from rwis.predictors.neighbours.baseline import Baseline, Layout, Surroundings, robust_weight
from rwis.predictors.neighbours.fitting import Hindcast, fit_siblings, fit_spread, fit_weights, link
from rwis.predictors.neighbours.inputs import ANGLE, NEIGHBOURS, SPEED, station_weather
from rwis.predictors.neighbours.spread import SETTLED_HOURS, UNREST_HOURS, sibling_weather
from rwis.weather.sensors import Floats, Mask, Rows, Sensors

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

    def faulty(self, sensors: Sensors, values: Floats, rows: Rows) -> Mask:
        """Which readings of these rows plainly disagree with the hindcast."""
        return _widened(_disagreeing(_layout_of(sensors, rows), values, self.hindcast.expected[rows], 1.0))


def study(layout: Layout, values: Floats, start: int, place: NDArray[np.float64], accepted: Mask) -> History:
    """Fit the baseline. `accepted` marks sensors whose odd level an operator has called normal.

    Neighbours measure the same variable, so the variables are fitted in turn, which bounds the memory.
    """
    sensors, rng = layout.sensors, np.random.default_rng(0)
    groups = [np.flatnonzero(sensors.variable_codes == code) for code in np.unique(sensors.variable_codes)]
    layouts = [_layout_of(sensors, rows) for rows in groups]
    healthy, unsound, weights = np.empty_like(values), np.zeros(len(values), bool), []
    for rows, own in zip(groups, layouts, strict=True):
        healthy[rows], weight, unsound[rows] = _screen(own, values[rows], start, place[rows], accepted[rows])
        weights.append(weight)

    weather = station_weather(healthy, layout.weather_rows)
    baselines, expectations, sigmas, unrests, shared = [], [], [], [], []
    for rows, own in zip(groups, layouts, strict=True):
        sound = healthy[rows]
        baselines.append(link(own, sound, place[rows]))
        around = _survey(own, baselines[-1], sound, start)
        around.weather = weather[pd.unique(sensors.station_codes[rows])]
        expected, departure, conditions = fit_weights(around, sound, weights.pop(0))
        del around
        sound[_widened(_disagreeing(own, values[rows], expected, 1.0))] = np.nan
        healthy[rows] = sound
        # With nothing to learn from, such a sensor is held to its neighbours' plain consensus.
        baselines[-1].hours[unsound[rows]] = SETTLED_HOURS / 2
        sigma, unrest = fit_spread(own, baselines[-1], sound, expected, departure, conditions, rng)
        expectations.append(expected)
        sigmas.append(sigma)
        unrests.append(unrest[:, -UNREST_HOURS:].copy())
        if (layout.siblings[rows[own.rows]] >= 0).any():
            shared.append((rows, sibling_weather(conditions)))
        del sound, expected, departure, conditions, sigma, unrest
    del weather

    unlinked = np.full((len(sensors), NEIGHBOURS), -1)
    baseline = Baseline.unfitted(sensors, place, np.arange(len(sensors)), unlinked)
    for rows in groups:
        baseline.copy_rows(rows, baselines.pop(0), np.arange(len(rows)), rows)
    expected, sigma, unrest = (_gathered(parts, groups) for parts in (expectations, sigmas, unrests))
    local = fit_siblings(layout, baseline, healthy, expected, sigma, shared)
    return History(baseline, Hindcast(expected, sigma, local, unrest), healthy)


def _gathered(parts: list[Floats], groups: list[Rows]) -> Floats:
    """One array from each group's rows. The list is emptied, to free them."""
    whole = np.empty((sum(map(len, groups)), parts[0].shape[1]), np.float32)
    for rows in groups:
        whole[rows] = parts.pop(0)
    return whole


def _layout_of(sensors: Sensors, rows: Rows) -> Layout:
    return Layout(Sensors(sensors.ids[row] for row in rows))


def _survey(layout: Layout, baseline: Baseline, trusted: Floats, start: int) -> Surroundings:
    around = Surroundings(layout, baseline, trusted, start)
    around.survey_all()
    return around


def _screen(
    layout: Layout, values: Floats, start: int, place: NDArray[np.float64], accepted: Mask
) -> tuple[Floats, Floats, Mask]:
    """Before any regression: the readings that look sound, their weights, and the sensors that never do."""

    def without(faulty: Mask) -> Floats:
        return np.where(_widened(faulty), np.float32(np.nan), values)

    # Until neighbours are chosen and compared, only a long flat line can be told from weather.
    flat_limit = np.nan_to_num(layout.sensors.fact("stuck_hours"), nan=np.inf)
    flat_limit[layout.sensors.measuring("humidity")] *= 2
    unmoved = _flat_runs(values, np.zeros_like(values), 2 * flat_limit, layout.tolerance)
    plausible = without(unmoved)
    first_look = link(layout, plausible, place)
    centre = _survey(layout, first_look, plausible, start).centre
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
    return healthy, robust_weight(miss, 1.15 * row_medians(np.abs(miss))), unsound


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
