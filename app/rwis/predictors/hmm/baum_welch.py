"""The Baum-Welch algorithm for categorical emissions (Rabiner 1989, with his scaling).

It gives what hmmlearn's `CategoricalHMM` does, which took a third of the training of a large network.
"""

import numpy as np
from numpy.typing import NDArray

from rwis.compiled import compiled
from rwis.weather.sensors import Rows

SMOOTHING = 0.05
"""A pseudo-count that keeps every move and emission possible."""
Probabilities = NDArray[np.float64]


def fit(
    sequence: Rows, begins: NDArray[np.bool_], guess: Rows, states: int, iterations: int
) -> tuple[Probabilities, Probabilities, Probabilities]:
    """Start, transition and emission (states by symbols). A new run `begins` at some hours, and at the first.

    It starts from the counts under a guess of each hour's state, so that a few iterations suffice.
    """
    # A live window opens at any hour, so it starts from each state's share of all hours.
    start = _shares(_counts(np.zeros_like(guess), guess, (1, states)))[0]
    moves = _counts(guess[:-1], guess[1:], (states, states))
    emitted = _counts(guess, sequence, (states, int(sequence.max()) + 1))
    for _ in range(iterations):
        transition, emission, emitted = _shares(moves), _shares(emitted), np.zeros_like(emitted)
        forward, ahead = _forward_backward(sequence, begins, start, transition, emission, emitted)
        moves = transition * (forward[:-1].T @ ahead[1:])
    return start, _shares(moves), _shares(emitted)


def _counts(rows: Rows, columns: Rows, shape: tuple[int, int]) -> NDArray[np.float64]:
    return np.bincount(rows * shape[1] + columns, minlength=shape[0] * shape[1]).reshape(shape).astype(float)


def _shares(counts: NDArray[np.float64]) -> Probabilities:
    smoothed = counts + SMOOTHING
    shares: Probabilities = smoothed / smoothed.sum(axis=1, keepdims=True)
    return shares


@compiled
def _forward_backward(
    sequence: Rows, begins: NDArray[np.bool_], start: Probabilities, transition: Probabilities,
    emission: Probabilities, emitted: NDArray[np.float64],
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:  # fmt: skip
    """Adds up the expected emissions. For each hour and state: the scaled chance of the hours up to it and of
    that state; and of its emission and the later hours, given the state."""
    hours, states = len(sequence), len(start)
    forward, scale = np.empty((hours, states)), np.empty(hours)
    for hour in range(hours):
        total, t, before = 0.0, np.uintp(hour), np.uintp(max(hour - 1, 0))
        symbol = np.uintp(sequence[t])
        for state in range(states):
            reached = start[state] if begins[t] else 0.0
            for source in range(0 if begins[t] else states):
                reached += forward[before, source] * transition[source, state]
            forward[t, state] = reached * emission[state, symbol]
            total += forward[t, state]
        scale[t] = 1 / total
        for state in range(states):
            forward[t, state] *= scale[t]

    backward, ahead = np.ones(states), np.empty((hours, states))
    for back in range(hours):
        t = np.uintp(hours - 1 - back)
        symbol = np.uintp(sequence[t])
        for state in range(states):
            emitted[state, symbol] += forward[t, state] * backward[state]
            ahead[t, state] = 0.0 if begins[t] else emission[state, symbol] * backward[state] * scale[t]
        for source in range(states):
            onward = 1.0 if begins[t] else 0.0
            for state in range(states):
                onward += transition[source, state] * ahead[t, state]
            backward[source] = onward
    return forward, ahead
