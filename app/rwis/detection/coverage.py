"""Which checks could not run, and why. Where nothing was checked, no alert is no good news."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rwis.detection.checks.drift.check import DriftCheck, Months
from rwis.detection.checks.drift.fitting import LEAST_DAYS
from rwis.detection.replay import Findings
from rwis.detection.state import State
from rwis.detection.verdicts import UNCHECKED, WHY, VerdictSource, by_sensor, last_hour
from rwis.weather.sensors import Mask, Rows
from rwis.weather.stations import station_table

_PASSING = ("", "unknown", "no_reading", "outage", "doubtful", "calm", "no_position", "not_fitted")
"""Reasons that pass by themselves, or that have a gap of their own below."""


@dataclass(frozen=True)
class Gap:
    checks: str
    """What could not run, and for how many stations or sensors."""
    why: str
    stations: list[str]
    """Empty where it holds for the whole network."""


def unchecked_share(verdicts: VerdictSource) -> float:
    """Of the readings."""
    counts = _readings_by_reason(verdicts).sum(axis=0)
    return float(1 - counts[WHY[""]] / counts.sum()) if counts.any() else 1.0


def _readings_by_reason(verdicts: VerdictSource) -> Rows:
    """Sensors by `UNCHECKED`: the hours with a reading. Those that were checked have the empty reason."""
    counts = np.zeros((len(verdicts.sensors), len(UNCHECKED)), np.intp)
    for part in by_sensor(verdicts):
        for row, why, read in zip(
            verdicts.sensors.rows(part.sensors.ids), part.why, ~np.isnan(part.observed), strict=True
        ):
            counts[row] = np.bincount(why[read], minlength=len(UNCHECKED))
    return counts


def gaps(replayed: Findings, verdicts: VerdictSource, stations: pd.DataFrame) -> list[Gap]:
    sensors, state = verdicts.sensors, replayed.state
    table = station_table(stations, sensors.stations).set_index("station")
    table = table[table.index.isin(sensors.stations) & (table["kind"] == "rwis")]
    placed = table["lat"].notna() & table["lon"].notna()
    found = []
    if names := list(table.index[~placed]):
        found.append(
            Gap(
                f"Nothing was compared with neighbours at {_of(names, table)}",
                "They have no position, so offsets, drift, late clocks and missed rain or ice go unseen "
                "there. Give a stations file with lat and lon.",
                names,
            )
        )
    if names := list(table.index[placed & table["elevation"].isna()]):
        found.append(
            Gap(
                f"The recorded height was not checked at {_of(names, table)}",
                "They have none. Give an elevation in the stations file.",
                names,
            )
        )
    if replayed.first_model is None:
        found.append(
            Gap(
                f"The trained predictors did not run {'at first' if state.model_id else 'at all'}",
                "Training takes a week of readings. Until then only the rule checks and a plain comparison "
                "with neighbours run, which miss small faults.",
                [],
            )
        )

    counts = _readings_by_reason(verdicts)
    monitored = np.isin(np.array(sensors.stations, object), table.index)
    found += _without_drift_reference(state, monitored & np.isin(sensors.stations, table.index[placed]))
    if rows := np.flatnonzero(monitored & (last_hour(verdicts).why[:, -1] == WHY["not_fitted"])).tolist():
        found.append(
            Gap(
                f"Not fitted, and so not checked: {', '.join(sensors.ids[row] for row in rows)}",
                "Their stations have only ever sent a placeholder for them, which is no fault.",
                sorted({sensors.stations[row] for row in rows}),
            )
        )
    for reason in (name for name in UNCHECKED if name not in _PASSING):
        if rows := np.flatnonzero(monitored & (2 * counts[:, WHY[reason]] > counts.sum(axis=1))).tolist():
            which = ", ".join(sorted({sensors.variables[row].label for row in rows}))
            found.append(
                Gap(
                    f"{len(rows):,} sensor(s) went unchecked in most hours ({which})",
                    UNCHECKED[reason],
                    sorted({sensors.stations[row] for row in rows}),
                )
            )
    return found


def _without_drift_reference(state: State, wanted: Mask) -> list[Gap]:
    months, codes = state.memory[DriftCheck.name], state.sensors.variable_codes
    assert isinstance(months, Months)
    judged = ~np.isnan(months.residuals).all(axis=1)
    why = f"It takes {LEAST_DAYS} healthy days of a sensor and its neighbours before a training."
    if not judged.any():
        return [Gap("Slow drift was not looked for", why, [])]
    missed = np.flatnonzero(wanted & ~judged & np.isin(codes, codes[judged]))
    names = sorted({state.sensors.stations[row] for row in missed})
    return [Gap(f"Slow drift was not looked for in {len(missed):,} sensor(s)", why, names)] if names else []


def _of(names: list[str], table: pd.DataFrame) -> str:
    return "any station" if len(names) == len(table) else f"{len(names):,} of {len(table):,} stations"
