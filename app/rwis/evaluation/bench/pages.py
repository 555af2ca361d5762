"""The sections of the bench's report."""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from rwis.evaluation import plots
from rwis.evaluation.bench import tables
from rwis.evaluation.bench.plan import SCHEMES
from rwis.evaluation.bench.rounds import class_names
from rwis.evaluation.bench.running import Attempt, ForestStudy, Outcome
from rwis.evaluation.report import Section, write_report
from rwis.weather.grid import time_of
from rwis.weather.variables import VARIABLES

_READING = {
    "mae": "MAE is the mean absolute error; lower is better.",
    "class_distance": "Distance is the mean number of classes between prediction and reading; lower is "
    "better. Class 4 is what is expected at that place and hour, and a class is half a standard "
    "deviation wide.",
    "wet_accuracy": "Wet is the share of wet hours called wet, of any type, and dry the share of dry hours "
    "called dry. Type is the share of all hours with the exact type; always answering none does well on it.",
}


def write_bench_report(path: Path, outcome: Outcome, notes: list[str]) -> None:
    studies, each = tables.grouped(outcome.studies, "variable", "task"), tables.by_sensor(outcome)
    sections = [
        _task_section(attempts, studies.get(key, []), each)
        for key, attempts in tables.grouped(outcome.attempts, "variable", "task").items()
    ]
    grid = outcome.cases[0].around
    intro = (
        f"Readings from {time_of(grid.start):%Y-%m-%d} to {time_of(grid.stop - 1):%Y-%m-%d} "
        "(UTC). A model is worth its cost only where it beats the baselines. One that sees the sensor's own "
        "last hours follows a biased sensor, so a low error here does not mean that it finds offsets."
    )
    write_report(path, "Predictor evaluation", [*sections, _method(outcome, notes)], intro)


def _task_section(attempts: list[Attempt], studies: list[ForestStudy], each: pd.DataFrame) -> Section:
    first = attempts[0]
    names, board = tables.headline_metrics(first), tables.scoreboard(attempts)
    parts: list[str | pd.DataFrame | Figure | Section] = [_READING[next(iter(names))], board]
    baselines = board["family"].map({"baseline": " (baseline)"}).fillna("")
    # A constant's error would dwarf the differences between the rest.
    bars = board.set_index(board["model"] + baselines).query("model not in ('median', 'commonest_class')")
    for label in (label for name, label in names.items() if name != "accuracy"):
        columns = bars.filter(like=f"{label}, ").rename(columns=lambda name: name.partition(", ")[2])
        parts.append(
            plots.bars_figure(columns, label, f"{tables.task_title(first.variable, first.task)}: {label}")
        )
    if studies:
        curve, importance = tables.forest_means(studies)
        title = f"Forest: the error settles at {tables.settled_at(curve)} trees"
        parts += [plots.curve_figure({"forest": curve}, title), plots.importance_figure(importance)]
    for (split,), some in tables.grouped(attempts, "split").items():
        if first.task == "classification":
            parts += _class_sections(some, SCHEMES[split])
        own = each[
            (each["variable"] == first.variable) & (each["task"] == first.task) & (each["split"] == split)
        ]
        for name, label in names.items():
            figures = own[own["metric"] == name].rename(columns={"detail": "sensor"})
            table = figures.pivot(index="sensor", columns="model", values="value")[list(board["model"])]
            parts.append(Section(f"Each sensor: {label}, {SCHEMES[split]}", [_headed(table)]))
    return Section(tables.task_title(first.variable, first.task), parts)


def _class_sections(attempts: list[Attempt], split: str) -> list[Section]:
    classes = class_names(VARIABLES[attempts[0].variable])
    models = {model: own for (model,), own in tables.grouped(attempts, "model").items()}
    matrices = [
        plots.confusion_figure(tables.mean_confusion(own), classes, name) for name, own in models.items()
    ]
    rest = pd.concat(
        {name: tables.against_rest(own) for name, own in models.items()}, names=["model", "class"]
    )
    return [
        Section(f"Confusion matrices, {split}", ["Hours in one sensor's test part, on average.", *matrices]),
        Section(f"Each class against the rest, {split}", [_headed(rest)]),
    ]


def _headed(table: pd.DataFrame) -> pd.DataFrame:
    """With the index as columns, and headings that can wrap."""
    return table.reset_index().rename(columns=lambda name: name.replace("_", " "))


def _method(outcome: Outcome, notes: list[str]) -> Section:
    plan = outcome.plan
    ways = {
        "time": f"Time-ordered: {plan.fold_count('time')} blocks of hours, each predicted from its past.",
        "shuffled": f"Shuffled: {plan.repeats} × {plan.fold_count('shuffled')} folds of random hours. "
        "Adjacent hours fall on both sides, which flatters the flexible models.",
        "monte-carlo": f"Monte Carlo: {plan.draws} random splits that test equally many hours of each class.",
    }
    inputs = (
        f"Inputs are the other sites now and in the last {plan.predictors.lags} hours"
        + (
            ", and the sensor's own last hours, which consensus and hmm never read. "
            if plan.own_lags
            else ". "
        )
        + "hmm_published sees the rest of the day, and the sensor's reported class when a string is new. "
        "Answered is the share of tested hours with a prediction, and fit the median processor time of one "
        "fit. Only impossible readings were removed, so a sensor's real faults count as errors. "
        f"Seed {plan.seed}."
    )
    sensors = pd.DataFrame(
        [(case.sensor, len(case.hours), ", ".join(case.sites)) for case in outcome.cases],
        columns=["sensor", "hours", "site 1, site 2, …"],
    )
    return Section(
        "Method and sensors", [*(ways[scheme] for scheme in plan.schemes), inputs, *notes, sensors]
    )
