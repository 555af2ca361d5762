"""Hidden Markov models over class strings, one per target, kept as stacked arrays.

An hour's class string is the classes at the set's sites, target first. The strings seen in
training, in ascending order, are the symbols (Polumetla 2006, section 3.5).
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rwis.predictors.classes import Classes
from rwis.predictors.hmm import baum_welch
from rwis.predictors.hmm.baum_welch import Probabilities
from rwis.predictors.hmm.unseen import known_string
from rwis.predictors.hmm.viterbi import best_emissions, best_paths, last_states
from rwis.weather.sensors import Floats, Rows

WINDOW = 24
LEAST_STRINGS = 48
ITERATIONS = 2
_BRIDGED_HOURS = 12
"""A training run carries on over a gap of up to this length."""


@dataclass
class Hmms:
    """Log probabilities. `symbols` and `emission` hold one target's rows after another's."""

    start: Floats
    transition: Floats
    symbols: Classes
    emission: Floats
    """Symbols by states."""
    symbol_counts: Rows
    """0 for a target with too little history for a model."""

    @classmethod
    def fit(cls, strings: Classes, states: int) -> "Hmms":
        """`strings` is targets by hours by sites. There is one hidden state for each class."""
        fitted = [_fit_one(target, states) for target in strings]
        start, transition, symbols, emission = zip(*fitted, strict=True)
        return cls(
            np.log(start).astype(np.float32),
            np.log(transition).astype(np.float32),
            np.ascontiguousarray(np.concatenate(symbols)),
            np.log(np.concatenate(emission)).astype(np.float32, order="C"),
            np.array([len(part) for part in symbols], np.intp),
        )

    def take(self, places: Rows) -> "Hmms":
        """The models of only these targets."""
        counts = self.symbol_counts[places]
        own = (self.symbol_counts.cumsum()[places] - counts.cumsum()).repeat(counts) + np.arange(counts.sum())
        return Hmms(
            self.start[places], self.transition[places], self.symbols[own], self.emission[own], counts
        )

    def predict(self, others: Classes, ordered: bool) -> Classes:
        """The target's class in each hour that ends a full window, from the other sites alone.

        -1 where there is no model, or no other site reported in the whole window.
        """
        emissions, classes = best_emissions(others, self.symbols, self.emission, self.symbol_counts, ordered)
        states = last_states(self.start, self.transition, emissions, WINDOW)
        predicted = np.take_along_axis(classes[:, WINDOW - 1 :], states[:, :, None], axis=2)[:, :, 0]
        reported = np.pad((others.max(axis=2) >= 0).cumsum(axis=1), ((0, 0), (1, 0)))
        return np.where(reported[:, WINDOW:] > reported[:, :-WINDOW], predicted, -1)

    def decode_days(self, strings: Classes, ordered: bool) -> Classes:
        """The published procedure, for one target: replace unseen strings, then decode each day whole.

        `strings` is days by hours by sites. The replacement looks at the target's reported class, and
        the path at the rest of the day, so this is for evaluation and never for live scoring.
        """
        if not len(self.symbols):
            return np.full(strings.shape[:2], -1, np.int8)
        distinct, places = np.unique(strings.reshape(-1, strings.shape[2]), axis=0, return_inverse=True)
        known = np.array([known_string(string, self.symbols, ordered) for string in distinct])[places]
        found = best_emissions(known[None, :, 1:], self.symbols, self.emission, self.symbol_counts, ordered)
        shape = (*strings.shape[:2], -1)
        emissions, classes = found[0].reshape(shape), found[1].reshape(shape)
        paths = best_paths(self.start[0], self.transition[0], emissions)
        return np.asarray(np.take_along_axis(classes, paths[:, :, None], axis=2)[:, :, 0], np.int8)


def _fit_one(strings: Classes, states: int) -> tuple[Probabilities, Probabilities, Classes, Probabilities]:
    sites = strings.T.copy()
    # A site that seldom reports would leave no complete hours, so the symbols leave it blank.
    present = sites >= 0
    shared = (present & present[0]).sum(axis=1)
    absent = shared < max(shared[1:].max() / 2, 1)
    sites[absent] = 0
    hours = np.flatnonzero(sites.min(axis=0) >= 0)
    if len(hours) < LEAST_STRINGS or absent[1:].all():
        return np.ones(states), np.ones((states, states)), strings[:0], np.ones((0, states))
    sites, shape = sites.take(hours, axis=1), (states,) * len(sites)
    sequence, codes = pd.factorize(np.ravel_multi_index(tuple(sites), shape), sort=True)
    begins = np.concatenate([[True], np.diff(hours) > _BRIDGED_HOURS + 1])
    start, transition, emission = baum_welch.fit(
        sequence, begins, sites[0].astype(np.intp), states, ITERATIONS
    )
    symbols = np.array(np.unravel_index(codes, shape), np.int8).T
    return start, transition, np.where(absent, np.int8(-1), symbols), emission.T
