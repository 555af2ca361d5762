"""Forest against tree on labelled layers: every site, task and way of splitting."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from numpy.typing import NDArray
from sklearn.dummy import DummyClassifier

from rwis.evaluation import metrics
from rwis.evaluation.splits import Split, balanced_monte_carlo, shuffled
from rwis.predictors.catalogue import forest
from rwis.predictors.estimators.pruned_tree import CrossValidatedTree
from rwis.progress import Progress, quiet
from rwis.snow.features import PREDICTORS
from rwis.snow.model import by_pit, train
from rwis.snow.options import Method, PredictorSet

POOLED = "pooled"
TUNED = "tuned_forest"
RANDOM_FOLDS = 10
RANDOM_REPEATS = 5
"""One draw of the folds moves the error by a point or two."""
MOST_PIT_FOLDS = 25


@dataclass(frozen=True)
class Task:
    site: str
    name: str
    examples: pd.DataFrame
    whole: bool
    """All the classes at once, and not one against the rest."""

    @property
    def labels(self) -> NDArray[np.str_]:
        return self.examples["label"].to_numpy(str)

    @property
    def classes(self) -> list[str]:
        return sorted(self.examples["label"].unique())


@dataclass(frozen=True)
class Outcome:
    task: Task
    split: str
    model: str
    confusion: metrics.Confusion
    """Summed over the splits."""


def tasks(sites: dict[str, pd.DataFrame], method: Method) -> list[Task]:
    """For each site, and for all pooled: the classes that it has, then each against the rest."""
    if len(sites) > 1:
        # Two sites may use one name for a pit.
        parts = [table.assign(site=site, pit=site + "/" + table["pit"]) for site, table in sites.items()]
        sites = sites | {POOLED: pd.concat(parts, ignore_index=True)}
    found, suffix = [], " merged" if method.merge else ""
    for site, examples in sites.items():
        labels = examples["label"]
        present = [name for name in method.classes if (labels == name).any()]
        found.append(Task(site, "/".join(present) + suffix, examples, whole=True))
        for name in present if len(present) > 2 else []:
            alone = examples.assign(label=labels.where(labels == name, "rest"))
            found.append(Task(site, f"{name}/rest{suffix}", alone, whole=False))
    return found


def run_trials(
    found: list[Task],
    method: Method,
    predictors: PredictorSet | None = None,
    monte_carlo: int = 150,
    seed: int = 0,
    jobs: int = 1,
    progress: Progress = quiet,
) -> list[Outcome]:
    """`predictors` fixes the set for every model; without it the paper's models take all 78."""
    work = [
        delayed(_trial)(task, split, splits, model, estimator, chosen, method, seed)
        for task in found
        for split, splits in _splits(task, monte_carlo, seed).items()
        for model, estimator, chosen in _models(task, split, predictors, seed)
    ]
    outcomes = []
    for outcome in Parallel(jobs, return_as="generator")(work):
        outcomes.append(outcome)
        progress("Testing models", len(outcomes) / len(work))
    return outcomes


def results_table(outcomes: list[Outcome]) -> pd.DataFrame:
    rows = [
        (one.task.site, one.task.name, one.split, one.model, metric.__name__, metric(one.confusion))
        for one in outcomes
        for metric in (metrics.error, metrics.balanced_error)
    ]
    return pd.DataFrame(rows, columns=["site", "task", "split", "model", "metric", "value"])


def _splits(task: Task, monte_carlo: int, seed: int) -> dict[str, list[Split]]:
    examples, found = task.examples, {}
    if examples["pit"].nunique() > 1:
        found["pit"] = list(by_pit(examples["pit"], MOST_PIT_FOLDS))
    if task.site == POOLED:
        found["site"] = list(by_pit(examples["site"], MOST_PIT_FOLDS))
    found["random"] = list(shuffled(len(examples), min(RANDOM_FOLDS, len(examples)), RANDOM_REPEATS, seed))
    if monte_carlo and examples["label"].value_counts().min() > 1:
        found["monte_carlo"] = list(balanced_monte_carlo(task.labels, monte_carlo, seed=seed))
    return found


def _models(
    task: Task, split: str, predictors: PredictorSet | None, seed: int
) -> Iterator[tuple[str, Any, PredictorSet | None]]:
    """Name, estimator and predictor set. The tuned forest has no fixed estimator."""
    if task.whole and split == "pit":
        yield TUNED, None, predictors
    yield "forest", forest(seed), predictors
    yield "tree", CrossValidatedTree(random_state=seed), predictors
    yield "largest_class", DummyClassifier(), predictors
    if task.whole and split == "pit" and not predictors:
        yield from (
            (f"forest:{name}", forest(seed), name) for name in PredictorSet if name != PredictorSet.ALL
        )


def _trial(
    task: Task,
    split: str,
    splits: list[Split],
    model: str,
    estimator: Any,
    predictors: PredictorSet | None,
    method: Method,
    seed: int,
) -> Outcome:
    examples = task.examples
    if model == TUNED:
        predicted = np.empty(len(examples), object)
        for inside, held in splits:
            fitted = train(examples.iloc[inside], method, predictors, seed)
            predicted[held] = fitted.classify(examples.iloc[held])["type"]
        return Outcome(task, split, model, metrics.confusion(task.labels, predicted, task.classes))
    inputs = examples[PREDICTORS[predictors or PredictorSet.ALL]]
    mean = metrics.cross_validated(estimator, inputs, task.labels, splits)
    return Outcome(task, split, model, mean * len(splits))
