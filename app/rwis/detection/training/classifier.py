"""Teaching the fault classifier on the agency's history with seeded faults, and setting its limits."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import joblib
import numpy as np

from rwis.detection.checks.residuals.classifier import (
    HEALTHY,
    REPAIRED,
    VOTES,
    FaultClassifier,
    classifier_inputs,
)
from rwis.detection.checks.residuals.patterns import PATTERNS, WINDOW, Series
from rwis.detection.training.seeding import Seeder, weeks
from rwis.predictors.panel import LOOKBACK
from rwis.weather.grid import Grid, possible
from rwis.weather.sensors import Floats, Rows
from rwis.weather.variables import VARIABLES

if TYPE_CHECKING:
    from rwis.detection.training.past import Past

_MOST_SENSORS = 200
"""It learns from at most this many sensors of a variable, however large the network."""
_VOTED_HOURS = 21 * 24
_HOURS_PER_VOTE = 3 * 24
_SHARES = {
    "offset": 0.24,
    "drift": 0.14,
    "gain": 0.13,
    "noise": 0.08,
    "spikes": 0.15,
    "clock": 0.2,
    "stuck": 0.1,
}
_SEEDED = 60_000
_REPAIRED = 15_000
_HEALTHY = 45_000
_SCANNED_PER_VARIABLE = 25_000
_SCAN_STEP = 5
_BATCH = 4000
_LAYERS = (80, 40)
_EPOCHS = 10
_LEAST_CELLS = 300
HOURS_PER_YEAR = 8766
_SPELL_HOURS = 96
_COMMON_PER_YEAR = 4
_REAL_FAULTS_PER_YEAR = 0.5
# The rest are in log-odds.
_TAIL_SLOPE = 1.3
"""How much higher a limit must be for healthy sensors to cross it e times less often."""
_UNSEEN_WEATHER = {"level": 1.05, "speed": 0.7, "angle": 1.05}
"""Weeks that the fault classifier has not seen, of weather that it has not seen, score this much higher.

How one site's wind speed stands to its neighbours' changes least with the season."""
_UNKNOWN_LEVEL = 2.5
_CONFIRM_MARGIN = 3.8


@dataclass
class Examples:
    """Healthy history. Every array has a window of empty columns before the first hour."""

    series: Series
    votes: Floats
    """Votes by rows by hours, as readings: the regression's, the classifier's and the HMM's."""
    variable_codes: Rows
    rows: Rows = field(init=False)
    ends: Rows = field(init=False)

    def __post_init__(self) -> None:
        self.rows, self.ends = np.nonzero(
            ~np.isnan(self.series.observed + self.series.expected + self.series.sigma)
        )

    def inputs(self, cells: Rows) -> Floats:
        rows, ends = self.rows[cells], self.ends[cells]
        features, _ = self.series.measure(rows, ends, np.full(len(rows), WINDOW))
        residuals = (self.series.observed[rows, ends] - self.votes[:, rows, ends]) / self.series.sigma[
            rows, ends
        ]
        return classifier_inputs(features, residuals.T, self.variable_codes[rows])

    def altered(self, cells: Rows, pattern: str | None, repaired: bool, seed: int) -> Floats:
        """Inputs for these weeks with a fault seeded in or, without a pattern, only roughened."""
        rows, ends, rng = self.rows[cells], self.ends[cells], np.random.default_rng(seed)
        week = weeks(self.series, rows, ends)
        previous = week.observed[:, -2].copy()
        seeder = Seeder(week, rng)
        seeder.roughen()
        if pattern:
            seeder.seed(pattern, repaired)
        seeder.disturb_colocated(0.1 if pattern else 0.25)
        # Some weeks are cut short, as they are after an alert clears.
        spans = np.where(seeder.chance(0.1), seeder.between(3, WINDOW), WINDOW)[:, 0].astype(np.intp)
        kept = np.flatnonzero(~np.isnan(week.observed[:, -1] + week.expected[:, -1] + week.sigma[:, -1]))
        features, _ = week.measure(kept, np.full(len(kept), WINDOW - 1), spans[kept])
        votes = self.votes[:, rows, ends]
        # The regression sees the sensor's own last hour, and so follows a fault.
        votes[0] += week.autocorrelation * (week.observed[:, -2] - previous)
        residuals = (week.observed[:, -1] - votes) / week.sigma[:, -1]
        return classifier_inputs(features, residuals.T[kept], self.variable_codes[rows[kept]])


