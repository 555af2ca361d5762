"""The figures of a report. Labels are drawn as they are given, never read as mathematics."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from rwis.evaluation.metrics import Confusion

_COLOURS = ("#1f5f99", "#e08a2e", "#3d8b62", "#8a5fa8", "#b5473f", "#6b6b6b")
_MAP_COLOURS = ("#3d8b62", "#e08a2e", "#b5473f")
_MOST_IMPORTANT = 15


def bars_figure(table: pd.DataFrame, axis_label: str, title: str = "") -> Figure:
    """A group of horizontal bars for each row, with a bar for each column."""
    rows, columns = table.shape
    figure, axes = _canvas(5.4, 1.2 + rows * (0.1 + 0.15 * columns), title)
    for place, (name, values) in enumerate(table.items()):
        heights = np.arange(rows) + 0.8 * ((place + 0.5) / columns - 0.5)
        colour = _COLOURS[place % len(_COLOURS)]
        axes.barh(heights, values.to_numpy(float), 0.8 / columns, label=_plain(name), color=colour)
    axes.set_yticks(range(rows), [_plain(name) for name in table.index])
    axes.set(xlabel=_plain(axis_label), ylim=(rows - 0.4, -0.6), axisbelow=True)
    axes.grid(axis="x", color="#e2e2e2")
    if columns > 1:
        figure.legend(loc="outside lower center", ncols=min(columns, 3), frameon=False)
    return figure


def importance_figure(importance: "pd.Series[float]", title: str = "Predictor importance") -> Figure:
    """The most important predictors, from a series indexed by their names."""
    top = importance.sort_values(ascending=False, kind="stable").head(_MOST_IMPORTANT)
    return bars_figure(top.to_frame(), "rise in out-of-bag error: mean / SD over trees", title)


def curve_figure(curves: Mapping[str, ArrayLike], title: str = "Out-of-bag error") -> Figure:
    figure, axes = _canvas(5.4, 3.4, title)
    for place, (name, curve) in enumerate(curves.items()):
        errors = np.asarray(curve)
        axes.plot(
            np.arange(len(errors)) + 1, errors, label=_plain(name), color=_COLOURS[place % len(_COLOURS)]
        )
    axes.set(xlabel="trees", ylabel="out-of-bag error")
    axes.grid(color="#e2e2e2")
    if len(curves) > 1:
        axes.legend(frameon=False)
    return figure


def confusion_figure(matrix: Confusion, classes: Sequence[object], title: str = "") -> Figure:
    """Counts, shaded by their share of the actual class."""
    names = [_plain(name) for name in classes]
    long = max(map(len, names)) > 3
    side = max(3.6, 1.0 + 0.3 * len(names) + 0.6 * long)
    figure, axes = _canvas(side, side, title)
    shares = matrix / np.maximum(matrix.sum(axis=1, keepdims=True), 1e-12)
    axes.pcolormesh(range(len(names)), range(len(names)), shares, cmap="Blues", vmin=0, vmax=1)
    for row, column in np.argwhere(matrix > 0):
        count, colour = matrix[row, column], "white" if shares[row, column] > 0.6 else "black"
        text = f"{count:.0f}" if count >= 9.95 else f"{count:.1f}" if count >= 0.1 else "<0.1"
        axes.text(column, row, text, ha="center", va="center", size=7.5, color=colour, in_layout=False)
    axes.set_xticks(range(len(names)), names, rotation=40 * long, ha="right" if long else "center")
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel="predicted", ylabel="actual")
    axes.invert_yaxis()
    return figure


def map_figure(groups: Mapping[str, pd.DataFrame], title: str) -> Figure:
    """Up to three groups of places, each with `lat` and `lon`, from the least to the most striking mark."""
    figure, axes = _canvas(5.4, 4.8, title)
    for (name, group), marker, colour in zip(groups.items(), "o^X", _MAP_COLOURS, strict=False):
        axes.scatter(group["lon"], group["lat"], 30, colour, marker=marker, label=f"{name} ({len(group)})")
    middle = pd.concat(groups.values())["lat"].median()
    axes.set(xlabel="longitude", ylabel="latitude")
    axes.set_aspect(1 / max(np.cos(np.radians(middle)), 0.1), adjustable="datalim")
    figure.legend(loc="outside lower center", ncols=len(groups), frameon=False, fontsize=9)
    return figure


def _canvas(width: float, height: float, title: str) -> tuple[Figure, Axes]:
    figure = Figure((width, height), layout="constrained")
    figure.set_label(title)
    axes = figure.add_subplot()
    axes.set_title(_plain(title), size=11)
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize=9)
    return figure, axes


def _plain(label: object) -> str:
    return str(label).replace("$", r"\$")
