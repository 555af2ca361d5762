"""Medians that pass over missing days, several times faster than `np.nanmedian` on short rows."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rwis.weather.sensors import Floats

DEVIATIONS_PER_MAD = 1.4826


def median(values: Floats, least: int = 1) -> Floats:
    """Along the last axis; NaN where there are fewer than `least` values."""
    ordered, count = np.sort(values, axis=-1), (~np.isnan(values)).sum(axis=-1, keepdims=True)
    below, above = (
        np.take_along_axis(ordered, k, axis=-1) for k in (np.maximum(count - 1, 0) // 2, count // 2)
    )
    middle: Floats = np.where(count >= least, (below + above) / 2, np.float32(np.nan))[..., 0]
    return middle


def running_median(values: Floats, days: int) -> Floats:
    """Of each row, over an odd number of days around each day, of which a third must have a value."""
    padded = np.pad(values, ((0, 0), (days // 2, days // 2)), constant_values=np.nan)
    return median(sliding_window_view(padded, days, axis=1), days // 3)
