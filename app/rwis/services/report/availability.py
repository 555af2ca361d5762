"""The report that a maintenance contract is paid on."""

from codecs import BOM_UTF8
from collections.abc import Callable, Sequence
from datetime import date, datetime
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import sqlalchemy as sa
from pydantic import Field, TypeAdapter

from rwis.services.context import Context
from rwis.services.exports import csv_columns
from rwis.services.queries import Described, Places, VariableName
from rwis.services.report.counting import FROZEN_HOURS
from rwis.services.report.delivery import FIGURES, Spans, deliveries
from rwis.services.report.faults import (
    HOLD_HOURS,
    REPEAT_HOURS,
    Fault,
    fault_table,
    faults_of,
    wrong_side_hours,
)
from rwis.services.report.period import Day, Period, period_of
from rwis.store import register, sensor_lists
from rwis.store.actions import actions_since
from rwis.store.incidents.spans import Span, outage_spans, reported_spans
from rwis.store.selection import Selection
from rwis.weather.grid import hour_of
from rwis.weather.instruments import LOGGER, instrument_of
from rwis.weather.sensors import Rows
from rwis.weather.variables import VARIABLES, variable_of

Grouping = Literal["district", "station", "instrument", "sensor", "variable"]
_KEYS: dict[Grouping, tuple[str, ...]] = {
    "district": ("district",),
    "station": ("district", "station", "name", "route"),
    "instrument": ("district", "station", "name", "route", "instrument"),
    "sensor": ("district", "station", "name", "route", "instrument", "variable"),
    "variable": ("variable",),
}
_OF_STATIONS = ("id", "number", "district", "name", "route")
DEFINITIONS = {
    "Due": "One reading from each sensor at its station's own interval, from its first stored reading until "
    "the station is retired. A day's interval is the gap that the station kept up for half of that day, or "
    "else the last such. Reference stations and sensors that were never fitted are left out.",
    "Delivered": "Due readings that are stored, however late they came. Extra readings count only within "
    "their day. A gust, a freeze point or a direction in a calm may be left out of a report that came.",
    "Good": "Delivered readings that are not flagged suspect or bad, not from a sensor that a person had "
    f"found wrong, and not the repeats of a logger that was frozen for {FROZEN_HOURS} hours or more.",
    "Apart": "Readings are not due in the hours that planned maintenance touches, the one at its end "
    "included. Nor are those missing in a feed outage: a whole hour in which under half of a feed's "
    "three or more stations reported, or an outage incident.",
    "Faults": "Confirmed incidents that lasted into the period, unless dismissed or withdrawn. A logger's "
    "fault is one. Outages and wrong station records are none. Only scored hours raise incidents. Fault "
    "hours run from the onset to the end, within the period.",
    "Time to acknowledge": "From confirmation to the first acknowledgement or repair that a person recorded: "
    "the median of those in the period.",
    "Time to repair": "From confirmation to the end of the fault, put off or not: the median of those in the "
    f"period. An end that nobody recorded counts once it has held for {HOLD_HOURS} hours, and no end counts "
    "if the fault returns or the station is retired within that time.",
    "Repeat faults": f"Faults confirmed within {REPEAT_HOURS // 24} days of a repair of the same instrument.",
    "Wrong side of freezing": "Hours of a fault in which a road sensor read above 0 °C and its expected "
    f"value was not, or the reverse, with at least {VARIABLES['road_temp'].tolerance} °C between them.",
}


class ReportQuery(Places):
    """By default the last 30 days. Days are the reader's, and both ends count."""

    start: Day | None = None
    end: Day | None = None
    variable: list[VariableName] = Field([])


class Figures(Described):
    """The report's `definitions` say how each is worked out. Readings and hours are summed over sensors."""

    due: int
    delivered: int
    good: int
    delivered_percent: float | None
    good_percent: float | None
    in_outage: int
    in_maintenance: int
    """These two are readings that stand apart, and are not among those due."""
    faults: int
    fault_hours: int
    acknowledged: int
    median_acknowledge_hours: float | None
    repaired: int
    median_repair_hours: float | None
    repeat_faults: int
    wrong_side_hours: int


