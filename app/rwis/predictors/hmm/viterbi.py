"""The modified Viterbi algorithm (Polumetla 2006, section 3.5), extended to gaps.

For an observed class string x, C(x) is the training strings that equal x at every site but the
target. A state's emission becomes the largest that it gives to a string of C(x), and its prediction
is the target's class in that string. Probabilities are logarithms throughout.
"""

import numpy as np
from numpy.typing import NDArray

from rwis.compiled import LANES, compiled, pick
from rwis.predictors.classes import Classes
from rwis.weather.sensors import Floats, Rows

_REMEMBERED_HOURS = 24


def best_emissions(
    others: Classes, symbols: Classes, emission: Floats, symbol_counts: Rows, ordered: bool
) -> tuple[Floats, Classes]:
    """The modified emissions and each state's prediction, as models by hours by states.

    `others` is models by hours by the sites other than the target. `symbols` and `emission` hold
    one model's training strings after another's. A missing site matches any class, and an hour with
    no site has emission 1. An empty C(x) falls back to the strings nearest at the other sites: by
    Manhattan distance if the classes are `ordered`, or else by the number of sites that differ.
    """
    shape = (*others.shape[:2], emission.shape[1])
    best, predicted = np.zeros(shape, np.float32), np.full(shape, -1, np.int8)
    bounds = np.concatenate([[0], np.cumsum(symbol_counts)])
    farthest = np.iinfo(np.int8).max if ordered else 1
    _match(np.ascontiguousarray(others), symbols, emission, bounds, farthest, best, predicted)
    return best, predicted


def last_states(start: Floats, transition: Floats, emissions: Floats, window: int) -> NDArray[np.int8]:
    """The last state of the best path through each run of `window` hours, as models by windows."""
    found = np.zeros((len(emissions), emissions.shape[1] - window + 1), np.int8)
    _slide(start, transition, emissions, window, found)
    return found


def best_paths(start: Floats, transition: Floats, emissions: Floats) -> Rows:
    """One model's best path through each sequence; `emissions` is sequences by hours by states."""
    score = start + emissions[:, 0]
    came_from = np.zeros(emissions.shape, np.intp)
    for hour in range(1, emissions.shape[1]):
        moves = score[:, :, None] + transition
        came_from[:, hour] = moves.argmax(axis=1)
        score = moves.max(axis=1) + emissions[:, hour]
    paths = np.zeros(emissions.shape[:2], np.intp)
    paths[:, -1] = score.argmax(axis=1)
    for hour in range(emissions.shape[1] - 1, 0, -1):
        paths[:, hour - 1] = came_from[np.arange(len(paths)), hour, paths[:, hour]]
    return paths


@compiled
def _match(
    others: Classes,
    symbols: Classes,
    emission: Floats,
    bounds: Rows,
    farthest: int,
    best: Floats,
    predicted: Classes,
) -> None:
    models, hours, sites = others.shape
    states, most = emission.shape[1], 0
    for model in range(models):
        most = max(most, bounds[model + 1] - bounds[model])
    trained, distance = np.empty((sites, most), np.int8), np.empty(most, np.int8)
    for model in range(models):
        first, count = bounds[model], bounds[model + 1] - bounds[model]
        for symbol in range(count):
            for site in range(sites):
                trained[site, symbol] = symbols[np.uintp(first + symbol), site + 1]
        for hour in range(hours):
            # The same classes come up again and again, and then give the same answer.
            same = -1
            for earlier in range(hour - 1, max(hour - 1 - _REMEMBERED_HOURS, -1), -1):
                equal = True
                for site in range(sites):
                    equal &= others[model, hour, site] == others[model, np.uintp(earlier), site]
                if equal:
                    same = earlier
                    break
            if same >= 0:
                for state in range(states):
                    best[model, hour, state] = best[model, np.uintp(same), state]
                    predicted[model, hour, state] = predicted[model, np.uintp(same), state]
                continue
            distance[:count], seen = 0, False
            for site in range(sites):
                observed = others[model, hour, site]
                seen |= observed >= 0
                for symbol in range(count if observed >= 0 else 0):
                    apart = np.int8(
                        min(np.int8(abs(np.int8(observed - trained[site, symbol]))), np.int8(farthest))
                    )
                    distance[symbol] += apart if trained[site, symbol] >= 0 else np.int8(0)
            least, found = np.int8(127), False
            for symbol in range(count):
                least = min(least, distance[symbol])
            for symbol in range(count):
                if distance[symbol] == least:
                    row = np.uintp(first + symbol)
                    for state in range(states):
                        if not found or emission[row, state] > best[model, hour, state]:
                            best[model, hour, state] = emission[row, state]
                            predicted[model, hour, state] = symbols[row, 0]
                    found = True
            if not seen:
                best[model, hour] = 0


@compiled
def _slide(
    start: Floats, transition: Floats, emissions: Floats, window: int, found: NDArray[np.int8]
) -> None:
    """Each lane decodes one window of one model."""
    states, windows = start.shape[1], found.shape[1]
    moves = np.empty((states, states, LANES), np.float32)
    emitted = np.empty((window, states, LANES), np.float32)
    score, moved = np.empty((states, LANES), np.float32), np.empty((states, LANES), np.float32)
    for begin in range(0, found.size, LANES):
        lanes = min(LANES, found.size - begin)
        for i in range(lanes):
            model, first = divmod(np.uintp(begin + i), np.uintp(windows))
            for state in range(states):
                moved[state, i] = start[model, state]
                for source in range(states):
                    moves[source, state, i] = transition[model, source, state]
                for hour in range(window):
                    emitted[hour, state, i] = emissions[model, first + np.uintp(hour), state]
        for hour in range(window):
            for state in range(states if hour else 0):
                for i in range(lanes):
                    moved[state, i] = -np.inf
                for source in range(states):
                    for i in range(lanes):
                        move = score[source, i] + moves[source, state, i]
                        moved[state, i] = pick(move > moved[state, i], move, moved[state, i])
            for state in range(states):
                for i in range(lanes):
                    score[state, i] = moved[state, i] + emitted[hour, state, i]
        for i in range(lanes):
            found[divmod(begin + i, windows)] = score[:, i].argmax()
