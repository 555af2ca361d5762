"""Neighbour checks for what is mostly absent: precipitation, fog, and water, ice or salt on the road.

Readings become yes-or-no events (`table`), other sensors give each event a chance
(`odds`), and a sensor is accused when its agreement in the hours with the event, or in those
without it, departs from its usual one for long enough (`watch`).
"""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import logit

from rwis.detection.checks.events import table
from rwis.detection.checks.events.causes import EVENT_CAUSES
from rwis.detection.checks.events.odds import clue_rows, features, fit_weights, habit, typical, weights_of
from rwis.detection.checks.events.table import EVENTS, LOWEST_CEILING_M, Event, mark
from rwis.detection.checks.events.watch import (
    AGE,
    LIKELY,
    MISSED,
    PHANTOM,
    RAISED,
    WATCH_MEMORY,
    WRONG_HOURS,
    watch,
)
from rwis.detection.checks.evidence import CONFIRM, RAISE, Evidence, limit_factor
from rwis.detection.checks.stuck import STUCK
from rwis.predictors.bundle import Bundle
from rwis.weather.sensors import Floats, Mask, Rows, Sensors

# A sensor's memory has a slot per event: what `mark` keeps, the neighbours' recent share, two tests.
_SLOTS = 3
_LATELY = table.MARK_MEMORY
_SLOT_MEMORY = _LATELY + 1 + 2 * WATCH_MEMORY
MEMORY = _SLOTS * _SLOT_MEMORY

_EXPECTED_ODDS = float(logit(0.4))
"""Under an even chance, because hours with the event are the rare ones."""
_VOTE_WEIGHT = 0.25
_BROKEN_SHARE = 0.04
"""The share of sensors that is presumed to have a given fault somewhere in an agency's history."""
_TESTS_PER_SENSOR = 4
_SAME_ONSET_HOURS = 24
_HABIT_HOURS = 168
_STRANGER_MARGIN = 1.5
"""Healthy sensors differ in sensitivity, so one whose habits are unknown needs more evidence."""
_FLAT_SHARE = 0.8
"""Phantom events with one value through this share of their hours are called stuck."""
_UNLIMITED_M = 1e6
_TRACKS_AT_ONCE = 250
"""So many histories' features are held at a time, and the network's weights are fitted to."""


@dataclass(frozen=True)
class EventModel:
    weights: dict[str, dict[str, float]]
    """By `Event.key` and feature."""
    thresholds: dict[str, dict[str, float]]
    """By `Event.key` and cause."""
    ids: list[str] = field(default_factory=list)
    habits: Floats = field(default_factory=lambda: np.zeros((0, _SLOTS, 2), np.float32))
    """By sensor, slot and side: its usual departure in log-odds."""

    @classmethod
    def untrained(cls, false_alerts_per_year: float = 1.0) -> "EventModel":
        scale = limit_factor(false_alerts_per_year)
        return cls(
            {event.key: event.prior for event in EVENTS},
            {e.key: {test.cause: scale * test.threshold for test in e.tests if test} for e in EVENTS},
        )

    def limits(self, event: Event) -> Floats:
        """The thresholds for missed and for phantom events; NaN for a side that is not checked."""
        named = self.thresholds[event.key]
        return np.array([named[test.cause] if test else np.nan for test in event.tests], np.float32)

    def to_bundle(self) -> Bundle:
        facts = {"weights": self.weights, "thresholds": self.thresholds, "ids": self.ids}
        return Bundle(facts, {"habits": self.habits})

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> "EventModel":
        return cls(**bundle.facts, habits=bundle.arrays["habits"])

    def bind(self, sensors: Sensors, neighbours: Rows) -> "EventChecker":
        return EventChecker(self, sensors, neighbours)


