"""Teaching the fault classifier on the agency's history with seeded faults, and setting its limits."""

import joblib
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rwis.detection.checks.residuals.classifier import HEALTHY, REPAIRED, FaultClassifier
from rwis.detection.checks.residuals.detectable import FOUND_SHARE, error_scale
from rwis.detection.checks.residuals.series import PATTERNS
from rwis.detection.training.examples import BATCH, Examples
from rwis.detection.training.seeding import SEEDED_VARIABLES, SHAPES, Shape
from rwis.predictors.interface import WEEK
from rwis.weather.sensors import Floats, Rows
from rwis.weather.variables import VARIABLES

Lesson = tuple[Rows, Shape | None, bool]
"""Cells, the fault to seed into them, and whether it has been repaired."""

_SEEDED, _REPAIRED, _HEALTHY = 70_000, 14_000, 45_000
_SCANNED_PER_VARIABLE = 20_000
_SCAN_STEP = 7
_LAYERS = (80, 40)
_DRAFT_EPOCHS, _EPOCHS, _RATE = 2, 10, 0.005
_REFRESHING_SHARE, _REFRESHING_EPOCHS, _REFRESHING_RATE = 0.5, 4, 0.002
_LEAST_SCALE = np.float32(0.15)
"""Of an input, so that one which is nearly always 0 does not swamp the rest when it is not."""
_LEAST_CELLS = 300
HOURS_PER_YEAR = 8766
_SPELL_HOURS = 96
_COMMON_PER_YEAR = 4
_REAL_FAULTS_PER_YEAR = 0.5
_OFFSET_TRIALS, _OFFSET_SCALES, _OFFSET_AGES = 150, (0.6, 8), (20, 45, 75, 115, 160)
# The rest are in log-odds, and were set on two real networks: one flat and dense, one hilly and sparse.
_TAIL_SLOPE = 1.3
"""How much higher a limit must be for healthy sensors to cross it e times less often."""
_UNSEEN_WEATHER, _UNSEEN_GROWTH = 3.8, 1.35
"""Weather that it has not seen scores this much higher, and the more so where its history was restless."""
_LEAST_LEVEL, _UNKNOWN_LEVEL = -1.5, 1.0
"""A history quieter than the first has been lucky; one too short to tell is taken for the second."""
_CONFIRM_MARGIN = 4.0
_LASTING_MARGIN = 1.5
"""A single look must pass the limit by this much to stand for several looks in a row."""


