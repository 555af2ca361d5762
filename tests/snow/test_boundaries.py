from itertools import combinations, pairwise

import numpy as np
import pytest
from rwis.snow.boundaries import find_layers, partition
from rwis.snow.profile import Profile

from tests.snow.signals import SPACING, pack


@pytest.mark.parametrize(
    ("layers", "bottoms"),
    [([("PP", 60), ("RG", 100), ("FC", 30), ("RG", 50)], [90, 190, 220, 270]), ([("RG", 240)], [270])],
)
def test_cuts_where_the_snow_changes_and_nowhere_else(layers, bottoms):
    found = find_layers(Profile("a", pack(layers, offset=0), SPACING), 30, 270)
    assert [layer.bottom_mm for layer in found] == pytest.approx(bottoms, abs=1)


@pytest.mark.parametrize("seed", range(10))
def test_no_partition_is_cheaper(seed):
    signal = np.random.default_rng(seed).normal(size=(11, 2))

    def cost(cuts):
        pieces = [signal[a:b] for a, b in pairwise([0, *cuts, 11])]
        return (
            np.inf
            if min(map(len, pieces)) < 2
            else len(cuts) + sum(len(p) * p.var(axis=0).sum() for p in pieces)
        )

    best = min(cost(cuts) for count in range(5) for cuts in combinations(range(1, 11), count))
    assert cost(partition(signal, 2, 1.0)) == pytest.approx(best)


def test_snow_thinner_than_a_layer_is_not_cut():
    assert partition(np.ones((5, 2)), 21, 1.0) == []
