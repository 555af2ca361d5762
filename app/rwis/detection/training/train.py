"""Training a model version."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from rwis.detection.alerts.dismissals import sort_alerts
from rwis.detection.checks.station_record.doubts import as_they_fit, doubt_records
from rwis.detection.checks.table import CAUSES, CHECKS
from rwis.detection.model import Model
from rwis.detection.settings import Tuning
from rwis.detection.training.past import Past
from rwis.detection.training.promotion import MIN_HOURS
from rwis.detection.training.screening import ROWS_AT_ONCE, History, study
from rwis.detection.training.standing_faults import Accepted
from rwis.detection.verdicts import Alert, OperatorAction
from rwis.errors import InputError
from rwis.predictors.bundle import Bundle
from rwis.predictors.interface import BARRED, KEPT_HOURS, TRUSTED, Window
from rwis.predictors.neighbours.baseline import Layout, chunks
from rwis.predictors.panel import fit_panel
from rwis.progress import Progress, quiet
from rwis.weather.daily import DailyMeans, daily_means
from rwis.weather.grid import Grid, possible, time_of
from rwis.weather.neighbours import places
from rwis.weather.sensors import Floats, Mask, Rows, Sensors

_PASSING_HOURS = 36
"""An alert that was never confirmed, and stood no longer than this, may well have been weather."""
_SLACK_HOURS = 12  # A week of readings every few hours spans a little less than a week.


def train(
    grid: Grid,
    stations: pd.DataFrame,
    tuning: Tuning,
    *,
    daily: DailyMeans | None = None,
    excluded: Sequence[Alert] = (),
    actions: Sequence[OperatorAction] = (),
    only: Sequence[str] | None = None,
    live: Model | None = None,
    prime: bool = True,
    progress: Progress = quiet,
) -> Model:
    """Learn from the grid, leaving out the hours of `excluded` alerts and of maintenance.

    `daily` has the means of all the history there is; without it, the grid is all.
    With `only`, the model replaces just those stations' baselines, and keeps what the `live` checks learned.
    Priming serves the sensors that scoring first meets in the model: do without if it knows them all.
    """
    grid = _reported(grid)
    daily = (daily or daily_means(grid)).before(grid.stop)
    sensors, layout = grid.sensors, Layout(grid.sensors)
    barred, doubtful, accepted = _set_aside(grid, excluded, actions)

    def read(rows: Rows) -> Floats:
        return np.where(
            barred[rows] | doubtful[rows], np.float32(np.nan), possible(grid.values, sensors, rows)
        )

    # One thread of BLAS gives the same sums on every machine, and these matrices are small.
    with threadpool_limits(1):
        progress("Training", 0.02)
        doubts = doubt_records(_since_last_move(grid, actions), stations, live.doubts if live else ())
        stations = as_they_fit(stations, doubts)
        history = study(layout, read, range(grid.start, grid.stop), places(sensors, stations), accepted)
        neighbours = history.baseline.neighbours
        progress("Training", 0.4)
        panel = fit_panel(history.healthy, sensors, neighbours, tuning.predictors)
        progress("Training", 0.55)
        past = Past(
            grid,
            stations,
            tuning,
            layout,
            doubtful,
            history,
            panel,
            daily,
            excluded,
            actions,
            live.learned if live and grid.stop - live.renewed >= MIN_HOURS else {},
        )
        if only is not None and live is not None:
            learned = live.learned
        else:
            learned = {check.name: lesson for check in CHECKS if (lesson := check.learn(past))}
        primed = {check.name: Bundle(arrays=own) for check in CHECKS if prime and (own := check.prime(past))}
    progress("Training", 1)

    parts = chunks(np.arange(len(sensors)), ROWS_AT_ONCE)
    broken = np.concatenate(
        [history.broken_since(possible(grid.values, sensors, rows), rows) for rows in parts]
    )
    chosen = None if only is None else sorted(only)
    digest = hashlib.sha256(repr((grid.start, grid.stop, sensors.ids, chosen, tuning, doubts)).encode())
    for array in (history.baseline.weights, history.healthy):
        digest.update(np.ascontiguousarray(array).data)
    return Model(
        id=digest.hexdigest()[:12],
        start=grid.start,
        stop=grid.stop,
        tuning=tuning,
        figures=_figures(layout, history),
        only=chosen,
        base=live.id if only is not None and live else None,
        renewed=live.renewed if only is not None and live else grid.stop,
        sensors=sensors,
        baseline=history.baseline,
        window=_last_week(grid, history),
        broken_since=np.where(broken < 0, 0, grid.start + broken),
        panel=panel,
        learned=learned,
        primed=primed,
        doubts=doubts,
    )


def _last_week(grid: Grid, history: History) -> Window:
    sensors, week, hindcast = grid.sensors, slice(-KEPT_HOURS, None), history.hindcast
    standing = np.where(np.isnan(history.healthy[:, week]), np.int8(BARRED), np.int8(TRUSTED))
    observed, predicted = possible(grid.values[:, week], sensors), hindcast.of(np.arange(len(sensors)), week)
    blank = np.zeros((len(sensors), 0), np.float32)
    window = Window.empty(len(sensors))
    window.paste(slice(None), Window(observed, standing, *predicted, blank, blank, hindcast.neighbour_error))
    return window


def _reported(grid: Grid) -> Grid:
    """The grid without its empty first hours and the sensors that never spoke."""
    seen = ~np.isnan(grid.values)
    hours, rows = np.flatnonzero(seen.any(axis=0)), np.flatnonzero(seen.any(axis=1))
    if not len(hours) or hours[-1] - hours[0] + 1 < MIN_HOURS - _SLACK_HOURS:
        span = hours[-1] - hours[0] + 1 if len(hours) else 0
        raise InputError(
            f"training needs at least {MIN_HOURS // 24} days of readings, and those before "
            f"{time_of(grid.stop):%Y-%m-%d %H:%M} UTC span {span} hours"
        )
    if len(rows) == len(seen):
        return replace(grid, start=grid.start + int(hours[0]), values=grid.values[:, hours[0] :])
    sensors = Sensors(grid.sensors.ids[row] for row in rows)
    return replace(
        grid, sensors=sensors, start=grid.start + int(hours[0]), values=grid.values[rows, hours[0] :]
    )


def _since_last_move(grid: Grid, actions: Sequence[OperatorAction]) -> Grid:
    """What a station read at its former site says nothing against its record."""
    moves = [action for action in actions if action.action == "moved" and action.start > grid.start]
    values = grid.values.copy() if moves else grid.values
    for move in moves:
        values[move.rows(grid.sensors), : move.start - grid.start] = np.nan
    return replace(grid, values=values)


def _set_aside(
    grid: Grid, alerts: Sequence[Alert], actions: Sequence[OperatorAction]
) -> tuple[Mask, Mask, Accepted]:
    """Hours known to be bad, the others flagged or under an unconfirmed alert, and what was dismissed."""
    barred, doubtful = np.zeros((2, *grid.values.shape), bool)

    def span(start: int, stop: int | None) -> slice:
        return slice(max(start - grid.start, 0), None if stop is None else max(stop - grid.start, 0))

    for action in (action for action in actions if action.start < grid.stop):
        if action.action in ("maintenance", "retired"):
            barred[action.rows(grid.sensors), span(action.start, action.stop)] = True
        elif action.action == "moved":
            barred[action.rows(grid.sensors), span(grid.start, action.start)] = True
    faults, dismissed = sort_alerts(grid.sensors, alerts, actions, grid.stop)
    for row, alert in faults:
        passed = alert.cleared_at is not None and alert.cleared_at - alert.raised_at <= _PASSING_HOURS
        sure = alert.confirmed_at is not None or not passed
        (barred if sure else doubtful)[row, span(alert.started_at, alert.cleared_at)] = True
    accepted = Accepted.of(
        len(grid.sensors), [(row, CAUSES[one.cause], one.size or 0) for row, one in dismissed]
    )
    for (_, hour), row in zip(grid.errors, grid.sensors.rows(key[0] for key in grid.errors), strict=True):
        if row >= 0:
            barred[row, span(hour, hour + 1)] = True
    for (_, hour), row in zip(grid.flagged, grid.sensors.rows(key[0] for key in grid.flagged), strict=True):
        if row >= 0:
            doubtful[row, span(hour, hour + 1)] = True
    doubtful[barred] = False
    return barred, doubtful, accepted


def _figures(layout: Layout, history: History) -> dict[str, Any]:
    """Held-out mean absolute errors: per variable in its unit, and over all in tolerances."""
    sensors = layout.sensors
    counts, sums = np.zeros(len(sensors), np.intp), np.zeros(len(sensors), np.float32)
    for rows in chunks(layout.rows):
        expected, local, _ = history.hindcast.of(rows)
        residual = np.abs(layout.difference(history.healthy[rows], expected + local, rows))
        counts[rows], sums[rows] = (~np.isnan(residual)).sum(axis=1), np.nansum(residual, axis=1)
    mae = {
        name: round(float(sums[own].sum() / counts[own].sum()), 3)
        for name in dict.fromkeys(variable.name for variable in sensors.variables)
        if counts[own := sensors.measuring(name)].any()
    }
    error = round(float((sums / layout.tolerance).sum() / counts.sum()), 4) if counts.any() else None
    return {"stations": len(set(sensors.stations)), "sensors": len(sensors), "error": error, "mae": mae}
