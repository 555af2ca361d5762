"""The networks that faults are seeded into, and the hours in them that were healthy to begin with."""

from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pandas as pd
from rwis.evaluation.simulation import Terrain, simulate
from rwis.weather.grid import Grid, hour_of, hourly_grid, possible
from rwis.weather.neighbours import nearest, places
from rwis.weather.sensors import Floats, Mask, Sensors, sensor_id, take_rows
from rwis.weather.stations import station_table

HISTORY_HOURS, SCORED_HOURS = 61 * 24, 56 * 24
_MARGIN_HOURS = 48


@dataclass(frozen=True)
class Network:
    stations: pd.DataFrame
    grid: Grid
    cut: int
    """The first scored hour."""
    doubtful: Mask
    """By sensor and hour: looks faulty before any seeding, so is neither seeded nor scored."""

    @property
    def monitored(self) -> Mask:
        return np.isin(self.grid.sensors.stations, self.stations["station"][self.stations["kind"] == "rwis"])


def real(folder: Path, first_scored: datetime) -> Network:
    cut = hour_of(first_scored)
    grid = hourly_grid(pd.read_parquet(folder / "hourly.parquet"), cut - HISTORY_HOURS, cut + SCORED_HOURS)
    stations = station_table(pd.read_csv(folder / "stations.csv"))
    doubtful = _gross_errors(grid, stations)
    for station, column, *days, _ in pd.read_csv(folder / "real-faults.csv").itertuples(index=False):
        first, last = (hour_of(datetime.fromisoformat(day).replace(tzinfo=UTC)) - grid.start for day in days)
        rows = grid.sensors.rows([sensor_id(station, column)])
        doubtful[rows[rows >= 0], max(first, 0) : max(last + 24, 0)] = True
    around = pd.DataFrame(doubtful.T).rolling(2 * _MARGIN_HOURS + 1, center=True, min_periods=1).max()
    return Network(stations, grid, cut, around.to_numpy(bool).T)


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


def neighbours_median(values: Floats, grid: Grid, stations: pd.DataFrame, count: int) -> Floats:
    """The median of the nearest sensors that report; for a yes-or-no value, their majority vote."""
    others = nearest(grid.sensors, places(grid.sensors, stations), count)
    return np.array([pd.DataFrame(take_rows(values, rows)).median() for rows in others], np.float32)


def _gross_errors(grid: Grid, stations: pd.DataFrame) -> Mask:
    """Hours that are plainly wrong in hindsight, by rules that share nothing with any detector here.

    They are impossible, in a day that is 4 tolerances off the neighbours' median or does not move at
    all, or in a week when a vane is mostly 60° off, or rain or fog shows in half of the hours when
    the neighbours had none.
    """
    sensors, values = grid.sensors, possible(grid.values, grid.sensors)
    usual = neighbours_median(values, grid, stations, 7)
    day = pd.DataFrame(values.T).rolling(24, center=True, min_periods=12)
    flat = (day.max() == day.min()).to_numpy().T & ~np.isnan(sensors.fact("stuck_hours"))[:, None]
    miss = (
        pd.DataFrame(np.abs(values - usual).T).rolling(24, center=True, min_periods=12).median().to_numpy().T
    )
    far = (miss > 4 * sensors.fact("tolerance")[:, None]) & sensors.compared_by("level", "speed")[:, None]
    clear = np.nan_to_num(sensors.fact("ceiling"))[:, None]
    alone = pd.DataFrame(np.where((usual == clear) & ~np.isnan(values), values != clear, np.nan).T)
    phantom = alone.rolling(168, center=True, min_periods=24).mean().to_numpy().T >= 0.5
    wrong: Mask = (
        flat | far | phantom & sensors.measuring("precip_type", "precip_rate", "visibility")[:, None]
    )
    vanes = np.flatnonzero(sensors.compared_by("angle"))
    angles = Grid(Sensors(sensors.ids[row] for row in vanes), grid.start, np.radians(values[vanes]))
    east, north = (neighbours_median(part(angles.values), angles, stations, 7) for part in (np.sin, np.cos))
    agreement = pd.DataFrame(np.cos(angles.values - np.arctan2(east, north)).T)
    wrong[vanes] |= agreement.rolling(168, center=True, min_periods=24).median().to_numpy().T < 0.5
    for sensor, hour in grid.impossible:
        wrong[sensors.rows([sensor]), hour - grid.start] = True
    return wrong
