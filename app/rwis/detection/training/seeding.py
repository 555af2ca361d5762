"""Faults seeded into healthy weeks, for the fault classifier to learn from.

Sizes, ages and shapes are drawn widely, so that it learns kinds of fault and not examples. How often each
befalls a variable, and which way it goes, follows how the instruments are built: cups slow down far more
often than they speed up, and a barometer's clock is its logger's.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rwis.detection.checks.residuals.series import DEW_POINT, HUMIDITY, Series
from rwis.predictors.interface import WEEK
from rwis.weather.compass import ANGLE, SPEED, on_compass
from rwis.weather.humidity import dew_point_of, relative_humidity
from rwis.weather.sensors import Floats, Mask, Rows
from rwis.weather.sun import sunshine_of_days
from rwis.weather.variables import VARIABLES


@dataclass(frozen=True)
class Shape:
    name: str
    """A method of `Seeder`."""
    pattern: str
    ages: tuple[int, int]
    """Hours since the onset. A younger one cannot be told from weather or from a passing glitch."""
    odds: tuple[float, ...]
    """How often it befalls each of `SEEDED_VARIABLES`, beside the other shapes."""


SEEDED_VARIABLES = (
    "air_temp", "dew_point", "road_temp", "subsurface_temp", "humidity", "wind_speed", "wind_gust",
    "wind_dir", "pressure",
)  # fmt: skip
SHAPES = (
    #                                           air  dew  road sub  hum  wind gust vane pressure
    Shape("offset",    "offset",    (8, 250),  (3.0, 3.0, 3.0, 3.0, 3.0, 1.0, 1.0, 4.0, 4.0)),
    Shape("drift",     "drift",     (72, 500), (2.0, 2.0, 2.0, 2.0, 2.0, 0.5, 0.5, 0.0, 2.0)),
    Shape("drag",      "offset",    (8, 300),  (0.0, 0.0, 0.0, 0.0, 0.0, 2.0, 2.0, 0.0, 0.0)),
    Shape("gain",      "gain",      (8, 250),  (0.1, 0.0, 0.1, 0.0, 0.0, 3.0, 3.0, 0.0, 0.0)),
    Shape("noise",     "noise",     (8, 250),  (0.6, 0.6, 0.6, 0.6, 0.4, 0.1, 0.1, 0.1, 0.2)),
    Shape("spikes",    "spikes",    (20, 250), (1.5, 1.5, 1.5, 1.0, 0.8, 1.5, 1.0, 0.0, 0.5)),
    Shape("loose",     "spikes",    (8, 250),  (0.7, 0.4, 0.5, 0.5, 0.3, 0.0, 0.0, 0.0, 0.3)),
    Shape("clock",     "clock",     (8, 250),  (2.5, 2.5, 2.5, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0)),
    Shape("stuck",     "stuck",     (8, 200),  (1.0, 1.0, 1.0, 0.3, 0.7, 2.0, 2.0, 3.0, 1.0)),
    Shape("radiation", "radiation", (8, 300),  (2.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)),
    Shape("sluggish",  "sluggish",  (8, 300),  (0.1, 0.0, 1.5, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)),
    Shape("aged",      "offset",    (8, 300),  (0.0, 0.5, 0.0, 0.0, 0.7, 0.0, 0.0, 0.0, 0.0)),
    Shape("capped",    "capped",    (8, 300),  (0.0, 1.0, 0.0, 0.0, 1.3, 0.0, 0.0, 0.0, 0.0)),
    Shape("soaked",    "soaked",    (8, 200),  (0.0, 1.0, 0.0, 0.0, 1.3, 0.0, 0.0, 0.0, 0.0)),
)  # fmt: skip
_AGO = np.arange(WEEK - 1, -1, -1, dtype=np.float32)
"""How many hours before the week's end each column is."""
_RESOLUTION = np.array([variable.resolution for variable in VARIABLES.values()], np.float32)
_LEAST_HARM, _HARM_AN_HOUR = 4, 3
"""Tolerances times hours. A fault that has done less harm so far is no example of one."""


