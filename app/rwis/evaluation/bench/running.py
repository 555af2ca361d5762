"""Running every entrant on every round."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from rwis.errors import InputError
from rwis.evaluation import metrics, out_of_bag
from rwis.evaluation.bench.cases import Case
from rwis.evaluation.bench.entrants import Entrant, entrants, fit_named
from rwis.evaluation.bench.plan import Plan
from rwis.evaluation.bench.rounds import Round, class_names, families, rounds
from rwis.predictors.catalogue import ESTIMATORS
from rwis.predictors.features import feature_names
from rwis.progress import Progress, quiet


@dataclass
class Attempt:
    """How one model did on one round."""

    variable: str
    task: str
    """`regression` or `classification`: what the HMM and the baselines were asked too."""
    split: str
    family: str
    model: str
    sensor: str
    fit_seconds: float
    tested: int
    answered: int
    absolute_error: float
    """The sum over the answered hours."""
    confusion: metrics.Confusion | None = None
    against_rest: dict[str, metrics.Confusion] = field(default_factory=dict)
    """By class, from the model refitted to tell that class from the rest."""


@dataclass
class ForestStudy:
    """A forest fitted to all of a case's hours, judged out of bag."""

    variable: str
    task: str
    curve: NDArray[np.float64]
    importance: "pd.Series[float]"


@dataclass
class Outcome:
    plan: Plan
    cases: list[Case]
    attempts: list[Attempt]
    studies: list[ForestStudy]


def run_bench(cases: list[Case], plan: Plan, jobs: int = 1, progress: Progress = quiet) -> Outcome:
    """The same plan gives the same outcome with any number of jobs, but for the fit times."""
    work = list(_work(cases, plan))
    if not work:
        raise InputError(
            "None of those models suits those variables and splits. Monte Carlo takes classifiers and HMMs."
        )
    found: list[Attempt | ForestStudy] = []
    for done, part in enumerate(Parallel(jobs, return_as="generator")(work), 1):
        found += part
        progress("Evaluating", done / len(work))
    attempts = [item for item in found if isinstance(item, Attempt)]
    return Outcome(plan, cases, attempts, [item for item in found if isinstance(item, ForestStudy)])


def _work(cases: list[Case], plan: Plan) -> Iterator[Any]:
    for case in cases:
        for task in families(case.variable):
            whole = Round.pose(case, plan, task, case.hours, case.hours)
            if all(family == "baseline" for family, _ in entrants(whole)):
                continue
            posed = [(scheme, one) for scheme in plan.schemes for one in rounds(case, plan, task, scheme)]
            yield from (delayed(_play)(scheme, one) for scheme, one in posed)
            if posed and plan.wants("forest"):
                yield delayed(_study_forest)(whole)


def _play(scheme: str, posed: Round) -> list[Attempt]:
    with threadpool_limits(1):
        return [_attempt(scheme, *key, entrant, posed) for key, entrant in entrants(posed).items()]


def _attempt(scheme: str, family: str, model: str, entrant: Entrant, posed: Round) -> Attempt:
    began = time.process_time()
    answer = entrant(posed)
    seconds = time.process_time() - began
    predicted, actual, case = answer(), posed.truth[0, posed.test], posed.case
    predicted, actual = predicted[~np.isnan(predicted)], actual[~np.isnan(predicted)]
    attempt = Attempt(
        case.variable.name, posed.family, scheme, family, model, case.sensor, seconds,
        len(posed.test), len(predicted), float(np.abs(predicted - actual).sum(dtype=np.float64)),
    )  # fmt: skip
    if posed.family == "classification":
        attempt.confusion = metrics.confusion(actual, predicted, range(len(class_names(case.variable))))
        if posed.plan.against_rest and model in ESTIMATORS[posed.family]:
            attempt.against_rest = _refit_against_rest(model, posed)
    return attempt


def _refit_against_rest(model: str, posed: Round) -> dict[str, metrics.Confusion]:
    found = {}
    for place in np.unique(posed.truth[0, posed.case.hours]):
        binary = replace(posed, truth=(posed.truth == place).astype(np.float32))
        name = class_names(posed.case.variable)[int(place)]
        found[name] = metrics.confusion(binary.truth[0, posed.test], fit_named(model, binary)(), (0, 1))
    return found


def _study_forest(whole: Round) -> list[ForestStudy]:
    case, plan, recipe = whole.case, whole.plan, whole.recipe("forest")
    matrix, level = recipe.inputs(whole.given, case.extra)
    matrix, level = matrix[case.hours], level[case.hours]
    pipeline: Any = recipe.fit(matrix, level, whole.truth[0, case.hours], plan.seed)
    fitted = pipeline[-1], pipeline[:-1].transform(matrix), whole.truth[0, case.hours] - level
    sites = ["target", *(f"site {rank}" for rank in range(1, len(case.series)))]
    names = [*feature_names(sites, recipe.lags, recipe.own_lags), *case.extra_names]
    importance = pd.Series(out_of_bag.importance(*fitted, plan.seed), names)
    return [ForestStudy(case.variable.name, whole.family, out_of_bag.error_curve(*fitted), importance)]
