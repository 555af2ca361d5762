"""Training a model version."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from rwis.detection.checks.events.check import fit_events
from rwis.detection.checks.residuals.classifier import VOTES
from rwis.detection.checks.residuals.patterns import WINDOW, Series
from rwis.detection.checks.silence import regularity
from rwis.detection.model import Model
from rwis.detection.settings import Tuning
from rwis.detection.state import BARRED, TRUSTED, Window
from rwis.detection.training.classifier import Examples, fit_judge
from rwis.detection.training.promotion import MIN_HOURS
from rwis.detection.training.screening import History, study
from rwis.detection.verdicts import Alert, OperatorAction
from rwis.errors import InputError
from rwis.predictors.neighbours.baseline import Layout, chunks
from rwis.predictors.panel import LOOKBACK, Panel, fit_panel
from rwis.progress import Progress, quiet
from rwis.weather.grid import Grid, possible, time_of
from rwis.weather.neighbours import places
from rwis.weather.sensors import Floats, Mask, Rows, Sensors

_JUDGED_SENSORS = 200
"""The judge learns from at most this many sensors of a variable, however large the network."""
_SLACK_HOURS = 12  # A week of readings every few hours spans a little less than a week.
_VOTED_HOURS = 21 * 24
_HOURS_PER_VOTE = 3 * 24


def train(
    grid: Grid,
    stations: pd.DataFrame,
    tuning: Tuning,
    *,
    excluded: Sequence[Alert] = (),
    orders: Sequence[OperatorAction] = (),
    only: Sequence[str] | None = None,
    live: Model | None = None,
    progress: Progress = quiet,
) -> Model:
    """Learn from the grid, leaving out the hours of `excluded` alerts and of maintenance.

    With `only`, the model replaces just those stations' baselines, and keeps the `live` judge.
    """
    grid = _reported(grid)
    sensors, layout = grid.sensors, Layout(grid.sensors)
    barred, doubtful, accepted = _set_aside(grid, excluded, orders)
    values = possible(grid.values, sensors)
    values[barred | doubtful] = np.nan
    # One thread of BLAS gives the same sums on every machine, and these matrices are small.
    with threadpool_limits(1):
        progress("Training", 0.02)
        history = study(layout, values, grid.start, places(sensors, stations), accepted)
        neighbours = history.baseline.neighbours
        progress("Training", 0.4)
        sound = np.where(sensors.compared_by("events")[:, None], values, history.healthy)
        panel = fit_panel(sound, grid.start, sensors, neighbours, tuning.predictors)
        standing = np.where(np.isnan(sound), np.int8(BARRED), np.int8(TRUSTED))
        del sound
        progress("Training", 0.55)
        if only is not None and live is not None:
            judge, events = live.judge, live.events
        else:
            events = fit_events(values, sensors, neighbours, tuning.false_alerts_per_year)
            # Alerts that were never confirmed may be false, and without them the limits would sink.
            rows = _judged_rows(layout)
            observed = possible(grid.values, sensors)[rows]
            passable = doubtful[rows] & ~barred[rows] & ~history.faulty(sensors, observed, rows)
            honest = np.where(passable, observed, history.healthy[rows])
            judge = fit_judge(
                _examples(layout, history, rows, honest, panel, grid.start), tuning.false_alerts_per_year
            )
    progress("Training", 1)

    hindcast, window = history.hindcast, Window.empty(len(sensors))
    observed = possible(grid.values, sensors)
    blank = np.zeros((len(sensors), 0), np.float32)
    window.paste(
        slice(None),
        Window(
            observed,
            standing,
            hindcast.expected,
            hindcast.local,
            hindcast.sigma,
            blank,
            blank,
            hindcast.unrest,
        ),
    )
    broken = history.broken_since(observed)
    chosen = None if only is None else sorted(only)
    digest = hashlib.sha256(repr((grid.start, grid.stop, sensors.ids, chosen, tuning)).encode())
    for array in (history.baseline.weights, values):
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
        window=window,
        broken_since=np.where(broken < 0, 0, grid.start + broken),
        regularity=regularity(grid.values, sensors),
        judge=judge,
        events=events,
        panel=panel,
    )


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
    return Grid(
        sensors, grid.start + int(hours[0]), grid.values[rows, hours[0] :], grid.impossible, grid.errors
    )


def _set_aside(
    grid: Grid, alerts: Sequence[Alert], orders: Sequence[OperatorAction]
) -> tuple[Mask, Mask, Mask]:
    """Hours known to be bad, hours under an unconfirmed alert, and sensors whose alert was dismissed."""
    barred, doubtful = np.zeros((2, *grid.values.shape), bool)
    accepted = np.zeros(len(grid.sensors), bool)
    dismissals: set[tuple[int, int | None]] = set()

    def span(start: int, stop: int | None) -> slice:
        return slice(max(start - grid.start, 0), None if stop is None else max(stop - grid.start, 0))

    for order in sorted(
        (order for order in orders if order.start < grid.stop), key=lambda order: order.start
    ):
        rows = order.rows(grid.sensors)
        if order.action in ("maintenance", "retired"):
            barred[rows, span(order.start, order.stop)] = True
        elif order.action == "replaced":
            barred[rows, span(grid.start, order.start)] = True
            dismissals = {(row, hour) for row, hour in dismissals if row not in rows}
        elif order.action == "dismissed":
            dismissals |= {(row, order.start) for row in rows.tolist()}
    for alert, row in zip(alerts, grid.sensors.rows(alert.sensor for alert in alerts).tolist(), strict=True):
        if (row, alert.cleared_at) in dismissals:
            accepted[row] |= alert.kind not in ("silent", "out_of_range", "device_error")
        elif row >= 0 and alert.kind != "silent":
            sure = alert.confirmed_at is not None or alert.cleared_at is None
            (barred if sure else doubtful)[row, span(alert.started_at, alert.cleared_at)] = True
    for (_, hour), row in zip(grid.errors, grid.sensors.rows(key[0] for key in grid.errors), strict=True):
        if row >= 0:
            barred[row, span(hour, hour + 1)] = True
    return barred, doubtful, accepted


def _judged_rows(layout: Layout) -> Rows:
    codes, rng = layout.sensors.variable_codes[layout.rows], np.random.default_rng(0)
    picks = [rng.permutation(layout.rows[codes == code])[:_JUDGED_SENSORS] for code in np.unique(codes)]
    return np.sort(np.concatenate([*picks, np.zeros(0, np.intp)]))


def _examples(
    layout: Layout, history: History, rows: Rows, healthy: Floats, panel: Panel, start: int
) -> Examples:
    """`healthy` has these rows only."""
    sensors, hindcast = layout.sensors, history.hindcast

    def padded(values: Floats, filler: float = np.nan) -> Floats:
        return np.pad(values, ((0, 0), (WINDOW, 0)), constant_values=filler)

    series = Series(
        padded(healthy),
        padded(hindcast.expected[rows]),
        padded(hindcast.local[rows], 0),
        padded(hindcast.sigma[rows]),
        history.baseline.carry[rows],
        layout.tolerance[rows],
        layout.method[rows],
        sensors.fact("ceiling")[rows],
    )
    votes = np.full((VOTES, *series.observed.shape), np.nan, np.float32)
    expected = series.expected + series.local
    last_miss = np.nan_to_num(layout.difference(series.observed, expected, rows))
    votes[0, :, 1:] = expected[:, 1:] + series.carry[:, None] * last_miss[:, :-1]
    # The other predictors vote on the last weeks only, so the judge also learns to do without them.
    past = Grid(sensors, start, history.healthy)
    for first in range(max(past.stop - _VOTED_HOURS, start), past.stop, _HOURS_PER_VOTE):
        recent = past.between(first - LOOKBACK, min(first + _HOURS_PER_VOTE, past.stop))
        said = panel.vote(recent.values, recent.start)
        voted = votes[:, :, WINDOW + first - start : WINDOW + recent.stop - start]
        np.copyto(voted[0], said.regression[rows], where=~np.isnan(said.regression[rows]))
        voted[1:] = said.classification_value[rows], said.hmm_value[rows]
    return Examples(series, votes, sensors.variable_codes[rows])


def _figures(layout: Layout, history: History) -> dict[str, Any]:
    """Held-out mean absolute errors: per variable in its unit, and over all in tolerances."""
    sensors, hindcast = layout.sensors, history.hindcast
    counts, sums = np.zeros(len(sensors), np.intp), np.zeros(len(sensors), np.float32)
    for rows in chunks(layout.rows):
        expected = hindcast.expected[rows] + hindcast.local[rows]
        miss = np.abs(layout.difference(history.healthy[rows], expected, rows))
        counts[rows], sums[rows] = (~np.isnan(miss)).sum(axis=1), np.nansum(miss, axis=1)
    mae = {
        name: round(float(sums[own].sum() / counts[own].sum()), 3)
        for name in dict.fromkeys(variable.name for variable in sensors.variables)
        if counts[own := sensors.measuring(name)].any()
    }
    error = round(float((sums / layout.tolerance).sum() / counts.sum()), 4) if counts.any() else None
    return {"stations": len(set(sensors.stations)), "sensors": len(sensors), "error": error, "mae": mae}
