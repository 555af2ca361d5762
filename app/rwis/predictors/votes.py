"""What the panel of predictors says about each sensor and hour."""

from dataclasses import dataclass, fields

import numpy as np

from rwis.weather.sensors import Floats


@dataclass
class Votes:
    """Arrays of sensors by hours; NaN where a predictor does not apply or has nothing to go on."""

    regression: Floats
    """From an estimator chosen in the settings. The engine supplies the default's prediction itself."""
    observed_class: Floats
    classification: Floats
    hmm: Floats
    hmm_value: Floats
    """For temperatures, the middle of the HMM's class, in °C."""
    wet: Floats
    """For precipitation type and surface state, the classifier's probability that it is not dry."""

    @classmethod
    def none(cls, sensors: int, hours: int) -> "Votes":
        return cls(*(np.full((sensors, hours), np.nan, np.float32) for _ in fields(cls)))
