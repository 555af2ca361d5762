"""When the next model is due, and whether it may replace the live one."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import bdtrc, stdtrit

from rwis.detection.model import Model
from rwis.detection.settings import Tuning
from rwis.detection.state import State
from rwis.detection.training.rehearsal import HOURS, Rehearsal
from rwis.predictors.interface import Window
from rwis.predictors.neighbours.baseline import Layout
from rwis.weather.sensors import Mask

MIN_HOURS = 7 * 24
"""The least history that a model is trained on."""
_NO_WORSE = 1.05
"""Two sound models differ by a few per cent over one week, by chance alone."""
_OTHER_WEATHER = 2
"""The same, for errors measured in different weeks."""
_LEAST_HOURS, _LEAST_COVER = 12, 0.8
_LOST_SHARE = 0.1
"""Of the seeded faults: catching fewer by less than this is not clearly worse."""
_CHANCE = 0.01
"""How often each of the three tests may fail a version that is as good as the live one."""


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
    worse: str | None = None
    """How the candidate fell short, in words that follow "Version 2 ..."."""
    faults: int = 0
    candidate_caught: int = 0
    live_caught: int = 0
    candidate_false: int = 0
    live_false: int = 0
    """Of the rehearsal: faults seeded and caught, and healthy instruments that were raised."""


def compare(candidate: Model, live: Model | None, state: State | None, stations: pd.DataFrame) -> Comparison:
    """The candidate is accepted unless it is clearly worse: by a margin that matters, and beyond chance."""
    if live is None:
        return Comparison(True, candidate.figures["error"], None, 0)
    errors = _compare_errors(candidate, live, state)
    if not errors.accepted:
        return errors
    rehearsal = Rehearsal.seeded(candidate, stations)
    new, old = rehearsal.alerted(candidate), rehearsal.alerted(live)
    faults, caught = int(rehearsal.broken.sum()), [int((one & rehearsal.broken).sum()) for one in (new, old)]
    false, worse = [int((one & rehearsal.sound).sum()) for one in (new, old)], None
    # An agency that turns the knob has asked for fewer catches, or for more false alerts.
    knob = candidate.tuning.false_alerts_per_year
    turned = knob / live.tuning.false_alerts_per_year
    bearable = knob * rehearsal.sound[rehearsal.instruments].sum() * HOURS / (365 * 24)
    lost = _beyond_chance(old, new, rehearsal.broken, 1) and caught[1] - caught[0] >= _LOST_SHARE * faults
    if lost and turned >= 1:
        worse = f"caught {caught[0]} of {faults} seeded faults, where the live version caught {caught[1]}"
    elif _beyond_chance(new, old, rehearsal.sound, max(turned, 1)) and false[0] - false[1] >= bearable:
        worse = f"raised {false[0]} false alerts in {HOURS} hours, where the live version raised {false[1]}"
    return Comparison(
        not worse, errors.candidate_error, errors.live_error, errors.hours, worse, faults, *caught, *false
    )


def _beyond_chance(more: Mask, fewer: Mask, among: Mask, odds: float) -> bool:
    """McNemar's exact test: of the instruments that only one raises, does `more` have over its `odds`?"""
    own, other = (among & more & ~fewer).sum(), (among & fewer & ~more).sum()
    return bool(own and bdtrc(own - 1, own + other, odds / (1 + odds)) < _CHANCE)


def _compare_errors(candidate: Model, live: Model, state: State | None) -> Comparison:
    """Set the candidate's held-out errors in its last days against the live model's in the same hours.

    Where scoring has not covered those hours, each model's own held-out error stands in.
    """
    theirs, layout = Window.empty(len(candidate.sensors)), Layout(candidate.sensors)
    if state is not None:
        rows = candidate.sensors.rows(state.sensors.ids)
        theirs.paste(
            rows[rows >= 0], state.window.take(np.flatnonzero(rows >= 0)), candidate.stop - state.stop
        )
    truth = candidate.window.trusted(slice(-HOURS, None))
    new, old = (
        np.abs(layout.difference(truth, window.expected[:, -HOURS:])) / layout.tolerance[:, None]
        for window in (candidate.window, theirs)
    )
    both = ~np.isnan(new + old)
    hours = int(both.any(axis=0).sum())
    if hours >= _LEAST_HOURS:
        ours, lives = round(float(new[both].mean()), 4), round(float(old[both].mean()), 4)
        # One station's storm or unnoticed fault must not decide: Student's t, over stations.
        excess = np.bincount(candidate.sensors.station_codes, np.nansum(new - _NO_WORSE * old, axis=1))
        excess = excess[np.unique(candidate.sensors.station_codes[both.any(axis=1)])]
        doubt = stdtrit(len(excess) - 1, 1 - _CHANCE) * excess.std(ddof=1) if len(excess) > 1 else 0
        larger = excess.mean() > doubt / np.sqrt(len(excess))
        sparse = both.sum() < _LEAST_COVER * (~np.isnan(old + truth)).sum()
    else:
        hours, ours, lives = 0, candidate.figures["error"], live.figures["error"]
        sparse = lives is not None and ours is None
        larger = None not in (ours, lives) and ours > _OTHER_WEATHER * lives
    worse = None
    if larger:
        worse = f"did worse than the live version on recent hours (error {ours:.3g} against {lives:.3g})"
    elif sparse:
        worse = "predicts too few of the readings that the live version does"
    return Comparison(not worse, ours, lives, hours, worse)