class Line(Figures):
    """What a line is not grouped by is null."""

    district: str | None = None
    station: str | None = None
    name: str | None = None
    route: str | None = None
    instrument: str | None = None
    variable: str | None = None


_LINES = TypeAdapter(list[Line])
_SUMMED = (*FIGURES, "faults", "fault_hours", "repeat_faults", "wrong_side_hours")


class Backdated(Described):
    """A maintenance window that was entered after it began."""

    station: str
    variable: str | None
    start: datetime
    end: datetime | None
    created_at: datetime
    created_by: str | None
    note: str | None


class Availability(Described):
    start: date
    end: date
    readings_from: datetime
    readings_until: datetime
    """The part of the period in which readings were due: from the first stored one, and up to now."""
    worked_out_at: datetime
    total: Figures
    districts: list[Line]
    stations: list[Line]
    """The most readings lost first, as are the instruments."""
    instruments: list[Line]
    backdated_maintenance: list[Backdated]
    definitions: dict[str, str]


class Report:
    """Worked out once, and then summed in any grouping."""

    def __init__(self, context: Context, query: ReportQuery) -> None:
        connection = context.connection
        self.period = period = period_of(context, query.start, query.end)
        self.worked_out_at = context.time(context.now)
        places = Selection({**query.selection("variable").any_of, "station_kind": ["rwis"]}, query.q)
        stations = sensor_lists.station_facts(connection, places, _OF_STATIONS).to_pandas().set_index("id")
        chosen = dict(zip(stations.index.tolist(), stations.pop("number").tolist(), strict=True))
        hours = range(period.grid_hours.start, min(period.grid_hours.stop, context.hour + 1))
        actions = actions_since(connection, ("maintenance", "retired"), hours.start, None)
        spans = _spans(connection, actions, hours.start)
        self.backdated = _backdated(context, period, [row for row in actions if row.station in chosen])

        measuring = Selection({**query.selection().any_of, **places.any_of}, query.q)
        sensors = register.fitted_sensors(connection, measuring).to_pandas()
        sensors = sensors.loc[sensors["station"].isin(stations.index)]
        network = sensor_lists.station_facts(connection, Selection(), ("id", "number", "source")).to_pandas()
        delivered = deliveries(connection, period, network, sensors, spans)

        faults = faults_of(context, period, chosen, spans.retired)
        if query.variable:
            columns = sensors.groupby("station")["column"].agg(list)
            faults = [fault for fault in faults if _concerns(fault, columns.get(fault.station, ()))]
        wrong_side = wrong_side_hours(connection, faults, hours, chosen).merge(sensors)
        of_sensors = pd.concat([delivered, wrong_side])
        of_sensors["instrument"] = _each(of_sensors["column"], instrument_of)
        parts = pd.concat([of_sensors, fault_table(faults, period.grid_hours, hours)], ignore_index=True)
        self._parts = parts.join(stations, "station")

    @property
    def total(self) -> Figures:
        figures = _figures(self._parts, np.zeros(len(self._parts), np.intp), 1)
        return Figures(**{name: values[0] for name, values in figures.items()})

    def lines(self, by: Grouping) -> list[Line]:
        """The most readings lost first; districts and variables by name."""
        table = self._table(by)
        return _LINES.validate_python(
            dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)
        )

    def csv(self, by: Grouping) -> bytes:
        table, when = self._table(by), self.worked_out_at.isoformat(timespec="seconds")
        count = len(table["due"])
        start, end, stamp = ([str(text)] * count for text in (self.period.start, self.period.end, when))
        return BOM_UTF8 + csv_columns(
            {"start": start, "end": end, **table, "worked_out_at": stamp}, _KEYS[by]
        )

    def file_name(self, by: Grouping) -> str:
        return f"report-by-{by}-{self.period.start}-{self.period.end}.csv"

    def whole(self) -> Availability:
        period = self.period
        return Availability(
            start=period.start,
            end=period.end,
            readings_from=period.since.astimezone(period.zone),
            readings_until=period.until.astimezone(period.zone),
            worked_out_at=self.worked_out_at,
            total=self.total,
            districts=self.lines("district"),
            stations=self.lines("station"),
            instruments=self.lines("instrument"),
            backdated_maintenance=self.backdated,
            definitions=DEFINITIONS,
        )

    def _table(self, by: Grouping) -> dict[str, list[Any]]:
        """The lines as columns: the keys, and then the figures."""
        column, keys = self._parts["column"], list(_KEYS[by])
        parts = self._parts.assign(variable=column if by == "sensor" else _each(column, _variable))
        groups = parts.groupby(keys, dropna=False).ngroup().to_numpy().astype(np.intp)
        _, firsts = np.unique(groups, return_index=True)
        if "station" in keys:
            lost = np.bincount(groups, (parts["due"] - parts["good"]).fillna(0), len(firsts))
            order = np.argsort(-lost, kind="stable")
            groups, firsts = np.argsort(order)[groups], firsts[order]
        names = {key: _listed(parts[key].iloc[firsts]) for key in keys}
        return names | _figures(parts, groups, len(firsts))


