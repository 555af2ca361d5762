"""Readings and stations from files."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from rwis.sources.batch import Batch, prefixed
from rwis.weather.stations import station_table


def read_readings(
    path: Path, mapping: Path | None = None, zone: str | None = None, prefix: str | None = None
) -> Iterator[Batch]:
    table = _read(path, prefix)
    table["time"] = pd.to_datetime(table["time"], utc=True).dt.as_unit("us")
    yield Batch(table)


def read_stations(path: Path, mapping: Path | None = None, prefix: str | None = None) -> pd.DataFrame:
    return station_table(_read(path, prefix))


def _read(path: Path, prefix: str | None) -> pd.DataFrame:
    table = (
        pd.read_parquet(path) if path.suffix == ".parquet" else pd.read_csv(path, dtype={"station": "str"})
    )
    return table.assign(station=prefixed(table["station"], prefix))
