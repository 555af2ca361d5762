"""Medians that pass over missing values, many side by side. `np.nanmedian` is slow on short rows."""

from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from rwis.compiled import LANES, compiled, pick
from rwis.weather.sensors import Floats

DEVIATIONS_PER_MAD = 1.4826
Pairs = NDArray[np.uint32]


def median(values: Floats, least: int = 1, axis: int = -1) -> Floats:
    """NaN where there are fewer than `least` values."""
    terms = np.moveaxis(values, axis, 0)
    middles = np.empty(terms.shape[1:], np.float32)
    flat = np.ascontiguousarray(terms, np.float32).reshape(len(terms), middles.size)
    _medians_in_lanes(flat, sorting_network(len(terms)), least, middles.reshape(-1))
    return middles


def running_median(values: Floats, days: int) -> Floats:
    """Of each row, over an odd number of days around each day, of which a third must have a value."""
    padded = np.pad(values, ((0, 0), (days // 2, days // 2)), constant_values=np.nan)
    return median(sliding_window_view(padded, days, axis=1), days // 3)


@lru_cache(64)
def sorting_network(terms: int) -> Pairs:
    """The pairs to put in order, in turn, to sort so many terms: Batcher's (Knuth, algorithm 5.2.2 M)."""
    top = bit = 1 << max((terms - 1).bit_length() - 1, 0)
    pairs = []
    while bit:
        limit, side, distance = top, 0, bit
        while distance:
            lower = np.flatnonzero(np.arange(terms - distance) & bit == side)
            pairs.append(np.column_stack([lower, lower + distance]))
            limit, side, distance = limit // 2, bit, limit - bit
        bit //= 2
    network = np.concatenate(pairs).astype(np.uint32)
    network.flags.writeable = False
    return network


@compiled
def _medians_in_lanes(terms: Floats, network: Pairs, least: int, middles: Floats) -> None:
    block = np.empty((len(terms), LANES), np.float32)
    for first in range(0, len(middles), LANES):
        own = middles[first : first + LANES]
        for k in range(len(terms)):
            term = terms[k, first:]
            for i in range(len(own)):
                block[k, i] = term[i]
        column_medians(block, network, least, own)


@compiled
def column_medians(block: Floats, network: Pairs, least: int | np.intp, middles: Floats) -> None:
    """Fill in the medians of the block's first columns, which it sorts in place.

    A constant `least` comes as `np.intp`, or Numba compiles this anew for each.
    """
    terms, lanes = len(block), len(middles)
    middles[:] = 0  # They count the values first.
    for k in range(terms):
        for i in range(lanes):
            middles[i] += np.float32(block[k, i] == block[k, i])
            block[k, i] = pick(block[k, i] == block[k, i], block[k, i], np.float32(np.inf))
    for pair in range(len(network)):
        lower, upper = network[pair, 0], network[pair, 1]
        for i in range(lanes):
            a, b = block[lower, i], block[upper, i]
            block[lower, i], block[upper, i] = pick(a < b, a, b), pick(a > b, a, b)
    for i in range(lanes):
        count = int(middles[i])
        enough = count >= least and count > 0
        middles[i] = (block[(count - 1) // 2, i] + block[count // 2, i]) / 2 if enough else np.nan
