"""The neighbour check of a continuous sensor: the judge's finding, and a backstop for what it cannot name."""

from dataclasses import dataclass

import numpy as np

from rwis.detection.alerts.sentences import CAUSE
from rwis.detection.checks.evidence import RAISE, Evidence
from rwis.detection.checks.residuals.classifier import Judge
from rwis.detection.checks.residuals.patterns import CLOCK, GAIN, OFFSET, PATTERNS, RECENT_LEVEL, RECENT_MISS
from rwis.predictors.bundle import PerSensor
from rwis.predictors.neighbours.inputs import ANGLE, SPEED
from rwis.weather.sensors import Floats, Mask, Rows

_CAUSES = np.array([CAUSE["late" if name == "clock" else name] for name in PATTERNS])
# Log-odds: how far under its limit a sensor is sound; what it adds that training saw it broken; and
# how much of a rise waits for the next look.
_CLEAR_MARGIN = 3.5
_PRIOR_FAULT = 4.0
_DOUBTED_LEAP = 1.5
_CLEAR_LOOKS = 6
_REST_READINGS = 2
_KIND_MEMORY = 0.97
# What the last 12 readings must typically miss by, with a judge for the variable and without one.
_GROSS_DEVIATIONS = 5.0
_UNJUDGED_DEVIATIONS = 3.0


@dataclass
class Leanings(PerSensor):
    patterns: Floats
    """How far the judge has leaned to each pattern since it grew suspicious."""
    odds: Floats
    """The log-odds of a fault at the last look."""
    calm: Rows
    """Looks in a row at which the judge found it sound."""
    rest: Rows
    """Readings that may pass before the next look, because the last found nothing at all."""

    @classmethod
    def fresh(cls, count: int) -> "Leanings":
        return cls(
            np.zeros((count, len(PATTERNS)), np.float32),
            np.zeros(count, np.float32),
            *np.zeros((2, count), np.intp),
        )

    def due(self, rows: Rows, eventful: Mask) -> Rows:
        """Those of the rows to look at now. Evidence builds slowly unless a reading is `eventful`."""
        self.rest[rows] -= 1
        return rows[eventful | (self.rest[rows] < 0)]


def judged(
    judge: Judge,
    leanings: Leanings,
    rows: Rows,
    inputs: Floats,
    fits: Floats,
    codes: Rows,
    method: Rows,
    suspected: Mask,
) -> Evidence:
    """The judge's evidence about these rows. The kind is named from many hours, so that it holds steady."""
    odds, shares = judge.chances(inputs)
    # One look's leap is often one odd hour; a fault is still there at the next.
    leap, leanings.odds[rows] = np.clip(odds - leanings.odds[rows], 0, _DOUBTED_LEAP), odds
    odds += _PRIOR_FAULT * (suspected & (odds > 0)) - leap
    to_raise, to_confirm = judge.limits[codes].T
    strength = 1 + (odds - to_raise) / (to_confirm - to_raise)
    sound = odds < to_raise - _CLEAR_MARGIN
    leanings.calm[rows] = calm = np.where(sound, leanings.calm[rows] + 1, 0)
    recovered = calm >= _CLEAR_LOOKS
    leanings.rest[rows] = np.where(recovered & (odds < to_raise - _CLEAR_MARGIN - 1), _REST_READINGS, 0)
    leaning = leanings.patterns[rows] * np.where(recovered, 0, _KIND_MEMORY)[:, None]
    leanings.patterns[rows] = leaning = leaning + shares * np.where(strength >= RAISE, 1, 0.02)[:, None]
    pattern = leaning.argmax(axis=1)
    age, size = fits[np.arange(len(rows)), pattern].T
    return Evidence.of(strength, _named(pattern, size, method), age, size, recovered | np.isnan(strength))


def backstop(
    figures: Floats,
    fits: Floats,
    miss: Floats,
    sigma: Floats,
    tolerance: Floats,
    method: Rows,
    unjudged: Mask,
) -> Evidence:
    """Raises a sensor that keeps missing grossly, in whatever way. `miss` is the latest, in its unit."""
    typical, level = figures[:, RECENT_MISS], figures[:, RECENT_LEVEL]
    steady, amount = np.abs(level) > 0.8 * typical, typical * sigma
    limit = np.where(unjudged, _UNJUDGED_DEVIATIONS, _GROSS_DEVIATIONS)
    strength = np.minimum(typical / limit, amount / (1.5 * tolerance))
    sound = (typical > 0) & (strength < 0.6)
    strength = np.where(np.abs(miss) >= sigma * limit / 2, strength, np.minimum(strength, 0.9))
    age, size = fits[:, OFFSET, 0], level * sigma
    cause = np.where(steady, _named(np.full(len(size), OFFSET), size, method), CAUSE["erratic"])
    return Evidence.of(strength, cause, np.where(steady, age, 11), np.where(steady, size, amount), sound)


def _named(pattern: Rows, size: Floats, method: Rows) -> Rows:
    cause = _CAUSES[pattern]
    cause[(pattern == OFFSET) & (method == ANGLE)] = CAUSE["turned"]
    cause[(pattern == GAIN) & (method != SPEED)] = CAUSE["swing"]
    cause[(pattern == CLOCK) & (size < 0)] = CAUSE["early"]
    return cause
