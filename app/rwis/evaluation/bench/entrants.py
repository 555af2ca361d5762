"""The models and baselines of the bench. Each is fitted to a round, and then asked for its test hours."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from rwis.evaluation.bench.plan import MODELS
from rwis.evaluation.bench.ridge import fit_ridge
from rwis.evaluation.bench.rounds import Round, class_names
from rwis.predictors.catalogue import ESTIMATORS
from rwis.predictors.choice import DEFAULT_CLASSIFIER, DEFAULT_REGRESSOR
from rwis.predictors.classes import as_classes, as_floats
from rwis.predictors.consensus import Consensus
from rwis.predictors.hmm.model import WINDOW, Hmms
from rwis.predictors.sites import earlier
from rwis.weather.sensors import Floats

Answer = Callable[[], Floats]
Entrant = Callable[[Round], Answer]


def entrants(posed: Round) -> dict[tuple[str, str], Entrant]:
    """By family and name: the models that the plan wants and that suit the round, then the baselines."""
    field: dict[tuple[str, str], Entrant] = {}
    if posed.family == "classification":
        field[posed.family, DEFAULT_CLASSIFIER] = _consensus
    elif posed.case.variable.method != "events":
        field[posed.family, DEFAULT_REGRESSOR] = fit_ridge
    field |= {(posed.family, name): partial(fit_named, name) for name in ESTIMATORS[posed.family]}
    if posed.family == "classification":
        field |= {("hmm", name): partial(_hmm, name == "hmm_published") for name in MODELS["hmm"]}
    return {key: entrant for key, entrant in field.items() if posed.plan.wants(key[1])} | {
        ("baseline", "last_hour"): _last_hour,
        ("baseline", "nearest_neighbour"): _nearest_neighbour,
        ("baseline", "median" if posed.family == "regression" else "commonest_class"): _constant,
    }


def fit_named(model: str, posed: Round) -> Answer:
    recipe, train, test = posed.recipe(model), posed.train, posed.test
    matrix, level = recipe.inputs(posed.given, posed.case.extra)
    estimator = recipe.fit(matrix[train], level[train], posed.truth[0, train], posed.plan.seed)
    return lambda: recipe.predict(estimator, matrix[test], level[test])


def _consensus(posed: Round) -> Answer:
    lags, known, given = posed.plan.predictors.lags, posed.known(posed.given)[None], posed.given[None]
    if posed.case.variable.classes:
        model = Consensus.fit_types(known, lags)
        return lambda: as_floats(model.types(given, lags)[0][0, posed.test])
    model = Consensus.fit_temperature(known, lags)
    return lambda: as_floats(model.temperature(given, lags)[0, posed.test])


def _hmm(published: bool, posed: Round) -> Answer:
    variable, classes = posed.case.variable, posed.truth[: 1 + posed.plan.predictors.hmm_site_count]
    model = Hmms.fit(as_classes(posed.known(classes)).T[None], len(class_names(variable)))
    strings, ordered = as_classes(classes).T, not variable.classes

    def live() -> Floats:
        others = np.pad(strings[:, 1:], ((WINDOW - 1, 0), (0, 0)), constant_values=-1)
        return as_floats(model.predict(others[None], ordered)[0, posed.test])

    def by_days() -> Floats:
        before = posed.case.around.start % 24
        days = np.pad(strings, ((before, -(before + len(strings)) % 24), (0, 0)), constant_values=-1)
        decoded = model.decode_days(days.reshape(-1, 24, strings.shape[1]), ordered)
        return as_floats(decoded.ravel()[before + posed.test])

    return by_days if published else live


def _last_hour(posed: Round) -> Answer:
    """The target's latest earlier reading."""
    return lambda: pd.Series(earlier(posed.truth[0], 1)).ffill().to_numpy(np.float32)[posed.test]


def _nearest_neighbour(posed: Round) -> Answer:
    """The first of the other sites that reported."""
    others = posed.truth[1:, posed.test]
    return lambda: others[np.isnan(others).argmin(axis=0), np.arange(len(posed.test))]


def _constant(posed: Round) -> Answer:
    seen = posed.truth[0, posed.train]
    guess = np.median(seen) if posed.family == "regression" else np.bincount(seen.astype(np.intp)).argmax()
    return lambda: np.full(len(posed.test), guess, np.float32)
