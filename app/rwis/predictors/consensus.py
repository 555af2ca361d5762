"""The default classifier: a vote of the other sites, with weights learned for each target.

A temperature class is cut from a ridge regression on the other sites' departures. Wet or dry comes
from a logistic regression on where it is wet, and the type from the nearest wet sites. Both are
drawn towards an equal vote, which is all that a sensor with no usable history gets.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from rwis.predictors.bundle import PerSensor
from rwis.predictors.classes import Classes, cut
from rwis.predictors.sites import earlier, mean_present
from rwis.weather.sensors import Floats
from rwis.weather.variables import VARIABLES

_TYPES = max(len(variable.classes) for variable in VARIABLES.values())
_EQUAL_VOTE_LOGITS = (-3.5, 7.0)
"""Intercept and slope on the share of wet sites: 3 % where none is wet, even odds where half are."""
_CREDIBLE_RATIO = 4.0
"""A sensor that is wet this many times more or less often than the others has no history to learn from."""
_NEWTON_STEPS = 6


@dataclass
class Consensus(PerSensor):
    weights: Floats
    """Targets by inputs."""

    @classmethod
    def fit_temperature(cls, departures: Floats, lags: int) -> "Consensus":
        inputs = _inputs(departures[:, 1:], lags)
        x, y, used = _training(inputs, departures[:, 0])
        prior = np.eye(len(inputs), dtype=np.float32)[1]
        return cls((prior + _solve(x, used, (y - prior @ x) * used, 0.0)).astype(np.float32))

    @classmethod
    def fit_types(cls, types: Floats, lags: int) -> "Consensus":
        inputs = _wet_inputs(types, lags)
        x, y, used = _training(inputs, np.sign(types[:, 0]))
        ratio = (y.sum(axis=1) + 1) / (x[:, 1].sum(axis=1) + 1)
        used *= (np.maximum(ratio, 1 / ratio) < _CREDIBLE_RATIO)[:, None]
        prior = np.zeros((len(x), len(inputs)))
        prior[:, :2] = _EQUAL_VOTE_LOGITS
        weights = prior.copy()
        for _ in range(_NEWTON_STEPS):
            wet = expit((weights.astype(np.float32)[:, None] @ x)[:, 0])
            # The floor on the curvature stops a step from overshooting where the fit is confidently wrong.
            weights += _solve(x, used * np.maximum(wet * (1 - wet), 0.03), (y - wet) * used, weights - prior)
        return cls(weights.astype(np.float32))

    def temperature(self, departures: Floats, lags: int) -> Classes:
        return cut(self._weighted(_inputs(departures[:, 1:], lags)))

    def types(self, types: Floats, lags: int) -> tuple[Classes, Floats]:
        """The type of precipitation or the road's state, and the probability that it is not dry."""
        wet = expit(self._weighted(_wet_inputs(types, lags)))
        votes = np.zeros((_TYPES - 1, *wet.shape), np.float32)
        kinds = np.arange(1, _TYPES, dtype=np.float32)[:, None, None]
        for rank in range(1, types.shape[1]):
            votes += (types[:, rank] == kinds) / np.float32(rank + 1)
        recent = sum((earlier(votes, lag) for lag in range(1, lags + 1)), np.zeros_like(votes))
        kind = 1 + np.argmax(votes + np.nan_to_num(recent) / (2 * max(lags, 1)), axis=0)
        return np.where(np.isnan(wet), -1, kind * (wet >= 0.5)).astype(np.int8), wet

    def _weighted(self, inputs: list[Floats]) -> Floats:
        total = np.zeros_like(inputs[0])
        for weight, values in zip(self.weights.T, inputs, strict=True):
            total += weight[:, None] * values
        return total


def _inputs(others: Floats, lags: int) -> list[Floats]:
    """A constant, the sites' mean, and how each site and each earlier mean differ from it (0 if unknown)."""
    mean = mean_present(others, 1)
    rest = [*others.swapaxes(0, 1), *(earlier(mean, lag) for lag in range(1, lags + 1))]
    return [np.ones_like(mean), mean, *(np.where(np.isnan(values), 0, values - mean) for values in rest)]


def _wet_inputs(types: Floats, lags: int) -> list[Floats]:
    inputs = _inputs(np.sign(types[:, 1:]), lags)
    return [*inputs, np.sqrt(inputs[1])]  # The first wet site says more than the last.


def _training(inputs: list[Floats], target: Floats) -> tuple[Floats, Floats, Floats]:
    """Inputs and target with zeros in the hours that lack either, and a weight of 0 or 1 per hour."""
    used = ~np.isnan(target + inputs[1])
    x = np.where(used[:, None], np.stack(inputs, axis=1), 0)
    return x, np.where(used, target, 0), used.astype(np.float32)


def _solve(x: Floats, curvature: Floats, errors: Floats, from_prior: ArrayLike) -> Floats:
    """One Newton step for every target at once, under a unit ridge penalty around the prior.

    scikit-learn, one target at a time, took 3.4 times as long, and draws weights only towards 0.
    """
    hessian = (x * curvature[:, None]) @ x.swapaxes(1, 2) + np.eye(x.shape[1])
    gradient = (x @ errors[:, :, None])[:, :, 0] - np.asarray(from_prior)
    step: Floats = np.linalg.solve(hessian, gradient[:, :, None])[:, :, 0]
    return step
