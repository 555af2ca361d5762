"""The labelled layers that a model is trained or tested on."""

from collections.abc import Iterable

import pandas as pd

from rwis.errors import InputError
from rwis.snow.grains import class_of
from rwis.snow.options import Method
from rwis.snow.survey import Sounding


def labelled(soundings: Iterable[Sounding], method: Method, source: str) -> tuple[pd.DataFrame, str]:
    """The usable layers with their `label`, and a sentence that accounts for all the layers."""
    table = pd.concat([sounding.table(method) for sounding in soundings], ignore_index=True)
    table["label"] = [class_of(grain, method.classes, method.merge) for grain in table["grain"]]
    wanted, thick = table["label"] != "", table["F_mean"].notna()
    examples = table[wanted & thick].reset_index(drop=True)

    counts = examples["label"].value_counts()
    unlabelled = table["grain"] == ""
    account = (
        f"{len(examples)} layers ({', '.join(f'{counts.get(name, 0)} {name}' for name in method.classes)})"
        f" from {examples['profile'].nunique()} profiles at {examples['pit'].nunique()} pits."
        f" Left out: {unlabelled.sum()} without a grain code, {(~wanted & ~unlabelled).sum()} of other"
        f" grains, {(wanted & ~thick).sum()} not over {method.rule.thinnest_mm:g} mm thick."
    )
    if len(counts) < 2:
        raise InputError(
            f"{source}: need labelled layers of two classes or more, from a layers table, markers or CAAML."
            f" Found {account}"
        )
    return examples, account
