"""Seeds offsets of exactly each sensor's `detectable_error` into real readings, and counts those found.

python -m benchmarks.detectable
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from rwis.detection.engine import score
from rwis.detection.settings import Tuning
from rwis.detection.training.train import train
from rwis.detection.verdicts import STATUSES
from rwis.predictors.interface import WEEK
from rwis.sources.read import read_stations
from rwis.weather.grid import first_hour_from, hourly_grid

from benchmarks.trial import SHARED

STARTS = [("lithuania", "2021-12-01"), ("brazil-south", "2023-06-01"), ("brazil-south", "2023-12-01")]
WEEKS = 3
SHARE_OF_STATIONS = 0.6


def trials(name, day, rng):
    """One sensor each at most stations, in each of several weeks after a training."""
    cut, folder = pd.Timestamp(day, tz="UTC"), SHARED / "data" / name
    readings, stations = pd.read_parquet(folder / "hourly.parquet"), read_stations(folder / "stations.csv")
    around = readings.time.between(cut - pd.Timedelta(days=90), cut + pd.Timedelta(weeks=WEEKS))
    grid, start = hourly_grid(readings[around]), first_hour_from(cut)
    model = train(grid.between(grid.start, start), stations, Tuning())
    before = score(model, None, grid.between(start, start + 1), stations, Tuning())
    for _ in range(WEEKS):
        week, sensors = grid.between(before.state.stop, before.state.stop + WEEK), before.state.sensors
        sound = before.verdicts.status[:, -1] <= STATUSES.index("ok")
        usable = sound & ~np.isnan(before.detectable) & (np.isnan(week.of(sensors)).mean(axis=1) < 0.35)
        rows = rng.permutation(np.flatnonzero(usable))
        rows = rows[np.unique(sensors.station_codes[rows], return_index=True)[1]]
        rows = rows[rng.random(len(rows)) < SHARE_OF_STATIONS]
        values, ids = week.values.copy(), [sensors.ids[row] for row in rows]
        wrong = week.of(sensors)[rows] + (before.detectable[rows] * rng.choice([-1, 1], len(rows)))[:, None]
        values[week.sensors.rows(ids)] = before.state.layout.readable(wrong, rows).round(1)
        broken = score(model, before.state, replace(week, values=values), stations, Tuning())
        raised = {alert.sensor for alert in broken.alerts if alert.about_readings}
        for row, sensor in zip(rows, ids, strict=True):
            yield name, sensors.variables[row].name, before.detectable[row], sensor in raised
        before = score(model, before.state, week, stations, Tuning())


def main():
    rng = np.random.default_rng(1)
    rows = [row for name, day in STARTS for row in trials(name, day, rng)]
    table = pd.DataFrame(rows, columns=["network", "variable", "size", "found"])
    figures = {"offsets": ("size", "count"), "median size": ("size", "median"), "found": ("found", "mean")}
    print(table.groupby(["network", "variable"]).agg(**figures).round(2).to_string())
    print(f"Found {table.found.mean():.2f} of {len(table)}")


if __name__ == "__main__":
    main()
