"""Compare the surface and the boundaries found in the signal with those of labelled sites.

python benchmarks/snow_boundaries.py FOLDER...
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from rwis.snow.boundaries import find_layers
from rwis.snow.examples import labelled
from rwis.snow.model import train
from rwis.snow.options import Method
from rwis.snow.surface import find_surface
from rwis.snow.survey import Sounding, soundings

NEAR_MM = 10


def near(these: ArrayLike, those: ArrayLike) -> list[bool]:
    return list((np.abs(np.subtract.outer(these, those)) <= NEAR_MM).any(axis=1))


def shared_mm(first: pd.DataFrame, second: pd.DataFrame) -> np.ndarray:
    """The depth that each layer of one table has in common with each layer of the other."""
    tops = np.maximum.outer(first["top_mm"].to_numpy(), second["top_mm"].to_numpy())
    bottoms = np.minimum.outer(first["bottom_mm"].to_numpy(), second["bottom_mm"].to_numpy())
    return np.maximum(bottoms - tops, 0)


def main(folder: Path) -> None:
    method, given, found = Method(), list(soundings([folder])), []
    for one in given:
        layers = find_layers(one.profile, one.surface_mm, one.layers[-1].bottom_mm)
        found.append(Sounding(one.profile, one.surface_mm, layers, True, one.pit))
    off = np.abs([find_surface(one.profile) - one.surface_mm for one in given])
    print(f"{folder.name}: surface off by a median of {np.median(off):.1f} mm, at most {off.max():.1f} mm")

    recall, precision, chance = [], [], []
    for pit, signal in zip(given, found, strict=True):
        seen, cuts = ([layer.top_mm for layer in one.layers[1:]] for one in (pit, signal))
        even = np.linspace(pit.surface_mm, pit.layers[-1].bottom_mm, len(cuts) + 2)[1:-1]
        recall += near(seen, cuts)
        precision += near(cuts, seen)
        chance += near(seen, even)
    print(f"  pit boundaries with a found one within {NEAR_MM} mm: {np.mean(recall):.0%} of {len(recall)}")
    print(f"  the same for as many evenly spaced cuts: {np.mean(chance):.0%}")
    print(f"  found boundaries with one from the pit as near: {np.mean(precision):.0%} of {len(precision)}")

    examples, _ = labelled(given, method, folder.name)
    models = {pit: train(examples[examples["pit"] != pit], method) for pit in examples["pit"].unique()}
    for name, site in (("given", given), ("found", found)):
        wrong = total = 0.0
        for one in (one for one in site if one.pit in models):
            truth, table = examples[examples["profile"] == one.profile.name], one.table(method)
            types = models[one.pit].classify(table)["type"].to_numpy()
            depth = shared_mm(truth, table)
            wrong += depth[truth["label"].to_numpy()[:, None] != types].sum()
            total += depth.sum()
        print(f"  labelled depth typed wrongly, pits left out, boundaries {name}: {wrong / total:.0%}")


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        main(Path(argument))