def fit_classifier(
    examples: Examples, false_alerts_per_year: float, live: FaultClassifier | None = None
) -> FaultClassifier | None:
    """None where too few sensors have neighbours to learn from.

    It goes on from a `live` one that knows these variables, which is quicker and keeps other seasons in mind.
    """
    rng = np.random.default_rng(0)
    codes = examples.series.variable[examples.rows]
    pools = {int(code): np.flatnonzero(codes == code) for code in np.unique(codes)}
    pools = {code: pool for code, pool in pools.items() if len(pool) >= _LEAST_CELLS}
    if not pools:
        return None
    scanned = {code: _scan_cells(examples, pool, rng) for code, pool in pools.items()}
    threads = joblib.Parallel(n_jobs=-1, backend="threading")
    history = dict(
        zip(scanned, threads(joblib.delayed(examples.inputs)(c) for c in scanned.values()), strict=True)
    )

    def teach(lessons: list[Lesson]) -> tuple[Floats, Rows]:
        batches = [
            (cells[first : first + BATCH], shape, repaired)
            for cells, shape, repaired in lessons
            for first in range(0, len(cells), BATCH)
        ]
        parts = threads(
            joblib.delayed(examples.altered)(*batch, int(rng.integers(2**31))) for batch in batches
        )
        labels = [REPAIRED if over else PATTERNS.index(s.pattern) if s else HEALTHY for _, s, over in batches]
        return np.concatenate(parts), np.repeat(labels, [len(part) for part in parts])

    def spells(classifier: FaultClassifier, code: int) -> tuple[Floats, Rows, Floats, float]:
        odds, cells = classifier.chances(history[code]).odds, scanned[code]
        return odds, *_spells(odds, examples.rows[cells], examples.ends[cells])

    live = live if live and not np.isnan(live.limits[list(pools)]).any() else None
    x, y = teach(_lessons(pools, _REFRESHING_SHARE if live else 1, rng))
    learner = _Learner(x, y, live)
    learner.study(x, y, 0 if live else _DRAFT_EPOCHS)
    # The healthy weeks that look most like faults are what sets the limits: show more of them.
    draft, hard = live or learner.classifier(), []
    for code, cells in scanned.items():
        odds, spell, peaks, years = spells(draft, code)
        # The very worst are mostly real faults that the cleaning let through.
        odds[np.isin(spell, np.argsort(-peaks)[: int(years * _REAL_FAULTS_PER_YEAR)])] = -np.inf
        worst = cells[np.argsort(-odds)[: len(odds) // 12]]
        hard.append(np.clip(worst[:, None] + np.arange(-1, 1 if live else 2), 0, len(codes) - 1).ravel())
    more_x, more_y = teach([(np.concatenate(hard), None, False)])
    epochs = _REFRESHING_EPOCHS if live else _EPOCHS
    x, y = np.concatenate([x, learner.standardise(more_x)]), np.concatenate([y, more_y])
    del more_x
    learner.study(x, y, epochs)
    del x

    classifier = learner.classifier()
    for code, pool in pools.items():
        level = max(_common_level(*spells(classifier, code)[2:]), _LEAST_LEVEL)
        limit = _UNSEEN_GROWTH * level + _UNSEEN_WEATHER
        limit += _TAIL_SLOPE * np.log(_COMMON_PER_YEAR / false_alerts_per_year)
        classifier.limits[code] = limit, limit + _CONFIRM_MARGIN
        classifier.reach[code] = _reach(classifier, examples, pool, limit, rng)
    return classifier


def _lessons(pools: dict[int, Rows], share: float, rng: np.random.Generator) -> list[Lesson]:
    """About equally many cells of every variable, shared out among the shapes that can befall it."""
    names, scale = list(VARIABLES), share * min(1, 0.3 + sum(map(len, pools.values())) / 600_000)
    sizes = np.array([min(len(pool), 20_000) for pool in pools.values()])
    odds = np.array([shape.odds for shape in SHAPES])[:, [SEEDED_VARIABLES.index(names[c]) for c in pools]]

    def draw(counts: Floats) -> Rows:
        drawn = (scale * counts * sizes / sizes.sum()).astype(int)
        return np.concatenate([rng.choice(pool, n) for pool, n in zip(pools.values(), drawn, strict=True)])

    lessons: list[Lesson] = [(draw(np.full(len(pools), _HEALTHY, np.float32)), None, False)]
    for shape, shares in zip(SHAPES, odds / odds.sum(axis=0), strict=True):
        lessons += [(draw(shares * _SEEDED), shape, False), (draw(shares * _REPAIRED), shape, True)]
    return lessons


def _reach(
    classifier: FaultClassifier, examples: Examples, pool: Rows, limit: float, rng: np.random.Generator
) -> float:
    """Seeds offsets of many sizes, and gives the one that is found nine times in ten, in error scales."""
    series = examples.series
    pool = pool[examples.ends[pool] + WEEK <= series.observed.shape[1]]
    cells = rng.choice(pool, _OFFSET_TRIALS * bool(len(pool)))
    rows, ends = examples.rows[cells], examples.ends[cells]
    read = ~np.isnan(sliding_window_view(series.observed, WEEK, axis=1)[rows, ends])
    scale = error_scale(sliding_window_view(series.sigma, WEEK, axis=1)[rows, ends], series.tolerance[rows])
    usable = (read.mean(axis=1) > 0.5) & ~np.isnan(scale)
    cells, scale = cells[usable], scale[usable] * rng.choice([-1, 1], usable.sum())
    if not len(cells):
        return np.nan
    # Each offset's own threshold is found by halving, on a log scale.
    low, high = (np.full(len(cells), np.log(bound)) for bound in _OFFSET_SCALES)
    for _ in range(5):
        middle, found = (low + high) / 2, np.zeros(len(cells), bool)
        for age in _OFFSET_AGES:
            left = np.flatnonzero(~found)
            kept, x = examples.offset(cells[left], (scale * np.exp(middle))[left].astype(np.float32), age)
            found[left[kept]] = classifier.chances(x).odds >= limit + _LASTING_MARGIN
        low, high = np.where(found, low, middle), np.where(found, middle, high)
    reach = float(np.exp(np.quantile(high, FOUND_SHARE)))
    return reach if reach < 0.99 * _OFFSET_SCALES[1] else np.nan


def _scan_cells(examples: Examples, pool: Rows, rng: np.random.Generator) -> Rows:
    """Every few hours of whole sensors' histories, up to a bound on the work."""
    cells = pool[examples.ends[pool] % _SCAN_STEP == 0]
    sensors, counts = np.unique(examples.rows[cells], return_counts=True)
    order = rng.permutation(len(sensors))
    kept = sensors[order][counts[order].cumsum() - counts[order] < _SCANNED_PER_VARIABLE]
    return np.compress(np.isin(examples.rows[cells], kept), cells)


class _Learner:
    """scikit-learn's perceptron, with its last epochs' weights averaged. It standardises `x` in place."""

    def __init__(self, x: Floats, y: Rows, start: FaultClassifier | None) -> None:
        from sklearn.neural_network import MLPClassifier  # Slow to import, and scoring does without.

        self.mean = x.mean(axis=0)
        variance = np.mean(
            [np.square(part - self.mean).mean(axis=0) for part in np.array_split(x, 20)], axis=0
        )
        self.scale = np.sqrt(variance) + _LEAST_SCALE
        self.standardise(x)
        self.network = MLPClassifier(
            _LAYERS,
            batch_size=750,
            learning_rate_init=_REFRESHING_RATE if start else _RATE,
            alpha=0.03,
            random_state=np.random.RandomState(0),
        )
        self.epochs: list[list[Floats]] = []
        if start:
            # scikit-learn makes the layers in the first fit, and goes on from whatever they then hold.
            self.study(x[: self.network.batch_size], y[: self.network.batch_size], 1)
            self.epochs.clear()
            weights = [start.weights[0] * self.scale[:, None], *start.weights[1:]]
            biases = [start.biases[0] + self.mean @ start.weights[0], *start.biases[1:]]
            for ours, theirs in zip(
                self.network.coefs_ + self.network.intercepts_, weights + biases, strict=True
            ):
                ours[:] = theirs

    def standardise(self, x: Floats) -> Floats:
        """In place."""
        x -= self.mean
        x /= self.scale
        return x

    def study(self, x: Floats, y: Rows, epochs: int) -> None:
        """`x` is standardised."""
        for _ in range(epochs):
            self.network.partial_fit(x, y, classes=np.arange(REPAIRED + 1))
            self.epochs.append([part.copy() for part in self.network.coefs_ + self.network.intercepts_])

    def classifier(self) -> FaultClassifier:
        parts = [np.mean(part, axis=0) for part in zip(*self.epochs[len(self.epochs) // 2 :], strict=True)]
        weights, biases = parts[: len(parts) // 2], parts[len(parts) // 2 :]
        weights[0] = weights[0] / self.scale[:, None]
        biases[0] = biases[0] - self.mean @ weights[0]
        unset = np.full((len(VARIABLES), 3), np.nan, np.float32)
        return FaultClassifier(weights, biases, unset[:, :2].copy(), unset[:, 2].copy())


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
