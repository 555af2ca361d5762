"""The predictors of a layer: six statistics of each of the 13 properties, and the medians of its texture."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rwis.snow.inversion import PROPERTIES, WINDOW_MM, invert
from rwis.snow.layers import Layer
from rwis.snow.options import Method, PredictorSet
from rwis.snow.profile import Profile
from rwis.snow.texture import TEXTURES, texture

STATISTICS = ("mean", "median", "sd", "iqr", "cv", "rcv")
"""cv is sd / mean, and rcv is iqr / median."""


def _names(*statistics: str) -> list[str]:
    return [f"{name}_{statistic}" for statistic in statistics for name in PROPERTIES]


PREDICTORS = {
    PredictorSet.ALL: _names(*STATISTICS),
    PredictorSet.MEANS: _names("mean"),
    PredictorSet.MEANS_SDS: _names("mean", "sd"),
    PredictorSet.MEDIANS_IQRS: _names("median", "iqr"),
    PredictorSet.MEANS_SDS_CV: [*_names("mean", "sd"), "F_cv"],
    PredictorSet.FORCE: ["F_mean", "F_sd", "F_cv"],
    PredictorSet.TEXTURE: [*_names("median"), *TEXTURES],
}
COLUMNS = [*PREDICTORS[PredictorSet.ALL], *TEXTURES]


def layer_predictors(profile: Profile, layers: list[Layer], method: Method) -> pd.DataFrame:
    """COLUMNS in a row per layer, from the windows that lie wholly inside it once it is trimmed.

    Windows without a solution are passed over. A layer that is too thin for the rule is NaN throughout.
    """
    spans = {
        number: (layer.top_mm + trim, layer.bottom_mm - trim)
        for number, layer in enumerate(layers)
        if layer.thickness_mm > method.rule.thinnest_mm
        for trim in [method.rule.trim_mm(layer.thickness_mm)]
    }
    windows = invert(profile.force, profile.spacing_mm, method.floor_n)
    grouped = pd.DataFrame(windows.values).groupby(_owners(windows.centre_mm, WINDOW_MM, spans))
    mean, median, sd = grouped.mean(), grouped.median(), grouped.std()
    iqr = grouped.quantile(0.75) - grouped.quantile(0.25)

    rough = texture(profile)
    textures = (
        pd.DataFrame(rough).groupby(_owners(np.arange(0.5, len(rough), dtype=np.float64), 1, spans)).median()
    )
    table = pd.concat([mean, median, sd, iqr, sd / mean, iqr / median, textures], axis=1)
    return table.set_axis(COLUMNS, axis=1).reindex(range(len(layers))).replace([np.inf, -np.inf], np.nan)


def _owners(
    centre_mm: NDArray[np.float64], width_mm: float, spans: dict[int, tuple[float, float]]
) -> NDArray[np.intp]:
    """The number of the span that holds each window, or -1."""
    owners = np.full(len(centre_mm), -1)
    for number, (top, bottom) in spans.items():
        owners[(centre_mm >= top + width_mm / 2) & (centre_mm <= bottom - width_mm / 2)] = number
    return owners
