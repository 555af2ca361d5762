"""A target's set of sites, and the readings of that set.

A `series` is an array of targets by sites by hours: the target first, then the others, best first.
"""

import math

import numpy as np

from rwis.compiled import compiled, pick
from rwis.predictors.choice import PredictorSettings
from rwis.weather.sensors import Floats, Rows, Sensors, sensor_id


def site_sets(sensors: Sensors, targets: Rows, neighbours: Rows, settings: PredictorSettings) -> Rows:
    """For each target, its own row and then its other sites' rows, padded with -1.

    A set named in the settings is taken whole, less the stations that lack the variable.
    """
    count = max(settings.site_count, settings.hmm_site_count)
    named = {}
    for place, row in enumerate(targets):
        if others := settings.sites.get(sensors.stations[row]):
            rows = sensors.rows(sensor_id(station, sensors.variables[row].name) for station in others)
            named[place] = rows[rows >= 0]
    sets = np.full((len(targets), 1 + max([count, *map(len, named.values())])), -1, np.intp)
    sets[:, 0] = targets
    chosen = neighbours[targets, :count]
    sets[:, 1 : 1 + chosen.shape[1]] = chosen
    for place, rows in named.items():
        sets[place, 1:] = -1
        sets[place, 1 : 1 + len(rows)] = rows
    return sets


def extra_rows(sensors: Sensors, sets: Rows, variables: tuple[str, ...]) -> Rows:
    """Rows of other variables at each target's own station and at its first other site; -1 for none."""
    sites = sets[:, :2]
    found = [np.where(sites >= 0, sensors.beside(name)[sites], -1) for name in variables]
    return np.concatenate([sites[:, :0], *found], axis=1)


def mean_present(values: Floats, axis: int) -> Floats:
    """The mean of what is not NaN, or NaN.

    Terms are added one by one, so that an hour's result does not depend on the array's length.
    """
    terms = values.reshape(
        math.prod(values.shape[:axis]), values.shape[axis], math.prod(values.shape[axis + 1 :])
    )
    return mean_of_terms(np.ascontiguousarray(terms, np.float32)).reshape(
        values.shape[:axis] + values.shape[axis + 1 :]
    )


@compiled
def mean_of_terms(terms: Floats) -> Floats:
    """`mean_present` along the middle axis of three."""
    targets, count, hours = terms.shape
    mean, present = np.zeros((targets, hours), np.float32), np.empty(hours, np.float32)
    for target in range(targets):
        present[:] = 0
        for term in range(count):
            for t in range(hours):
                value = terms[target, term, t]
                mean[target, t] += pick(value == value, value, np.float32(0))
                present[t] += np.float32(value == value)
        for t in range(hours):
            mean[target, t] /= present[t]
    return mean


def earlier(values: Floats, hours: int) -> Floats:
    """Each hour's value of that many hours before; NaN where that precedes the array."""
    shifted = np.full_like(values, np.nan)
    shifted[..., hours:] = values[..., : max(values.shape[-1] - hours, 0)]
    return shifted
