"""The judge: a small neural network that weighs the patterns and the predictors' votes.

It says how likely each kind of fault is. Its limits are set per variable, from how often healthy
history would have crossed them.
"""

from dataclasses import dataclass

import numpy as np

from rwis.detection.checks.residuals.patterns import FIGURES, PATTERNS, RECENT_LEVEL
from rwis.predictors.bundle import Bundle
from rwis.weather.sensors import Floats, Rows
from rwis.weather.variables import VARIABLES

HEALTHY, REPAIRED = len(PATTERNS), len(PATTERNS) + 1
VOTES = 3
_JUDGED = np.cumsum([variable.method != "events" for variable in VARIABLES.values()]) - 1
INPUTS = FIGURES + VOTES + int(_JUDGED.max()) + 1


def judge_inputs(figures: Floats, vote_misses: Floats, variable_codes: Rows) -> Floats:
    """`vote_misses`: the regression's, classifier's and HMM's miss in deviations; NaN without a vote."""
    x = np.zeros((len(figures), INPUTS), np.float32)
    x[:, :FIGURES] = figures
    x[:, RECENT_LEVEL] = np.abs(figures[:, RECENT_LEVEL])
    x[:, FIGURES : FIGURES + VOTES] = np.abs(np.nan_to_num(vote_misses))
    x[np.arange(len(x)), FIGURES + VOTES + _JUDGED[variable_codes]] = 2
    np.copysign(np.log(np.abs(x) + 1), x, out=x)
    return x


@dataclass
class Judge:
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
    def from_bundle(cls, bundle: Bundle) -> "Judge":
        layers, arrays = range(bundle.facts["layers"]), bundle.arrays
        return cls(
            [arrays[f"weight{n}"] for n in layers], [arrays[f"bias{n}"] for n in layers], arrays["limits"]
        )
