"""Runs the field trial of ../shared/trial through `rwis check`, and prints the pooled figures as Markdown.

python -m benchmarks.field [--only south-winter lithuania ...] [--seeds 1 2 3] [--jobs 1]
"""

import argparse
import json
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.trial import SHARED, check, python

TRIAL = SHARED / "trial/field.py"
CASES = {
    "south-winter": ("brazil-south", "2022-04-01", "2023-05-01", "2023-08-01"),
    "south-summer": ("brazil-south", "2022-10-01", "2023-11-01", "2024-02-01"),
    "lithuania": ("lithuania", "2021-01-01", "2021-12-01", "2022-03-01"),
    "south-slow": ("brazil-south", "2022-01-01", "2023-04-01", "2024-04-01", "--slow"),
    "south-short-slow": ("brazil-south", "2023-01-01", "2023-04-01", "2024-04-01", "--slow"),
    "south-thinned": ("brazil-south", "2021-01-01", "2021-08-01", "2021-11-01", "--keep", "0.5"),
}


def trial(case, seed):
    data, since, train_until, until, *more = CASES[case]
    with tempfile.TemporaryDirectory() as folder:
        work, span = Path(folder), ("--since", since, "--train-until", train_until, "--until", until)
        python(TRIAL, "make", SHARED / "data" / data, work, *span, *more, "--seed", seed)
        check(
            work / "readings.parquet", work / "stations.csv", train_until, work / "out", "--format", "parquet"
        )
        figures = json.loads(python(TRIAL, "score", work, work / "out"))
    print(case, seed, json.dumps(figures), file=sys.stderr, flush=True)
    return pd.json_normalize(figures).assign(case=case)


def pooled(runs):
    """Each seed counts as much as it has faults."""
    weights = runs.notna().mul(runs["faults"], axis=0)
    return (runs * weights).sum() / weights.sum().replace(0, np.nan)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3])
    parser.add_argument("--jobs", type=int, default=1, help="runs side by side")
    options = parser.parse_args()
    with ThreadPoolExecutor(options.jobs) as pool:
        runs = [pool.submit(trial, case, seed) for case in options.only for seed in options.seeds]
    figures = pd.concat(run.result() for run in runs).groupby("case", sort=False).apply(pooled).T
    print(f"\n| Figure | {' | '.join(figures)} |\n|---|{'---|' * figures.shape[1]}")
    for name, row in figures.iterrows():
        print(f"| {name} | {' | '.join('' if np.isnan(value) else f'{value:.3f}' for value in row)} |")


if __name__ == "__main__":
    main()
