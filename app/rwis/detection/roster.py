"""Keeps the scoring state in step with the network: new sensors, moved stations and new models."""

from dataclasses import replace

import numpy as np
import pandas as pd

from rwis.detection.model import Model
from rwis.detection.state import Memory, State
from rwis.predictors.interface import Window
from rwis.predictors.neighbours.baseline import Baseline, Surroundings
from rwis.predictors.neighbours.inputs import NEIGHBOURS
from rwis.weather.neighbours import nearest, places
from rwis.weather.sensors import Rows, Sensors

_MOVED_DEGREES = 0.02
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


def follow_moves(state: State, stations: pd.DataFrame) -> State:
    """A station that moved, or got a position at last, starts afresh where it now stands."""
    place, known = places(state.sensors, stations), state.baseline.place[:, :2]
    moved = (
        (np.abs(place[:, :2] - known) > _MOVED_DEGREES) | (np.isnan(known) != np.isnan(place[:, :2]))
    ).any(axis=1)
    if not moved.any():
        return state
    baseline, memory = state.baseline.copy(), state.memory.copy()
    baseline.neighbours[moved[baseline.neighbours]] = -1
    start_afresh(baseline, state.sensors, place, np.flatnonzero(moved | (baseline.hours == 0)), rechoose=True)
    memory.holds.since[moved] = state.stop
    return replace(state, baseline=baseline, memory=memory)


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
        window.paste(rows[strangers], model.window.take(strangers), state.stop - model.stop)

    hours = window.centre.shape[1]
    trusted = window.trusted(slice(-hours, None))
    Surroundings(state.layout, baseline, trusted, state.stop - hours, (window.centre, window.scatter)).survey(
        0, hours
    )
    return replace(state, model_id=model.id, baseline=baseline, window=window, memory=memory)