def examples_from(past: "Past") -> Examples:
    layout, history, panel, start = past.layout, past.history, past.panel, past.grid.start
    sensors, hindcast = layout.sensors, history.hindcast
    codes, rng = sensors.variable_codes[layout.rows], np.random.default_rng(0)
    picks = [rng.permutation(layout.rows[codes == code])[:_MOST_SENSORS] for code in np.unique(codes)]
    rows = np.sort(np.concatenate([*picks, np.zeros(0, np.intp)]))
    # Alerts that were never confirmed may be false, and without them the limits would sink.
    observed = possible(past.grid.values, sensors)[rows]
    passable = past.unconfirmed[rows] & ~history.faulty(sensors, observed, rows)
    healthy = np.where(passable, observed, history.healthy[rows])

    def padded(values: Floats, filler: float = np.nan) -> Floats:
        return np.pad(values, ((0, 0), (WINDOW, 0)), constant_values=filler)

    series = Series(
        padded(healthy),
        padded(hindcast.expected[rows]),
        padded(hindcast.local[rows], 0),
        padded(hindcast.sigma[rows]),
        history.baseline.autocorrelation[rows],
        layout.tolerance[rows],
        layout.method[rows],
        sensors.fact("ceiling")[rows],
    )
    votes = np.full((VOTES, *series.observed.shape), np.nan, np.float32)
    expected = series.expected + series.local
    last_residual = np.nan_to_num(layout.difference(series.observed, expected, rows))
    votes[0, :, 1:] = expected[:, 1:] + series.autocorrelation[:, None] * last_residual[:, :-1]
    # The other predictors vote on the last weeks only, so it also learns to do without them.
    sound = Grid(sensors, start, history.healthy)
    for first in range(max(sound.stop - _VOTED_HOURS, start), sound.stop, _HOURS_PER_VOTE):
        recent = sound.between(first - LOOKBACK, min(first + _HOURS_PER_VOTE, sound.stop))
        said = panel.vote(recent.values)
        voted = votes[:, :, WINDOW + first - start : WINDOW + recent.stop - start]
        np.copyto(voted[0], said.regression[rows], where=~np.isnan(said.regression[rows]))
        voted[1:] = said.classification_value[rows], said.hmm_value[rows]
    return Examples(series, votes, sensors.variable_codes[rows])


