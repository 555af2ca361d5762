"""The tables and the report of `rwis trial`."""

from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from rwis.detection.alerts.incidents import group_alerts
from rwis.detection.alerts.sentences import explain
from rwis.evaluation.plots import map_figure
from rwis.evaluation.report import Section, write_report
from rwis.evaluation.trial.plan import SIZES, size_of
from rwis.evaluation.trial.running import Trial
from rwis.weather.grid import time_of
from rwis.weather.units import UnitSystem, display
from rwis.weather.variables import VARIABLES

_SIZE_STEPS = (SIZES[0], 1.5, 3.0, SIZES[1])
_WIDE_BAND = 3.0
"""In tolerances. Within a band this wide, an error that is worth a visit looks like weather for days."""
_MAPPED = ("air_temp", "road_temp", "dew_point", "wind_speed")
_REACH = ("checked", "large faults only", "too thin")
_MOST_LISTED = 500


def summary(trial: Trial) -> str:
    faults, raised = trial.faults, [alert for alert in trial.alerts if alert.about_readings]
    caught, large = faults[faults["caught"]], faults[~(faults["tolerances"] < _SIZE_STEPS[1])]
    soon = f", half of those within {caught['hours_to_alert'].median():.0f} hours" if len(caught) else ""
    return (
        f"Caught {len(caught):,} of {len(faults):,} seeded faults ({len(caught) / len(faults):.0%}){soon}. "
        f"Without the smallest errors, such as air under {_SIZE_STEPS[1]} °C, "
        f"{large['caught'].sum():,} of {len(large):,}. "
        f"The untouched history raises {len(raised):,} alerts about wrong readings "
        f"({len(raised) / trial.sensors['years'].sum():.1f} per sensor and year), "
        f"in {len(group_alerts(raised, trial.network.grid.stop)):,} incidents."
    )


def by_variable(trial: Trial) -> pd.DataFrame:
    return _caught(trial.faults.assign(Variable=trial.faults["variable"].map(_label)), "Variable")


def write_trial_report(path: Path, trial: Trial, units: UnitSystem, zone: ZoneInfo) -> None:
    grid, cut = trial.network.grid, trial.network.cut
    first, seeded, last = (
        f"{time_of(h).astimezone(zone):%Y-%m-%d}" for h in (grid.start, cut, grid.stop - 1)
    )
    faults = trial.faults.assign(
        Variable=trial.faults["variable"].map(_label), Fault=trial.faults["fault"].str.replace("_", " ")
    )
    sections = [
        Section("Caught, by variable", [by_variable(trial)]),
        Section(
            "By fault",
            [_caught(faults, "Fault"), Section("For each variable", [_caught(faults, "Variable", "Fault")])],
        ),
        Section(
            "By size",
            [
                "Offsets, drifts by their last error, and winds that read too high or too low by a factor. "
                "The smallest are seeded on purpose, to show where detection ends.",
                _by_size(faults, units),
            ],
        ),
        Section("The untouched history", _untouched(trial, units, zone)),
        Section("Where the network is too thin", _thin(trial)),
        Section(
            "Method",
            [
                f"The readings begin on {first}. Those from {seeded} to {last} were replayed as the service "
                "would have lived them, retraining included: once as they are, and then with faults seeded "
                "into a copy. The faults are not those that the fault classifier is trained on.",
                "An instrument gets at most one fault a round, at a time when it reports, looks healthy and "
                "has no alert in the untouched history. A dew point follows a broken probe, and a gust a "
                "broken anemometer. A fault that changes hardly any reading is left out.",
                "A fault is caught if an alert about wrong readings is raised on its instrument while it "
                "lasts, and confirmed if that alert comes to say faulty. With 25 faults in a row, its share "
                "is good to about 15 points either way; --rounds seeds more. results.csv lists every fault.",
            ],
        ),
    ]
    write_report(path, "How good is detection on this network?", sections, summary(trial))


def _label(variable: str) -> str:
    return VARIABLES[variable].label.capitalize() if variable else "Whole station"


def _caught(faults: pd.DataFrame, *keys: str) -> pd.DataFrame:
    groups = faults.assign(soon=faults["hours_to_alert"] <= 48).groupby(list(keys), observed=True)
    shares = {"Caught, %": "caught", "Within 48 hours, %": "soon", "Confirmed, %": "confirmed"}
    hours = groups["hours_to_alert"].median()
    table = {
        "Faults": groups.size(),
        **{name: (100 * groups[column].mean()).round().astype(int) for name, column in shares.items()},
        "Median hours to alert": hours.map("{:.0f}".format, "ignore").fillna("–"),
    }
    return pd.DataFrame(table).reset_index()


