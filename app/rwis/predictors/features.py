"""Lagged multi-site feature vectors (Polumetla 2006, section 3.3)."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from rwis.predictors.sites import earlier, mean_present
from rwis.weather.sensors import Floats

Matrix = NDArray[np.float64]


def layout(sites: int, lags: int, own_lags: bool = True) -> list[tuple[int, int]]:
    """The site and lag of each input: oldest hour first, and in each hour the target (site 0) last."""
    return [
        (site, lag)
        for lag in range(lags, -1, -1)
        for site in [*range(1, sites), 0]
        if site or (lag and own_lags)
    ]


def feature_names(sites: Sequence[str], lags: int, own_lags: bool = True) -> list[str]:
    return [f"{sites[site]}[t{f'-{lag}' if lag else ''}]" for site, lag in layout(len(sites), lags, own_lags)]


def lagged(series: Floats, lags: int, own_lags: bool = True) -> Floats:
    """Hours by inputs, from one target's sites by hours."""
    return np.column_stack([earlier(series[site], lag) for site, lag in layout(len(series), lags, own_lags)])


def inputs(
    series: Floats, extra: Floats, lags: int, *, own_lags: bool, centred: bool = False, types: bool = False
) -> tuple[Matrix, Floats]:
    """What an estimator is given, and the level that its answer is counted from.

    A missing reading takes the other sites' mean for that hour (their median, for `types`), and a
    missing earlier hour takes the present one. The level is NaN where no other site reported. It is
    0 unless `centred`, when it is the other sites' mean and is taken from every input too: a tree
    fitted in autumn then still has an answer in January. `extra` series are appended as they are.
    """
    fill = _middle_type(series[1:]) if types else mean_present(series[1:], 0)
    matrix = lagged(np.where(np.isnan(series), fill, series), lags, own_lags)
    level = fill if centred else fill * 0
    matrix = np.where(np.isnan(matrix), fill[:, None], matrix) - level[:, None]
    return np.column_stack([matrix, extra.T]).astype(np.float64), level


def _middle_type(types: Floats) -> Floats:
    middle = np.maximum((~np.isnan(types)).sum(axis=0) - 1, 0) // 2
    return np.take_along_axis(np.sort(types, axis=0), middle[None], axis=0).ravel()
