"""The batched modified Viterbi against hmmlearn's plain `decode`, called once per 24-hour window.

    python benchmarks/viterbi.py

Both decode the same fitted models on a simulated network. hmmlearn gets complete, known strings and
is timed on a sample of the windows; ours also matches strings and fills gaps, and does them all.
"""

import time

import numpy as np
from hmmlearn.hmm import CategoricalHMM
from rwis.evaluation.simulation import simulate
from rwis.predictors.classes import CLASS_COUNT, ClassScale, cut
from rwis.predictors.hmm.model import WINDOW, Hmms
from rwis.weather.neighbours import nearest, places
from rwis.weather.sensors import take_rows

TRAINED = 60 * 24
SHAPES = ((120, 1500), (120, 1), (5000, 1))
"""Sensors and windows: a replay of two months, and one hour of a state and of a country."""
SAMPLED_WINDOWS = 1000


def least_seconds(work):
    """Processor time of the quickest of five calls; the first may compile."""
    times = []
    for _ in range(5):
        began = time.process_time()
        work()
        times.append(time.process_time() - began)
    return min(times)


def class_strings(sensors, hours):
    network = simulate(sensors, hours, faults=False, columns=("air_temp",))
    grid = network.grid
    neighbours = nearest(grid.sensors, places(grid.sensors, network.stations), 2)
    series = take_rows(grid.values, np.column_stack([np.arange(sensors), neighbours]))
    return cut(ClassScale.fit(series[:, :, :TRAINED]).departures(series)[0]).swapaxes(1, 2)


def plain_windows(hmms, strings):
    """Pairs of an hmmlearn model and a window of its training symbols."""
    bounds, random, pairs = np.r_[0, hmms.symbol_counts.cumsum()], np.random.default_rng(0), []
    for sensor in random.choice(np.flatnonzero(hmms.symbol_counts), SAMPLED_WINDOWS):
        own = slice(*bounds[sensor : sensor + 2])
        model = CategoricalHMM(CLASS_COUNT)
        model.startprob_, model.transmat_, model.emissionprob_ = (
            np.exp(logs, dtype=float)
            for logs in (hmms.start[sensor], hmms.transition[sensor], hmms.emission[own].T)
        )
        symbols = (
            (strings[sensor, TRAINED - 100 : TRAINED, None] == hmms.symbols[own]).all(axis=2).nonzero()[1]
        )
        if len(symbols) >= WINDOW:
            pairs.append((model, symbols[-WINDOW:, None]))
    return pairs


def measure(sensors, windows):
    """Microseconds per window: ours, and hmmlearn's."""
    strings = class_strings(sensors, TRAINED + windows)
    hmms = Hmms.fit(strings[:, :TRAINED], CLASS_COUNT)
    others, pairs = strings[:, TRAINED - WINDOW + 1 :, 1:], plain_windows(hmms, strings)
    ours = least_seconds(lambda: hmms.predict(others, ordered=True)) / (sensors * windows)
    plain = least_seconds(lambda: [model.decode(window) for model, window in pairs]) / len(pairs)
    return ours * 1e6, plain * 1e6


if __name__ == "__main__":
    print("| Sensors | Windows each | Ours, µs per window | hmmlearn | Ratio |\n|---|---|---|---|---|")
    for sensors, windows in SHAPES:
        ours, plain = measure(sensors, windows)
        print(f"| {sensors:,} | {windows:,} | {ours:.1f} | {plain:.0f} | {plain / ours:.0f} |")
