"""Each day, sets a sensor's mean against its reference, and objects while it stays off."""

import zlib
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from rwis.detection.checks.drift.elements import own_share
from rwis.detection.checks.drift.fitting import fit_reference
from rwis.detection.checks.drift.levels import RECENT_DAYS, Levels, course, distrusted, level_now, measure
from rwis.detection.checks.drift.operators import (
    REPAIRING,
    at_present_site,
    faulty_days,
    operators_word,
    widened,
)
from rwis.detection.checks.drift.reference import Reference
from rwis.detection.checks.evidence import CONFIRM, RAISE, Cause, Evidence
from rwis.detection.checks.protocol import Check, Hour, Scene
from rwis.detection.checks.stuck import StuckCheck
from rwis.detection.verdicts import LEVEL_KINDS, RENEWING, OperatorAction
from rwis.predictors.bundle import Bundle, PerSensor
from rwis.predictors.interface import BARRED, KEPT_HOURS, WEEK
from rwis.weather.daily import DAY, DailyMeans, day_means
from rwis.weather.medians import median
from rwis.weather.sensors import Floats, Mask, Rows, Sensors, take_rows

if TYPE_CHECKING:
    from rwis.detection.training.past import Past

_OFF = "{amount} {direction} than {neighbours} and its own past imply"
SLOW_DRIFT = Cause(
    "slow_drift", "drift", f"has drifted by about {{rate}} a month to {_OFF}", None, "difference", LEVEL_KINDS
)
LASTING_OFFSET = Cause("lasting_offset", "offset", f"reads {_OFF}", None, "difference")
KEPT_DAYS = 366
_MONTH_HOURS = 30 * DAY
# In limits: where a finding is sure; and where it ends, or takes along a reading that depends on it.
_SURE, _HELD = 1.85, 0.6
_SLOW_DAYS = 10
"""A younger drift cannot be told from a step by daily means."""
_RELAPSE_DAYS = 14
"""A sensor that is off again this soon was not repaired."""
_KNOB_POWER, _KNOB_RANGE = 0.25, (0.5, 1.3)
"""False alerts fall about as the fourth power of the limit."""
_FOLLOWED = 0.4
"""In limits: the hourly regression is set right once it is this far from the reference."""


@dataclass
class Months(PerSensor):
    residuals: NDArray[np.float16]
    """Of the last `KEPT_DAYS` days that have closed."""
    limit: Floats
    fitted: Rows
    """A checksum of the reference that these two come from."""
    since: Rows
    repaired: Rows
    """Only days from both of these on are evidence. The second is taken back after a relapse."""
    moved: Rows
    """The day on which its station last moved."""
    spoiled: Mask
    """The present day's mean says nothing: the sensor was stuck, or under maintenance."""
    accepted: Floats
    """Sensors by two: the lowest and the highest level that an operator has called right."""
    strength: Floats
    cause: Rows
    onset: Rows
    size: Floats
    """The last four are the latest finding."""


