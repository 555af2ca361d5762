"""One split of one case, posed either as a value to predict or as a class."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from rwis.evaluation import splits
from rwis.evaluation.bench.cases import Case
from rwis.evaluation.bench.plan import Plan
from rwis.predictors.choice import CLASSIFIED, REGRESSED
from rwis.predictors.chosen import Family, Recipe
from rwis.predictors.classes import CLASS_COUNT, ClassScale, as_floats, cut
from rwis.weather.sensors import Floats, Rows
from rwis.weather.variables import Variable

_LEAST_TESTED = 20
"""In Monte Carlo splits a class rarer than this is not tested, or it would shrink every test part."""


@dataclass
class Round:
    case: Case
    plan: Plan
    family: Family
    train: Rows
    test: Rows
    """Columns of the case's series."""
    given: Floats
    """Sites by hours: what models read. For temperature classes it is standardised departures."""
    truth: Floats
    """Sites by hours: values or classes. Row 0 is the answer."""

    @classmethod
    def pose(cls, case: Case, plan: Plan, family: Family, train: Rows, test: Rows) -> "Round":
        posed = cls(case, plan, family, train, test, case.series, case.series)
        if family == "regression" or case.variable.classes:
            return posed
        departures = ClassScale.fit(posed.known(case.series)[None]).departures(case.series[None])[0][0]
        return replace(posed, given=departures, truth=as_floats(cut(departures)))

    def known(self, series: Floats, target: int = 0) -> Floats:
        """What training may see: nothing after its last hour, and the target in its own hours alone."""
        known = series[:, : self.train.max() + 1].copy()
        known[target] = np.nan
        known[target, self.train] = series[target, self.train]
        return known

    def recipe(self, model: str) -> Recipe:
        return Recipe(self.family, model, self.case.variable, self.plan.predictors.lags, self.plan.own_lags)


def families(variable: Variable) -> list[Family]:
    applies: dict[Family, tuple[str, ...]] = {"regression": REGRESSED, "classification": CLASSIFIED}
    return [family for family, names in applies.items() if variable.name in names]


def class_names(variable: Variable) -> tuple[str, ...]:
    return variable.classes or tuple(str(place) for place in range(CLASS_COUNT))


def rounds(case: Case, plan: Plan, family: Family, scheme: str) -> Iterator[Round]:
    hours, folds = case.hours, plan.fold_count(scheme)
    if scheme != "monte-carlo":
        parts = (
            splits.time_ordered(len(hours), folds)
            if scheme == "time"
            else splits.shuffled(len(hours), folds, plan.repeats, plan.seed)
        )
        yield from (Round.pose(case, plan, family, hours[train], hours[test]) for train, test in parts)
    elif family == "classification":
        # The classes must be known before they can be balanced, so one scale serves every split.
        whole = Round.pose(case, plan, family, hours, hours)
        labels = whole.truth[0, hours]
        for train, test in splits.balanced_monte_carlo(labels, plan.draws, 0.1, plan.seed, _LEAST_TESTED):
            yield replace(whole, train=hours[train], test=hours[test])
