import numpy as np
import pandas as pd
from rwis.snow import trials
from rwis.snow.examples import labelled
from rwis.snow.features import COLUMNS
from rwis.snow.model import train
from rwis.snow.options import Method, PredictorSet
from rwis.snow.survey import soundings


def repeated_layers(pits=4, layers=12):
    """Random labels on random layers, each measured five times: only a leak can predict them."""
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(pits * layers, len(COLUMNS))), columns=COLUMNS)
    table = table.assign(
        pit=[f"P{n // layers}" for n in table.index], label=random.choice(["RG", "FC"], len(table))
    )
    return table.loc[table.index.repeat(5)].reset_index(drop=True)


def test_the_pit_split_does_not_leak_and_the_random_split_does(monkeypatch):
    monkeypatch.setattr(trials, "RANDOM_REPEATS", 1)
    tasks = trials.tasks({"site": repeated_layers()}, Method())
    results = trials.results_table(trials.run_trials(tasks, Method(), PredictorSet.MEANS, monte_carlo=2))
    errors = results[results["metric"] == "error"].set_index(["split", "model"])["value"]
    assert min(errors["pit", "forest"], errors["pit", "tuned_forest"]) > 0.3
    assert max(errors["random", "forest"], errors["monte_carlo", "forest"]) < 0.05


def test_training_chooses_the_predictors_that_carry_over_between_pits():
    examples = repeated_layers()
    examples["rough60"] = examples["rough250"] = (examples["label"] == "FC") * 1.0
    members = train(examples, Method()).members
    assert [member.predictors for member in members[:2]] == [PredictorSet.TEXTURE] * 2


def test_pooling_keeps_apart_pits_of_one_name():
    site = pd.DataFrame({"pit": "1", "label": ["FC", "RG", "PP"]})
    tasks = trials.tasks({"a": site, "b": site[:2]}, Method())
    assert [task.name for task in tasks if task.site == "a"] == ["PP/RG/FC", "PP/rest", "RG/rest", "FC/rest"]
    assert [task.name for task in tasks if task.site == "b"] == ["RG/FC"]
    assert (tasks[-1].site, tasks[-1].examples["pit"].nunique()) == ("pooled", 2)
    assert list(tasks[-1].labels) == ["FC", "rest", "rest", "FC", "rest"]


def test_weissfluhjoch_counts(shared):
    _, account = labelled(soundings([shared / "data/snow/rhossa-wfj-2016"]), Method(merge=True), "site")
    assert account.startswith("542 layers (86 PP, 187 RG, 269 FC) from 54 profiles at 11 pits")
