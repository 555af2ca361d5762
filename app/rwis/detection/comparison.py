"""The neighbour check of a continuous sensor: the judge's finding, and a backstop for what it cannot name."""

from dataclasses import dataclass

import numpy as np

from rwis.detection.causes import CAUSE
from rwis.detection.evidence import RAISE, Evidence
from rwis.detection.judge import Judge, judge_inputs
from rwis.detection.patterns import CLOCK, GAIN, OFFSET, PATTERNS, RECENT_LEVEL, RECENT_MISS, Series
from rwis.predictors.baseline_inputs import ANGLE, SPEED
from rwis.predictors.bundle import PerSensor
from rwis.weather.sensors import Floats, Rows

_CAUSES = np.array([CAUSE["late" if name == "clock" else name] for name in PATTERNS])
_CLEAR_ODDS = -2.0
_CLEAR_READINGS = 4
_KIND_MEMORY = 0.97
GROSS_DEVIATIONS = 5.0
"""The backstop raises a sensor whose last 12 readings typically miss by this much, whatever the judge says."""
_UNJUDGED_DEVIATIONS = 3.0


@dataclass
class Leanings(PerSensor):
    patterns: Floats
    """How far the judge has leaned to each pattern since it grew suspicious."""
    calm: Rows
    """Readings in a row that the judge found sound."""

    @classmethod
    def fresh(cls, count: int) -> "Leanings":
        return cls(np.zeros((count, len(PATTERNS)), np.float32), np.zeros(count, np.intp))


def compare_with_neighbours(
    judge: Judge | None, leanings: Leanings, series: Series, rows: Rows, column: int, spans: Rows,
    vote_misses: Floats, variable_codes: Rows,
) -> tuple[Evidence, Evidence]:  # fmt: skip
    """The judge's evidence and the backstop's, for rows that have a reading and an expected value."""
    figures, fits = series.measure(rows, np.full(len(rows), column), spans)
    judged, gross = Evidence.none(len(variable_codes)), Evidence.none(len(variable_codes))
    method, known = series.method[rows], np.zeros(len(rows), bool)
    if judge is not None:
        odds, shares = judge.chances(judge_inputs(figures, vote_misses, variable_codes[rows]))
        to_raise, to_confirm = judge.limits[variable_codes[rows]].T
        strength = 1 + (odds - to_raise) / (to_confirm - to_raise)
        known = ~np.isnan(strength)
        leanings.calm[rows] = calm = np.where(
            odds < np.minimum(to_raise - 3, _CLEAR_ODDS), leanings.calm[rows] + 1, 0
        )
        leaning = leanings.patterns[rows] * np.where(calm >= _CLEAR_READINGS, 0, _KIND_MEMORY)[:, None]
        leanings.patterns[rows] = leaning = leaning + shares * np.where(strength >= RAISE, 1, 0.02)[:, None]
        pattern = leaning.argmax(axis=1)
        age, size = fits[np.arange(len(rows)), pattern].T
        judged.put(
            rows,
            Evidence.of(
                strength, _named(pattern, size, method), age, size, (calm >= _CLEAR_READINGS) | ~known
            ),
        )

    miss, level = figures[:, RECENT_MISS], figures[:, RECENT_LEVEL]
    steady, amount = np.abs(level) > 0.8 * miss, miss * series.sigma[rows, column]
    limit = np.where(known, GROSS_DEVIATIONS, _UNJUDGED_DEVIATIONS)
    strength = np.minimum(miss / limit, amount / (1.5 * series.tolerance[rows]))
    now = np.abs(series.observed[rows, column] - series.expected[rows, column]) / series.sigma[rows, column]
    strength = np.where(now >= limit / 2, strength, np.minimum(strength, 0.9))
    age, size = fits[:, OFFSET].T
    cause = np.where(steady, _named(np.full(len(rows), OFFSET), size, method), CAUSE["erratic"])
    sound = (miss > 0) & (strength < 0.6)
    gross.put(
        rows, Evidence.of(strength, cause, np.where(steady, age, 11), np.where(steady, size, amount), sound)
    )
    return judged, gross


def _named(pattern: Rows, size: Floats, method: Rows) -> Rows:
    cause = _CAUSES[pattern]
    cause[(pattern == OFFSET) & (method == ANGLE)] = CAUSE["turned"]
    cause[(pattern == GAIN) & (method != SPEED)] = CAUSE["swing"]
    cause[(pattern == CLOCK) & (size < 0)] = CAUSE["early"]
    return cause
