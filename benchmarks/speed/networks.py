"""The networks as files: the real one at 120 stations, and simulated ones at any other size."""

from datetime import UTC, datetime, timedelta

import pandas as pd
import pyarrow as pa
import pyarrow.csv
from rwis.evaluation.simulation import TEN_COLUMNS, simulate

from benchmarks.trial import DATA

REAL = 120
TRAINED_UNTIL = datetime(2021, 12, 1, tzinfo=UTC)
HISTORY = timedelta(days=60)
AHEAD = timedelta(days=7)
"""Readings after the training. Each run of the part `score` uses up a day of them."""


def network(size, history=HISTORY, ahead=AHEAD, always_simulated=False):
    """The readings, oldest first, and the stations."""
    start, stop = TRAINED_UNTIL - history, TRAINED_UNTIL + ahead
    if size != REAL or always_simulated:
        hour = timedelta(hours=1)
        simulated = simulate(size, (stop - start) // hour, stop - hour, columns=TEN_COLUMNS, awos_share=0)
        return simulated.readings, simulated.stations
    readings = pd.read_parquet(DATA / "hourly.parquet").query("@start <= time < @stop")
    return readings.sort_values(["time", "station"]), pd.read_csv(DATA / "stations.csv")


def write_files(folder, readings, stations):
    """Returns the arguments that name the files to a command."""
    folder.mkdir(parents=True, exist_ok=True)
    codes, times = pd.factorize(readings["time"])
    table = readings.assign(time=times.strftime("%Y-%m-%dT%H:%M:%SZ").array.take(codes))
    plain = pyarrow.csv.WriteOptions(quoting_style="none")
    pyarrow.csv.write_csv(pa.Table.from_pandas(table, preserve_index=False), folder / "readings.csv", plain)
    stations.to_csv(folder / "stations.csv", index=False)
    return file_arguments(folder)


def file_arguments(folder):
    return folder / "readings.csv", "--stations", folder / "stations.csv"
