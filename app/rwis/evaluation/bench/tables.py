"""An outcome's figures as tables. Each figure pools the tested hours of all splits and sensors."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

import numpy as np
import pandas as pd

from rwis.evaluation import metrics
from rwis.evaluation.bench.plan import SCHEMES
from rwis.evaluation.bench.rounds import class_names
from rwis.evaluation.bench.running import Attempt, ForestStudy, Outcome
from rwis.evaluation.out_of_bag import enough_trees
from rwis.weather.variables import VARIABLES

Item = TypeVar("Item", Attempt, ForestStudy)
Figure = tuple[str, str, float]
"""A metric, its detail (a class, a predictor, a count of trees; often empty) and its value."""

_KEY = ("variable", "family", "model", "task", "split")
_COLUMNS = ["variable", "family", "model", "metric", "value", "task", "split", "detail"]


def grouped(items: Iterable[Item], *fields: str) -> dict[tuple[str, ...], list[Item]]:
    groups: dict[tuple[str, ...], list[Item]] = {}
    for item in items:
        groups.setdefault(tuple(getattr(item, name) for name in fields), []).append(item)
    return groups


def results(outcome: Outcome) -> pd.DataFrame:
    """Every figure that a seeded run repeats exactly."""
    rows = [
        (*key, *figure)
        for key, attempts in grouped(outcome.attempts, *_KEY).items()
        for figure in (*_headline(attempts), *_details(attempts))
    ]
    for (variable, task), studies in grouped(outcome.studies, "variable", "task").items():
        key = (variable, task, "forest", task, "out-of-bag")
        rows += [(*key, *figure) for figure in _forest_figures(studies)]
    return _table(rows)


def by_sensor(outcome: Outcome) -> pd.DataFrame:
    """The headline figures, with the sensor as the detail."""
    groups = grouped(outcome.attempts, *_KEY, "sensor").items()
    return _table(
        [(*key[:-1], name, key[-1], value) for key, some in groups for name, _, value in _headline(some)]
    )


def timings(outcome: Outcome) -> pd.DataFrame:
    groups = grouped(outcome.attempts, *_KEY).items()
    return _table([(*key, "fit_seconds", "", _fit_seconds(attempts)) for key, attempts in groups])


def scoreboard(attempts: list[Attempt]) -> pd.DataFrame:
    """For one variable and task: a row for each model, with the splits side by side."""
    rows, names = [], headline_metrics(attempts[0])
    for (family, model), own in grouped(attempts, "family", "model").items():
        row: dict[str, str | float] = {"family": family, "model": model}
        by_split = grouped(own, "split")
        for (split,), some in by_split.items():
            figures = {name: value for name, _, value in _headline(some)}
            row |= {f"{label}, {SCHEMES[split]}": figures[name] for name, label in names.items()}
        answered = sum(one.answered for one in own) / sum(one.tested for one in own)
        rows.append(row | {"answered": answered, "fit (s)": _fit_seconds(next(iter(by_split.values())))})
    return pd.DataFrame(rows)


def headline_metrics(attempt: Attempt) -> dict[str, str]:
    """The metrics that a task is judged by, with their labels."""
    if attempt.task == "regression":
        return {"mae": "MAE"}
    if VARIABLES[attempt.variable].classes:
        return {"wet_accuracy": "wet", "dry_accuracy": "dry", "accuracy": "type"}
    return {"class_distance": "distance", "accuracy": "accuracy"}


def task_title(variable: str, task: str) -> str:
    facts = VARIABLES[variable]
    suffix = f" ({facts.unit})" if task == "regression" and facts.unit else ""
    return facts.label.capitalize() + (" class" if task != "regression" and not facts.classes else suffix)


def mean_confusion(attempts: list[Attempt]) -> metrics.Confusion:
    return np.asarray(np.mean([one.confusion for one in attempts if one.confusion is not None], axis=0))


def against_rest(attempts: list[Attempt]) -> pd.DataFrame:
    """By class. `refitted_balanced_error` is there if the model was refitted for each class."""
    table = metrics.against_rest(mean_confusion(attempts), class_names(VARIABLES[attempts[0].variable]))
    if attempts[0].against_rest:
        table["refitted_balanced_error"] = [
            metrics.balanced_error(
                np.sum([a.against_rest[name] for a in attempts if name in a.against_rest], 0)
            )
            for name in table.index
        ]
    return table


def forest_means(studies: list[ForestStudy]) -> tuple["pd.Series[float]", "pd.Series[float]"]:
    """The out-of-bag curve and the importances, each averaged over sensors."""
    curve = pd.DataFrame([study.curve for study in studies]).mean()
    return curve, pd.DataFrame([study.importance for study in studies]).mean()


def settled_at(curve: "pd.Series[float]") -> int:
    """A mean over thousands of hours is smooth enough for a tight tolerance."""
    return enough_trees(curve.to_numpy(), tolerance=0.02)


def _headline(attempts: list[Attempt]) -> Iterator[Figure]:
    answered = sum(one.answered for one in attempts)
    if attempts[0].task == "regression":
        yield "mae", "", sum(one.absolute_error for one in attempts) / answered if answered else np.nan
    else:
        matrix = mean_confusion(attempts)
        if VARIABLES[attempts[0].variable].classes:
            wet, dry = metrics.wet_and_dry_accuracy(matrix)
            yield from (("wet_accuracy", "", wet), ("dry_accuracy", "", dry))
        else:
            yield "class_distance", "", metrics.class_distance(matrix)
        yield "accuracy", "", 1 - metrics.error(matrix)
        yield "balanced_error", "", metrics.balanced_error(matrix)
    yield "answered_share", "", answered / sum(one.tested for one in attempts)


def _details(attempts: list[Attempt]) -> Iterator[Figure]:
    if attempts[0].task == "classification":
        names = class_names(VARIABLES[attempts[0].variable])
        for (actual, predicted), count in np.ndenumerate(mean_confusion(attempts)):
            yield "confusion", f"{names[actual]} as {names[predicted]}", float(count)
        for metric, values in against_rest(attempts).items():
            yield from ((f"against_rest_{metric}", str(name), value) for name, value in values.items())


def _forest_figures(studies: list[ForestStudy]) -> Iterator[Figure]:
    curve, importance = forest_means(studies)
    yield "enough_trees", "", settled_at(curve)
    yield from (("oob_error", str(trees), error) for trees, error in enumerate(curve, 1))
    yield from (("importance", str(name), value) for name, value in importance.items())


def _fit_seconds(attempts: list[Attempt]) -> float:
    return float(np.median([one.fit_seconds for one in attempts]))


def _table(rows: list[tuple[object, ...]]) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=[*_KEY, "metric", "detail", "value"])[_COLUMNS]