def _figures(parts: pd.DataFrame, groups: Rows, count: int) -> dict[str, list[Any]]:
    """Each of `Figures` for each group of parts."""
    sums = {
        name: np.bincount(groups, parts[name].fillna(0), count).astype(np.int64).tolist() for name in _SUMMED
    }
    figures: dict[str, list[Any]] = dict(sums)
    for name in ("delivered", "good"):
        figures[f"{name}_percent"] = [
            round(100 * part / due, 2) if due else None
            for part, due in zip(sums[name], sums["due"], strict=True)
        ]
    for counted, name in (("acknowledged", "acknowledge_hours"), ("repaired", "repair_hours")):
        known = parts[name].notna().to_numpy()
        figures[counted] = np.bincount(groups[known], minlength=count).tolist()
        medians = parts[name][known].groupby(groups[known]).median().reindex(range(count))
        figures[f"median_{name}"] = [hours and round(hours, 1) for hours in _listed(medians)]
    return {name: figures[name] for name in Figures.model_fields}


def _listed(cells: "pd.Series[Any]") -> list[Any]:
    """With None for what is missing."""
    return list(pa.array(cells).to_pylist())


def _each(texts: "pd.Series[str]", function: Callable[[str], str | None]) -> "pd.Series[str]":
    """Few of the texts differ."""
    places, distinct = pd.factorize(texts)
    results = pd.array([function(text) for text in distinct], "str")
    return pd.Series(results.take(places, allow_fill=True), texts.index)


def _spans(connection: sa.Connection, actions: Sequence[sa.Row[Any]], since: int) -> Spans:
    def ordered(action: str) -> list[Span]:
        return [Span(row.station, row.column, row.start, row.stop) for row in actions if row.action == action]

    return Spans(
        ordered("retired"),
        ordered("maintenance"),
        outage_spans(connection, since),
        reported_spans(connection, since),
    )


def _backdated(context: Context, period: Period, actions: Sequence[sa.Row[Any]]) -> list[Backdated]:
    return [
        Backdated(
            station=row.station,
            variable=row.column,
            start=context.time(row.start),
            end=context.time(row.stop),
            created_at=context.time(row.created_at),
            created_by=row.actor,
            note=row.note,
        )
        for row in actions
        if row.action == "maintenance"
        and row.start < min(hour_of(row.created_at), period.grid_hours.stop)
        and row.stop != row.start
    ]


def _concerns(fault: Fault, columns: Sequence[str]) -> bool:
    if fault.column is None:
        return any(fault.instrument in (LOGGER, instrument_of(column)) for column in columns)
    return fault.column in columns


def _variable(column: str) -> str | None:
    variable = variable_of(column)
    return variable.name if variable else None
