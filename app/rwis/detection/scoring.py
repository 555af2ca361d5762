"""Scores a run of hours for a fixed set of sensors: each hour the predictors, the checks and the alerts."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TypeVar

import numpy as np
import pandas as pd

from rwis.detection.alerts.book import AlertBook
from rwis.detection.checks.protocol import Hour, Scene
from rwis.detection.checks.station_record.doubts import Doubt
from rwis.detection.checks.table import CHECKS
from rwis.detection.model import Model
from rwis.detection.roster import start_afresh
from rwis.detection.settings import Tuning
from rwis.detection.state import State
from rwis.detection.verdicts import (
    ACCEPTING,
    LASTING,
    PREDICTORS,
    RENEWING,
    SILENT_KINDS,
    STATUSES,
    WHY,
    Alert,
    OperatorAction,
    Verdicts,
)
from rwis.predictors.interface import BARRED, DOUBTED, KEPT_HOURS, TRUSTED, Predictor
from rwis.predictors.neighbours.live import NeighbourPredictor
from rwis.predictors.panel import PanelPredictor
from rwis.predictors.votes import Votes
from rwis.weather.grid import Grid, possible
from rwis.weather.sensors import Mask, Rows, Sensors

Value = TypeVar("Value")
BAND_DEVIATIONS = 3.0
WIDEST_BAND = 8
"""Tolerances either side: 8 °C for air. To lie within a wider band says nothing for a sensor."""
_STATUS = {name: place for place, name in enumerate(STATUSES)}


class Scoring:
    def __init__(
        self,
        model: Model | None,
        state: State,
        grid: Grid,
        stations: pd.DataFrame,
        tuning: Tuning,
        actions: Sequence[OperatorAction],
        doubts: Sequence[Doubt],
    ) -> None:
        sensors, layout = state.sensors, state.layout
        self.before, self.memory = state, state.memory.copy()
        self.verdicts = Verdicts.joined(sensors, grid.start, grid.hours)
        self.verdicts.observed[:] = grid.of(sensors)
        self.impossible, self.errors = _by_hour(grid.impossible, sensors), _by_hour(grid.errors, sensors)
        self.passed_over = _by_hour(grid.passed_over, sensors)
        self.flagged = _by_hour(dict.fromkeys(grid.flagged), sensors)
        self.actions = [
            (action, rows)
            for action in actions
            if action.start < grid.stop and (action.start >= grid.start or action.action in LASTING)
            if (action.stop is None or action.stop >= grid.start) and len(rows := action.rows(sensors))
        ]

        window, votes = state.window.extended(grid.hours), Votes.none(len(sensors), grid.hours)
        window.observed[:, KEPT_HOURS:] = possible(self.verdicts.observed, sensors)
        neighbours = NeighbourPredictor(layout, state.baseline, window, votes, grid.start)
        panel = (
            [PanelPredictor(model.panel, sensors.rows(model.sensors.ids), window, votes, grid.start)]
            if model
            else []
        )
        self.predictors: list[Predictor] = [*panel, neighbours]

        holds, learned = self.memory.holds, model.learned if model else {}
        self.scene = scene = Scene(
            sensors, layout, stations, tuning, grid, window, votes, neighbours, holds, learned, doubts
        )
        for check in CHECKS:
            scene.checks.append(check(scene, self.memory[check.name]))
        self.book = AlertBook(scene, state.alerts)
        self.stages: list[tuple[int, Alert]] = []
        self._staged = dict(self.book.open)

    def finish(self) -> State:
        scene, window = self.scene, self.scene.window.latest()
        scene.checks.clear()  # They point back at it, and the cycle would keep its arrays in memory.
        alerts = sorted(self.book.open.values(), key=lambda alert: alert.sensor)
        return self.before.advanced(scene.grid.stop, scene.neighbours.baseline, window, self.memory, alerts)

    def step(self, hour: int) -> None:
        scene, notes = self.scene, self.memory.notes
        column = KEPT_HOURS + hour - scene.grid.start
        maintained, retired = self._obey(hour)
        paused, broken = maintained | retired, self.book.discredited()
        if hour % 24 == 0:
            scene.neighbours.learn(column, scene.holds.since, broken)
        scene.window.standing[:, column] = np.where(
            broken | paused, BARRED, np.where(notes.doubted, DOUBTED, TRUSTED)
        )
        scene.window.standing[list(self.flagged.get(hour, ())), column] = BARRED
        for predictor in self.predictors:
            predictor.predict(column)

        now = self._hour(hour, column, paused)
        found = [check.step(now) for check in scene.checks]
        self.book.weigh(now, found)
        doubts = [one.strength >= check.doubts_from for check, one in zip(CHECKS, found, strict=True)]
        np.copyto(notes.doubted, np.any(doubts, axis=0), where=now.seen)
        notes.doubted &= hour >= scene.holds.muted_until
        self._record(now, maintained, retired)

    def _hour(self, hour: int, column: int, paused: Mask) -> Hour:
        window, offset = self.scene.window, column - KEPT_HOURS
        values = window.observed[:, column].copy()
        residual = self.scene.layout.difference(values, window.expected[:, column])
        return Hour(
            hour,
            column,
            offset,
            values,
            seen=~np.isnan(self.verdicts.observed[:, offset]),
            errors=self.errors.get(hour, {}),
            impossible=self.impossible.get(hour, {}),
            passed_over=self.passed_over.get(hour, {}),
            paused=paused,
            residual=residual,
            sigma=window.sigma[:, column],
            expected=window.expected[:, column] + window.local[:, column],
            compared=~np.isnan(residual),
            failed=np.zeros_like(paused),
            outage=np.zeros_like(paused),
            not_fitted=np.zeros_like(paused),
        )

    def _obey(self, hour: int) -> tuple[Mask, Mask]:
        """Carry out this hour's operator actions. Returns the sensors under maintenance, and the retired."""
        scene = self.scene
        maintained, retired = np.zeros((2, len(scene.sensors)), bool)
        for action, rows in self.actions:
            lasting = action.action in LASTING
            if lasting and action.start <= hour and (action.stop is None or hour < action.stop):
                (maintained if action.action == "maintenance" else retired)[rows] = True
            if lasting and hour == action.stop:
                # What a sensor read on the workbench is no evidence against it, unless it was accused before.
                self._forget(rows[~scene.holds.held[rows].any(axis=1)], hour)
            if hour != action.start:
                continue
            for check in scene.checks:
                check.obey(action, rows)
            if action.action == "maintenance":
                continue
            for row in rows.tolist():
                self.book.close(row, hour, dismissed=action.action in ACCEPTING)
            if action.action not in ACCEPTING:
                self._forget(rows, hour)
            if action.action in RENEWING:
                scene.holds.muted_until[rows] = 0
            if action.action == "moved":
                scene.neighbours.around.baseline = baseline = scene.neighbours.baseline.copy()
                start_afresh(baseline, scene.sensors, baseline.place, rows, rechoose=False)
                self.memory.notes.moved_at[rows] = hour
        return maintained, retired

    def _forget(self, rows: Rows, hour: int) -> None:
        for check in self.scene.checks:
            check.forget(rows, hour)
        self.memory.notes.doubted[rows], self.memory.holds.since[rows] = False, hour

    def _record(self, now: Hour, maintained: Mask, retired: Mask) -> None:
        verdicts, layout, votes, at = self.verdicts, self.scene.layout, self.scene.votes, now.offset
        verdicts.expected[:, at] = expected = layout.readable(now.expected)
        verdicts.low[:, at] = layout.on_scale(expected - BAND_DEVIATIONS * now.sigma)
        verdicts.high[:, at] = layout.on_scale(expected + BAND_DEVIATIONS * now.sigma)
        verdicts.regression[:, at] = layout.readable(votes.regression[:, at])
        verdicts.flagged[:, at] = sum(mask << PREDICTORS.index(name) for name, mask in now.flagged.items())
        for name in ("observed_class", "classification", "hmm"):
            getattr(verdicts, name)[:, at] = getattr(votes, name)[:, at]

        why = np.where(
            np.isnan(self.scene.neighbours.baseline.place[:, 0]), WHY["no_position"], WHY["isolated"]
        )
        too_wide = BAND_DEVIATIONS * now.sigma > WIDEST_BAND * layout.tolerance
        why[now.compared] = np.where(too_wide, WHY["too_wide"], WHY[""])[now.compared]
        why[np.isnan(now.values)] = WHY["calm"]
        why[~now.seen] = np.where(now.outage[~now.seen], WHY["outage"], WHY["no_reading"])
        why[now.failed] = WHY["doubtful"]
        why[now.not_fitted] = WHY["not_fitted"]
        why[retired] = WHY["unknown"]
        status = np.where(why == WHY[""], _STATUS["ok"], _STATUS["unchecked"])
        for row, alert in self.book.open.items():
            missing = alert.kind in SILENT_KINDS and not (now.seen[row] or alert.outage)
            if alert.about_readings or missing:
                status[row] = _STATUS[alert.status]
            if self._staged.get(row) is not alert:
                self._staged[row] = alert
                self.stages.append((now.hour, alert))
        status[maintained] = _STATUS["maintenance"]
        verdicts.status[:, at] = status
        verdicts.why[:, at] = np.where(status == _STATUS["unchecked"], why, WHY[""])


def _by_hour(found: dict[tuple[str, int], Value], sensors: Sensors) -> dict[int, dict[int, Value]]:
    hours: dict[int, dict[int, Value]] = defaultdict(dict)
    for ((_, hour), value), row in zip(
        found.items(), sensors.rows(key[0] for key in found).tolist(), strict=True
    ):
        if row >= 0:
            hours[hour][row] = value
    return hours
