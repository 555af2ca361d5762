"""One run: seed a network, let each detector loose on it, and score them alike."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from rwis.detection.replay import replay
from rwis.detection.settings import Tuning
from rwis.detection.verdicts import STATUSES, Verdicts
from rwis.evaluation.faults import Fault, seed_faults
from rwis.evaluation.trial.network import Network, neighbours_median
from rwis.evaluation.trial.scoring import Truth, alert_table, on_grid, spans
from rwis.weather.grid import Grid

from benchmarks.detection import peers

OURS = "rwis"
AWOS = "AWOS sensors"


@dataclass
class Outcome:
    faults: pd.DataFrame
    """By detector and fault."""
    sensors: pd.DataFrame
    """By detector and sensor: `false` alerts in so many healthy `years`."""
    alerts: pd.DataFrame
    """Ours, and whether each was raised on a `healthy` reading."""
    precipitation: pd.DataFrame
    """By predictor and healthy hour: whether it was `wet`, and whether the predictor was `right`."""


def run(network: Network, faults: list[Fault], seed: int, with_peers: bool) -> Outcome:
    grid, tuning = seed_faults(network.grid, faults, seed), Tuning()
    truth = Truth.of(network, grid, faults)
    scored = replay(grid, network.stations, tuning, network.cut)
    found = {OURS: pd.concat([alert_table(scored.alerts, grid), _distrusted(scored.verdicts, network)])}
    covers = {OURS: np.ones(len(grid.sensors), bool)}
    failed = peers.rule_failures(grid)
    failed[:, : network.cut - grid.start] = False
    groups = np.where(network.monitored, grid.sensors.columns, AWOS)
    false = truth.false_alerts(found[OURS])
    for name, (test, variables) in peers.PEERS.items() if with_peers else ():
        departure, tuned = test(grid, network.stations, network.cut), f"{name}, tuned"
        covers[name] = covers[tuned] = grid.sensors.measuring(*variables) & network.monitored
        found[name] = peers.alerts(departure, failed)
        choices = []
        for rows in (groups == group for group in np.unique(groups[covers[name]])):
            # A peer may be as noisy as we were, so that catches compare.
            budget = max(tuning.false_alerts_per_year, false[rows].sum() / truth.years[rows].sum())
            choices.append(peers.tuned_alerts(departure, failed, truth, rows, budget))
        found[tuned] = pd.concat(choices)
    catches, sensors = [], []
    for name, alerts in found.items():
        about = pd.DataFrame({"detector": name, "sensor": grid.sensors.ids, "group": groups})[covers[name]]
        catches.append(truth.catches(alerts).join(about, on="row", how="inner"))
        sensors.append(about.join(pd.DataFrame({"false": truth.false_alerts(alerts), "years": truth.years})))
    ours = found[OURS].assign(healthy=truth.healthy[found[OURS]["row"], found[OURS]["raised"]])
    ours["sensor"] = np.array(grid.sensors.ids)[ours["row"]]
    return Outcome(
        pd.concat(catches), pd.concat(sensors), ours, _wet_and_dry(scored.verdicts, grid, network, truth)
    )


def _distrusted(verdicts: Verdicts, network: Network) -> pd.DataFrame:
    """An AWOS sensor yields no alerts, so the hours in which it is distrusted stand for them."""
    status = on_grid(verdicts.status, verdicts, network.grid)
    bad = np.isin(status, [STATUSES.index("suspect"), STATUSES.index("faulty")])
    return spans(bad & ~network.monitored[:, None])


def _wet_and_dry(verdicts: Verdicts, grid: Grid, network: Network, truth: Truth) -> pd.DataFrame:
    wet = np.sign(grid.values)
    guesses = {
        OURS: on_grid(verdicts.expected, verdicts, grid),
        "Majority of the nearest 5": np.floor(neighbours_median(wet, grid, network.stations, 5)),
    }
    hours = truth.healthy & grid.sensors.measuring("precip_type")[:, None] & ~np.isnan(sum(guesses.values()))
    return pd.concat(
        pd.DataFrame({"predictor": name, "wet": wet[hours] > 0, "right": (guess[hours] > 0) == wet[hours]})
        for name, guess in guesses.items()
    )
