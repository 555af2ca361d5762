"""The fault classifier: a small neural network that weighs the scans of a sensor's last week.

It says how likely each pattern of fault is. Its limits are set per variable, from how often healthy
history would have crossed them.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rwis.detection.checks.residuals.features import FEATURE_NAMES, RECENT_LEVEL
from rwis.detection.checks.residuals.series import PATTERNS
from rwis.predictors.bundle import Bundle
from rwis.weather.sensors import Floats, Rows
from rwis.weather.variables import VARIABLES

HEALTHY, REPAIRED = len(PATTERNS), len(PATTERNS) + 1
_VARIABLE_SLOTS = np.cumsum([variable.method != "events" for variable in VARIABLES.values()]) - 1
INPUTS = len(FEATURE_NAMES) + int(_VARIABLE_SLOTS.max()) + 1
_REPAIR_DISCOUNT = 4.0
"""Log-odds. A sensor with no alert has seldom just been repaired, though the examples have many."""


def classifier_inputs(features: Floats, variable_codes: Rows) -> Floats:
    x = np.zeros((len(features), INPUTS), np.float32)
    x[:, : len(FEATURE_NAMES)] = features
    x[:, RECENT_LEVEL] = np.abs(features[:, RECENT_LEVEL])
    x[np.arange(len(x)), len(FEATURE_NAMES) + _VARIABLE_SLOTS[variable_codes]] = 2
    size = np.abs(x)
    size += 1
    return np.copysign(np.log(size, out=size), x, out=x)


class Chances(NamedTuple):
    odds: Floats
    """The log-odds that the sensor is broken."""
    lasting: Floats
    """The log-odds that a fault is still there, rather than over."""
    shares: Floats
    """If it is broken, the chance of each pattern."""


@dataclass
class FaultClassifier:
    weights: list[Floats]
    biases: list[Floats]
    limits: Floats
    """Per variable: the log-odds that raise an alert, and those that confirm it. NaN: not judged."""
    reach: Floats
    """Per variable: the offset that it finds within a week, as a multiple of `detectable.error_scale`."""

    def chances(self, x: Floats) -> Chances:
        for weight, bias in zip(self.weights[:-1], self.biases, strict=False):
            x = x @ weight
            np.maximum(np.add(x, bias, out=x), 0, out=x)
        logits = np.ascontiguousarray((x @ self.weights[-1] + self.biases[-1]).T)
        top = logits[:HEALTHY].max(axis=0)
        shares = np.exp(logits[:HEALTHY] - top)
        total = shares.sum(axis=0)
        broken = top + np.log(total)
        sound = np.logaddexp(logits[HEALTHY], logits[REPAIRED] - _REPAIR_DISCOUNT)
        return Chances(broken - sound, broken - logits[REPAIRED], (shares / total).T)

    def to_bundle(self) -> Bundle:
        arrays = {f"weight{layer}": weight for layer, weight in enumerate(self.weights)}
        arrays |= {f"bias{layer}": bias for layer, bias in enumerate(self.biases)}
        return Bundle({"layers": len(self.weights)}, arrays | {"limits": self.limits, "reach": self.reach})

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> "FaultClassifier":
        layers, arrays = range(bundle.facts["layers"]), bundle.arrays
        weights, biases = ([arrays[f"{part}{n}"] for n in layers] for part in ("weight", "bias"))
        return cls(weights, biases, arrays["limits"], arrays["reach"])
