"""What follows when a station's position or height changes: it moved, or its record was wrong."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rwis.detection.checks.station_record.doubts import Doubt, as_they_fit
from rwis.detection.checks.table import CAUSES, CHECKS
from rwis.detection.model import Model
from rwis.detection.roster import start_afresh
from rwis.detection.state import State
from rwis.detection.verdicts import Alert
from rwis.weather.neighbours import places, points_km, same_place

_OTHER_WEATHER_KM = 100
"""Neighbours this far from where the station stands were no measure of it."""
_HPA_PER_KM = -115


def follow_records(
    state: State, stations: pd.DataFrame, doubts: Sequence[Doubt], really_moved: Collection[str] = ()
) -> tuple[State, list[Alert]]:
    """The state for the stations as they now stand, and the alerts that a wrong record had caused.

    A station at another position, or at one at last, starts afresh there. What was found at the former
    site of one that `really_moved` was true.
    """
    place, known = places(state.sensors, stations), state.baseline.place
    changed, doubted = ~same_place(place, known), {(doubt.station, doubt.cause) for doubt in doubts}
    rows = state.sensors.rows(alert.sensor for alert in state.alerts).tolist()
    open_alerts = dict(zip(rows, state.alerts, strict=True))
    caused = {
        row: alert
        for row, alert in open_alerts.items()
        if alert.kind == "station_record" and (alert.station, alert.cause) not in doubted
    }
    if not changed.any() and not caused:
        return state, []
    # These have learned among the stations that they follow all along, and lose nothing.
    found = [alert.station for alert in caused.values() if alert.cause == "wrong_place"]
    news = changed & ~np.isin(np.array(state.sensors.stations, object), found)
    for row, alert in open_alerts.items():
        if news[row] and alert.station not in really_moved and _explains(state, row, place[row], alert):
            caused[row] = alert

    moved = news & ~same_place(place[:, :2], known[:, :2])
    misled = moved.copy()
    misled[[row for row, alert in caused.items() if alert.about_readings]] = True
    baseline, memory = state.baseline.copy(), state.memory.copy()
    baseline.neighbours[moved[baseline.neighbours]] = -1
    baseline.place[changed] = place[changed]
    start_afresh(
        baseline, state.sensors, place, np.flatnonzero(misled | (baseline.hours == 0)), rechoose=True
    )
    holds = memory.holds
    holds.since[misled] = state.stop
    for row, alert in caused.items():
        for holder in np.flatnonzero(holds.held[row]) if alert.about_readings else ():
            memory[CHECKS[holder].name].put(np.array([row]), CHECKS[holder].fresh(1, state.stop))
        holds.held[row], holds.broken_since[row], holds.largest[row], holds.of_level[row] = False, 0, 0, False
    alerts = [alert for row, alert in open_alerts.items() if row not in caused]
    withdrawn = [replace(alert, cleared_at=alert.raised_at, withdrawn=True) for alert in caused.values()]
    return replace(state, baseline=baseline, memory=memory, alerts=alerts), withdrawn


def records_changed(model: Model, stations: pd.DataFrame) -> bool:
    """Whether the model learned from other positions or heights than are now on record."""
    return not same_place(
        places(model.sensors, as_they_fit(stations, model.doubts)), model.baseline.place
    ).all()


def _explains(state: State, row: int, place: NDArray[np.float64], alert: Alert) -> bool:
    """Whether the change of place accounts for an alert. A real fault must outlast a corrected record."""
    if "{neighbours}" not in CAUSES[alert.cause].sentence or alert.kind == "stuck":
        return False
    baseline, variable = state.baseline, state.sensors.variables[row]
    known, others = baseline.place[row], baseline.neighbours[row]
    if np.linalg.norm(np.diff(points_km(np.array([known, place])), axis=0)) >= _OTHER_WEATHER_KM:
        return True
    # Without a height, a station was taken to stand as high as its neighbours.
    heights = np.r_[known[2], baseline.place[others[others >= 0], 2]]
    if alert.kind not in ("offset", "drift") or np.isnan(heights).all():
        return False
    assumed = np.nanmedian(heights) if np.isnan(known[2]) else known[2]
    error = (
        (place[2] - assumed) / 1000 * (_HPA_PER_KM if variable.name == "pressure" else variable.lapse_per_km)
    )
    return bool(abs((alert.size or 0) - error) < abs(error) / 2)
