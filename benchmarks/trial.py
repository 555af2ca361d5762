"""Runs the fault trial of ../shared/trial through `rwis check`, and prints the means as Markdown.

python -m benchmarks.trial [--only winter spring sparse short real] [--seeds 1 2 3] [--jobs 1]
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd

SHARED = Path(__file__).resolve().parents[2] / "shared"
DATA, TRIAL = SHARED / "data/lithuania", SHARED / "trial/trial.py"
WINTER = ["--train-until", "2021-12-01", "--until", "2022-02-01"]
SPRING = ["--train-until", "2022-03-01", "--until", "2022-05-01"]
CASES = {
    "winter": WINTER,
    "spring": SPRING,
    "sparse": [*SPRING, "--keep", "0.33"],
    "short": [*WINTER, "--since", "2021-10-20"],
}


def python(*arguments):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def check(readings, stations, train_until, out, *options):
    began = time.perf_counter()
    files = readings, "--stations", stations, "--out", out
    python("-m", "rwis", "check", *files, "--train-until", train_until, *options)
    return time.perf_counter() - began


def trial(case, seed):
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        python(TRIAL, "make", DATA, work, *CASES[case], "--seed", seed)
        seconds = check(work / "readings.csv", work / "stations.csv", CASES[case][1], work / "result")
        figures = json.loads(python(TRIAL, "score", work, work / "result")) | {"seconds": seconds}
    print(case, seed, json.dumps(figures), file=sys.stderr, flush=True)
    return pd.json_normalize(figures).assign(case=case)


def real_faults():
    """Each known real fault beside the alerts that were open during it, with nothing seeded."""
    with tempfile.TemporaryDirectory() as folder:
        check(DATA / "hourly.parquet", DATA / "stations.csv", "2021-12-01", folder)
        alerts = (
            pd.read_csv(Path(folder) / "alerts.csv").query("kind != 'silent'").fillna({"cleared_at": "open"})
        )
    pairs = pd.read_csv(DATA / "real-faults.csv").merge(alerts, how="left")
    print("| Sensor | From | To | Alerts during it |\n|---|---|---|---|")
    for (station, variable, first, last), rows in pairs.groupby(
        ["station", "variable", "from", "to"], sort=False
    ):
        rows = rows[(rows.raised_at.str[:10] <= last) & (rows.cleared_at >= first)]
        said = "; ".join(
            f"{row.kind}, {row.raised_at[:10]} to {row.cleared_at[:10]}" for row in rows.itertuples()
        )
        print(f"| {station}.{variable} | {first} | {last} | {said or 'none'} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=[*CASES, "real"], default=[*CASES, "real"])
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3])
    parser.add_argument("--jobs", type=int, default=1, help="runs side by side; only 1 gives true times")
    options = parser.parse_args()
    cases = [case for case in CASES if case in options.only]
    with ThreadPoolExecutor(options.jobs) as pool:
        runs = [pool.submit(trial, case, seed) for case in cases for seed in options.seeds]
        real = pool.submit(real_faults) if "real" in options.only else None
    if real:
        real.result()
    if runs:
        means = pd.concat(run.result() for run in runs).groupby("case", sort=False).mean().T
        print(f"\n| Figure | {' | '.join(cases)} |\n|---|{'---|' * len(cases)}")
        for name, row in means.iterrows():
            print(f"| {name} | {' | '.join(f'{value:.3f}' for value in row)} |")


if __name__ == "__main__":
    main()
