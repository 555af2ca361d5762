"""Layer boundaries from the signal alone."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from rwis.snow.layers import Layer
from rwis.snow.profile import Profile
from rwis.snow.texture import mean_change, mean_force

THINNEST_MM = 21
"""Thick enough to be classified."""
PENALTY = 6.0
"""What a boundary must save, in mm times squared log units: a doubling of force between 25 mm layers."""
LAG_UM = 60


def find_layers(profile: Profile, surface_mm: float, ground_mm: float) -> list[Layer]:
    """Cut the snow where the logarithm of force or of its relative roughness steps to a new level."""
    force = mean_force(profile)
    signal = np.log(np.column_stack([force, mean_change(profile, LAG_UM) / force]))
    cuts = partition(signal[round(surface_mm) : round(ground_mm)], THINNEST_MM, PENALTY)
    edges = [surface_mm, *(surface_mm + cut for cut in cuts), ground_mm]
    return [Layer(top, bottom) for top, bottom in pairwise(edges)]


def partition(signal: NDArray[np.float64], shortest: int, penalty: float) -> list[int]:
    """The cuts between rows that minimise squared error about each piece's mean, plus a penalty per cut.

    Exact, by optimal partitioning (Jackson et al. 2005).
    """
    sums = np.vstack([np.zeros(signal.shape[1]), np.cumsum(signal, axis=0)])
    cost = np.full(len(sums), np.inf)
    cost[0] = 0
    last_cut = np.zeros(len(sums), np.intp)
    for stop in range(shortest, len(sums)):
        starts = stop - shortest + 1
        # The sum of squares is the same for every partition, so only what the means explain is counted.
        explained = ((sums[stop] - sums[:starts]) ** 2).sum(axis=1) / (stop - np.arange(starts))
        options = cost[:starts] - explained + penalty
        last_cut[stop], cost[stop] = options.argmin(), options.min()
    cuts, at = [], len(signal)
    while at := int(last_cut[at]):
        cuts.append(at)
    return cuts[::-1]
