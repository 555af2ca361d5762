"""Estimators chosen in the settings in place of the defaults: one fitted object for each target."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from rwis.predictors.features import Matrix, inputs
from rwis.weather.sensors import Floats
from rwis.weather.variables import Variable

LEAST_HOURS = 48
Family = Literal["regression", "classification"]


@dataclass(frozen=True)
class Recipe:
    """How one target's series becomes an estimator's inputs. A temperature class is fed departures."""

    family: Family
    model: str
    variable: Variable
    lags: int
    own_lags: bool

    def inputs(self, series: Floats, extra: Floats) -> tuple[Matrix, Floats]:
        centred = self.family == "regression" and self.variable.method != "events"
        types = bool(self.variable.classes)
        return inputs(series, extra, self.lags, own_lags=self.own_lags, centred=centred, types=types)

    def fit(self, matrix: Matrix, level: Floats, target: Floats, seed: int = 0) -> Any | None:
        """A fitted estimator, or None if too few hours have both inputs and a target."""
        from rwis.predictors.catalogue import fit_estimator

        used = ~np.isnan(target + level)
        if used.sum() < LEAST_HOURS:
            return None
        answers = (target - level)[used].astype(np.float64 if self.family == "regression" else np.int64)
        return fit_estimator(self.family, self.model, matrix[used], answers, seed)

    def predict(self, estimator: Any | None, matrix: Matrix, level: Floats) -> Floats:
        predicted, used = np.full(len(level), np.nan, np.float32), ~np.isnan(level)
        if estimator is not None and used.any():
            predicted[used] = estimator.predict(matrix[used]) + level[used]
        if self.family == "regression":
            return np.clip(predicted, self.variable.low, self.variable.high)
        return predicted

    def wet(self, estimator: Any | None, matrix: Matrix, level: Floats) -> Floats:
        """The probability of any precipitation, or of a road that is not dry."""
        wet, used = np.full(len(level), np.nan, np.float32), ~np.isnan(level)
        if estimator is not None and used.any():
            wet[used] = estimator.predict_proba(matrix[used])[:, estimator.classes_ > 0].sum(axis=1)
        return wet
