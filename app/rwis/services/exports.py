"""CSV exports, made piece by piece so that memory does not grow with their length."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from numpy.typing import NDArray
from pydantic import Field

from rwis.detection.verdicts import STATUSES, Status, Verdicts
from rwis.errors import InputError
from rwis.services import alerts
from rwis.services.alerts import Alert, AlertFilter
from rwis.services.context import Context, Service
from rwis.services.history import Span
from rwis.services.queries import Places, VariableName
from rwis.spreadsheets import as_text
from rwis.store import sensor_lists
from rwis.store.readings import load_readings
from rwis.store.scoring import position
from rwis.store.verdicts import load_verdicts
from rwis.weather.daily import DAY
from rwis.weather.grid import HALF_HOUR, hour_of, time_of
from rwis.weather.sensors import sensor_id, take_rows
from rwis.weather.units import display
from rwis.weather.variables import Variable, variable_of

MOST_DAYS = 366
FLAGGED: list[Status] = ["suspect", "faulty"]
READING_COLUMNS = (
    "station", "variable", "time", "observed", "unit", "status", "expected", "low", "high", "model_version"
)  # fmt: skip
_ALERTS_PER_PIECE = 2000
_STATION_HOURS_PER_PIECE = 5000


class ReadingExport(Places, Span):
    """By default the last 24 hours that have verdicts."""

    variable: list[VariableName] = Field([])
    status: list[Status] = Field([])
    flagged: bool = False
    """Short for `status=suspect&status=faulty`."""


def csv_lines(rows: Iterable[Iterable[object]]) -> bytes:
    """Rows as CSV, with no text that a spreadsheet would run."""
    text = io.StringIO()
    csv.writer(text).writerows(map(_cell, row) for row in rows)
    return text.getvalue().encode()


def export_alerts(service: Service, query: AlertFilter) -> Iterator[bytes]:
    """Newest first. A byte-order mark makes Excel read the reasons' degree signs as UTF-8."""
    start, before = "\ufeff".encode() + csv_lines([Alert.model_fields]), None
    while True:
        with service.read(query) as context:
            rows = alerts.matching(context, query, _ALERTS_PER_PIECE, before_id=before)
        yield start + csv_lines(dict(alerts.shown(context, row)).values() for row in rows)
        if len(rows) < _ALERTS_PER_PIECE:
            return
        start, before = b"", rows[-1]["id"]


def export_readings(service: Service, query: ReadingExport) -> Iterator[bytes]:
    """Every stored reading, one sensor a row and in order of time, with the verdict of its hour."""
    with service.read(query) as context:
        start, stop = query.hours(context, position(context.connection).stop or context.hour + 1, 24)
        found = sensor_lists.find_stations(context.connection, query.selection("variable", "status"))
    if stop - start > MOST_DAYS * 24 + 1:
        raise InputError(f"One export covers at most {MOST_DAYS} days.")
    yield csv_lines([READING_COLUMNS])
    stations = [row["id"] for row in found]
    step = max(1, _STATION_HOURS_PER_PIECE // max(len(stations), 1))
    loaded_until = start
    for first in range(start, stop if stations else start, step):
        last = min(first + step, stop)
        since, until = (time_of(hour) - HALF_HOUR + timedelta(microseconds=1) for hour in (first, last))
        with service.read(query) as context:
            readings = load_readings(context.connection, since, until, stations)
            if readings.empty:
                continue
            # Verdicts are packed by the day, so fewer hours would cost as much.
            if last > loaded_until:
                loaded_until = min(first + max(step, DAY), stop)
                verdicts, versions = load_verdicts(context.connection, stations, first, loaded_until)
        yield _judged(context, query, readings, verdicts, versions)


def _cell(value: object) -> object:
    if isinstance(value, datetime):
        return value.isoformat(timespec="seconds")
    return as_text(value) if isinstance(value, str) else value


def _judged(
    context: Context,
    query: ReadingExport,
    readings: pd.DataFrame,
    verdicts: Verdicts,
    versions: NDArray[np.int32],
) -> bytes:
    station, names = pd.factorize(readings["station"])
    moment, times = pd.factorize(readings["time"], sort=True)
    instants = list(pd.DatetimeIndex(times).to_pydatetime())
    hours = np.array([hour_of(time) - verdicts.start for time in instants])[moment]
    station_texts = pa.array([as_text(name) for name in names])
    time_texts = pa.array([context.time(time).isoformat() for time in instants])
    wanted = [
        STATUSES.index(name) for name in [*query.status, *(FLAGGED if query.flagged else ())] or STATUSES
    ]
    parts, order = [], []
    for column in readings.columns:
        variable = variable_of(column)
        if variable is None or variable.name not in (query.variable or [variable.name]):
            continue
        sensors = verdicts.sensors.rows(sensor_id(name, column) for name in names)
        arrays: Sequence[NDArray[Any]] = (
            verdicts.status,
            versions,
            verdicts.expected,
            verdicts.low,
            verdicts.high,
        )
        status, version, expected, low, high = (take_rows(array, sensors)[station, hours] for array in arrays)
        status = np.nan_to_num(status, nan=STATUSES.index("unchecked")).astype(np.int8)
        rows = np.flatnonzero(readings[column].notna().to_numpy() & np.isin(status, wanted))
        observed = readings[column].iloc[rows]
        cells = (
            station_texts.take(station[rows]),
            pa.repeat(column, len(rows)),
            time_texts.take(moment[rows]),
            pa.array(observed, pa.string())
            if variable.classes
            else _values(context, variable, observed.to_numpy()),
            pa.repeat(display(variable, context.units).unit, len(rows)),
            pa.array(STATUSES).take(status[rows]),
            *(_values(context, variable, numbers[rows]) for numbers in (expected, low, high)),
            pa.array(np.nan_to_num(version[rows]).astype(np.int32), mask=~(version[rows] > 0)),
        )
        parts.append(pa.table(cells, READING_COLUMNS))
        order.append(moment[rows] * len(names) + station[rows])
    text = io.BytesIO()
    if parts:
        table = pa.concat_tables(parts).take(np.argsort(np.concatenate(order), kind="stable"))
        pyarrow.csv.write_csv(table, text, pyarrow.csv.WriteOptions(include_header=False, eol="\r\n"))
    return text.getvalue()


def _values(context: Context, variable: Variable, metric: NDArray[Any]) -> pa.Array:
    """As text, since one column holds the numbers of some variables and the categories of others."""
    if variable.classes:
        return pa.array(variable.classes).take(pa.array(metric, from_pandas=True).cast(pa.int8()))
    shown = display(variable, context.units)
    rounded = np.round(metric.astype(np.float64) * shown.factor + shown.zero, shown.decimals + 2) + 0.0
    return pa.array(rounded, from_pandas=True).cast(pa.string())
