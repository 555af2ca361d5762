"""Scans a sensor's last week of residuals for each pattern of fault, and asks the fault classifier."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from rwis.detection.checks.evidence import RAISE, Evidence
from rwis.detection.checks.protocol import Check, Hour, Scene
from rwis.detection.checks.residuals.causes import CAUSES, borne_out, named
from rwis.detection.checks.residuals.classifier import FaultClassifier, classifier_inputs
from rwis.detection.checks.residuals.series import OFFSET, PATTERNS, SPIKES, Series
from rwis.detection.checks.stuck import StuckCheck
from rwis.detection.training.classifier import fit_classifier
from rwis.detection.training.examples import examples_from
from rwis.predictors.bundle import Bundle, PerSensor
from rwis.predictors.interface import KEPT_HOURS
from rwis.predictors.neighbours.spread import SETTLED_HOURS
from rwis.weather.compass import ANGLE
from rwis.weather.sensors import Floats, Rows

if TYPE_CHECKING:
    from rwis.detection.training.past import Past

DOUBT = 0.6
# Log-odds: how far under its limit a sensor is sound, and may rest; those of a lasting fault under which
# it is over; and what it adds that training saw it broken.
_CLEAR_MARGIN, _OVER = 4.5, -1.0
_PRIOR_FAULT = 4.0
_ODDS_RATE, _SPIKES_RATE, _ODDS_RANGE = 0.3, 0.65, (-2, 20)
"""Weather lifts the odds for an hour or two, and a fault for good. So they rise by a share each look: a
larger one for spikes, whose evidence comes all at once."""
_CLEAR_LOOKS = 6
_REST_READINGS = 2
# A residual of this many deviations, or a run of this many readings, ends a rest.
_EVENTFUL, _EVENTFUL_RUN = 2.0, 3
# The kind is named from many looks, so that it holds steady; one under the limit counts for little.
_KIND_MEMORY, _QUIET_WEIGHT = 0.97, 0.02
_LEAST_BORNE_OUT = 0.1
"""Of the classifier's leaning, the share that must be to patterns which the scans bear out."""


@dataclass
class Looks(PerSensor):
    patterns: Floats
    """How far the classifier has leaned to each pattern since it grew suspicious."""
    odds: Floats
    """The log-odds of a fault, averaged over the last looks."""
    calm: Rows
    """Looks in a row at which it found the sensor sound."""
    rest: Rows
    """Readings that may pass before the next look, because the last found nothing at all."""


class PatternCheck(Check[Looks]):
    """After a step, `rows` were scanned, with these `features` and `fits`, and `evidence` is the result."""

    name, causes, doubts_from = "patterns", CAUSES, DOUBT

    def __init__(self, scene: Scene, memory: Looks) -> None:
        super().__init__(scene, memory)
        learned = scene.learned.get(self.name)
        self.classifier = FaultClassifier.from_bundle(learned) if learned else None
        window = scene.window
        self.series = Series.of(
            scene.layout, scene.neighbours.baseline, scene.grid.start - KEPT_HOURS,
            window.observed, window.expected, window.local, window.sigma,
        )  # fmt: skip

    @classmethod
    def fresh(cls, count: int, hour: int) -> Looks:
        calm, rest = np.zeros((2, count), np.intp)
        return Looks(np.zeros((count, len(PATTERNS)), np.float32), np.zeros(count, np.float32), calm, rest)

    @classmethod
    def learn(cls, past: "Past") -> Bundle | None:
        live = FaultClassifier.from_bundle(past.learned[cls.name]) if cls.name in past.learned else None
        classifier = fit_classifier(examples_from(past), past.tuning.false_alerts_per_year, live)
        return classifier.to_bundle() if classifier else None

    def step(self, now: Hour) -> Evidence:
        self.rows = rows = self._due(now)
        spans = now.hour + 1 - self.scene.holds.since[rows]
        self.features, self.fits = self.series.measure(rows, np.full(len(rows), now.column), spans)
        self.evidence = evidence = Evidence.none(len(now.values))
        if self.classifier is not None:
            evidence.put(rows, self._classify(self.classifier))
            self.scene.holds.broken_since[evidence.recovered] = 0
        return evidence

    def _due(self, now: Hour) -> Rows:
        """The rows to look at now. Evidence builds slowly unless a reading is eventful."""
        scene, rows = self.scene, np.flatnonzero(~np.isnan(now.residual))
        eventful = (np.abs(now.residual) > _EVENTFUL * now.sigma) | scene.holds.held.any(axis=1)
        eventful |= (scene.peer(StuckCheck).earlier_readings >= _EVENTFUL_RUN) & (
            scene.layout.method != ANGLE
        )
        self.memory.rest[rows] -= 1
        return rows[eventful[rows] | (self.memory.rest[rows] < 0)]

    def _classify(self, classifier: FaultClassifier) -> Evidence:
        looks, rows, codes = self.memory, self.rows, self.series.variable[self.rows]
        odds, lasting, shares = classifier.chances(classifier_inputs(self.features, codes))
        rate = _ODDS_RATE + (_SPIKES_RATE - _ODDS_RATE) * shares[:, SPIKES]
        looks.odds[rows] += rate * (odds.clip(*_ODDS_RANGE) - looks.odds[rows])
        odds = np.minimum(odds, looks.odds[rows])
        odds += _PRIOR_FAULT * ((self.scene.holds.broken_since[rows] > 0) & (odds > 0))
        to_raise, to_confirm = classifier.limits[codes].T
        strength, to_clear = RAISE + (odds - to_raise) / (to_confirm - to_raise), to_raise - _CLEAR_MARGIN
        possible = borne_out(self.fits, self.series, rows)
        over = (lasting < _OVER) | ((shares.argmax(axis=1) == SPIKES) & ~possible[:, SPIKES])
        looks.calm[rows] = calm = np.where((odds < to_clear) | over, looks.calm[rows] + 1, 0)
        recovered = calm >= _CLEAR_LOOKS
        looks.rest[rows] = np.where(recovered & (odds < to_clear), _REST_READINGS, 0)
        leaning = looks.patterns[rows] * np.where(recovered, 0, _KIND_MEMORY)[:, None]
        looks.patterns[rows] = leaning = (
            leaning + shares * np.where(strength >= RAISE, 1, _QUIET_WEIGHT)[:, None]
        )
        found = leaning * possible
        pattern = found.argmax(axis=1)
        likely = (found.sum(axis=1) > _LEAST_BORNE_OUT * leaning.sum(axis=1)) & (lasting > 0)
        # A vane that has never been seen to agree with its neighbours may stand in a bent valley.
        unknown_site = self.scene.neighbours.baseline.hours[rows] < SETTLED_HOURS
        maybe_terrain = unknown_site & (self.series.method[rows] == ANGLE) & (pattern == OFFSET)
        strength = np.minimum(strength, np.where(likely, np.where(maybe_terrain, RAISE, np.inf), DOUBT))
        age, size = self.fits[np.arange(len(rows)), pattern].T
        cause = named(pattern, size, self.series, rows)
        return Evidence.of(strength, cause, age, size, recovered | np.isnan(strength))
