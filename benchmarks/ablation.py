"""What each of the three predictors adds: real readings with seeded faults, scored with and without it.

python -m benchmarks.ablation [--only winter spring] [--seeds 2]
"""

import argparse
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from rwis.detection.engine import score
from rwis.detection.scoring import Scoring
from rwis.detection.settings import Tuning
from rwis.detection.training.train import train
from rwis.evaluation.faults import seed_faults
from rwis.evaluation.trial.scoring import Truth, alert_table

from benchmarks.detection import plans
from benchmarks.detection.__main__ import REAL
from benchmarks.detection.networks import real

VOTES = {
    "regression": ["regression"],
    "classifier": ["classification", "wet"],
    "HMM": ["hmm", "hmm_value"],
}
SILENCED = {
    "All three": [],
    **{f"No {name}": votes for name, votes in VOTES.items()},
    "None": [vote for votes in VOTES.values() for vote in votes],
}


def without(votes):
    """Blanks these votes before any check sees them."""
    described = Scoring._hour

    def blanked(scoring, *arguments):
        now = described(scoring, *arguments)
        for name in votes:
            getattr(scoring.scene.votes, name)[:, now.offset] = np.nan
        return now

    return patch.object(Scoring, "_hour", blanked)


def outcomes(network, seed):
    faults = plans.mixed(network, np.random.default_rng(seed))
    grid = seed_faults(network.grid, faults, seed)
    truth = Truth.of(network, grid, faults)
    model = train(grid.between(grid.start, network.cut), network.stations, Tuning())
    for name, votes in SILENCED.items():
        with without(votes):
            alerts = score(
                model, None, grid.between(network.cut, grid.stop), network.stations, Tuning()
            ).alerts
        table = alert_table(alerts, grid)
        found = truth.catches(table)
        yield {
            "Predictors": name,
            "Faults": len(found),
            "Caught": found["caught"].sum(),
            "Within 24 hours": (found["raised"] - found["start"] < 24).sum(),
            "Days unreported": (found["raised"].fillna(found["stop"]) - found["start"]).sum() / 24,
            "Confirmed": truth.catches(table[table["confirmed"] > 0])["caught"].sum(),
            "False alerts": truth.false_alerts(table).sum(),
            "Sensor-years": truth.years.sum(),
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data/lithuania"))
    parser.add_argument("--only", nargs="+", choices=REAL, default=list(REAL))
    parser.add_argument("--seeds", nargs="+", type=int, default=[2])
    options = parser.parse_args()
    networks = [real(options.data, REAL[season]) for season in options.only]
    rows = [row for network in networks for seed in options.seeds for row in outcomes(network, seed)]
    totals = pd.DataFrame(rows).groupby("Predictors", sort=False).sum().round().astype(int).reset_index()
    for line in (totals.columns, ["---"] * totals.shape[1], *totals.to_numpy()):
        print(f"| {' | '.join(map(str, line))} |")


if __name__ == "__main__":
    main()
