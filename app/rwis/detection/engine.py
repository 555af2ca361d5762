"""The one engine: a block of hours and the saved state in; verdicts, alerts and the new state out.

A verdict uses no later hour, and any cut into blocks gives the same result.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from rwis.detection.checks.residuals.check import PatternCheck
from rwis.detection.checks.residuals.detectable import detectable_errors
from rwis.detection.checks.station_record.doubts import as_they_fit, standing
from rwis.detection.model import Model
from rwis.detection.relocation import follow_records
from rwis.detection.roster import adopt, enrol
from rwis.detection.scoring import Scoring
from rwis.detection.settings import Tuning
from rwis.detection.state import State
from rwis.detection.verdicts import Alert, OperatorAction, Verdicts
from rwis.progress import Progress, quiet
from rwis.weather.grid import Grid
from rwis.weather.sensors import Floats

_CELLS_PER_PASS = 1_000_000


@dataclass
class Scored:
    state: State
    verdicts: Verdicts
    alerts: list[Alert]
    """Every alert that was open at some time in the block, as it stands at the end."""
    stages: list[tuple[int, Alert]]
    """Each hour in which an open alert was raised or revised, and the alert as it stood then."""
    detectable: Floats
    """By the state's sensors: the least lasting offset that would be found within a week from now."""


def score(
    model: Model | None,
    state: State | None,
    grid: Grid,
    stations: pd.DataFrame,
    tuning: Tuning,
    actions: Sequence[OperatorAction] = (),
    progress: Progress = quiet,
) -> Scored:
    """Score the grid's hours, which must follow the state's. The state that is passed in is not changed.

    Without a model, sensors get the rule checks and a plain comparison with their neighbours.
    """
    state = state or State.blank(grid.start)
    if state.stop != grid.start:
        raise ValueError(f"the state ends at hour {state.stop}, and the grid starts at {grid.start}")
    doubts = standing(model.doubts, stations) if model else []
    stations = as_they_fit(stations, doubts)
    moved = {action.station for action in actions if action.action == "moved" and action.start >= state.stop}
    state, closed = follow_records(state, stations, doubts, moved)
    if model is not None and model.id != state.model_id:
        # The model may be older than the records.
        everyone = set(model.sensors.stations)
        state, _ = follow_records(adopt(state, model, stations), stations, doubts, everyone)

    arrivals = _arrivals(grid, state)
    step = max(_CELLS_PER_PASS // max(len(grid.sensors), 1), 24)
    parts, stages = [], []
    for start, stop in pairwise(sorted({*arrivals, *range(grid.start, grid.stop, step), grid.stop})):
        state = enrol(state, arrivals.get(start, []), stations)
        if not len(state.sensors):
            state = State.blank(stop)
            continue
        scoring = Scoring(model, state, grid.between(start, stop), stations, tuning, actions, doubts)
        for hour in range(start, stop):
            scoring.step(hour)
            progress("Scoring", (hour + 1 - grid.start) / grid.hours)
        state = scoring.finish()
        parts.append(scoring.verdicts)
        closed += scoring.book.closed
        stages += scoring.stages
    references = set(stations["station"][stations["kind"] == "awos"])
    alerts = [alert for alert in closed + state.alerts if alert.station not in references]
    alerts.sort(key=lambda alert: (alert.raised_at, alert.sensor))
    verdicts = Verdicts.joined(state.sensors, grid.start, grid.hours, parts)
    learned = model.learned.get(PatternCheck.name) if model else None
    return Scored(
        state, verdicts, alerts, stages, detectable_errors(learned, state.sensors, state.window.sigma)
    )


def _arrivals(grid: Grid, state: State) -> dict[int, list[str]]:
    """The sensors that the state does not know, by the hour of their first word."""
    new = np.flatnonzero(state.sensors.rows(grid.sensors.ids) < 0)
    first = {grid.sensors.ids[row]: grid.stop for row in new}
    for row, seen in zip(new, ~np.isnan(grid.values[new]), strict=True):
        if seen.any():
            first[grid.sensors.ids[row]] = grid.start + int(seen.argmax())
    for sensor, hour in grid.errors:
        if sensor in first:
            first[sensor] = min(first[sensor], hour)
    arrivals: dict[int, list[str]] = {}
    for sensor in sorted(first):
        if first[sensor] < grid.stop:
            arrivals.setdefault(first[sensor], []).append(sensor)
    return arrivals
