"""A scoring state from a checkpoint of model folder format 1.

What such a checkpoint learned fits no model of today, so the last days are scored again to gather
evidence. Only what readings cannot tell is taken from it: the open alerts, dismissals and replacements.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from rwis.detection.checks.silence.gaps import SENSOR, STATION
from rwis.detection.checks.table import CAUSES, NAMES
from rwis.detection.engine import score
from rwis.detection.model import Model
from rwis.detection.roster import WELL_LEARNED_HOURS, adopt, enrol
from rwis.detection.settings import Tuning
from rwis.detection.state import State
from rwis.detection.verdicts import Alert, OperatorAction
from rwis.predictors.bundle import Bundle
from rwis.weather.grid import Grid

# Format 1 holds places in these two lists.
_CHECKS = ("device", "range", "stuck", "patterns", "events", "gross", "consistency", "silence")
_CAUSES = """offset turned drift gain swing noise spikes late early erratic stuck flat frozen_station
    impossible device_error dew_over_air gust_under_mean warm_ice twins_differ silent silent_station
    misses_precipitation phantom_precipitation snow_as_rain rain_as_snow misses_fog phantom_fog blinded
    misses_wet_road phantom_wet_road misses_ice phantom_ice misses_salt phantom_salt"""
_FOUND_BY_COMPARISON = [_CHECKS.index("patterns"), _CHECKS.index("gross")]
_LEAST_HOURS, _MOST_HOURS = 7 * 24, 14 * 24
_HOURS_AT_ONCE = 48
_LONG_OVERDUE = 14 * 24
_MUTED_HOURS = 72
_MOST_OLDER_MODELS = 3


def upgraded_state(
    old: Bundle,
    model: Model | None,
    *,
    readings: Callable[[int, int], Grid],
    model_until: Callable[[int], Model | None],
    stations: pd.DataFrame,
    tuning: Tuning,
    alerts_since: Callable[[int], Sequence[Alert]],
    actions: Sequence[OperatorAction],
) -> State:
    """The state at the checkpoint's hour. `model_until` trains on the history before an hour, if it can."""
    stop: int = old.facts["stop"]
    start = stop - int(np.clip(stop - (model.stop if model else 0), _LEAST_HOURS, _MOST_HOURS))
    state = State.blank(start)
    if model is not None:
        state = adopt(state, model, stations)
        _recall_healthy_days(state, old, model_until)
    _keep_decisions(state, old, model)
    # As under maintenance, a sensor under an alert is neither learned from nor vouches for others.
    set_aside = [
        OperatorAction("maintenance", alert.station, alert.column, alert.started_at, alert.cleared_at)
        for alert in alerts_since(start)
        if alert.about_readings and alert.raised_at < stop
    ]
    for hour in range(start, stop, _HOURS_AT_ONCE):
        grid = readings(hour, min(hour + _HOURS_AT_ONCE, stop))
        state = score(model, state, grid, stations, tuning, [*actions, *set_aside]).state

    known = set(state.sensors.ids)
    state = enrol(state, [sensor for sensor in old.facts["sensors"] if sensor not in known], stations)
    _keep_decisions(state, old, model)
    _keep_silences(state, old)
    return _with_alerts(state, old)


def _recall_healthy_days(state: State, old: Bundle, model_until: Callable[[int], Model | None]) -> None:
    """A sensor whose alert is older than the model's history gets the baseline of the days before it."""
    compared = old.arrays["holds.held"][:, _FOUND_BY_COMPARISON].sum(axis=1)
    accused = {sensor for sensor, held in zip(old.facts["sensors"], compared, strict=True) if held}
    onsets = {
        alert["sensor"]: alert["started_at"] for alert in old.facts["alerts"] if alert["sensor"] in accused
    }
    enough = min(WELL_LEARNED_HOURS, state.baseline.hours.max() / 2)
    for _ in range(_MOST_OLDER_MODELS):
        rows = dict(zip(onsets, state.sensors.rows(onsets).tolist(), strict=True))
        onsets = {
            s: hour for s, hour in onsets.items() if rows[s] < 0 or state.baseline.hours[rows[s]] < enough
        }
        if not onsets or (older := model_until(latest := max(onsets.values()))) is None:
            return
        theirs, ours = older.sensors.rows(onsets), state.sensors.rows(onsets)
        better = (theirs >= 0) & (ours >= 0) & (older.baseline.hours[theirs] > state.baseline.hours[ours])
        state.baseline.copy_rows(
            ours[better], older.baseline, theirs[better], state.sensors.rows(older.sensors.ids)
        )
        onsets = {sensor: hour for sensor, hour in onsets.items() if hour < latest}


