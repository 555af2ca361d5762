"""The CSV files of `rwis check`. Numbers are metric and times are ISO 8601 UTC."""

import csv
from collections.abc import Sequence
from datetime import tzinfo
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from rwis.detection.causes import explain
from rwis.detection.verdicts import STATUSES, UNCHECKED, WHY, Alert, Verdicts
from rwis.progress import Progress
from rwis.spreadsheets import as_text
from rwis.weather.grid import time_of
from rwis.weather.sensors import Floats, Mask, Rows
from rwis.weather.units import UnitSystem
from rwis.weather.variables import VARIABLES

_SENSOR_HOURS_PER_WRITE = 500_000
_CLASSES = [name for variable in VARIABLES.values() for name in variable.classes]
_FIRST_CLASS = np.cumsum([0, *(len(variable.classes) for variable in VARIABLES.values())])


def write_alerts(path: Path, alerts: Sequence[Alert], units: UnitSystem, zone: tzinfo) -> None:
    times = ("started_at", "raised_at", "confirmed_at", "cleared_at")
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["station", "variable", "kind", *times, "size", "severity", "incident", "reason"])
        writer.writerows(
            [
                as_text(alert.station), alert.column, alert.kind, *(_iso(getattr(alert, name)) for name in times),
                alert.size, alert.severity, as_text(alert.incident or ""), explain(alert, units, zone),
            ]
            for alert in alerts
        )  # fmt: skip


def write_scores(path: Path, verdicts: Verdicts, progress: Progress) -> None:
    """A row for each sensor and hour that has a reading or an alert."""
    count, hours = verdicts.status.shape
    step = max(_SENSOR_HOURS_PER_WRITE // hours, 1)
    order = np.argsort(verdicts.sensors.ids)
    with path.open("wb") as file:
        for first in range(0, max(count, 1), step):
            options = pyarrow.csv.WriteOptions(include_header=first == 0, quoting_header="none")
            pyarrow.csv.write_csv(_scores(verdicts, order[first : first + step]), file, options)
            progress("Writing", min((first + step) / max(count, 1), 1))


def _scores(verdicts: Verdicts, rows: Rows) -> pa.Table:
    sensors = verdicts.sensors
    worth = ~np.isnan(verdicts.observed[rows]) | (verdicts.status[rows] != STATUSES.index("unchecked"))
    picked, hours = np.nonzero(worth | (verdicts.why[rows] == WHY["doubtful"]))
    cells, codes = (rows[picked], hours), sensors.variable_codes[rows[picked]]
    categories = _FIRST_CLASS[codes + 1] > _FIRST_CLASS[codes]

    def named(values: Floats, classed: Mask = categories) -> pa.Array:
        """Numbers, and the names of categories."""
        numbers = pa.array(values.round(2), from_pandas=True).cast(pa.string())
        places = pa.array(
            np.nan_to_num(values * classed).astype(int) + _FIRST_CLASS[codes],
            mask=~classed | np.isnan(values),
        )
        return pc.coalesce(pa.array(_CLASSES).take(places), numbers)

    return pa.table(
        {
            "station": pa.array([as_text(sensors.stations[row]) for row in rows], pa.string()).take(picked),
            "variable": pa.array([sensors.columns[row] for row in rows], pa.string()).take(picked),
            "time": pa.array([_iso(verdicts.start + hour) for hour in range(worth.shape[1])]).take(hours),
            "observed": named(verdicts.observed[cells]),
            "expected": named(verdicts.expected[cells]),
            "low": pa.array(verdicts.low[cells].round(2), from_pandas=True),
            "high": pa.array(verdicts.high[cells].round(2), from_pandas=True),
            "status": pa.array(STATUSES).take(verdicts.status[cells]),
            "unchecked_because": pa.array([name or None for name in UNCHECKED]).take(verdicts.why[cells]),
            "regression": pa.array(verdicts.regression[cells].round(2), from_pandas=True),
            **{
                name: named(getattr(verdicts, name)[cells])
                for name in ("observed_class", "classification", "hmm")
            },
        }
    )


def _iso(hour: int | None) -> str | None:
    return None if hour is None else f"{time_of(hour):%Y-%m-%dT%H:%M:%SZ}"
