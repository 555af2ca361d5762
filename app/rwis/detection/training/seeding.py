"""Faults seeded into healthy weeks, for the fault classifier to learn from.

Sizes, ages and shapes are drawn widely, so that the fault classifier learns kinds of fault and not examples.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rwis.detection.checks.residuals.patterns import WINDOW, Series
from rwis.predictors.neighbours.inputs import ANGLE, SPEED
from rwis.weather.sensors import Floats, Mask, Rows

_AGO = np.arange(WINDOW - 1, -1, -1, dtype=np.float32)
"""How many hours before the window's end each column is."""
_AGES = {"drift": (48, 400), "stuck": (3, 200), "clock": (5, 250), "spikes": (20, 250)}
"""Hours since the onset. Younger than this, a fault cannot be told from weather or one stray reading."""


def weeks(series: Series, rows: Rows, ends: Rows) -> Series:
    """Copies of the windows that end at these columns, one a row. `series` needs a window of margin."""

    def cut(values: Floats) -> Floats:
        return sliding_window_view(values, WINDOW, axis=1)[rows, ends - WINDOW + 1]

    return Series(
        cut(series.observed), cut(series.expected), cut(series.local), cut(series.sigma),
        series.autocorrelation[rows], series.tolerance[rows], series.method[rows], series.ceiling[rows],
    )  # fmt: skip


