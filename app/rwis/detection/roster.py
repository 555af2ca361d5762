"""Keeps the scoring state in step with the network: new sensors and new models."""

from dataclasses import replace

import numpy as np
import pandas as pd

from rwis.detection.model import Model
from rwis.detection.state import Memory, State
from rwis.predictors.interface import Window
from rwis.predictors.neighbours.baseline import Baseline, Surroundings
from rwis.predictors.neighbours.inputs import NEIGHBOURS
from rwis.weather.neighbours import nearest, places
from rwis.weather.sensors import Rows, Sensors, split_id

WELL_LEARNED_HOURS = 14 * 24


def enrol(state: State, ids: list[str], stations: pd.DataFrame) -> State:
    """The state with these sensors added. They are compared with their neighbours from the first hour."""
    if not ids:
        return state
    sensors, count = Sensors([*state.sensors.ids, *ids]), len(ids)
    place, rows = places(sensors, stations), np.arange(len(state.sensors), len(sensors))
    baseline = state.baseline.followed_by(
        Baseline.unfitted(sensors, place, rows, np.full((count, NEIGHBOURS), -1))
    )
    # A sensor that has learned nothing yet loses nothing by choosing its neighbours again.
    start_afresh(baseline, sensors, place, np.flatnonzero(baseline.hours == 0), rechoose=True)
    added = Memory.fresh(count, state.stop)
    memory = Memory({name: part.followed_by(added[name]) for name, part in state.memory.items()})
    window = state.window.followed_by(Window.empty(count))
    return replace(state, sensors=sensors, baseline=baseline, window=window, memory=memory)


def start_afresh(baseline: Baseline, sensors: Sensors, place: np.ndarray, rows: Rows, rechoose: bool) -> None:
    """Forget what these sensors learned. How the weather widens a residual is borrowed from a neighbour."""
    neighbours = nearest(sensors, place, NEIGHBOURS, rows) if rechoose else baseline.neighbours[rows]
    fresh = Baseline.unfitted(sensors, place, rows, neighbours)
    lender = neighbours[:, 0]
    lent = (lender >= 0) & (baseline.hours[lender] > 0)
    fresh.spread_weights[lent] = baseline.spread_weights[lender[lent]]
    fresh.usual_error[lent] = np.maximum(1.5 * baseline.usual_error[lender[lent]], fresh.usual_error[lent])
    baseline.put(rows, fresh)


def adopt(state: State, model: Model, stations: pd.DataFrame) -> State:
    """The state under another model. Open alerts and the evidence so far carry on."""
    strangers = np.flatnonzero(state.sensors.rows(model.sensors.ids) < 0)
    state = enrol(state, [model.sensors.ids[row] for row in strangers], stations)
    rows, baseline, window = state.sensors.rows(model.sensors.ids), state.baseline.copy(), state.window.copy()
    # A model that saw little of a sensor, as under an alert that lasts months, does not replace
    # what was learned while it was healthy; nor does one that knew only the station's former site.
    enough = min(WELL_LEARNED_HOURS, model.baseline.hours.max() / 2)
    take = model.baseline.hours >= np.minimum(baseline.hours[rows], enough)
    take &= state.memory.notes.moved_at[rows] < model.stop
    if model.only is not None and model.base == state.model_id:
        take &= np.isin(model.sensors.stations, model.only) | (baseline.hours[rows] == 0)
    baseline.copy_rows(rows[take], model.baseline, np.flatnonzero(take), rows)
    memory = state.memory.copy()
    for name in model.primed.keys() & memory:
        own = memory[name].take(rows).restored(model.primed[name].arrays)
        memory[name].put(rows[strangers], own.take(strangers))
    if state.stop >= model.stop:
        memory.holds.broken_since[rows[strangers]] = model.broken_since[strangers]
        memory.holds.first_trained[rows[strangers]] = model.start
        window.paste(rows[strangers], model.window.take(strangers), state.stop - model.stop)

    hours = window.centre.shape[1]
    trusted = window.trusted(slice(-hours, None))
    Surroundings(state.layout, baseline, trusted, state.stop - hours, (window.centre, window.scatter)).survey(
        0, hours
    )
    state = replace(state, model_id=model.id, baseline=baseline, window=window, memory=memory)
    return _miss_the_long_gone(state, model, stations)


def _miss_the_long_gone(state: State, model: Model, stations: pd.DataFrame) -> State:
    """A station that died before the model's history began is still dead."""
    known = set(state.sensors.stations)
    last_heard = model.learned["silence"].facts if "silence" in model.learned else {}
    gone = {sensor: hour for sensor, hour in last_heard.items() if split_id(sensor)[0] not in known}
    if gone:
        state = enrol(state, list(gone), stations)
        rows = state.sensors.rows(gone)
        state.memory["silence"].last[rows] = np.array(list(gone.values()))[:, None]
        state.memory["not_fitted"].worked[rows] = True
    return state
