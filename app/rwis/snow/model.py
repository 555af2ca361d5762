"""The grain classifier: forests whose predictors and leaf size are chosen on the training pits."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold

from rwis.errors import ConflictError, DamagedModelError
from rwis.evaluation.splits import Split
from rwis.predictors.bundle import Bundle
from rwis.predictors.catalogue import forest
from rwis.snow.features import PREDICTORS
from rwis.snow.options import Method, PredictorSet, Rule
from rwis.store.bundles import MANIFEST, read_bundle, write_bundle

FORMAT = 1
"""Changes whenever a predictor's meaning does."""
CANDIDATE_SETS = (PredictorSet.ALL, PredictorSet.MEDIANS_IQRS, PredictorSet.TEXTURE)
LEAVES = (1, 10)
"""The fewest layers in a leaf. Ten is more than the repeats of one pit layer, so none is learnt by heart."""
CHOICE_FOLDS = 4
CHOICE_TREES = 25


@dataclass(frozen=True)
class Member:
    predictors: PredictorSet
    forest: Any

    def probabilities(self, layers: pd.DataFrame) -> pd.DataFrame:
        """A column per class; NaN for a layer that was too thin to measure."""
        shares = self.forest.predict_proba(layers[PREDICTORS[self.predictors]].to_numpy())
        shares[layers["F_mean"].isna()] = np.nan
        return pd.DataFrame(shares, layers.index, self.forest.classes_)


@dataclass(frozen=True)
class Model:
    method: Method
    examples: pd.DataFrame
    members: list[Member]
    """Their probabilities are averaged."""

    def classify(self, layers: pd.DataFrame) -> pd.DataFrame:
        """Each layer's `type` ("" where it has none) and probabilities, as p_PP and so on."""
        shares = pd.concat([member.probabilities(layers) for member in self.members]).groupby(level=0).mean()
        types = shares.dropna().idxmax(axis=1).reindex(layers.index, fill_value="")
        return shares.add_prefix("p_").assign(type=types)[["type", *(f"p_{name}" for name in shares)]]


def by_pit(pits: "pd.Series[str]", folds: int) -> Iterator[Split]:
    """Splits that keep each pit on one side; one pit at a time where there are no more than `folds`."""
    yield from GroupKFold(min(folds, pits.nunique())).split(pits, groups=pits)


def train(
    examples: pd.DataFrame, method: Method, predictors: PredictorSet | None = None, seed: int = 0
) -> Model:
    """Fit the half of the candidates that do best on pits held out from these examples; with one pit, all.

    A dozen pits cannot single out the best candidate, and the mean of several is steadier.
    """
    candidates = [
        (name, leaf) for name in ([predictors] if predictors else CANDIDATE_SETS) for leaf in LEAVES
    ]
    if examples["pit"].nunique() > 1:
        candidates.sort(key=lambda candidate: _brier(examples, candidate[0], candidate[1], seed))
        del candidates[len(candidates) // 2 :]
    return Model(method, examples, [_fit(examples, *candidate, forest(seed)) for candidate in candidates])


def _fit(examples: pd.DataFrame, predictors: PredictorSet, leaf: int, trees: Any) -> Member:
    trees.set_params(min_samples_leaf=leaf, class_weight="balanced")
    trees.fit(examples[PREDICTORS[predictors]].to_numpy(), examples["label"].to_numpy(str))
    return Member(predictors, trees)


def _brier(examples: pd.DataFrame, predictors: PredictorSet, leaf: int, seed: int) -> float:
    """The squared error of held-out probabilities, which is steadier on few pits than a count of errors."""
    truth, total = pd.get_dummies(examples["label"], dtype=float), 0.0
    for inside, held in by_pit(examples["pit"], CHOICE_FOLDS):
        member = _fit(examples.iloc[inside], predictors, leaf, forest(seed, CHOICE_TREES))
        misses = truth.iloc[held].sub(member.probabilities(examples.iloc[held]), fill_value=0)
        total += float(np.square(misses.to_numpy()).sum())
    return total


def check_destination(folder: Path) -> None:
    """Saving replaces the whole folder, so it may hold nothing but an earlier model."""
    names = {file.name for file in folder.iterdir()} if folder.exists() else set()
    if names and names != {MANIFEST, "0.npy"}:
        raise ConflictError(f"{folder} holds files that are not a snow model: name a new folder")


def save_model(folder: Path, model: Model) -> None:
    """Keep the layers and the choices. Forests regrow from them at once, under any scikit-learn."""
    check_destination(folder)
    columns = sorted({name for member in model.members for name in PREDICTORS[member.predictors]})
    facts = {
        "snow": FORMAT,
        "method": asdict(model.method),
        "members": [[m.predictors, m.forest.min_samples_leaf, m.forest.random_state] for m in model.members],
        "columns": columns,
        "labels": model.examples["label"].tolist(),
    }
    write_bundle(folder.resolve(), Bundle(facts, {"layers": model.examples[columns].to_numpy(float)}))


def load_model(folder: Path) -> Model:
    bundle = read_bundle(folder)
    facts = bundle.facts
    if facts.get("snow") != FORMAT:
        raise DamagedModelError(
            f"{folder} is not a snow model of format {FORMAT}: make one with rwis snow train"
        )
    kept = facts["method"]
    method = Method(Rule(kept["rule"]), kept["floor_n"], tuple(kept["classes"]), kept["merge"])
    examples = pd.DataFrame(bundle.arrays["layers"], columns=facts["columns"]).assign(label=facts["labels"])
    members = [
        _fit(examples, PredictorSet(name), leaf, forest(seed)) for name, leaf, seed in facts["members"]
    ]
    return Model(method, examples, members)
