"""`rwis check` on years of real readings: its time beside an earlier release's, and its memory.

python -m benchmarks.archive time [--released CHECKOUT]
python -m benchmarks.archive memory
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.field import CASES, TRIAL
from benchmarks.speed import timing
from benchmarks.trial import SHARED, python

DATA = SHARED / "data/brazil-south"
OURS = Path(__file__).resolve().parents[1]
ONE_YEAR = 2023


def check(code, work, readings, *options):
    files = readings, "--stations", readings.with_name("stations.csv"), "--out", work / "out"
    environment = os.environ | {"PYTHONPATH": str(code / "app")}
    return timing.run([sys.executable, "-m", "rwis", "check", *files, *options], env=environment)


def slow_year(work, released):
    _, since, train_until, until, *more = CASES["south-slow"]
    span = "--since", since, "--train-until", train_until, "--until", until
    python(TRIAL, "make", DATA, work, *span, *more, "--seed", 1)
    costs = []
    for code in filter(None, (OURS, released)):
        # The first run of an installation compiles, so a short one goes before.
        check(
            code, work, work / "readings.parquet", "--train-until", pd.Timestamp(until) - pd.Timedelta(days=2)
        )
        costs.append(check(code, work, work / "readings.parquet", "--train-until", train_until))
        print(f"{code}: {costs[-1]}", flush=True)
    if released:
        print(f"{costs[0].cpu / costs[1].cpu:.2f} of the release's processor time")


def years(work):
    readings = pd.read_parquet(DATA / "hourly.parquet")
    readings[readings["time"].dt.year == ONE_YEAR].to_parquet(work / "year.parquet", index=False)
    pd.read_csv(DATA / "stations.csv").to_csv(work / "stations.csv", index=False)
    print(f"One year: {(one := check(OURS, work, work / 'year.parquet'))}", flush=True)
    print(f"All years: {(every := check(OURS, work, DATA / 'hourly.parquet'))}")
    print(f"{every.megabytes / one.megabytes:.2f} times the memory")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["time", "memory"])
    parser.add_argument("--released", type=Path, help="a checkout of the release")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        slow_year(Path(folder), options.released) if options.what == "time" else years(Path(folder))


if __name__ == "__main__":
    main()
