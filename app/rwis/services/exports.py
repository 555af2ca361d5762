"""CSV exports, made piece by piece so that memory does not grow with their length."""

import csv
import io
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
from numpy.typing import NDArray
from pydantic import Field

from rwis.detection.flags.codes import FLAGS, Flag, flags_of
from rwis.detection.flags.listing import EXPECTED_HOURS, Listing, flag_names
from rwis.detection.verdicts import STATUSES, Status, Verdicts
from rwis.errors import InputError
from rwis.services import alerts
from rwis.services.alerts import Alert, AlertFilter
from rwis.services.context import Context, Service
from rwis.services.history import Span
from rwis.services.queries import Places, VariableName
from rwis.spreadsheets import as_text
from rwis.store import sensor_lists
from rwis.store.flags import load_flagged
from rwis.store.scoring import position
from rwis.store.verdicts import load_verdicts
from rwis.weather.daily import DAY
from rwis.weather.grid import hour_opens, hours_of, instant_of
from rwis.weather.sensors import Floats, Rows
from rwis.weather.units import display
from rwis.weather.variables import VARIABLES

MOST_DAYS = 366
FLAGGED: list[Status] = ["suspect", "faulty"]
READING_COLUMNS = (
    "station", "variable", "time", "observed", "unit", "status", "expected", "low", "high", "model_version",
    "flag", "failed", "best",
)  # fmt: skip
_ALERTS_PER_PIECE = 2000
_STATION_HOURS_PER_PIECE = 5000


class ReadingExport(Places, Span):
    """By default the last 24 hours that have verdicts."""

    variable: list[VariableName] = Field([])
    status: list[Status] = Field([])
    flag: list[Flag] = Field([])
    flagged: bool = False
    """Keeps `suspect` and `bad` readings, and all those of `suspect` and `faulty` hours."""


def csv_lines(rows: Iterable[Iterable[object]]) -> bytes:
    """Rows as CSV, with no text that a spreadsheet would run."""
    text = io.StringIO()
    csv.writer(text).writerows(map(_cell, row) for row in rows)
    return text.getvalue().encode()


def csv_columns(columns: Mapping[str, Sequence[Any]], typed: Collection[str]) -> bytes:
    """`csv_lines` with a header, for many rows. Only the `typed` columns may hold users' text or times."""
    text = io.StringIO()
    cells = (map(cache(_cell), values) if name in typed else values for name, values in columns.items())
    csv.writer(text).writerows([columns, *zip(*cells, strict=True)])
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
    """Every stored reading, one sensor a row and in order of time, with its hour's verdict and its flag."""
    with service.read(query) as context:
        start, stop = query.hours(context, position(context.connection).stop or context.hour + 1, 24)
        found = sensor_lists.find_stations(context.connection, query.selection("variable", "status", "flag"))
    if stop - start > MOST_DAYS * 24 + 1:
        raise InputError(f"One export covers at most {MOST_DAYS} days.")
    yield csv_lines([READING_COLUMNS])
    stations = [row["id"] for row in found]
    step = max(1, _STATION_HOURS_PER_PIECE // max(len(stations), 1))
    loaded_until = start
    for first in range(start, stop if stations else start, step):
        last = min(first + step, stop)
        since, until = (instant_of(hour_opens(hour)) for hour in (first, last))
        with service.read(query) as context:
            readings = load_flagged(context.connection, since, until, stations).listing()
            if not len(readings.time):
                continue
            # Verdicts are packed by the day, so fewer hours would cost as much.
            if last > loaded_until:
                loaded_until = min(first + max(step, DAY), stop)
                hours = first - EXPECTED_HOURS, loaded_until
                verdicts, versions = load_verdicts(context.connection, stations, *hours)
        yield _judged(context, query, readings, verdicts, versions)


def _cell(value: object) -> object:
    if isinstance(value, datetime):
        return value.isoformat(timespec="seconds")
    return as_text(value) if isinstance(value, str) else value


def _judged(
    context: Context, query: ReadingExport, readings: Listing, verdicts: Verdicts, versions: NDArray[np.int32]
) -> bytes:
    sensors = readings.sensors
    scored = verdicts.sensors.rows(sensors.ids)

    def of_hour(array: NDArray[Any], unknown: float) -> NDArray[Any]:
        found, rows = np.full(len(readings.time), unknown, array.dtype), scored[readings.sensor] >= 0
        found[rows] = array[scored[readings.sensor[rows]], hours_of(readings.time[rows]) - verdicts.start]
        return found

    status = of_hour(verdicts.status, STATUSES.index("unchecked"))
    statuses = [*query.status, *(FLAGGED if query.flagged else ())] or STATUSES
    wanted = np.isin(status, [STATUSES.index(name) for name in statuses]) | (readings.flagged & query.flagged)
    wanted &= np.isin(flags_of(readings.code), [FLAGS.index(name) for name in query.flag or FLAGS])
    rows = np.flatnonzero(wanted & sensors.measuring(*(query.variable or VARIABLES))[readings.sensor])
    by_name = np.argsort(np.argsort(sensors.stations, kind="stable"))
    rows = rows[np.lexsort((by_name[readings.sensor[rows]], readings.time[rows]))]
    readings, status = readings[rows], status[rows]

    times, moment = np.unique(readings.time, return_inverse=True)
    variables, version = sensors.variable_codes[readings.sensor], of_hour(versions, 0)
    hourly = (of_hour(array, np.nan) for array in (verdicts.expected, verdicts.low, verdicts.high))
    cells = (
        pa.array([as_text(name) for name in sensors.stations]).take(readings.sensor),
        pa.array(sensors.columns).take(readings.sensor),
        pa.array([context.time(instant_of(time)).isoformat() for time in times], pa.string()).take(moment),
        _values(context, variables, readings.observed),
        pa.array([display(variable, context.units).unit for variable in VARIABLES.values()]).take(variables),
        pa.array(STATUSES).take(status),
        *(_values(context, variables, numbers) for numbers in hourly),
        pa.array(version, mask=version == 0),
        flag_names(readings.code),
        readings.failed(),
        _values(context, variables, readings.best(verdicts)),
    )
    text = io.BytesIO()
    options = pyarrow.csv.WriteOptions(include_header=False, eol="\r\n")
    pyarrow.csv.write_csv(pa.table(cells, READING_COLUMNS), text, options)
    return text.getvalue()


def _values(context: Context, variables: Rows, metric: Floats) -> pa.Array:
    """As text, since one column holds the numbers of some variables and the categories of others."""
    parts, order = [], []
    for code, variable in enumerate(VARIABLES.values()):
        order.append(rows := np.flatnonzero(variables == code))
        if variable.classes:
            places = pa.array(metric[rows], from_pandas=True).cast(pa.int8())
            parts.append(pa.array(variable.classes).take(places))
        else:
            parts.append(
                pa.array(context.numbers(variable, metric[rows], 2), from_pandas=True).cast(pa.string())
            )
    return pa.concat_arrays(parts).take(np.argsort(np.concatenate(order), kind="stable"))