def weeks(series: Series, rows: Rows, ends: Rows) -> Series:
    """Copies of the weeks that end at these columns, one a row, and then as many rows of their partners.

    `series` needs a week of margin.
    """
    count, partners = len(rows), series.partner[rows]
    both, firsts = np.r_[rows, partners], np.tile(ends - WEEK + 1, 2)
    observed, expected, local, sigma = (
        sliding_window_view(values, WEEK, axis=1)[both, firsts]
        for values in (series.observed, series.expected, series.local, series.sigma)
    )
    blank = np.zeros((len(series.observed), 0), np.float32)
    facts = replace(series, observed=blank, expected=blank, local=blank, sigma=blank).take(both)
    paired = np.r_[np.where(partners >= 0, np.arange(count, 2 * count), -1), np.full(count, -1)]
    return replace(
        facts, observed=observed, expected=expected, local=local, sigma=sigma, start=facts.start + firsts,
        partner=paired,
    )  # fmt: skip


class Seeder:
    """Changes the readings of one batch of `weeks`, in place."""

    def __init__(self, both: Series, rng: np.random.Generator) -> None:
        self.rng, self.count = rng, len(both.observed) // 2
        self.week, self.partner = both.take(np.s_[: self.count]), both.take(np.s_[self.count :])
        self.tolerance, method = self.week.tolerance[:, None], self.week.method[:, None]
        self.speed, self.angle = method == SPEED, method == ANGLE
        self.dew_point, self.humidity = (
            self.week.variable[:, None] == code for code in (DEW_POINT, HUMIDITY)
        )

    def seed(self, shape: Shape, repaired: bool) -> Mask:
        """A fault that is there at the week's end, or was repaired before. Says in which weeks it shows."""
        youngest, oldest = shape.ages
        ended = np.floor(self.between(2, 140)) if repaired else np.float32(0)
        age = np.floor(self.between(max(youngest, 24) if repaired else youngest, oldest))
        elapsed = age + ended - _AGO
        during = (elapsed > 0) & (ended <= _AGO)
        error = np.abs(self.write(getattr(self, shape.name)(elapsed, age, during), during)) / self.tolerance
        shows: Mask = (np.minimum(error, _HARM_AN_HOUR).sum(axis=1) >= _LEAST_HARM) & (error.max(axis=1) >= 1)
        return shows

    def write(self, wrong: Floats, during: Mask) -> Floats:
        """Put in these readings as the instrument would give them, and return their errors."""
        true, step = self.week.observed, _RESOLUTION[self.week.variable, None]
        wrong = np.where(self.speed, np.maximum(wrong, 0), np.fmin(wrong, self.week.ceiling[:, None]))
        error: Floats = np.nan_to_num(wrong - true) * during
        angles = self.angle[:, 0]
        error[angles], wrong[angles] = on_compass(error[angles] + 180) - 180, on_compass(wrong[angles])
        # One rotor gives the mean and the gust.
        rotor = self.speed & self.chance(0.85)
        if rotor.any():
            scaled = self.partner.observed * error / np.maximum(np.nan_to_num(true), 0.3)
            follows = np.where(self.chance(0.5) & (wrong > 0), error, scaled)
            np.maximum(self.partner.observed + rotor * follows, 0, out=self.partner.observed, where=rotor)
        np.copyto(true, np.round(wrong / step) * step, where=during & ~np.isnan(true + wrong))
        return error

    def disturb_others(self, share: float) -> None:
        """Now and then another sensor of the station is broken too: it misleads, or is left out."""
        size = self.between(0.3, 2.5) * self.sign() * self.chance(share) * self.week.sigma
        age = self.between(1, 300)
        course = np.where(self.chance(0.4), np.maximum(1 - _AGO / age, 0), age > _AGO)
        course = course * np.where(self.chance(0.2), self.normal(), 1)
        size *= (self.week.local != 0).any(axis=1, keepdims=True)
        self.week.local *= ~(self.chance(share / 2) & (self.between(1, 300) > _AGO))
        self.week.local += size * course
        self.partner.observed += (
            (self.dew_point & self.chance(share)) * self.sign() * self.between(1, 6) * course
        )
        self.partner.observed[self.chance(share / 4) & (self.between(1, 300) > _AGO)] = np.nan

    def roughen(self) -> None:
        """Widen the healthy residuals a little, as another season's weather would."""
        self.week.sigma *= np.where(self.angle, 1, self.between(0.75, 1.1))

    def offset(self, elapsed: Floats, age: Floats, during: Mask) -> Floats:
        sign = self.direction()
        size = self.tolerance * np.where(self.chance(0.8), self.between(1, 4), self.between(3, 12))
        # Too much wind or moisture for a day is usually weather.
        size = np.where(self.angle, self.between(45, 180), size)
        size *= np.where((self.speed | self.humidity) & (sign > 0), 1.6, 1)
        onset = np.minimum(elapsed / np.where(self.chance(0.1), self.between(1, 8), 1), 1)
        return self._of_temperature(sign * size * onset, during)

    def drift(self, elapsed: Floats, age: Floats, during: Mask) -> Floats:
        reached = self.tolerance * np.where(self.speed, -1, self.direction()) * self.between(1.1, 5)
        return self._of_temperature(reached * np.maximum(elapsed / age, 0) ** self.between(0.75, 1.6), during)

    def drag(self, elapsed: Floats, age: Floats, during: Mask) -> Floats:
        return self.week.observed - self.between(0.9, 3)

    def gain(self, elapsed: Floats, age: Floats, during: Mask) -> Floats:
        """Too high a gain is a wrong unit: knots for m/s, or km/h."""
        gain = np.where(self.chance(0.92), self.between(0.25, 0.68), self.between(1.8, 3.7))
        known = ~np.isnan(self.week.expected)
        middle = np.nansum(self.week.expected, axis=1, keepdims=True) / known.sum(axis=1, keepdims=True)
        pivot = np.where(self.speed, 0, middle)
        scaled: Floats = (pivot + (self.week.observed - pivot) * gain).astype(np.float32)
        return scaled

    def noise(self, elapsed: Floats, age: Floats, during: Mask) -> Floats:
        size = self.tolerance * self.between(0.8, 4) * (1 + self.angle)
        error = size * self.normal() * np.where(self.chance(0.25), np.abs(self.normal()), 1)
        return self._of_temperature(error, during)

    def spikes(self, elapsed: Floats, age: Floats, during: Mask) -> Floats:
        hit = (self.rng.random(during.shape, np.float32) < self.between(0.04, 0.3)) | (elapsed == 1)
        signs = np.where(self.chance(0.5), np.sign(self.normal()), self.sign())
        size = self.tolerance * self.between(2.2, 12) * np.exp(0.2 * self.normal())
        return self._of_temperature(hit * np.where(self.speed & self.chance(0.8), 1, signs) * size, during)

    def loose(self, elapsed: Floats, age: Floats, during: Mask) -> Floats:
        flips = (self.rng.random(during.shape, np.float32) < self.between(0.03, 0.3)) & (elapsed > 1)
        open_circuit = flips.cumsum(axis=1) % 2 == 0
        return self._of_temperature(open_circuit * self.tolerance * self.sign() * self.between(2, 12), during)

    def clock(self, elapsed: Floats, age: Floats, during: Mask) -> Floats:
        late = self.rng.choice([2, 2, 3, 3, 4, 4, 5, 6, -2, -3], (self.count, 1))
        # An early clock needs readings from after the week, so the week moves back instead.
        back, shifted = np.maximum(-late, 0), []
        for series in (self.week, self.partner):
            early = series.observed.copy()
            for values in (series.observed, series.expected, series.local, series.sigma):
                values[:] = _delayed(values, back)
            shifted.append(np.where(late < 0, early, _delayed(_held(early), np.maximum(late, 0))))
        self.week.start -= back[:, 0]
        np.copyto(self.partner.observed, shifted[1], where=during & self.chance(0.6))
        return shifted[0]

    def stuck(self, elapsed: Floats, age: Floats, during: Mask) -> Floats:
        first = (during & ~np.isnan(self.week.observed)).argmax(axis=1)[:, None]
        value = np.take_along_axis(self.week.observed, first, axis=1)
        value = value + self.chance(0.15) * self.tolerance * self.sign() * self.between(1, 20)
        value = np.where(np.where(self.speed, self.chance(0.4), self.chance(0.04)), 0, value)
        flickers = np.where(self.angle, self.chance(0.5), self.chance(0.12)) & (value != 0)
        wrong: Floats = value + flickers * _RESOLUTION[self.week.variable, None] * np.round(self.normal())
        return wrong

    def radiation(self, elapsed: Floats, age: Floats, during: Mask) -> Floats:
        sun = sunshine_of_days(self.week.start, self.week.place)[:, np.arange(WEEK) % 24]
        cloud = self.between(0.1, 0.4) * (1 + np.sin(elapsed / self.between(4, 20) + self.between(1, 8)))
        wrong: Floats = self.week.observed + sun * (1 - self.chance(0.5) * cloud) * self.between(2, 8)
        return wrong

    def sluggish(self, elapsed: Floats, age: Floats, during: Mask) -> Floats:
        kept, smoothed = 0.5 ** (1 / self.between(2, 10)[:, 0]), _held(self.week.observed)
        for t in range(1, WEEK):
            smoothed[:, t] += np.nan_to_num(smoothed[:, t - 1] - smoothed[:, t]) * kept
        return smoothed

    def aged(self, elapsed: Floats, age: Floats, during: Mask) -> Floats:
        return self._of_humidity(self._humidity() * self.between(0.6, 0.88))

    def capped(self, elapsed: Floats, age: Floats, during: Mask) -> Floats:
        cap = self._top() - self.between(9, 40) + self.chance(0.3) * self.normal() / 2
        return self._of_humidity(np.minimum(self._humidity(), np.maximum(cap, 5)))

    def soaked(self, elapsed: Floats, age: Floats, during: Mask) -> Floats:
        return self._of_humidity(np.where(self.chance(0.6), 100, np.maximum(self._top(), 95)))

    def between(self, low: float, high: float) -> Floats:
        """One number a week, even on a log scale."""
        return np.exp(self.rng.uniform(np.log(low), np.log(high), (self.count, 1))).astype(np.float32)

    def chance(self, share: float | Floats) -> Mask:
        return self.rng.random((self.count, 1)) < share

    def sign(self) -> Floats:
        return np.where(self.chance(0.5), np.float32(1), np.float32(-1))

    def direction(self) -> Floats:
        """Rotors mostly slow down, and humidity elements mostly go dry."""
        upward = np.select([self.speed, self.humidity, self.dew_point], [0.2, 0.25, 0.4], 0.5)
        return np.where(self.chance(upward), np.float32(1), np.float32(-1))

    def normal(self) -> Floats:
        pool = self.rng.standard_normal(4096 + WEEK, np.float32)
        return sliding_window_view(pool, WEEK)[self.rng.integers(0, 4096, self.count)]

    def _of_temperature(self, error: np.ndarray, during: Mask) -> Floats:
        """The readings with this error. A dew point often has it from the air, which then has it too."""
        self.partner.observed += (self.dew_point & self.chance(0.6)) * during * error
        wrong: Floats = (self.week.observed + error).astype(np.float32)
        return wrong

    def _humidity(self) -> Floats:
        computed = relative_humidity(self.partner.observed, self.week.observed).clip(1, 100)
        return np.where(self.dew_point, computed, self.week.observed)

    def _top(self) -> Floats:
        top: Floats = np.nan_to_num(self._humidity()).max(axis=1, keepdims=True)
        return top

    def _of_humidity(self, humidity: np.ndarray) -> Floats:
        computed = dew_point_of(self.partner.observed, humidity)
        return np.where(self.dew_point, computed, humidity).astype(np.float32)


def _delayed(values: Floats, hours: Rows) -> Floats:
    source = np.arange(WEEK) - hours
    return np.where(
        source >= 0, np.take_along_axis(values, np.maximum(source, 0), axis=1), np.float32(np.nan)
    )


def _held(values: Floats) -> Floats:
    """Each gap filled with the reading before it."""
    latest = np.maximum.accumulate(np.where(np.isnan(values), 0, np.arange(WEEK)), axis=1)
    return np.take_along_axis(values, latest, axis=1)