class Seeder:
    """Changes the readings of one batch of weeks, in place."""

    def __init__(self, week: Series, rng: np.random.Generator) -> None:
        self.week, self.rng, self.count = week, rng, len(week.observed)
        self.tolerance, self.speed = week.tolerance[:, None], week.method[:, None] == SPEED

    def seed(self, pattern: str, repaired: bool) -> None:
        """A fault that is there at the window's end, or one that was repaired some hours before."""
        youngest, oldest = _AGES.get(pattern, (2, 250))
        ended = np.floor(self.between(2, 140)) if repaired else np.float32(0)
        age = np.floor(self.between(max(youngest, 24) if repaired else youngest, oldest))
        elapsed = age + ended - _AGO
        during = (elapsed > 0) & (ended <= _AGO)
        wrong = getattr(self, pattern)(elapsed, age, during)
        wrong = np.where(self.speed, np.maximum(wrong, 0), np.fmin(wrong, self.week.ceiling[:, None]))
        true = self.week.observed
        wrong = np.where(self.week.method[:, None] == ANGLE, wrong % 360, wrong)
        np.copyto(true, wrong, where=during & ~np.isnan(true + wrong))

    def disturb_colocated(self, share: float) -> None:
        """Now and then another instrument of the station is broken too: it misleads, or is left out."""
        size = self.between(0.3, 2.5) * self.sign() * self.chance(share) * self.week.sigma
        age = self.between(1, 300)
        size *= np.where(self.chance(0.4), np.maximum(1 - _AGO / age, 0), age > _AGO)
        size *= (self.week.local != 0).any(axis=1, keepdims=True)
        self.week.local *= ~(self.chance(share / 2) & (self.between(1, 300) > _AGO))
        self.week.local += size * np.where(self.chance(0.2), self.normal(), 1)

    def roughen(self) -> None:
        """Widen the healthy residuals a little, as another season's weather would."""
        residual = self.week.observed - self.week.expected
        scale = np.where(self.week.method[:, None] == ANGLE, 1, self.between(0.75, 1.1))
        self.week.sigma *= np.where(np.isnan(residual), 1, scale)

    def offset(self, elapsed: Floats, age: Floats, during: Mask) -> Floats:
        size = (
            self.tolerance
            * self.sign()
            * np.where(self.chance(0.7), self.between(0.8, 2.5), self.between(2, 12))
        )
        onset = np.minimum(elapsed / np.where(self.chance(0.15), self.between(1, 8), 1), 1)
        daily = 1 + self.chance(0.1) * 0.7 * np.sin((elapsed + self.between(1, 25)) * np.float32(np.pi / 12))
        loose = self.chance(0.06) & (np.sin(elapsed / self.between(1, 4) + self.normal()) < 0)
        return self._plus(size * onset * daily * ~loose)

    def drift(self, elapsed: Floats, age: Floats, during: Mask) -> Floats:
        reached = self.tolerance * self.sign() * self.between(0.8, 5)
        return self._plus(reached * np.maximum(elapsed / age, 0) ** self.between(0.75, 1.6))

    def gain(self, elapsed: Floats, age: Floats, during: Mask) -> Floats:
        gain = np.where(self.chance(0.75), self.between(0.25, 0.68), self.between(1.5, 2.6))
        known = ~np.isnan(self.week.expected)
        middle = np.nansum(self.week.expected, axis=1, keepdims=True) / known.sum(axis=1, keepdims=True)
        pivot = np.where(self.speed, 0, middle)
        scaled: Floats = (pivot + (self.week.observed - pivot) * gain).astype(np.float32)
        return scaled

    def noise(self, elapsed: Floats, age: Floats, during: Mask) -> Floats:
        size = self.tolerance * self.between(0.7, 4)
        return self._plus(size * self.normal() * np.where(self.chance(0.25), np.abs(self.normal()), 1))

    def spikes(self, elapsed: Floats, age: Floats, during: Mask) -> Floats:
        hit = (self.rng.random(during.shape, np.float32) < self.between(0.04, 0.3)) | (elapsed == 1)
        signs = np.where(self.chance(0.5), np.sign(self.normal()), self.sign())
        size = self.tolerance * self.between(2.2, 12) * np.exp(0.2 * self.normal())
        return self._plus(hit * np.where(self.speed & self.chance(0.8), 1, signs) * size)

    def clock(self, elapsed: Floats, age: Floats, during: Mask) -> Floats:
        late = self.rng.choice([2, 2, 3, 3, 4, 4, 5, 6, -2, -3], (self.count, 1))
        # An early clock needs readings from after the window, so the window moves back instead.
        self._delay(np.maximum(-late, 0), "expected", "local", "sigma")
        early = self.week.observed.copy()
        self._delay(np.maximum(-late, 0), "observed")
        return np.where(late < 0, early, _delayed(_held(early), np.maximum(late, 0)))

    def stuck(self, elapsed: Floats, age: Floats, during: Mask) -> Floats:
        first = (during & ~np.isnan(self.week.observed)).argmax(axis=1)[:, None]
        value = np.take_along_axis(self.week.observed, first, axis=1)
        value = value + self.chance(0.15) * self.tolerance * self.sign() * self.between(1, 20)
        value = np.where(np.where(self.speed, self.chance(0.4), self.chance(0.04)), 0, value)
        flicker = self.chance(0.12) * (value != 0) * self.tolerance * 0.08 * np.round(self.normal())
        wrong: Floats = (value + flicker).astype(np.float32)
        return wrong

    def between(self, low: float, high: float) -> Floats:
        """One number a week, even on a log scale."""
        drawn: Floats = np.exp(self.rng.uniform(np.log(low), np.log(high), (self.count, 1))).astype(
            np.float32
        )
        return drawn

    def chance(self, share: float) -> Mask:
        return self.rng.random((self.count, 1)) < share

    def sign(self) -> Floats:
        return np.where(self.chance(0.5), np.float32(1), np.float32(-1))

    def normal(self) -> Floats:
        pool = self.rng.standard_normal(4096 + WINDOW, np.float32)
        return sliding_window_view(pool, WINDOW)[self.rng.integers(0, 4096, self.count)]

    def _plus(self, error: np.ndarray) -> Floats:
        wrong: Floats = (self.week.observed + error).astype(np.float32)
        return wrong

    def _delay(self, hours: Rows, *names: str) -> None:
        for name in names:
            getattr(self.week, name)[:] = _delayed(getattr(self.week, name), hours)


def _delayed(values: Floats, hours: Rows) -> Floats:
    source = np.arange(WINDOW) - hours
    return np.where(
        source >= 0, np.take_along_axis(values, np.maximum(source, 0), axis=1), np.float32(np.nan)
    )


def _held(values: Floats) -> Floats:
    """Each gap filled with the reading before it."""
    latest = np.maximum.accumulate(np.where(np.isnan(values), 0, np.arange(WINDOW)), axis=1)
    return np.take_along_axis(values, latest, axis=1)
