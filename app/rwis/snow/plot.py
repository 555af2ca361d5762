"""Force against depth, coloured by grain type."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from rwis.snow.survey import Sounding
from rwis.snow.texture import WEAKEST_N, mean_force

STYLES = {
    "PP": ("precipitation particles", "#00ff00"),
    "MM": ("machine-made snow", "#ffd700"),
    "DF": ("decomposing fragments", "#228b22"),
    "RG": ("rounded grains", "#ffb6c1"),
    "FC": ("faceted crystals", "#add8e6"),
    "DH": ("depth hoar", "#0000ff"),
    "SH": ("surface hoar", "#ff00ff"),
    "MF": ("melt forms", "#ff0000"),
    "IF": ("ice formations", "#00ffff"),
    "": ("too thin to classify", "#d0d0d0"),
}
"""The colours of the international classification, which snow profiles everywhere use."""


def profile_figure(sounding: Sounding, layers: pd.DataFrame) -> Figure:
    """`layers` has a row per layer, with its `type` and probabilities."""
    figure = Figure((7, 9), layout="constrained")
    axes = figure.add_subplot()
    force = mean_force(sounding.profile)
    depth = (np.arange(len(force)) + 0.5 - sounding.surface_mm) / 10
    deepest = (sounding.layers[-1].bottom_mm - sounding.surface_mm) / 10
    shown = (depth >= 0) & (depth <= deepest)
    axes.plot(force[shown], depth[shown], color="#1c2530", linewidth=0.7)

    legend, labels, last_label = {}, {}, -np.inf
    for layer, row in zip(sounding.layers, layers.to_dict("records"), strict=True):
        top, bottom = ((at - sounding.surface_mm) / 10 for at in (layer.top_mm, layer.bottom_mm))
        code = row["type"]
        name, colour = STYLES[code[:2]]
        style: dict[str, Any] = {
            "facecolor": colour,
            "edgecolor": "white",
            "hatch": "///" * (len(code) > 2),
            "linewidth": 0,
        }
        along = np.concatenate([[top], depth[(depth > top) & (depth < bottom)], [bottom]])
        axes.fill_betweenx(along, WEAKEST_N, np.interp(along, depth, force), **style)
        axes.axhline(bottom, color="#8a939c", linewidth=0.4)
        legend[code] = Patch(label=f"{code} {name}".strip(), **style)
        if code and (middle := (top + bottom) / 2) - last_label > deepest / 70:
            labels[middle] = f"{code} {row[f'p_{code}']:.0%}" + (
                f" (pit: {layer.grain})" if layer.grain else ""
            )
            last_label = middle

    axes.set(xscale="log", xlim=(WEAKEST_N, 50), ylim=(deepest, 0))
    axes.set(xlabel="force, mean of each millimetre (N)", ylabel="depth below the surface (cm)")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.secondary_yaxis("right").set_ticks(list(labels), list(labels.values()), size=8)
    source = "found in the signal" if sounding.found else "as given"
    axes.set_title(f"{sounding.profile.name}: grain types, boundaries {source}", parse_math=False)
    handles = [legend[code] for code in sorted(legend, key=lambda code: list(STYLES).index(code[:2]))]
    figure.legend(
        handles=handles, loc="outside lower center", ncols=2 if len(handles) == 4 else 3, frameon=False
    )
    return figure
