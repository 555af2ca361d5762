"""How likely a healthy sensor is to report an event, from neighbours and other instruments."""

import numpy as np
import scipy
from numpy.typing import NDArray
from scipy.special import expit

from rwis.compiled import compiled
from rwis.weather.sensors import Floats, Mask, Rows, Sensors

FEATURES = (
    "base", "near", "wide", "any", "lately",
    "moist", "saturated", "cold_air", "cold_road", "wet_road", "falling", "moistening", "wetting",
)  # fmt: skip
CLUE_COLUMNS = ("air_temp", "dew_point", "humidity", "road_temp", "surface_state", "precip_type")
_AIR, _DEW, _HUMIDITY, _ROAD, _SURFACE, _PRECIPITATION = range(len(CLUE_COLUMNS))
MIN_NEIGHBOURS = 2
_WIDTH = len(FEATURES)
_PRIOR_HOURS = 10.0
_FIT_HOURS = 40_000
_SUREST_ODDS = 30
_TYPICAL_OF = 5


def clue_rows(sensors: Sensors) -> Rows:
    """For each sensor, the rows of `CLUE_COLUMNS` at its station; -1 where there is none."""
    return np.column_stack([sensors.beside(column) for column in CLUE_COLUMNS])


@compiled
def features(flags: Floats, others: Rows, values: Floats, clues: Rows, lately: Floats) -> Floats:
    """`FEATURES` by row of `others` and hour; `base` is NaN where too few neighbours report.

    `others` are rows of `flags`, best first, and `clues` are rows of `values`. `near` and `wide` are
    the share of neighbours with the event, weighted steeply and gently by rank; `lately` remembers
    the hours before and is updated in place. A clue that the station lacks is 0. `values` ends at
    the same hour as `flags`, and may start earlier.
    """
    found = np.zeros((len(others), flags.shape[1], _WIDTH), np.float32)
    for row in range(len(others)):
        for hour in range(flags.shape[1]):
            near = wide = near_total = wide_total = 0.0
            steep, gentle, count = 1.0, 1.0, 0
            for k in range(others.shape[1]):
                other = others[row, k]
                if other >= 0 and not np.isnan(flags[other, hour]):
                    near += steep * flags[other, hour]
                    wide += gentle * flags[other, hour]
                    near_total += steep
                    wide_total += gentle
                    count += 1
                steep *= 0.6
                gentle *= 0.9
            out = found[row, hour]
            if count < MIN_NEIGHBOURS:
                out[0] = np.nan
                continue
            near, wide = near / near_total, wide / wide_total
            out[0], out[1], out[2], out[3], out[4] = 1, near, wide, np.sqrt(wide), lately[row]
            lately[row] = 0.6 * lately[row] + 0.2 * (near + wide)
            column = hour + values.shape[1] - flags.shape[1]
            _read_clues(values, clues[row], column, out)
    return found


@compiled
def _read_clues(values: Floats, rows: Rows, column: int, out: Floats) -> None:
    """Fill in the features that the station's own instruments give."""

    def read(clue: int, hour: int) -> float:
        return float(values[rows[clue], hour]) if rows[clue] >= 0 and hour >= 0 else np.nan

    def spread_at(hour: int) -> float:
        measured = read(_AIR, hour) - read(_DEW, hour)
        # Near saturation, 1 °C of dew-point spread is about 6 % of humidity.
        return (100 - read(_HUMIDITY, hour)) / 6 if np.isnan(measured) else measured

    def within(value: float, low: float, high: float) -> float:
        return 0.0 if np.isnan(value) else min(max(value, low), high)

    spread, wetness = spread_at(column), within(read(_SURFACE, column) - 1, -1.0, 1.0)
    out[5] = within(1 - spread / 2, -2.0, 1.0)
    out[6] = within(1 - spread, -1.0, 1.0)
    out[7] = within((1 - read(_AIR, column)) / 1.5, -2.0, 2.0)
    out[8] = within((1 - read(_ROAD, column)) / 2, -2.0, 1.0)
    out[9] = wetness
    out[10] = read(_PRECIPITATION, column) > 0
    out[11] = within(spread_at(column - 1) - spread, -1.0, 1.0)
    if not np.isnan(read(_SURFACE, column) + read(_SURFACE, column - 1)):
        out[12] = wetness - within(read(_SURFACE, column - 1) - 1, -1.0, 1.0)


def weights_of(named: dict[str, float]) -> Floats:
    return np.array([named.get(name, 0) for name in FEATURES], np.float32)


def fit_weights(found: Floats, flags: Floats, prior: dict[str, float]) -> dict[str, float]:
    """Logistic regression that stays near the prior for whatever the history does not show."""
    cells = np.flatnonzero(~np.isnan(flags + found[..., 0]))
    cells = cells[:: len(cells) // _FIT_HOURS + 1]
    inputs = found.reshape(-1, _WIDTH)[cells][:, [FEATURES.index(name) for name in prior]].astype(np.float64)
    seen, start = flags.reshape(-1)[cells], np.array(list(prior.values()))

    def loss(weights: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        odds, pull = inputs @ weights, _PRIOR_HOURS * (weights - start)
        misfit = np.logaddexp(0, odds).sum() - seen @ odds
        return misfit + pull @ (weights - start) / 2, inputs.T @ (expit(odds) - seen) + pull

    # scikit-learn's logistic regression can draw weights only towards 0.
    weights = scipy.optimize.minimize(loss, start, jac=True, method="L-BFGS-B", tol=1e-7).x
    return dict(zip(prior, weights.round(3).tolist(), strict=True))


def habit(odds: Floats, flags: Floats, hours: Mask) -> Floats:
    """How far each sensor usually departs from the network's log-odds in these hours.

    It is bounded, so that a sensor that was broken all along does not make its fault its habit.
    """
    counted, shift = hours & ~np.isnan(odds + flags), np.zeros(len(odds), np.float32)
    against = np.exp(-np.where(counted, odds, -np.inf).clip(-_SUREST_ODDS))
    seen = (counted & (flags > 0)).sum(axis=1)
    for _ in range(2):
        chance = 1 / (1 + against * np.exp(-shift)[:, None])
        slope, bend = seen - chance.sum(axis=1) - 3 * shift, np.einsum("st,st->s", chance, 1 - chance) + 3
        shift = np.clip(shift + slope / bend, -1.5, 1.5).astype(np.float32)
    return shift


@compiled
def typical(values: Floats, flags: Floats, others: Rows, wanted: Mask, is_class: NDArray[np.bool_]) -> Floats:
    """The most central reading among the best few neighbours on the wanted side of the event.

    Where no neighbour is on that side, the other side answers.
    """
    found = np.full(len(others), np.nan, np.float32)
    picked = np.empty(_TYPICAL_OF, np.float32)
    for row in range(len(others)):
        count = 0
        for side in (wanted[row], not wanted[row]):
            if count:
                break
            for other in others[row]:
                if other >= 0 and flags[other] == side and count < _TYPICAL_OF:
                    picked[count] = values[other]
                    count += 1
        least = np.inf
        for candidate in picked[:count]:
            cost = 0.0
            for reading in picked[:count]:
                cost += min(abs(candidate - reading), 1) if is_class[row] else abs(candidate - reading)
            if cost < least:
                least, found[row] = cost, candidate
    return found
