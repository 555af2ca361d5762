"""Fitting the baseline to a history that holds faults of its own: fit, mask what disagrees, fit again."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray

from rwis.compiled import compiled
from rwis.detection.checks.runs import FINE_REPEATS, FOG_WITHIN, NO_RUN, WEATHER_MOVED, extended
from rwis.detection.training.standing_faults import Accepted, never_sound, row_medians
from rwis.predictors.neighbours.baseline import Baseline, Layout, Surroundings, chunks, robust_weight
from rwis.predictors.neighbours.fitting import CANDIDATES, fit_colocated, fit_spread, fit_weights, link
from rwis.predictors.neighbours.hindcast import Hindcast
from rwis.predictors.neighbours.inputs import NEIGHBOURS, station_weather
from rwis.predictors.neighbours.spread import NEIGHBOUR_ERROR_HOURS, SETTLED_HOURS, colocated_weather
from rwis.weather.compass import ANGLE, SPEED
from rwis.weather.neighbours import nearest
from rwis.weather.sensors import Floats, Mask, Rows, Sensors

ROWS_AT_ONCE = 1000
_MARGIN_HOURS = 24
"""A fault begins before it shows, so this much is masked on each side."""
_DEVIATION_PER_MEDIAN = 1.48  # of a normal distribution's absolute values
# A residual is gross, or counts towards a lasting one, beyond both so many tolerances and so many deviations.
_GROSS_TOLERANCES, _GROSS_DEVIATIONS = 8, 10
_LASTING_TOLERANCES, _LASTING_DEVIATIONS = 1.5, 3
_LASTING_HOURS, _LASTING_SHARE, _LEAST_COVER = 49, 0.6, 0.4
"""It lasts where most readings of two days lie beyond on one side, and enough of the hours have one."""
_WIND_HOURS, _WIND_FACTOR, _LEAST_WIND = 73, 1.7, 0.7
"""Three days of wind that differ by this factor, and are above so many tolerances."""
_CONSENSUS_LENIENCY = 1.25
"""The plain consensus errs more than the regression does."""
_FLAT_READINGS, _FINE_SHARE = 6, 0.6
"""A run is flat from 6 readings if the weather moved; else, for a fine sensor, from 0.6 of `stuck_hours`."""


@dataclass
class History:
    baseline: Baseline
    hindcast: Hindcast
    healthy: Floats
    """The readings that look sound in hindsight."""

    def broken_since(self, observed: Floats, rows: Rows) -> Rows:
        """For those of these rows that end the history broken, about the column where that began; else -1."""
        hours, sound = observed.shape[1], ~np.isnan(self.healthy[rows])
        after = np.where(sound.any(axis=1), hours - sound[:, ::-1].argmax(axis=1) + _MARGIN_HOURS, 0)
        later = ~np.isnan(observed) & (np.arange(hours) >= after[:, None])
        return np.where(later.any(axis=1), later.argmax(axis=1), -1)


def plainly_faulty(layout: Layout, values: Floats, expected: Floats) -> Mask:
    """The readings that disagree with a hindcast, and the hours around them."""
    return _widened(_disagreeing(layout, values, expected, 1.0))


def study(
    layout: Layout,
    read: Callable[[Rows], Floats],
    hours: range,
    place: NDArray[np.float64],
    accepted: Accepted,
) -> History:
    """Fit the baseline to what `read` gives for some rows. `accepted` is what operators have called normal.

    Neighbours measure the same variable, so the variables are fitted in turn, which bounds the memory.
    """
    sensors, rng, everyone = layout.sensors, np.random.default_rng(0), np.arange(len(layout.sensors))
    codes = sensors.variable_codes[layout.rows]
    # The largest go first, while the results take little room.
    groups = sorted((layout.rows[codes == code] for code in np.unique(codes)), key=len, reverse=True)
    layouts = [layout_of(sensors, rows) for rows in groups]
    healthy, unsound = np.empty((len(sensors), len(hours)), np.float32), np.zeros(len(sensors), bool)
    weights: list[NDArray[Any]] = []
    for rows, own in zip(groups, layouts, strict=True):
        healthy[rows], weight, unsound[rows] = _screen(
            own, read(rows), hours.start, place[rows], accepted.take(rows)
        )
        weights.append(weight.astype(np.float16))
    events, neighbours = np.setdiff1d(everyone, layout.rows), np.full((len(sensors), NEIGHBOURS), -1)
    neighbours[events] = nearest(sensors, place, CANDIDATES, events)[:, :NEIGHBOURS]
    for rows in chunks(events, ROWS_AT_ONCE):
        healthy[rows] = read(rows)

    baseline = Baseline.unfitted(sensors, place, everyone, neighbours)
    weather = station_weather(healthy, layout.weather_rows)
    hindcast = Hindcast(np.concatenate([everyone[:0], *groups]), len(sensors), len(hours))
    shared: NDArray[Any] = np.empty((len(layout.rows), 2, len(hours)), np.float16)

    def fit(rows: Rows, own: Layout, weather: Floats) -> Baseline:
        sound, places = healthy[rows], hindcast.places[rows]
        fitted = link(own, sound, place[rows])
        around = _survey(own, fitted, sound, hours.start)
        around.weather, around.stations = weather, sensors.station_codes[rows]
        expected, departure, conditions = fit_weights(around, sound, weights.pop(0))
        del around
        sound[plainly_faulty(own, read(rows), expected)] = np.nan
        # With nothing to learn from, such a sensor is held to its neighbours' plain consensus.
        fitted.hours[unsound[rows]] = SETTLED_HOURS / 2
        sigma, neighbour_error = fit_spread(own, fitted, sound, expected, departure, conditions, rng)
        healthy[rows], hindcast.expected[places], hindcast.sigma[places] = sound, expected, sigma
        hindcast.neighbour_error[rows] = neighbour_error[:, -NEIGHBOUR_ERROR_HOURS:]
        for some in chunks(own.rows):
            shared[places[some]] = colocated_weather(conditions[some])
        return fitted

    parts = [fit(rows, own, weather) for rows, own in zip(groups, layouts, strict=True)]
    del weather
    for rows in groups:
        baseline.copy_rows(rows, parts.pop(0), np.arange(len(rows)), rows)
    fit_colocated(layout, baseline, healthy, hindcast, shared)
    return History(baseline, hindcast, healthy)


def layout_of(sensors: Sensors, rows: Rows) -> Layout:
    return Layout(Sensors(sensors.ids[row] for row in rows))


def _survey(layout: Layout, baseline: Baseline, trusted: Floats, start: int) -> Surroundings:
    around = Surroundings(layout, baseline, trusted, start)
    around.survey_all()
    return around


def _screen(
    layout: Layout, values: Floats, start: int, place: NDArray[np.float64], accepted: Accepted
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
        values, centre, np.where(repeats < FINE_REPEATS, _FINE_SHARE * flat_limit, 2 * flat_limit), moving
    )
    residual = layout.difference(values, centre)
    healthy = without(stuck | _disagreeing(layout, values, centre, _CONSENSUS_LENIENCY))
    unsound = never_sound(layout, first_look, plausible, centre, place, accepted)
    healthy[unsound] = np.nan
    return healthy, robust_weight(residual, 1.15 * row_medians(np.abs(residual))), unsound


def _widened(faulty: Mask) -> Mask:
    wide: Mask = scipy.ndimage.maximum_filter1d(faulty, 2 * _MARGIN_HOURS + 1, axis=1)
    return wide


def _disagreeing(layout: Layout, values: Floats, expected: Floats, leniency: float) -> Mask:
    """Hours that miss grossly, or amid days that miss by more than this sensor's weather explains."""
    tolerance, residual = layout.tolerance[:, None], layout.difference(values, expected)
    residual = residual - row_medians(residual)[:, None]
    deviation = _DEVIATION_PER_MEDIAN * row_medians(np.abs(residual))[:, None]
    gross = np.abs(residual) > leniency * np.maximum(
        _GROSS_TOLERANCES * tolerance, _GROSS_DEVIATIONS * deviation
    )
    known = ~np.isnan(residual)
    # A vane scatters widely from hour to hour, yet days on one side of its neighbours are rare.
    limit = leniency * np.maximum(
        _LASTING_TOLERANCES * tolerance, _LASTING_DEVIATIONS * deviation * (layout.method != ANGLE)[:, None]
    )
    share = scipy.ndimage.uniform_filter1d(known.astype(np.float32), _LASTING_HOURS, axis=1)
    lasting = np.zeros_like(known)
    for beyond in (residual > limit, residual < -limit):
        lasting |= (
            scipy.ndimage.uniform_filter1d(beyond.astype(np.float32), _LASTING_HOURS, axis=1)
            > _LASTING_SHARE * share
        ) & (share > _LEAST_COVER)
    # A wind sensor that drags or races errs by little in light wind, but always in proportion.
    wind = layout.method == SPEED
    read, due = (
        scipy.ndimage.uniform_filter1d(np.where(known[wind], part[wind], 0), _WIND_HOURS, axis=1)
        for part in (values, expected)
    )
    factor = _WIND_FACTOR * leniency
    lasting[wind] |= (np.maximum(read, due) > _LEAST_WIND * tolerance[wind]) & (
        (read > factor * due) | (due > factor * read)
    )
    return gross | (lasting & known)


@compiled
def _flat_runs(values: Floats, centre: Floats, longest: Floats, tolerance: Floats) -> Mask:
    """Runs of one value that last `longest` readings, or that outlast a clear change at the neighbours."""
    flat = np.zeros(values.shape, np.bool_)
    for row in range(len(values)):
        first, run = 0, NO_RUN
        for t in range(values.shape[1]):
            if np.isnan(values[row, t]):
                continue
            value, length, low, high = run = extended(run, values[row, t], centre[row, t])
            first = t if length == 1 else first
            patience = 2 if value == 0 or 0 <= 100 - value <= FOG_WITHIN else 1  # Calm, melting ice, or fog.
            moved = high - low >= WEATHER_MOVED * tolerance[row]
            if length >= patience * longest[row] or (moved and length >= patience * _FLAT_READINGS):
                flat[row, first : t + 1] = True
                first = t
    return flat