class DriftCheck(Check[Months]):
    name, causes = "drift", (SLOW_DRIFT, LASTING_OFFSET)

    def __init__(self, scene: Scene, memory: Months) -> None:
        super().__init__(scene, memory)
        self.lesson = scene.learned.get(self.name)
        if self.lesson is not None:
            self.rows = scene.sensors.rows(self.lesson.facts["sensors"])
            self._take_up(self.lesson)

    @classmethod
    def fresh(cls, count: int, hour: int) -> Months:
        limit, strength, size = np.full((3, count), np.nan, np.float32)
        fitted, since, repaired, moved, cause, onset = np.zeros((6, count), np.intp)
        return Months(
            np.full((count, KEPT_DAYS), np.nan, np.float16), limit, fitted, since, repaired, moved,
            np.zeros(count, bool), np.zeros((count, 2), np.float32), strength, cause, onset, size,
        )  # fmt: skip

    @classmethod
    def learn(cls, past: "Past") -> Bundle | None:
        daily = at_present_site(past.daily, past.actions)
        if not daily.values.size:
            return None
        reference, residuals = fit_reference(
            daily, past.stations, faulty_days(daily, past.alerts, past.actions)
        )
        if np.isnan(reference.weights).all():
            return None
        accepted, since = operators_word(daily, residuals, past.alerts, past.actions)
        checksum = zlib.crc32(reference.weights.tobytes(), daily.stop)
        lesson = Bundle(
            {"sensors": daily.sensors.ids, "stop": daily.stop, "checksum": checksum},
            {"residuals": _halved(residuals[:, -KEPT_DAYS:])},
        )
        lesson.arrays |= {"accepted": accepted, "since": since}
        lesson.add("reference", Bundle(arrays=reference.arrays()))
        return lesson

    def step(self, now: Hour) -> Evidence:
        memory, scene, recovered = self.memory, self.scene, np.zeros_like(now.paused)
        memory.spoiled |= now.paused | scene.holds.held[:, scene.checks.index(scene.peer(StuckCheck))]
        if now.hour % DAY == DAY - 1:
            memory.residuals[:, :-1], memory.residuals[:, -1] = memory.residuals[:, 1:], np.nan
            memory.strength[:], recovered[:] = np.nan, True
            if self.lesson is not None:
                self._close_day(self.lesson, now, recovered)
            memory.spoiled[:] = False
        strength = np.where(np.isnan(now.values), np.nan, memory.strength)
        return Evidence.of(strength, memory.cause, now.hour - memory.onset, memory.size, recovered)

    def rate(self, now: Hour, row: int) -> float | None:
        size, hours = self.memory.size[row], now.hour - self.memory.onset[row]
        return float(size * _MONTH_HOURS / hours) if self.memory.cause[row] == SLOW_DRIFT.code else None

    def forget(self, rows: Rows, hour: int) -> None:
        """Maintenance spoils its own days and no others, and `obey` sees to repairs."""

    def obey(self, action: OperatorAction, rows: Rows) -> None:
        memory, day = self.memory, action.start // DAY
        if action.action in ("maintenance", "retired"):
            return
        if action.action in REPAIRING:
            level = level_now(memory.residuals[rows].astype(np.float32))
            off = rows[np.abs(level) > _HELD * memory.limit[rows]]
            self._undo_following(off, KEPT_HOURS + DAY * day - self.scene.grid.start)
            memory.since[rows] = day + 1
        else:
            own = rows if action.action == "verified" else rows[self.scene.holds.of_level[rows]]
            memory.accepted[own] = widened(memory.accepted[own], memory.residuals[own].astype(np.float32))
        if action.action in RENEWING:
            memory.accepted[rows] = 0
        if action.action == "moved":
            memory.moved[rows], memory.residuals[rows] = day, np.nan
        memory.strength[rows], memory.cause[rows] = np.nan, 0

    def _take_up(self, lesson: Bundle) -> None:
        """Measure the past months from a reference that is new to the state, and fill in those it lacks."""
        memory, stop = self.memory, lesson.facts["stop"]
        own = np.flatnonzero((self.rows >= 0) & (memory.fitted[self.rows] != lesson.facts["checksum"]))
        own = own[memory.moved[self.rows[own]] < stop]
        if not len(own):
            return
        rows, theirs = self.rows[own], lesson.arrays["residuals"]
        end = KEPT_DAYS - (self.scene.grid.start // DAY - stop)
        columns = np.arange(end - theirs.shape[1], end)
        inside = (columns >= 0) & (columns < KEPT_DAYS)
        memory.residuals[rows[:, None], columns[inside]] = theirs[own][:, inside]
        memory.limit[rows], memory.fitted[rows] = _reference(lesson).limit[own], lesson.facts["checksum"]
        # What an operator did after the reference's last day is known to the state alone.
        stands = (memory.since[rows] <= stop)[:, None]
        ours, taught = memory.accepted[rows], np.where(stands, lesson.arrays["accepted"][own], 0)
        memory.accepted[rows] = np.where(np.abs(ours) > np.abs(taught), ours, taught)
        memory.since[rows] = np.maximum(memory.since[rows], lesson.arrays["since"][own])

    def _close_day(self, lesson: Bundle, now: Hour, recovered: Mask) -> None:
        """Work in the order of the reference's sensors, some of which the scene may lack."""
        reference, there, day = _reference(lesson), self.rows >= 0, now.hour // DAY
        months, hours = self.memory.take(self.rows), slice(now.column + 1 - DAY, now.column + 1)
        means = day_means(take_rows(self.scene.window.observed[:, hours], self.rows))
        means[months.spoiled | (months.moved >= lesson.facts["stop"])] = np.nan
        residuals = np.where(there[:, None], months.residuals, np.float32(np.nan))
        barred = (self.scene.window.standing[self.rows, hours] == BARRED).any(axis=1)
        barred |= distrusted(residuals[:, :-1], reference.limit)
        months.residuals[:, -1:] = _halved(reference.residuals(means, np.array([day]), barred[:, None]))
        residuals[:, -1] = months.residuals[:, -1]

        ratio, off, levels = self._judge(reference, months, residuals, day)
        mended, unknown = levels.repaired_days > 0, np.isnan(residuals[:, -RECENT_DAYS:]).all(axis=1)
        ended = mended | (levels.settled & (ratio < _HELD)) | months.spoiled | unknown
        months.repaired[off & (day - months.repaired <= _RELAPSE_DAYS)] = 0
        months.since[mended] = np.maximum(months.since, months.repaired)[mended]
        months.repaired[mended] = day + 1 - levels.repaired_days[mended]
        months.strength[:] = np.where(off, RAISE + (CONFIRM - RAISE) * (ratio - 1) / (_SURE - 1), 0)
        if off.any():
            age, drifting, months.size[off] = course(
                np.where(_counted(months, day, KEPT_DAYS)[off], residuals[off], np.float32(np.nan))
            )
            months.cause[off] = np.where(drifting & (age >= _SLOW_DAYS), SLOW_DRIFT.code, LASTING_OFFSET.code)
            months.onset[off] = DAY * (day + 1 - age)
        followed = there & (months.cause == SLOW_DRIFT.code) & (mended | (months.strength >= CONFIRM))
        months.cause[ended] = 0
        self.memory.put(self.rows[there], months.take(np.flatnonzero(there)))
        recovered[self.rows[there]] = ended[there]
        self._undo_following(self.rows[followed], now.column + 1)

    def _judge(
        self, reference: Reference, months: Months, residuals: Floats, day: int
    ) -> tuple[Floats, Mask, Levels]:
        """How far each sensor is off, in its limits, and whether to object."""
        recent, counted = residuals[:, -RECENT_DAYS:], _counted(months, day, RECENT_DAYS)
        levels = measure(recent, counted, months.accepted, reference, day)
        sources = reference.sources
        dependent = np.flatnonzero(sources[:, 0] >= 0)
        share = own_share(recent, sources)[dependent]
        own = measure(share, counted[dependent], months.accepted[dependent], reference.take(dependent), day)
        knob = np.clip(self.scene.tuning.false_alerts_per_year**_KNOB_POWER, *_KNOB_RANGE, dtype=np.float32)
        whole, lasting = np.abs(levels.ratio) * knob, levels.present & (levels.repaired_days == 0)
        element = np.where(sources[:, 1] >= 0, np.float32(0), whole)
        element[dependent] = np.nan_to_num(np.abs(own.ratio)) * knob

        def with_sources(ratios: Floats) -> Floats:
            source = np.fmax.reduce(take_rows(ratios, sources), axis=1, initial=0)
            joined: Floats = np.maximum(ratios, np.minimum(source, whole / _HELD))
            return joined

        return with_sources(element), lasting & (with_sources(element * lasting) >= 1), levels

    def _undo_following(self, rows: Rows, stop: int) -> None:
        """Bring the hourly regression back to the reference, as they stood by column `stop`.

        It has learned part of a drift, and under the alert it misses the change of season. The repair
        would look like a new fault.
        """
        if not len(rows):
            return
        window, days = self.scene.window, WEEK // DAY - 1
        hours = slice(stop - DAY * days, stop)
        hourly = day_means(window.observed[rows, hours] - window.expected[rows, hours])
        followed = median(self.memory.residuals[rows, -days:] - hourly, days // 2)
        undo = np.abs(followed) > _FOLLOWED * self.memory.limit[rows]
        if undo.any():
            self.scene.neighbours.move(rows[undo], -followed[undo])


def last_year(sensors: Sensors, memory: Months, hour: int) -> tuple[DailyMeans, Floats]:
    """From the memory of a state that stops at this hour: the daily residuals, and each sensor's limit."""
    return DailyMeans(sensors, hour // DAY - KEPT_DAYS, memory.residuals.astype(np.float32)), memory.limit


def _reference(lesson: Bundle) -> Reference:
    return Reference(**lesson.part("reference").arrays)


def _counted(months: Months, day: int, days: int) -> Mask:
    """Which of the days that end with this one are evidence."""
    counted: Mask = np.arange(day + 1 - days, day + 1) >= np.maximum(months.since, months.repaired)[:, None]
    return counted


def _halved(residuals: Floats) -> NDArray[np.float16]:
    """Every checkpoint holds a year of them, and three digits are enough."""
    return residuals.astype(np.float16)
