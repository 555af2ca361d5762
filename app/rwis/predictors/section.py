"""The predictors of all sensors of one variable."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from rwis.predictors.bundle import Bundle
from rwis.predictors.choice import (
    DEFAULT_CLASSIFIER,
    DEFAULT_REGRESSOR,
    MAX_LAGS,
    PredictorSettings,
    describe,
)
from rwis.predictors.chosen import Family, Recipe
from rwis.predictors.classes import CLASS_COUNT, PAST_DAYS, ClassScale, as_classes, as_floats, cut
from rwis.predictors.consensus import Consensus
from rwis.predictors.hmm.model import WINDOW, Hmms
from rwis.predictors.votes import Votes
from rwis.weather.sensors import Floats, Rows, take_rows
from rwis.weather.variables import Variable

_RECENT = max(MAX_LAGS, WINDOW - 1)
LOOKBACK = 24 * PAST_DAYS + _RECENT
"""Hours before the first vote that it depends on."""
_STACKED = {"scale": ClassScale, "consensus": Consensus, "hmms": Hmms}


def recipes(settings: PredictorSettings, variable: Variable) -> list[Recipe]:
    """The estimators chosen for a variable. A classifier never sees the target's own last hours."""
    models = describe(settings, variable.name)
    defaults: dict[Family, str] = {"regression": DEFAULT_REGRESSOR, "classification": DEFAULT_CLASSIFIER}
    return [
        Recipe(family, model, variable, settings.lags, own_lags=family == "regression")
        for family, default in defaults.items()
        if (model := models[family]) and model != default
    ]


@dataclass
class Section:
    variable: Variable
    settings: PredictorSettings
    sets: Rows
    extra: Rows
    scale: ClassScale | None = None
    consensus: Consensus | None = None
    hmms: Hmms | None = None
    estimators: dict[str, list[Any]] = field(default_factory=dict)
    """By family: for each target an estimator, or None."""

    def fit(self, series: Floats, extra: Floats) -> "Section":
        """Fit to the readings of `sets` and `extra`."""
        models, types = describe(self.settings, self.variable.name), self.variable.classes
        coded = series
        if (models["classification"] or models["hmm"]) and not types:
            self.scale = ClassScale.fit(series)
            coded, _ = self.scale.departures(series)
        classify = as_classes if types else cut
        if models["classification"] == DEFAULT_CLASSIFIER:
            fit = Consensus.fit_types if types else Consensus.fit_temperature
            self.consensus = fit(coded, self.settings.lags)
        if models["hmm"]:
            strings = classify(coded[:, : 1 + self.settings.hmm_site_count]).swapaxes(1, 2)
            self.hmms = Hmms.fit(strings, len(types) or CLASS_COUNT)
        for recipe in recipes(self.settings, self.variable):
            regression = recipe.family == "regression"
            given, targets = (
                (series, series[:, 0]) if regression else (coded, as_floats(classify(coded[:, 0])))
            )
            self.estimators[recipe.family] = [
                recipe.fit(*recipe.inputs(given[place][sites >= 0], extra[place]), targets[place])
                if (sites[1:] >= 0).any()
                else None
                for place, sites in enumerate(self.sets)
            ]
        return self

    def take(self, places: Rows) -> "Section":
        """The section of only these targets."""
        stacked = {name: part.take(places) for name in _STACKED if (part := getattr(self, name))}
        estimators = {family: [each[place] for place in places] for family, each in self.estimators.items()}
        return replace(
            self, sets=self.sets[places], extra=self.extra[places], estimators=estimators, **stacked
        )

    def vote(self, values: Floats, vouching: Floats) -> Votes:
        """Its targets in the hours after the first `LOOKBACK`. Other sensors are read from `vouching`."""
        votes = Votes.none(len(self.sets), values.shape[1] - LOOKBACK)
        first, now = LOOKBACK - _RECENT, np.s_[..., _RECENT:]
        whole = take_rows(vouching, self.sets)
        whole[:, 0] = values[self.sets[:, 0]]
        series = coded = whole[:, :, first:]
        if self.scale:
            coded, expected = self.scale.departures(whole, first)
        classify = cut if self.scale else as_classes
        if self.scale or self.variable.classes:
            votes.observed_class = as_floats(classify(coded[:, 0, _RECENT:]))
        if self.consensus:
            self._vote_consensus(self.consensus, coded, votes)
        if self.hmms:
            others = classify(coded[:, 1 : 1 + self.settings.hmm_site_count, _RECENT - WINDOW + 1 :])
            votes.hmm = as_floats(self.hmms.predict(others.swapaxes(1, 2), ordered=bool(self.scale)))
        for recipe in recipes(self.settings, self.variable):
            given = series if recipe.family == "regression" else coded
            self._vote_chosen(recipe, given, take_rows(vouching[:, first:], self.extra), votes)
        if self.scale:
            votes.hmm_value = self.scale.middle(as_classes(votes.hmm), coded[now], expected[now])
        return votes

    def _vote_consensus(self, consensus: Consensus, coded: Floats, votes: Votes) -> None:
        lags = self.settings.lags
        if self.scale:
            classes = consensus.temperature(coded[:, :, _RECENT - lags :], lags)
        else:
            classes, wet = consensus.types(coded[:, :, _RECENT - lags :], lags)
            votes.wet = wet[:, lags:]
        votes.classification = as_floats(classes[:, lags:])

    def _vote_chosen(self, recipe: Recipe, series: Floats, extra: Floats, votes: Votes) -> None:
        for place, estimator in enumerate(self.estimators[recipe.family]):
            if estimator is None:
                continue
            matrix, level = recipe.inputs(series[place][self.sets[place] >= 0], extra[place])
            given = (estimator, matrix[_RECENT:], level[_RECENT:])
            getattr(votes, recipe.family)[place] = recipe.predict(*given)
            if self.variable.classes:
                votes.wet[place] = recipe.wet(*given)

    def to_bundle(self) -> Bundle:
        bundle = Bundle(arrays={"sets": self.sets, "extra": self.extra}, estimators=dict(self.estimators))
        for name in _STACKED:
            if part := getattr(self, name):
                bundle.add(name, Bundle(arrays=vars(part)))
        return bundle

    @classmethod
    def from_bundles(cls, variable: Variable, settings: PredictorSettings, parts: list[Bundle]) -> "Section":
        """One section from the bundles of one or several groups of targets."""
        arrays = {name: np.concatenate([part.arrays[name] for part in parts]) for name in parts[0].arrays}
        estimators = {
            name: [e for part in parts for e in part.estimators[name]] for name in parts[0].estimators
        }
        whole = Bundle(parts[0].facts, arrays)
        stacked = {
            name: kind(**whole.part(name).arrays) for name, kind in _STACKED.items() if name in whole.facts
        }
        return cls(variable, settings, arrays["sets"], arrays["extra"], estimators=estimators, **stacked)