def _keep_decisions(state: State, old: Bundle, model: Model | None) -> None:
    """Dismissals and replacements, and the hours before which readings are no evidence any more."""
    rows = state.sensors.rows(old.facts["sensors"])
    stored = {
        name: array[rows >= 0] for name, array in old.arrays.items() if name.startswith(("holds", "notes"))
    }
    holds, kept, rows = state.memory.holds, rows >= 0, rows[rows >= 0]
    codes = np.array([CAUSES[name].code for name in _CAUSES.split()])
    # The old baseline may have learned a dismissed finding as normal, and the new one has yet to.
    dismissed = stored["holds.muted_until"] > (model.start if model else 0)
    holds.muted_until[rows] = np.where(dismissed, old.facts["stop"] + _MUTED_HOURS, 0)
    holds.dismissed_code[rows] = codes[stored["holds.dismissed_cause"]]
    # A dismissed size had no sign, and was 0 where any size was accepted.
    lately = (
        old.arrays["window.observed"][:, -_MUTED_HOURS:] - old.arrays["window.expected"][:, -_MUTED_HOURS:]
    )
    low = (np.nansum(lately[kept], axis=1) < 0) & (
        stored["holds.dismissed_cause"] <= _CAUSES.split().index("drift")
    )
    size = holds.largest[rows] = stored["holds.dismissed_size"]
    holds.dismissed_size[rows] = np.where(size > 0, np.where(low, -size, size), np.inf)
    holds.since[rows] = np.minimum(stored["holds.since"], state.stop)
    holds.broken_since[rows] = stored["holds.broken_since"]
    if state.stop == old.facts["stop"]:
        state.memory.notes.moved_at[rows] = stored["notes.replaced_at"]


def _keep_silences(state: State, old: Bundle) -> None:
    """A silent sensor stays what its alert says until it is heard, and one that has worked stays fitted."""
    gaps, rows = state.memory["silence"], state.sensors.rows(old.facts["sensors"])
    last, station = old.arrays["absence.last"], state.sensors.station_codes[rows]
    latest = np.zeros(len(rows), np.intp)
    np.maximum.at(latest, station, last)
    gaps.last[rows] = np.column_stack([latest[station], last])
    worked = state.memory["not_fitted"].worked
    for alert in old.facts["alerts"]:
        row = state.sensors.rows([alert["sensor"]])[0]
        if alert["kind"] == "silent":
            worked[row], gaps.outage[row], gaps.intermittent[row], gaps.excess[row] = True, 0, False, 0
            about = SENSOR if alert["cause"] == "silent" else STATION
            gaps.missed[row, about] = max(gaps.missed[row, about], _LONG_OVERDUE)
    worked[rows] |= old.arrays["baseline.hours"] > 0


def _with_alerts(state: State, old: Bundle) -> State:
    """The checkpoint's open alerts, held by the same checks, in place of what scoring again has found."""
    holds, rows = state.memory.holds, state.sensors.rows(old.facts["sensors"])
    places = np.array([NAMES.index(name) for name in _CHECKS])
    holds.held[:] = False
    holds.held[rows[:, None], places] = old.arrays["holds.held"]
    holds.namer[rows], holds.named_at[rows] = places[old.arrays["holds.namer"]], old.arrays["holds.named_at"]
    alerts = [{name: fact for name, fact in one.items() if name != "incident"} for one in old.facts["alerts"]]
    return replace(state, alerts=[Alert(**alert) for alert in alerts])
