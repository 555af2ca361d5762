"""The benchmark's real and simulated networks."""

from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pandas as pd
from rwis.evaluation.simulation import Terrain, simulate
from rwis.evaluation.trial.network import Network, gross_errors, with_margin
from rwis.weather.grid import hour_of, hourly_grid
from rwis.weather.sensors import sensor_id
from rwis.weather.stations import station_table

HISTORY_HOURS, SCORED_HOURS = 61 * 24, 56 * 24


def real(folder: Path, first_scored: datetime) -> Network:
    cut = hour_of(first_scored)
    grid = hourly_grid(pd.read_parquet(folder / "hourly.parquet"), cut - HISTORY_HOURS, cut + SCORED_HOURS)
    stations = station_table(pd.read_csv(folder / "stations.csv"))
    doubtful = gross_errors(grid, stations)
    for station, column, *days, _ in pd.read_csv(folder / "real-faults.csv").itertuples(index=False):
        first, last = (hour_of(datetime.fromisoformat(day).replace(tzinfo=UTC)) - grid.start for day in days)
        rows = grid.sensors.rows([sensor_id(station, column)])
        doubtful[rows[rows >= 0], max(first, 0) : max(last + 24, 0)] = True
    return Network(stations, grid, cut, with_margin(doubtful))


def simulated(
    terrain: Terrain, spacing_km: float, end: datetime, seed: int, columns: tuple[str, ...]
) -> Network:
    made = simulate(
        48,
        HISTORY_HOURS + SCORED_HOURS,
        end,
        seed,
        False,
        terrain=terrain,
        spacing_km=spacing_km,
        columns=columns,
        awos_share=0.2,
    )
    return Network(
        made.stations, made.grid, made.grid.start + HISTORY_HOURS, np.zeros(made.grid.values.shape, bool)
    )
