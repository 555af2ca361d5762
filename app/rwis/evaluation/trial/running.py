"""`rwis trial`: replay a network as it is, then with faults in it, and see what each replay raises."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rwis.detection.replay import Replayed, replay
from rwis.detection.settings import Tuning
from rwis.detection.verdicts import WHY, Alert, Verdicts
from rwis.errors import InputError
from rwis.evaluation.trial.network import Network, gross_errors, with_margin
from rwis.evaluation.trial.plan import Breakage, break_instruments, plan_faults, size_of
from rwis.evaluation.trial.scoring import HOURS_PER_YEAR, Truth, alert_table
from rwis.progress import Progress, quiet
from rwis.weather.grid import Grid, time_of
from rwis.weather.instruments import instrument_id
from rwis.weather.sensors import Mask

USUAL_DAYS = 56
LEAST_DAYS = 14
"""Of history to train on, and again of hours to seed."""
COLUMNS = [
    "variable", "fault", "size", "caught", "unit", "tolerances", "hours_to_alert", "confirmed",
    "station", "instrument", "start", "end", "round",
]  # fmt: skip


@dataclass
class Trial:
    network: Network
    faults: pd.DataFrame
    """A row for each seeded fault, with `COLUMNS`."""
    alerts: list[Alert]
    """What the untouched history raised."""
    sensors: pd.DataFrame
    """By monitored sensor with readings: `years` of them, the share of those with too few neighbours
    (`alone`), and the usual half-width of its healthy `band`, in tolerances."""


def run_trial(
    grid: Grid,
    stations: pd.DataFrame,
    tuning: Tuning,
    train_until: int | None = None,
    seed: int = 1,
    rounds: int = 1,
    progress: Progress = quiet,
) -> Trial:
    cut = _cut(grid, train_until)
    untouched = replay(grid, stations, tuning, cut, _named("As it is", progress))
    network = Network(stations, grid, cut, _doubtful(grid, stations, cut, untouched.alerts))
    sensors = _coverage(untouched.verdicts, network)
    tables = []
    for number in range(1, rounds + 1):
        rng = np.random.default_rng([seed, number])
        if breakages := plan_faults(network, rng):
            seeded = break_instruments(grid, breakages, int(rng.integers(2**32)))
            told = _named(f"With faults, {number} of {rounds}", progress)
            result = replay(seeded, stations, tuning, cut, told, first_model=untouched.first_model)
            tables.append(_results(network, seeded, breakages, result).assign(round=number))
    if not sum(map(len, tables)):
        raise InputError(
            "No fault could be seeded: no monitored sensor is healthy and reporting for days on end after "
            f"{time_of(cut):%Y-%m-%d}. Choose another period with --train-until and --until."
        )
    return Trial(network, pd.concat(tables, ignore_index=True)[COLUMNS], untouched.alerts, sensors)


def _cut(grid: Grid, train_until: int | None) -> int:
    cut = grid.stop - min(24 * USUAL_DAYS, grid.hours // 2) if train_until is None else train_until
    if min(cut - grid.start, grid.stop - cut) < 24 * LEAST_DAYS:
        raise InputError(
            f"A trial needs {LEAST_DAYS} days of readings to train on and {LEAST_DAYS} more for the faults. "
            f"These run from {time_of(grid.start):%Y-%m-%d} to {time_of(grid.stop - 1):%Y-%m-%d}"
            + ("." if train_until is None else f", and training would end on {time_of(cut):%Y-%m-%d}.")
        )
    return cut


def _named(part: str, progress: Progress) -> Progress:
    return lambda step, done: progress(f"{part}: {step}", done)


def _doubtful(grid: Grid, stations: pd.DataFrame, cut: int, alerts: list[Alert]) -> Mask:
    """An instrument that looks wrong already, or has an alert anyway, would be caught for another reason."""
    wrong = np.zeros(grid.values.shape, bool)
    wrong[:, cut - grid.start :] = gross_errors(grid.between(cut, grid.stop), stations)
    for row, raised, cleared in alert_table(alerts, grid)[["row", "raised", "cleared"]].to_numpy(int):
        wrong[row, raised:cleared] = True
    instruments = np.array([instrument_id(sensor) for sensor in grid.sensors.ids])
    return with_margin(pd.DataFrame(wrong).groupby(instruments).transform("any").to_numpy(bool))


def _results(network: Network, seeded: Grid, breakages: list[Breakage], result: Replayed) -> pd.DataFrame:
    sensors = seeded.sensors
    by_row = {sensors.ids.index(one.fault.sensor): one for one in breakages}
    # An alert on any sensor of a broken instrument sends someone to it.
    element = {other: row for row, one in by_row.items() for other in one.rows}
    alerts = alert_table(result.alerts, seeded)
    alerts["row"] = [element.get(row, -1) for row in alerts["row"]]
    truth = Truth.of(network, seeded, [one.fault for one in breakages])
    found = truth.catches(alerts.astype({"row": int}))
    found["confirmed"] = truth.catches(alerts[alerts["confirmed"] > 0].astype({"row": int}))["caught"]
    rows = []
    for row, caught, confirmed, hours in zip(
        found["row"], found["caught"], found["confirmed"], found["raised"] - found["start"], strict=True
    ):
        one, variable = by_row[row], sensors.variables[row]
        sized = {
            "size": round(size_of(one.tolerances, variable), 2),
            "unit": "×" if variable.method == "speed" else variable.unit,
            "tolerances": round(one.tolerances, 2),
        }
        rows.append(
            {
                "variable": "" if one.of_logger else variable.name,
                "fault": one.recipe.name,
                "caught": caught,
                "hours_to_alert": hours,
                "confirmed": confirmed,
                "station": sensors.stations[row],
                "instrument": one.instrument.rpartition(".")[2],
                "start": time_of(one.fault.start).isoformat(),
                "end": time_of(one.fault.stop).isoformat(),
            }
            | (sized if one.recipe.sized else {})
        )
    return pd.DataFrame(rows, columns=COLUMNS)


def _coverage(verdicts: Verdicts, network: Network) -> pd.DataFrame:
    sensors = verdicts.sensors
    readings = (~np.isnan(verdicts.observed)).sum(axis=1)
    alone = np.isin(verdicts.why, [WHY["isolated"], WHY["no_position"]]).sum(axis=1)
    band = pd.DataFrame((verdicts.high - verdicts.low).T / 2).median() / sensors.fact("tolerance")
    table = pd.DataFrame(
        {
            "sensor": sensors.ids,
            "station": sensors.stations,
            "variable": [variable.name for variable in sensors.variables],
            "years": readings / HOURS_PER_YEAR,
            "alone": alone / np.maximum(readings, 1),
            "band": band.where(sensors.compared_by("level", "speed", "angle")),
        }
    )
    shown: Mask = (readings > 0) & network.monitored[network.grid.sensors.rows(sensors.ids)]
    return table[shown]