def _by_size(faults: pd.DataFrame, units: UnitSystem) -> pd.DataFrame:
    def words(name: str, step: int) -> str:
        variable, shown = VARIABLES[name], display(VARIABLES[name], units)
        low, high = (size_of(tolerances, variable) for tolerances in _SIZE_STEPS[step : step + 2])
        if variable.method == "speed":
            return f"×{low:.1f} to ×{high:.1f}"
        return f"{shown.difference(low):.{shown.decimals}f} to {shown.text(shown.difference(high))}"

    sized = faults.dropna(subset="tolerances")
    sized = sized.assign(Size=np.digitize(sized["tolerances"].astype(float), _SIZE_STEPS[1:-1]))
    table = _caught(sized, "Variable", "variable", "Size")
    return table.assign(Size=list(map(words, table["variable"], table["Size"]))).drop(columns="variable")


def _untouched(trial: Trial, units: UnitSystem, zone: ZoneInfo) -> list["str | pd.DataFrame | Section"]:
    wrong = [alert for alert in trial.alerts if alert.about_readings]
    sensors = trial.sensors.assign(
        alerts=_count(trial, [alert.sensor for alert in wrong]),
        confirmed=_count(trial, [alert.sensor for alert in wrong if alert.confirmed_at is not None]),
    )
    groups = sensors.groupby(sensors["variable"].map(_label).rename("Variable"))
    table = {
        "Sensors": groups.size(),
        "Alerts": groups["alerts"].sum(),
        "Confirmed": groups["confirmed"].sum(),
        "Alerts per sensor and year": (groups["alerts"].sum() / groups["years"].sum()).map("{:.1f}".format),
    }
    listed = sorted(wrong, key=lambda alert: (alert.confirmed_at is None, alert.sensor))[:_MOST_LISTED]
    rows = [(one.sensor, "yes" if one.confirmed_at else "no", explain(one, units, zone)) for one in listed]
    return [
        "Each of these is a real fault or a false alert, so the rate is an upper bound on false alerts. "
        f"The report of rwis check plots them. A further {len(trial.alerts) - len(wrong):,} alerts "
        "are about silence or a station's record.",
        pd.DataFrame(table).reset_index(),
        Section(
            f"{len(listed):,} of the alerts, the confirmed first",
            [pd.DataFrame(rows, columns=["Sensor", "Confirmed", "Reason"])],
        ),
    ]


def _count(trial: Trial, sensors: list[str]) -> "pd.Series[int]":
    return trial.sensors["sensor"].map(pd.Series(sensors, dtype="str").value_counts()).fillna(0).astype(int)


def _thin(trial: Trial) -> "list[str | pd.DataFrame | Figure | Section]":
    sensors = trial.sensors.merge(trial.network.stations[["station", "lat", "lon"]], on="station")
    sensors["reach"] = np.select(
        [sensors["alone"] > 0.5, sensors["band"] > _WIDE_BAND], [_REACH[2], _REACH[1]], _REACH[0]
    )
    placed = sensors.dropna(subset=["lat", "lon"])
    maps = [
        map_figure({reach: own[own["reach"] == reach] for reach in _REACH}, _label(name))
        for name in _MAPPED
        if len(own := placed[placed["variable"] == name])
    ]
    weak = sensors[sensors["reach"] != _REACH[0]]
    listed = weak.groupby(["reach", "station"])["variable"].agg(lambda names: ", ".join(map(_label, names)))
    table = listed.iloc[::-1].rename_axis(["Reach", "Station"]).rename("Sensors").reset_index()
    unplaced = sensors["station"].nunique() - placed["station"].nunique()
    return [
        "Too thin: most of the sensor's readings had too few neighbours to compare with, so only the rule "
        "checks ran. Large faults only: its neighbours say so little about it that its healthy band reaches "
        f"over {_WIDE_BAND:g} times the least error that is worth a visit. Airports can fill such gaps."
        + (f" Not on the maps, for want of a position: {unplaced:,} stations." if unplaced else ""),
        *maps,
        Section(f"The {len(weak):,} sensors of either kind", [table]),
    ]
