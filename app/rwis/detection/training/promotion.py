"""When the next model is due, and whether it may replace the live one."""

from dataclasses import dataclass

import numpy as np

from rwis.detection.model import Model
from rwis.detection.settings import Tuning
from rwis.detection.state import State
from rwis.predictors.interface import Window
from rwis.predictors.neighbours.baseline import Layout

MIN_HOURS = 7 * 24
"""The least history that a model is trained on."""
_NO_WORSE = 1.05
"""Two sound models differ by a few per cent over one week, by chance alone."""
_COMPARED_HOURS = 72


def next_training(model: Model | None, tuning: Tuning, attempted: int = 0, began: int = 0) -> int:
    """The hour before whose scoring the next model is trained: the schedule of the service and of a replay.

    The first comes a week after scoring `began`. A model with little history is replaced once that has
    doubled. If the last that was `attempted` failed or was no better, the next comes within a week.
    """
    if model is None:
        return max(began, attempted) + MIN_HOURS
    wait = min(24 * tuning.retrain_days, max(model.renewed - model.start, MIN_HOURS))
    due = max(model.renewed + wait, model.stop + 1)
    return max(due, attempted + min(wait, MIN_HOURS)) if attempted > model.stop else due


@dataclass(frozen=True)
class Comparison:
    accepted: bool
    candidate_error: float | None
    live_error: float | None
    """Mean absolute errors, in tolerances of each sensor's variable."""
    hours: int


def compare(candidate: Model, live: Model | None, state: State | None) -> Comparison:
    """Set the candidate's held-out errors in its last days against the live model's in the same hours.

    Where scoring has not covered those hours, each model's own held-out error stands in.
    """
    if live is None:
        return Comparison(True, candidate.figures["error"], None, 0)
    theirs = Window.empty(len(candidate.sensors))
    if state is not None:
        rows = candidate.sensors.rows(state.sensors.ids)
        theirs.paste(
            rows[rows >= 0], state.window.take(np.flatnonzero(rows >= 0)), candidate.stop - state.stop
        )
    ours, layout, recent = candidate.window, Layout(candidate.sensors), np.s_[:, -_COMPARED_HOURS:]
    truth = ours.trusted(recent[1])
    new, old = (
        np.abs(layout.difference(truth, w.expected[recent])) / layout.tolerance[:, None]
        for w in (ours, theirs)
    )
    both = ~np.isnan(new + old)
    hours = int(both.any(axis=0).sum())
    if hours >= 12:
        errors = round(float(new[both].mean()), 4), round(float(old[both].mean()), 4)
        # A model that can no longer predict most of what the live one does is worse too.
        accepted = errors[0] <= _NO_WORSE * errors[1] and both.sum() >= 0.8 * (~np.isnan(old)).sum()
        return Comparison(bool(accepted), *errors, hours)
    candidate_error, live_error = candidate.figures["error"], live.figures["error"]
    accepted = live_error is None or (candidate_error is not None and candidate_error <= 2 * live_error)
    return Comparison(accepted, candidate_error, live_error, 0)
