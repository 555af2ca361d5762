"""The report of an evaluation."""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from rwis.evaluation import out_of_bag, plots
from rwis.evaluation.report import Section, write_report
from rwis.predictors.catalogue import forest
from rwis.snow.features import PREDICTORS
from rwis.snow.options import Method, PredictorSet
from rwis.snow.trials import TUNED, Outcome, Task, results_table

MODELS = [TUNED, "forest", "tree", "largest_class"]
READING = [
    "Errors are shares of layers. The balanced error counts each class alike.",
    "The pit split tests on pits that the model has not seen, and is the one to go by. The site split does"
    " the same with whole sites. The random split (ten folds of layers, drawn five times) and the monte_carlo"
    " split (90/10, with equal class counts in the test part, after Havens et al. 2013) flatter every model,"
    " as does the out-of-bag error: profiles beside one pit put the same layers on both sides of the split.",
    "The forest has 75 trees, and the tree is pruned by ten-fold cross-validation. The tuned_forest is what"
    " rwis snow train makes: it chooses its predictors and leaf size anew inside each training fold."
    " The largest_class model always names the commonest class of its training fold.",
]


def summary(results: pd.DataFrame, metric: str = "error") -> pd.DataFrame:
    """A row per site, task and split, and a column per model."""
    rows = results[(results["metric"] == metric) & results["model"].isin(MODELS)]
    keys = ["site", "task", "split"]
    table = rows.pivot(index=keys, columns="model", values="value").reindex(columns=MODELS)
    return rows[keys].drop_duplicates().join(table, on=keys)


def write_snow_report(
    path: Path,
    outcomes: list[Outcome],
    accounts: dict[str, str],
    method: Method,
    predictors: PredictorSet,
    seed: int,
) -> None:
    """`accounts` says, for each site, which layers were used."""
    sections = [Section("How to read this", READING)]
    for site in dict.fromkeys(one.task.site for one in outcomes):
        here = [one for one in outcomes if one.task.site == site]
        account = accounts.get(site, "The layers of all the sites together.")
        if all(one.split != "pit" for one in here):
            account += " With one pit, none can be left out, so no figure here says how a new pit would fare."
        sections.append(_site_section(here, account, predictors, seed))
    intro = (
        f"Layers over {method.rule.thinnest_mm:g} mm ({method.rule} boundaries), a noise floor of"
        f" {method.floor_n:g} N, the predictor set “{predictors}” and seed {seed}."
    )
    write_report(path, "Snow grain types from SnowMicroPen profiles", sections, intro)


def _site_section(outcomes: list[Outcome], account: str, predictors: PredictorSet, seed: int) -> Section:
    results, task = results_table(outcomes), outcomes[0].task
    confusions = [
        plots.confusion_figure(one.confusion, task.classes, f"{one.model}, pits left out")
        for one in outcomes
        if one.task.whole and one.split == "pit" and one.model in MODELS[:3]
    ]
    parts: list[str | pd.DataFrame | Figure | Section] = [
        account,
        "Error:",
        summary(results).drop(columns="site"),
        *confusions,
        *_out_of_bag(task, predictors, seed),
        Section("Balanced error", [summary(results, "balanced_error").drop(columns="site")]),
    ]
    by_set = results[(results["task"] == task.name) & (results["split"] == "pit")]
    by_set = by_set[by_set["model"].str.startswith("forest")]
    if by_set["model"].nunique() > 1:
        table = by_set.pivot(index="model", columns="metric", values="value").reset_index()
        warning = "Pits left out. The best of these rows is flattered by having been picked."
        parts.append(
            Section(
                "The forest on each predictor set", [warning, table[["model", "error", "balanced_error"]]]
            )
        )
    return Section(task.site, parts)


def _out_of_bag(task: Task, predictors: PredictorSet, seed: int) -> list[Figure]:
    names = PREDICTORS[predictors]
    inputs = task.examples[names].to_numpy()
    fitted = forest(seed).fit(inputs, task.labels)
    importance = pd.Series(out_of_bag.importance(fitted, inputs, task.labels, seed), names)
    curve = out_of_bag.error_curve(fitted, inputs, task.labels)
    return [plots.curve_figure({task.name: curve}), plots.importance_figure(importance)]
