"""Outcomes as Markdown tables."""

import pandas as pd
from rwis.evaluation.faults import SCALE_STEP
from rwis.weather.units import display
from rwis.weather.variables import VARIABLES, variable_of

from benchmarks.detection.plans import LADDER_SIZES
from benchmarks.detection.trials import AWOS, OURS, Outcome

_SEEN = 0.8


def markdown(title: str, table: pd.DataFrame) -> str:
    cells = table.reset_index().astype(object).fillna("–")
    rows = [list(cells.columns), ["---"] * cells.shape[1], *cells.to_numpy().tolist()]
    return f"### {title}\n\n" + "".join(f"| {' | '.join(map(str, row))} |\n" for row in rows)


def by_variable(outcome: Outcome) -> pd.DataFrame:
    """Each cell is the share of faults caught, then false alerts per sensor-year."""
    faults, sensors = outcome.faults, outcome.sensors
    shared = sensors["group"][sensors["detector"] == "Clarus"].unique()
    faults, sensors = (
        pd.concat([part, part[part["group"].isin(shared)].assign(group="**What Clarus covers**")])
        for part in (faults, sensors)
    )
    keys = ["group", "detector"]
    totals = sensors.groupby(keys)[["false", "years"]].sum()
    caught = faults.groupby(keys)["caught"].mean().reindex(totals.index)
    cells = caught.map("{:.2f}".format, "ignore").fillna("–") + (totals["false"] / totals["years"]).map(
        " / {:.1f}".format
    )
    table = cells.unstack()[sensors["detector"].unique()]
    table.insert(0, "Faults", faults[faults["detector"] == OURS].groupby("group").size().astype(str))
    order = [*sorted(set(table.index) - {AWOS}, key=lambda group: (group.startswith("*"), group)), AWOS]
    return table.loc[[group for group in order if group in table.index]].rename_axis("Sensor")


def by_shape(outcome: Outcome) -> pd.DataFrame:
    ours = outcome.faults[(outcome.faults["detector"] == OURS) & (outcome.faults["group"] != AWOS)]
    shapes, caught = ours.groupby("shape"), ours[ours["caught"]]

    def median_hours(hours: pd.Series) -> pd.Series:
        return hours.groupby(caught["shape"]).median().map("{:z.0f}".format)

    peer = outcome.faults[outcome.faults["detector"] == "Hubbard, tuned"]
    table = {
        "Faults": shapes.size(),
        "Caught": shapes["caught"].mean().map("{:.2f}".format),
        "Hubbard, tuned": peer.groupby("shape")["caught"].mean().map("{:.2f}".format),
        "Hours to alert": median_hours(caught["raised"] - caught["start"]),
        "Onset error, h": median_hours((caught["onset"] - caught["start"]).abs()),
        "Hours to clear": median_hours(caught["cleared"] - caught["stop"]),
        "Alerts each": shapes["alerts"].mean().map("{:.2f}".format, "ignore"),
    }
    return pd.DataFrame(table).rename_axis("Shape")


def smallest(outcome: Outcome) -> pd.DataFrame:
    """Catches at each size, and the size from which on at least `_SEEN` of the faults are caught."""
    rows = {}
    for column, faults in outcome.faults.groupby("group"):
        variable = variable_of(str(column)) or VARIABLES[str(column)]
        sizes = faults.groupby("size")["caught"].agg(["sum", "size"]).reindex(LADDER_SIZES, fill_value=0)
        seen = (sizes["sum"] / sizes["size"] >= _SEEN)[::-1].cummin()
        least, shown = seen.index[seen].min(), display(variable)
        if not seen.any():
            amount = "none of these"
        elif variable.method == "speed":
            amount = f"×{SCALE_STEP**least:.2f} or ÷{SCALE_STEP**least:.2f}"
        else:
            amount = shown.text(least * variable.tolerance)
        rows[column] = {"Smallest seen": amount} | {
            f"{size:g}": f"{caught}/{count}" for size, caught, count in sizes.itertuples()
        }
    return pd.DataFrame(rows).T.rename_axis("Sensor")


def wet_and_dry(outcome: Outcome) -> pd.DataFrame:
    right = outcome.precipitation.groupby(["predictor", "wet"])["right"].mean().map("{:.1%}".format).unstack()
    return right.rename(columns={True: "Wet hours right", False: "Dry hours right"}).rename_axis("Predictor")