def fit_events(
    values: Floats, sensors: Sensors, neighbours: Rows, false_alerts_per_year: float
) -> EventModel:
    """Learn the odds, each sensor's habits and the thresholds from a history that has faults in it.

    `values` has NaN where a reading is missing or impossible. History can only raise a threshold:
    a few weeks without fog or ice say nothing about the false alerts that those will bring.
    """
    model, strict = EventModel.untrained(false_alerts_per_year), EventModel.untrained()
    own = np.flatnonzero(sensors.compared_by("events"))
    own = own[(~np.isnan(values[own])).sum(axis=1) >= _HABIT_HOURS]
    habits, clues = np.zeros((len(sensors), _SLOTS, 2), np.float32), clue_rows(sensors)
    for event in EVENTS:
        rows, others = _members(event, sensors, neighbours)
        if not len(rows):
            continue
        fresh = np.zeros((len(rows), _LATELY), np.float32)
        flags = mark(values[rows], np.tile(np.array(event.reading, float), (len(rows), 1)), fresh)
        usual, surroundings = habits[rows, _slot(event)], (others, values, clues[rows])
        suspicion = _replay(flags, _odds(event.prior, flags, *surroundings), usual, strict.limits(event))
        clean = np.where(suspicion.max(axis=1) >= CONFIRM, np.float32(np.nan), flags)

        some = np.arange(0, len(rows), len(rows) // _TRACKS_AT_ONCE + 1)
        found = features(clean, others[some], values, clues[rows[some]], np.zeros(len(some), np.float32))
        model.weights[event.key] = fit_weights(found, clean[some], event.prior)
        odds = _odds(model.weights[event.key], clean, *surroundings)
        usual = np.column_stack([habit(odds, clean, odds >= logit(LIKELY)), habit(odds, clean, odds < 0)])
        habits[rows, _slot(event)] = usual

        peaks = np.sort(_replay(flags, odds, usual, model.limits(event)).max(axis=2, initial=0), axis=0)[::-1]
        years = np.count_nonzero(~np.isnan(flags + odds)) / 8766
        allowed = int(1 + _BROKEN_SHARE * len(rows) + false_alerts_per_year * years / _TESTS_PER_SENSOR)
        for side, test in enumerate(event.tests):
            if test and allowed < len(rows):
                model.thresholds[event.key][test.cause] *= float(np.clip(peaks[allowed, side], 1, 3))
    return EventModel(model.weights, model.thresholds, [sensors.ids[row] for row in own], habits[own])


class EventChecker:
    """A model laid out for one order of sensors, with one track per sensor and event."""

    def __init__(self, model: EventModel, sensors: Sensors, neighbours: Rows) -> None:
        members = [_members(event, sensors, neighbours) for event in EVENTS]
        counts = [len(rows) for rows, _ in members]
        firsts = np.cumsum([0, *counts[:-1]])
        self._rows = np.concatenate([rows for rows, _ in members])
        self.tracks = len(self._rows)
        self._others = np.concatenate(
            [
                np.where(others < 0, -1, others + first)
                for (_, others), first in zip(members, firsts, strict=True)
            ]
        )
        events = np.repeat(np.arange(len(EVENTS)), counts)
        self._slots = np.array([_slot(event) for event in EVENTS])[events]
        self._readings = np.array([event.reading for event in EVENTS], float)[events]
        self._weights = np.array([weights_of(model.weights[event.key]) for event in EVENTS])[events]
        self._thresholds = np.array([model.limits(event) for event in EVENTS])[events]
        codes = {cause.name: cause.code for cause in (*EVENT_CAUSES, STUCK)}
        causes = [[codes[test.cause] if test else 0 for test in event.tests] for event in EVENTS]
        self._causes = np.array(causes, np.intp)[events]
        self._clues = clue_rows(sensors)[self._rows]
        known = Sensors(model.ids).rows(sensors.ids[row] for row in self._rows.tolist())
        self._habits = np.concatenate([model.habits, np.zeros((1, _SLOTS, 2), np.float32)])[
            known, self._slots
        ]
        self._thresholds[known < 0] *= _STRANGER_MARGIN

        self._leads = np.flatnonzero(self._slots == 0)
        self._own = self._rows[self._leads]
        self._lead_others = self._others[self._leads]
        self._is_class = self._readings[self._leads, 0] == table.AMONG
        self._capped = np.flatnonzero(self._readings[:, 0] == table.BELOW_CEILING)
        self._usual_ceiling = sensors.fact("ceiling")[self._rows[self._capped]]
        self._voted = self._leads[sensors.measuring("precip_type")[self._own]]
        # A sensor with fewer events than slots repeats its first track.
        tracks = np.zeros((len(sensors), _SLOTS), np.intp)
        tracks[self._own] = self._leads[:, None]
        tracks[self._rows, self._slots] = np.arange(len(self._rows))
        self._tracks = tracks[self._own]

    def step(
        self, memory: Floats, observed: Floats, trusted: Floats, wet_vote: Floats, unchanged: Rows
    ) -> tuple[Evidence, Floats]:
        """Weigh one hour, and give the evidence and the expected value of every sensor.

        `memory` is by sensor and `MEMORY`, all zeros when fresh, and is updated in place. `trusted`
        is by sensor and hour, ending with this one, with NaN for what must not vouch for others.
        `wet_vote` is the precipitation classifier's probability, or NaN. `unchanged` is the hours
        since the reading changed.
        """
        slots = memory.reshape(len(memory), _SLOTS, _SLOT_MEMORY)
        kept = slots[self._rows, self._slots]
        marks, tests = kept[:, :_LATELY], kept[:, _LATELY + 1 :].reshape(len(kept), 2, WATCH_MEMORY)
        values, vouching = observed[self._rows], np.ascontiguousarray(trusted[:, -2:])
        flags = mark(values[:, None], self._readings, marks)
        lent = np.where(np.isnan(vouching[self._rows, -1:]), np.float32(np.nan), flags)
        found = features(lent, self._others, vouching, self._clues, kept[:, _LATELY])
        odds = np.einsum("tf,tf->t", found[:, 0], self._weights)
        # Before the vote joins in, since a chosen classifier may see the sensor's own last hours.
        expected = self._expected(len(observed), values, lent[:, 0], odds, marks)
        vote = logit(wet_vote[self._rows[self._voted]].clip(0.01, 0.99)) - odds[self._voted]
        odds[self._voted] += _VOTE_WEIGHT * np.where(np.isnan(vote), 0, vote)
        raised_for = tests[:, :, RAISED] * (tests[:, :, AGE] + 1)
        strength = watch(flags, odds[:, None], self._habits, self._thresholds, tests)[:, :, 0]
        for track, side in np.argwhere(raised_for * (strength < RAISE)):
            # One fault trips several tests. Its repair ends those that began with it or later.
            tracks = np.flatnonzero(self._rows == self._rows[track])
            older = tests[tracks, :, AGE] > raised_for[track, side] + _SAME_ONSET_HOURS
            tests[tracks] *= older[:, :, None]
            strength[tracks] *= older
        slots[self._rows, self._slots] = kept

        checked = ~np.isnan(values + odds)[self._leads]
        evidence = Evidence.none(len(observed))
        evidence.put(self._own, self._strongest(strength, marks, tests, checked, unchanged[self._own]))
        return evidence, expected

    def _expected(self, count: int, values: Floats, lent: Floats, odds: Floats, marks: Floats) -> Floats:
        """What the neighbours on the likely side of the event read, up to the sensor's own ceiling."""
        expected, values = np.full(count, np.nan, np.float32), values.copy()
        reached = marks[self._capped, table.CEILING]
        ceiling = np.where(reached >= LOWEST_CEILING_M, reached, self._usual_ceiling)
        expected[self._rows[self._capped]] = ceiling
        values[self._capped] = np.where(values[self._capped] >= ceiling, _UNLIMITED_M, values[self._capped])
        likely = (odds + self._habits[:, MISSED])[self._leads] > _EXPECTED_ODDS
        central = typical(values, lent, self._lead_others, likely, self._is_class)
        expected[self._own] = np.where(
            np.isnan(odds[self._leads]), np.nan, np.fmin(central, expected[self._own])
        )
        return expected

    def _strongest(
        self, strength: Floats, marks: Floats, tests: Floats, checked: Mask, unchanged: Rows
    ) -> Evidence:
        slot, side = np.divmod(strength[self._tracks].reshape(-1, 2 * _SLOTS).argmax(axis=1), 2)
        track = self._tracks[np.arange(len(slot)), slot]
        test, most, cause = tests[track, side], strength[track, side], self._causes[track, side]
        age = test[:, AGE]
        flat = (side == PHANTOM) & (unchanged >= _FLAT_SHARE * age)
        stuck = flat | (cause == STUCK.code)
        return Evidence(
            strength=np.where(checked, most, np.float32(np.nan)),
            cause=np.where(stuck, STUCK.code, cause),
            age=age.astype(np.int32),
            size=np.where(stuck, marks[track, table.LAST], test[:, WRONG_HOURS]),
            recovered=checked & (most < RAISE),
        )


def _slot(event: Event) -> int:
    return [other.key for other in EVENTS if other.variable == event.variable].index(event.key)


def _members(event: Event, sensors: Sensors, neighbours: Rows) -> tuple[Rows, Rows]:
    """The sensors that have this event, and their neighbours as places among them."""
    rows = np.flatnonzero(sensors.measuring(event.variable))
    places = np.full(len(sensors) + 1, -1, np.intp)
    places[rows] = np.arange(len(rows))
    return rows, places[neighbours[rows]]


def _odds(weights: dict[str, float], flags: Floats, others: Rows, values: Floats, clues: Rows) -> Floats:
    odds, lately = np.empty_like(flags), np.zeros(len(flags), np.float32)
    for first in range(0, len(flags), _TRACKS_AT_ONCE):
        own = slice(first, first + _TRACKS_AT_ONCE)
        odds[own] = features(flags, others[own], values, clues[own], lately[own]) @ weights_of(weights)
    return odds


def _replay(flags: Floats, odds: Floats, habits: Floats, thresholds: Floats) -> Floats:
    fresh = np.zeros((len(flags), 2, WATCH_MEMORY), np.float32)
    return watch(flags, odds, habits, np.tile(thresholds, (len(flags), 1)), fresh)
