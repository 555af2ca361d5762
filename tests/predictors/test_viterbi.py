from itertools import product

import numpy as np
import pytest
from rwis.predictors.hmm.viterbi import best_emissions, best_paths, last_states


def logs(probabilities):
    return np.log(probabilities).astype(np.float32)


def candidates(observed, symbols, ordered):
    """C(x), or the nearest strings, straight from the definition."""
    distances = [
        sum(
            abs(int(a) - int(b)) if ordered else a != b
            for a, b in zip(observed, symbol[1:], strict=True)
            if a >= 0
        )
        for symbol in symbols
    ]
    return [place for place, distance in enumerate(distances) if distance == min(distances)]


def brute_force(start, transition, emission, symbols, others, ordered):
    """The likeliest of all paths, and the target's class along it."""
    options = [candidates(observed, symbols, ordered) for observed in others]

    def best_symbol(hour, state):
        return max(options[hour], key=lambda symbol: emission[symbol, state])

    def probability(path):
        total = start[path[0]]
        for hour, state in enumerate(path):
            total *= transition[path[hour - 1], state] if hour else 1
            total *= emission[best_symbol(hour, state), state] if (others[hour] >= 0).any() else 1
        return total

    paths = sorted(product(range(len(start)), repeat=len(others)), key=probability)
    # Hours without evidence can make two paths the same moves in another order.
    best = [path for path in paths if probability(path) > probability(paths[-1]) * (1 - 1e-5)]
    return {path: [symbols[best_symbol(hour, state), 0] for hour, state in enumerate(path)] for path in best}


def random_model(random, states, sites):
    symbols = np.unique(random.integers(0, 4, (random.integers(2, 14), sites)), axis=0).astype(np.int8)
    start, transition = random.dirichlet(np.ones(states)), random.dirichlet(np.ones(states), states)
    return start, transition, random.dirichlet(np.ones(len(symbols)), states).T, symbols


@pytest.mark.parametrize("seed", range(40))
def test_agrees_with_enumerating_every_path(seed):
    random = np.random.default_rng(seed)
    states, sites, window, ordered = random.integers(2, 4), random.integers(2, 5), 4, seed % 2 == 0
    models = [random_model(random, states, sites) for _ in range(3)]
    starts, transitions, tables, symbols = zip(*models, strict=True)
    others = random.integers(-1, 4, (len(models), 6, sites - 1)).astype(np.int8)
    counts = np.array([len(part) for part in symbols])

    emission = np.ascontiguousarray(logs(np.concatenate(tables)))
    emissions, classes = best_emissions(others, np.concatenate(symbols), emission, counts, ordered)
    last = last_states(logs(starts), logs(transitions), emissions, window)

    for place, first in product(range(len(models)), range(last.shape[1])):
        hours = np.arange(first, first + window)
        best = brute_force(*models[place], others[place, hours], ordered)
        path = best_paths(logs(starts[place]), logs(transitions[place]), emissions[place, hours][None])[0]
        assert list(classes[place, hours, path]) == best[tuple(path)]
        assert last[place, first] == path[-1]


SYMBOLS = np.array([[1, 1, 1], [2, 1, 1], [3, 1, 2], [4, 4, 4]], np.int8)
EMISSION = logs([[0.1], [0.2], [0.3], [0.4]])


@pytest.mark.parametrize(
    ("others", "probability", "target"),
    [
        pytest.param([1, 1], 0.2, 2, id="the best of the strings equal at the other sites"),
        pytest.param([1, -1], 0.3, 3, id="a missing site matches any class"),
        pytest.param([-1, -1], 1.0, 4, id="no site gives emission 1"),
        pytest.param([1, 3], 0.3, 3, id="no match falls back to the nearest"),
    ],
)
def test_the_modified_emission(others, probability, target):
    emissions, classes = best_emissions(np.array([[others]], np.int8), SYMBOLS, EMISSION, np.array([4]), True)
    assert np.exp(emissions.item()) == pytest.approx(probability)
    assert classes.item() == target
