"""Scores a run of hours, one after another, for a fixed set of sensors."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TypeVar

import numpy as np
import pandas as pd

from rwis.detection.alerts.book import CONSISTENCY, SILENCE, AlertBook
from rwis.detection.alerts.sentences import CAUSE
from rwis.detection.checks.consistency import Consistency
from rwis.detection.checks.events.check import EventModel
from rwis.detection.checks.evidence import Evidence
from rwis.detection.checks.residuals.check import backstop, judged
from rwis.detection.checks.residuals.classifier import judge_inputs
from rwis.detection.checks.residuals.patterns import Series
from rwis.detection.checks.silence import SilenceCheck
from rwis.detection.checks.stuck import StuckCheck
from rwis.detection.model import Model
from rwis.detection.roster import start_afresh
from rwis.detection.settings import Tuning
from rwis.detection.state import BARRED, DOUBTED, KEPT_HOURS, LEARNING_DELAY, TRUSTED, State, Window
from rwis.detection.verdicts import STATUSES, WHY, OperatorAction, Verdicts
from rwis.predictors.neighbours import spread
from rwis.predictors.neighbours.baseline import Surroundings
from rwis.predictors.neighbours.inputs import ANGLE, SPEED
from rwis.predictors.neighbours.learning import learn
from rwis.predictors.panel import LOOKBACK, Votes
from rwis.weather.grid import Grid, possible
from rwis.weather.sensors import Floats, Mask, Rows, Sensors, take_rows

Value = TypeVar("Value")
BAND_DEVIATIONS = 3.0
_EVENTFUL = 2.0  # deviations
_DOUBT = 0.6
"""From this strength on, a sensor stops vouching for its neighbours although it has no alert."""
_STATUS = {name: place for place, name in enumerate(STATUSES)}


class Scoring:
    def __init__(
        self,
        model: Model | None,
        state: State,
        grid: Grid,
        stations: pd.DataFrame,
        tuning: Tuning,
        orders: Sequence[OperatorAction],
    ) -> None:
        sensors, layout = state.sensors, state.layout
        self.before, self.sensors, self.layout, self.grid = state, sensors, layout, grid
        self.memory, self.judge = state.memory.copy(), model.judge if model else None
        self.book = AlertBook(sensors, self.memory.holds, state.alerts)
        self.verdicts = Verdicts.joined(sensors, grid.start, grid.hours)
        self.verdicts.observed[:] = grid.of(sensors)
        self.impossible, self.errors = _by_hour(grid.impossible, sensors), _by_hour(grid.errors, sensors)
        self.orders = [
            (order, rows)
            for order in orders
            if order.start < grid.stop
            and (order.start >= grid.start or order.action in ("maintenance", "retired"))
            if (order.stop is None or order.stop >= grid.start) and len(rows := order.rows(sensors))
        ]

        self.window = window = Window.empty(len(sensors), KEPT_HOURS + grid.hours)
        window.paste(slice(None), state.window, grid.hours)
        window.observed[:, KEPT_HOURS:] = possible(self.verdicts.observed, sensors)
        trusted = np.where(window.standing == TRUSTED, window.observed, np.float32(np.nan))
        known = window.centre, window.scatter
        self.around = Surroundings(layout, state.baseline, trusted, grid.start - KEPT_HOURS, known)

        self.votes = Votes.none(len(sensors), grid.hours) if model is None else self._vote(model)
        for name in ("observed_class", "classification", "hmm"):
            getattr(self.verdicts, name)[:] = getattr(self.votes, name)
        events = model.events if model else EventModel.untrained(tuning.false_alerts_per_year)
        self.events = events.bind(sensors, state.baseline.neighbours)
        self.stuck, self.consistency = StuckCheck(sensors), Consistency(layout)
        self.silence = SilenceCheck(sensors, stations, tuning.silent_hours)

    def state(self) -> State:
        window = Window.empty(len(self.sensors))
        window.paste(slice(None), self.window)
        alerts = sorted(self.book.open.values(), key=lambda alert: alert.sensor)
        return self.before.advanced(self.grid.stop, self.around.baseline, window, self.memory, alerts)

    def step(self, hour: int) -> None:
        t, at = KEPT_HOURS + hour - self.grid.start, hour - self.grid.start
        memory, window = self.memory, self.window
        maintained, retired = self._obey(hour)
        if hour % 24 == 0:
            self._learn(t)
        paused, values = maintained | retired, window.observed[:, t].copy()
        broken = memory.holds.held[:, :SILENCE].any(axis=1)
        window.standing[:, t] = np.where(
            broken | paused, BARRED, np.where(memory.notes.doubted, DOUBTED, TRUSTED)
        )
        self.around.trusted[:, t] = np.where(window.standing[:, t] == TRUSTED, values, np.nan)

        miss = self._expect(t, values)
        expected, sigma = window.expected[:, t] + window.local[:, t], window.sigma[:, t]
        weighed, gross = self._compare(hour, t, values, miss, expected)
        events, usual = self.events.step(
            memory.notes.events, values, self.around.trusted[:, t - 2 : t + 1], self.votes.wet[:, at]
        )

        errors, impossible = self.errors.get(hour, {}), self.impossible.get(hour, {})
        flagged, outside = np.full((2, len(values)), np.nan, np.float32)
        flagged[list(errors)], outside[list(impossible)] = 0, list(impossible.values())
        seen = ~np.isnan(self.verdicts.observed[:, at])
        heard = seen | ~np.isnan(flagged)
        accused = memory.holds.held[:, :CONSISTENCY].any(axis=1) | paused
        size, cause, tested = self.consistency.breaches(values, miss / sigma, accused)
        silence, outage = self.silence.step(memory.absence, hour, heard, paused)
        checks = [
            memory.device.step(hour, flagged, seen, CAUSE["device_error"], 2, 6),
            memory.range.step(hour, outside, seen, CAUSE["impossible"], 1, 3),
            self.stuck.step(memory.runs, hour, values, window.expected[:, t]),
            weighed,
            events,
            gross,
            memory.consistency.step(hour, size, tested, cause, 6, 24),
            silence,
        ]
        others = self.around.baseline.neighbours
        vouching = ((others >= 0) & ~np.isnan(self.around.trusted[:, t][others])).sum(axis=1)
        self.book.weigh(hour, checks, paused, vouching, errors)
        memory.notes.doubted[:] = np.where(
            seen, np.fmax(weighed.strength, gross.strength) >= _DOUBT, memory.notes.doubted
        )
        memory.notes.doubted &= hour >= memory.holds.muted_until

        compared = ~np.isnan(miss) | ~np.isnan(events.strength)
        why = np.where(
            compared,
            WHY[""],
            np.where(np.isnan(self.around.baseline.place[:, 0]), WHY["no_position"], WHY["isolated"]),
        )
        why[np.isnan(values)] = WHY["calm"]
        why[~seen] = np.where(outage[~seen], WHY["outage"], WHY["no_reading"])
        why[~np.isnan(flagged) | ~np.isnan(outside) | ~np.isnan(size)] = WHY["doubtful"]
        why[retired] = WHY["unknown"]
        self._record(at, np.where(np.isnan(expected), usual, expected), sigma, why, maintained)

    def _vote(self, model: Model) -> Votes:
        rows = self.sensors.rows(model.sensors.ids)
        values = self.window.observed[rows, KEPT_HOURS - LOOKBACK :]
        votes, back = (
            model.panel.vote(values, self.grid.start - LOOKBACK),
            model.sensors.rows(self.sensors.ids),
        )
        return Votes(**{name: take_rows(array, back) for name, array in vars(votes).items()})

    def _obey(self, hour: int) -> tuple[Mask, Mask]:
        """Carry out this hour's orders. Returns the sensors under maintenance, and the retired ones."""
        maintained, retired = np.zeros((2, len(self.sensors)), bool)
        for order, rows in self.orders:
            lasting = order.action in ("maintenance", "retired")
            if lasting and order.start <= hour and (order.stop is None or hour < order.stop):
                (maintained if order.action == "maintenance" else retired)[rows] = True
            if lasting and hour == order.stop:
                # What a sensor read on the workbench is no evidence against it, unless it was accused before.
                self.memory.forget(rows[~self.memory.holds.held[rows].any(axis=1)], hour)
            if hour != order.start or order.action == "maintenance":
                continue
            for row in rows.tolist():
                self.book.close(row, hour, dismissed=order.action == "dismissed")
            if order.action != "dismissed":
                self.memory.forget(rows, hour)
            if order.action == "replaced":
                self.around.baseline = baseline = self.around.baseline.copy()
                start_afresh(baseline, self.sensors, baseline.place, rows, rechoose=False)
                self.memory.notes.replaced_at[rows], self.memory.holds.muted_until[rows] = hour, 0
        return maintained, retired

    def _learn(self, t: int) -> None:
        first, stop, window = t - LEARNING_DELAY - 24, t - LEARNING_DELAY, self.window
        hours = np.arange(first, stop) + self.around.start
        usable = (window.standing[:, first:stop] != BARRED) & (hours >= self.memory.holds.since[:, None])
        usable &= ~self.memory.holds.held[:, :SILENCE].any(axis=1, keepdims=True)
        target = np.where(usable, window.observed[:, first:stop], np.float32(np.nan))
        miss = self.layout.difference(target, window.expected[:, first:stop])
        self.around.baseline = learn(self.around, first, stop, target, miss, window.sigma[:, first:stop])

    def _expect(self, t: int, values: Floats) -> Floats:
        """Fill in column `t` of the window, and return each sensor's miss."""
        around, window, rows, baseline = self.around, self.window, self.layout.rows, self.around.baseline
        around.survey(t, t + 1)
        x, conditions = around.describe(rows, t, t + 1)
        departure = np.einsum("stf,sf->st", x, baseline.weights[rows])
        window.expected[rows, t : t + 1] = around.expected(rows, t, t + 1, departure)
        miss = self.layout.difference(values, window.expected[:, t])
        vouched = np.where(window.standing[:, t] == TRUSTED, miss, np.float32(np.nan))[:, None]

        relative = spread.relative_miss(vouched, baseline)
        window.unrest[rows, t : t + 1] = spread.unrest(relative, baseline, rows)
        unrest = window.unrest[rows, t - spread.UNREST_HOURS : t + 1]
        factor = spread.spread_factor(baseline, rows, spread.spread_inputs(conditions, departure, unrest))
        window.sigma[rows, t : t + 1] = spread.deviation(baseline, rows, factor)
        bounded = spread.bounded_miss(vouched, window.sigma[:, t : t + 1])
        others = spread.sibling_misses(
            bounded, self.layout.siblings[rows], spread.sibling_weather(conditions)
        )
        window.local[rows, t] = np.einsum("sk,sk->s", baseline.sibling_weights[rows], others[:, :, 0])
        return miss

    def _compare(
        self, hour: int, t: int, values: Floats, miss: Floats, expected: Floats
    ) -> tuple[Evidence, Evidence]:
        window, layout, at = self.window, self.layout, hour - self.grid.start
        carry, votes = self.around.baseline.carry, self.votes
        last_miss = layout.difference(
            window.observed[:, t - 1], window.expected[:, t - 1] + window.local[:, t - 1]
        )
        regression = np.where(
            np.isnan(votes.regression[:, at]),
            expected + carry * np.nan_to_num(last_miss),
            votes.regression[:, at],
        )
        self.verdicts.regression[:, at] = self._readable(regression)

        rows, leanings = np.flatnonzero(~np.isnan(miss)), self.memory.leanings
        said = np.column_stack([regression, votes.classification_value[:, at], votes.hmm_value[:, at]])
        vote_misses = layout.difference(values[:, None], said) / window.sigma[:, t, None]
        eventful = (np.abs(miss) > _EVENTFUL * window.sigma[:, t]) | (np.abs(vote_misses[:, 0]) > _EVENTFUL)
        eventful |= self.memory.holds.held.any(axis=1) | (
            (self.memory.runs.readings >= 3) & (layout.method != ANGLE)
        )
        rows = leanings.due(rows, eventful[rows])

        ceiling, codes, method = (
            self.sensors.fact("ceiling"),
            self.sensors.variable_codes[rows],
            layout.method[rows],
        )
        series = Series(
            window.observed,
            window.expected,
            window.local,
            window.sigma,
            carry,
            layout.tolerance,
            layout.method,
            ceiling,
        )
        figures, fits = series.measure(rows, np.full(len(rows), t), hour + 1 - self.memory.holds.since[rows])
        weighed, gross = Evidence.none(len(values)), Evidence.none(len(values))
        if self.judge is not None:
            suspected = self.memory.holds.broken_since[rows] > 0
            inputs = judge_inputs(figures, vote_misses[rows], codes)
            weighed.put(rows, judged(self.judge, leanings, rows, inputs, fits, codes, method, suspected))
            self.memory.holds.broken_since[weighed.recovered] = 0
        unjudged = np.isnan(weighed.strength[rows])
        gross.put(
            rows,
            backstop(
                figures, fits, miss[rows], window.sigma[rows, t], layout.tolerance[rows], method, unjudged
            ),
        )
        return weighed, gross

    def _readable(self, values: Floats) -> Floats:
        method = self.layout.method
        return np.where(
            method == ANGLE, values % 360, np.where(method == SPEED, np.maximum(values, 0), values)
        )

    def _record(self, at: int, expected: Floats, sigma: Floats, why: Rows, maintained: Mask) -> None:
        verdicts = self.verdicts
        verdicts.expected[:, at] = expected = self._readable(expected)
        low = expected - BAND_DEVIATIONS * sigma
        verdicts.low[:, at] = np.where(self.layout.method == SPEED, np.maximum(low, 0), low)
        verdicts.high[:, at] = expected + BAND_DEVIATIONS * sigma
        status = np.where(why == WHY[""], _STATUS["ok"], _STATUS["unchecked"])
        for row, alert in self.book.open.items():
            status[row] = _STATUS[
                "silent" if alert.kind == "silent" else "suspect" if alert.confirmed_at is None else "faulty"
            ]
        status[maintained] = _STATUS["maintenance"]
        verdicts.status[:, at], verdicts.why[:, at] = (
            status,
            np.where(status == _STATUS["unchecked"], why, WHY[""]),
        )


def _by_hour(found: dict[tuple[str, int], Value], sensors: Sensors) -> dict[int, dict[int, Value]]:
    hours: dict[int, dict[int, Value]] = defaultdict(dict)
    for ((_, hour), value), row in zip(
        found.items(), sensors.rows(key[0] for key in found).tolist(), strict=True
    ):
        if row >= 0:
            hours[hour][row] = value
    return hours
