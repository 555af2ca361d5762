"""Seed faults into real and simulated networks, and print how each detector does."""

import argparse
import sys
import time
from collections.abc import Callable
from dataclasses import fields
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from rwis.evaluation.faults import Fault
from rwis.evaluation.simulation import COLUMNS, Terrain

from benchmarks.detection import plans, tables
from benchmarks.detection.networks import real, simulated
from benchmarks.detection.trials import Outcome, run

REAL = {"winter": datetime(2021, 12, 1, tzinfo=UTC), "spring": datetime(2022, 3, 1, tzinfo=UTC)}
_LEVELS = ("air_temp", "dew_point", "humidity", "pressure", "road_temp", "road_temp_2")
SIMULATED: dict[str, tuple[Terrain, float, datetime, tuple[str, ...]]] = {
    "plains": ("plains", 22, datetime(2025, 3, 15, tzinfo=UTC), COLUMNS),
    "mountains": (
        "mountains",
        50,
        datetime(2025, 1, 15, tzinfo=UTC),
        (*_LEVELS, "wind_speed", "precip_type"),
    ),
}
PARTS = [*REAL, *SIMULATED, "smallest"]


def pooled(outcomes: list[Outcome]) -> Outcome:
    parts = ([getattr(outcome, item.name) for outcome in outcomes] for item in fields(Outcome))
    return Outcome(*(pd.concat(part, ignore_index=True) for part in parts))


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.detection", description=__doc__)
    parser.add_argument(
        "--data", type=Path, default=Path("../shared/data/lithuania"), help="the real readings"
    )
    parser.add_argument("--seeds", type=int, nargs="+", default=[1], help="runs to pool (default: 1)")
    parser.add_argument("--only", choices=PARTS, nargs="+", default=PARTS)
    parser.add_argument("--out", type=Path, help="a folder for every fault, sensor and alert, as CSV")
    options = parser.parse_args()
    has_real = (options.data / "hourly.parquet").exists()
    if not has_real:
        print(f"No real readings in {options.data}: running the simulated networks only.", file=sys.stderr)
    season = cache(lambda name: real(options.data, REAL[name]))

    def trial(name: str, plan: Callable[..., list[Fault]]) -> Outcome:
        outcomes = []
        for seed in options.seeds:
            print(f"{name}, {plan.__name__} faults, seed {seed}", file=sys.stderr)
            if name in REAL:
                network = season(name)
            else:
                terrain, spacing_km, end, columns = SIMULATED[name]
                network = simulated(
                    terrain, spacing_km, end, seed, _LEVELS if plan is plans.ladder else columns
                )
            faults = plan(network, np.random.default_rng([seed, PARTS.index(name)]))
            outcomes.append(run(network, faults, seed, with_peers=plan is plans.mixed))
        outcome = pooled(outcomes)
        if options.out:
            options.out.mkdir(parents=True, exist_ok=True)
            for part in ("faults", "sensors", "alerts"):
                getattr(outcome, part).to_csv(options.out / f"{name}-{plan.__name__}-{part}.csv", index=False)
        return outcome

    seasons = {name: trial(name, plans.mixed) for name in REAL if has_real and name in options.only}
    for name, outcome in seasons.items():
        print(tables.markdown(f"Real readings, {name}", tables.by_variable(outcome)))
    if seasons:
        both = pooled(list(seasons.values()))
        print(tables.markdown("Real readings, by fault shape", tables.by_shape(both)))
        print(tables.markdown("Real readings, expected precipitation", tables.wet_and_dry(both)))
    for name in SIMULATED:
        if name in options.only:
            print(tables.markdown(f"Simulated {name}", tables.by_variable(trial(name, plans.mixed))))
    if "smallest" in options.only:
        if has_real:
            print(
                tables.markdown("Smallest bias, real winter", tables.smallest(trial("winter", plans.ladder)))
            )
        print(
            tables.markdown("Smallest bias, simulated plains", tables.smallest(trial("plains", plans.ladder)))
        )
    print(f"{time.process_time():.0f} s of CPU", file=sys.stderr)


if __name__ == "__main__":
    main()