def fit_classifier(examples: Examples, false_alerts_per_year: float) -> FaultClassifier | None:
    """None where too few sensors have neighbours to learn from."""
    rng = np.random.default_rng(0)
    codes = examples.variable_codes[examples.rows]
    pools = {int(code): np.flatnonzero(codes == code) for code in np.unique(codes)}
    pools = {code: pool for code, pool in pools.items() if len(pool) >= _LEAST_CELLS}
    if not pools:
        return None
    methods = [variable.method for variable in VARIABLES.values()]
    scale = min(1, 0.3 + len(codes) / 600_000)

    def draw(count: float, pattern: str | None) -> Rows:
        """Cells of every variable that the pattern can befall, about equally many of each."""
        odds = {code: _odds(methods[code], pattern) * min(len(pool), 20_000) for code, pool in pools.items()}
        total = sum(min(len(pool), 20_000) for pool in pools.values())
        return np.concatenate([rng.choice(pools[c], int(scale * count * odds[c] / total)) for c in pools])

    lessons: list[tuple[Rows, str | None, bool]] = [(draw(_HEALTHY, None), None, False)]
    for pattern, share in _SHARES.items():
        lessons += [
            (draw(share * _SEEDED, pattern), pattern, False),
            (draw(share * _REPAIRED, pattern), pattern, True),
        ]
    scanned = {code: _scan_cells(examples, pool, rng) for code, pool in pools.items()}
    threads = joblib.Parallel(n_jobs=-1, backend="threading")
    history = dict(
        zip(scanned, threads(joblib.delayed(examples.inputs)(c) for c in scanned.values()), strict=True)
    )

    def teach(lessons: list[tuple[Rows, str | None, bool]]) -> tuple[Floats, Rows]:
        batches = [
            (cells[first : first + _BATCH], pattern, repaired)
            for cells, pattern, repaired in lessons
            for first in range(0, len(cells), _BATCH)
        ]
        parts = threads(
            joblib.delayed(examples.altered)(*batch, int(rng.integers(2**31))) for batch in batches
        )
        labels = [REPAIRED if repaired else PATTERNS.index(p) if p else HEALTHY for _, p, repaired in batches]
        return np.concatenate(parts), np.repeat(labels, [len(part) for part in parts])

    x, y = teach(lessons)
    learner = _Learner(x)
    learner.study(x, y, 2)
    # The healthy weeks that look most like faults are what sets the limits: show more of them.
    draft, hard = learner.classifier(), []
    for code, inputs in history.items():
        odds, cells = draft.chances(inputs)[0], scanned[code]
        spell, peaks, years = _spells(odds, examples.rows[cells], examples.ends[cells])
        # The very worst are mostly real faults that the cleaning let through.
        odds[np.isin(spell, np.argsort(-peaks)[: int(years * _REAL_FAULTS_PER_YEAR)])] = -np.inf
        worst = cells[np.argsort(-odds)[: len(odds) // 12]]
        hard.append(np.clip(worst[:, None] + np.arange(-1, 2), 0, len(codes) - 1).ravel())
    more_x, more_y = teach([(np.concatenate(hard), None, False)])
    learner.study(np.concatenate([x, more_x]), np.concatenate([y, more_y]), _EPOCHS - 2)

    classifier = learner.classifier()
    spells = {
        code: _spells(
            classifier.chances(inputs)[0], examples.rows[scanned[code]], examples.ends[scanned[code]]
        )
        for code, inputs in history.items()
    }
    levels = {code: _common_level(peaks, years) for code, (_, peaks, years) in spells.items()}
    for code, level in levels.items():
        # Unnoticed faults lift one variable's level; its fellows tell it from that.
        fellows = np.median([levels[other] for other in levels if methods[other] == methods[code]])
        limit = (level + min(level, fellows)) / 2 + _UNSEEN_WEATHER[methods[code]]
        limit += _TAIL_SLOPE * np.log(_COMMON_PER_YEAR / false_alerts_per_year)
        classifier.limits[code] = limit, limit + _CONFIRM_MARGIN
    return classifier


def _odds(method: str, pattern: str | None) -> float:
    """How much more than usual a pattern befalls this kind of variable."""
    if pattern == "gain":
        return {"speed": 3.0, "level": 0.3}.get(method, 0.0)
    if pattern in ("clock", "drift"):
        return 1.0 if method == "level" else 0.2
    return 1.0


def _scan_cells(examples: Examples, pool: Rows, rng: np.random.Generator) -> Rows:
    """Every few hours of whole sensors' histories, up to a bound on the work."""
    cells = pool[examples.ends[pool] % _SCAN_STEP == 0]
    sensors, counts = np.unique(examples.rows[cells], return_counts=True)
    order = rng.permutation(len(sensors))
    kept = sensors[order][counts[order].cumsum() - counts[order] < _SCANNED_PER_VARIABLE]
    return np.compress(np.isin(examples.rows[cells], kept), cells)


class _Learner:
    """scikit-learn's perceptron on standardised inputs, with its last epochs' weights averaged."""

    def __init__(self, x: Floats) -> None:
        from sklearn.neural_network import MLPClassifier  # Slow to import, and scoring does without.

        self.mean, self.scale = x.mean(axis=0), x.std(axis=0) + np.float32(0.05)
        self.network = MLPClassifier(
            _LAYERS,
            batch_size=750,
            learning_rate_init=0.005,
            alpha=0.03,
            random_state=np.random.RandomState(0),
        )
        self.epochs: list[list[Floats]] = []

    def study(self, x: Floats, y: Rows, epochs: int) -> None:
        x = (x - self.mean) / self.scale
        for _ in range(epochs):
            self.network.partial_fit(x, y, classes=np.arange(REPAIRED + 1))
            self.epochs.append([part.copy() for part in self.network.coefs_ + self.network.intercepts_])

    def classifier(self) -> FaultClassifier:
        parts = [np.mean(part, axis=0) for part in zip(*self.epochs[len(self.epochs) // 2 :], strict=True)]
        weights, biases = parts[: len(parts) // 2], parts[len(parts) // 2 :]
        weights[0] = weights[0] / self.scale[:, None]
        biases[0] = biases[0] - self.mean @ weights[0]
        return FaultClassifier(weights, biases, np.full((len(VARIABLES), 2), np.nan, np.float32))


def _spells(odds: Floats, rows: Rows, ends: Rows) -> tuple[Rows, Floats, float]:
    """Scanned hours in spells of a few days: each hour's spell, each spell's peak, and sensor-years."""
    _, spell = np.unique(rows * 100_000 + ends // _SPELL_HOURS, return_inverse=True)
    peaks = np.full(spell.max() + 1, -np.inf, np.float32)
    np.maximum.at(peaks, spell, odds)
    return spell, peaks, len(odds) * _SCAN_STEP / HOURS_PER_YEAR


def _common_level(peaks: Floats, years: float) -> float:
    """The log-odds that a variable's healthy history crosses several times a year.

    The few highest peaks of a history are chance, or faults that nobody noticed. So this level is
    measured, and the limit lies a fixed way up the tail from it.
    """
    common = np.sort(peaks)[::-1][min(int(years * _COMMON_PER_YEAR), len(peaks) - 1)]
    # A short history says little about the tail, and the fault classifier knows it by heart.
    trust = years / (years + 1.5)
    return float(trust * common + (1 - trust) * _UNKNOWN_LEVEL)
