"""The fault classifier: a small neural network that weighs the patterns and the predictors' votes.

It says how likely each kind of fault is. Its limits are set per variable, from how often healthy
history would have crossed them.
"""

from dataclasses import dataclass

import numpy as np

from rwis.detection.checks.residuals.features import FEATURE_NAMES
from rwis.detection.checks.residuals.patterns import PATTERNS, RECENT_LEVEL
from rwis.predictors.bundle import Bundle
from rwis.weather.sensors import Floats, Rows
from rwis.weather.variables import VARIABLES

HEALTHY, REPAIRED = len(PATTERNS), len(PATTERNS) + 1
FEATURE_COUNT, VOTES = len(FEATURE_NAMES), 3
_VARIABLE_SLOTS = np.cumsum([variable.method != "events" for variable in VARIABLES.values()]) - 1
INPUTS = FEATURE_COUNT + VOTES + int(_VARIABLE_SLOTS.max()) + 1


def classifier_inputs(features: Floats, vote_residuals: Floats, variable_codes: Rows) -> Floats:
    """`vote_residuals`: from the regression, the classifier and the HMM, in deviations; or NaN."""
    x = np.zeros((len(features), INPUTS), np.float32)
    x[:, :FEATURE_COUNT] = features
    x[:, RECENT_LEVEL] = np.abs(features[:, RECENT_LEVEL])
    x[:, FEATURE_COUNT : FEATURE_COUNT + VOTES] = np.abs(np.nan_to_num(vote_residuals))
    x[np.arange(len(x)), FEATURE_COUNT + VOTES + _VARIABLE_SLOTS[variable_codes]] = 2
    np.copysign(np.log(np.abs(x) + 1), x, out=x)
    return x


@dataclass
class FaultClassifier:
    weights: list[Floats]
    biases: list[Floats]
    limits: Floats
    """Per variable: the log-odds that raise an alert, and those that confirm it. NaN: not judged."""

    def chances(self, x: Floats) -> tuple[Floats, Floats]:
        """The log-odds that the sensor is broken now and, if it is, the chance of each pattern."""
        for weight, bias in zip(self.weights[:-1], self.biases, strict=False):
            x = np.maximum(x @ weight + bias, 0)
        logits = x @ self.weights[-1] + self.biases[-1]
        top = logits[:, :HEALTHY].max(axis=1, keepdims=True)
        shares = np.exp(logits[:, :HEALTHY] - top)
        total = shares.sum(axis=1, keepdims=True)
        odds = (top + np.log(total))[:, 0] - np.logaddexp(logits[:, HEALTHY], logits[:, REPAIRED])
        return odds, shares / total

    def to_bundle(self) -> Bundle:
        arrays = {f"weight{layer}": weight for layer, weight in enumerate(self.weights)}
        arrays |= {f"bias{layer}": bias for layer, bias in enumerate(self.biases)}
        return Bundle({"layers": len(self.weights)}, arrays | {"limits": self.limits})

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> "FaultClassifier":
        layers, arrays = range(bundle.facts["layers"]), bundle.arrays
        return cls(
            [arrays[f"weight{n}"] for n in layers], [arrays[f"bias{n}"] for n in layers], arrays["limits"]
        )
