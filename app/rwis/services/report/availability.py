"""The report that a maintenance contract is paid on."""

from codecs import BOM_UTF8
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from statistics import median
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa
from pydantic import Field

from rwis.services.context import Context
from rwis.services.exports import csv_lines
from rwis.services.queries import Described, Places, VariableName
from rwis.services.report.delivery import FROZEN, Delivery, Span, Spans, deliveries
from rwis.services.report.faults import HOLD_HOURS, REPEAT_HOURS, Fault, faults_of, wrong_side_hours
from rwis.services.report.period import HOUR, Day, Period, period_of
from rwis.store import register, sensor_lists
from rwis.store.actions import actions_since
from rwis.store.incidents.lists import Stored, find_incidents
from rwis.store.selection import Selection
from rwis.weather.grid import hour_of
from rwis.weather.instruments import LOGGER, instrument_of
from rwis.weather.variables import VARIABLES, variable_of

Grouping = Literal["district", "station", "instrument", "sensor", "variable"]
_KEYS: dict[Grouping, tuple[str, ...]] = {
    "district": ("district",),
    "station": ("district", "station", "name", "route"),
    "instrument": ("district", "station", "name", "route", "instrument"),
    "sensor": ("district", "station", "name", "route", "instrument", "variable"),
    "variable": ("variable",),
}
DEFINITIONS = {
    "Due": "One reading from each sensor at its station's own interval, from its first stored reading until "
    "the station is retired. A day's interval is the gap that the station kept up for half of that day, or "
    "else the last such. Reference stations and sensors that were never fitted are left out.",
    "Delivered": "Due readings that are stored, however late they came. Extra readings count only within "
    "their day. A gust, a freeze point or a direction in a calm may be left out of a report that came.",
    "Good": "Delivered readings that are not flagged suspect or bad, not from a sensor that a person had "
    f"found wrong, and not the repeats of a logger that was frozen for {FROZEN // HOUR} hours or more.",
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


class _Part(NamedTuple):
    station: str
    instrument: str
    column: str | None


@dataclass
class _Tally:
    deliveries: list[Delivery] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)
    wrong_side_hours: int = 0


class Report:
    """Worked out once, and then summed in any grouping."""

    def __init__(self, context: Context, query: ReportQuery) -> None:
        connection = context.connection
        self.period = period = period_of(context, query.start, query.end)
        self.worked_out_at = context.time(context.now)
        places = Selection({**query.selection("variable").any_of, "station_kind": ["rwis"]}, query.q)
        self._stations = {row["id"]: dict(row) for row in sensor_lists.find_stations(connection, places)}
        self._hours = range(period.grid_hours.start, min(period.grid_hours.stop, context.hour + 1))
        # An outage is not in any one place, and a repair is judged by the days after it.
        incidents = find_incidents(
            connection, Selection(), context.now, open_from=self._hours.start - REPEAT_HOURS
        )
        actions = actions_since(connection, ("maintenance", "retired"), self._hours.start, None)
        spans = _spans(actions, incidents)
        self.backdated = _backdated(
            context, period, [row for row in actions if row.station in self._stations]
        )

        columns = defaultdict(list)
        for sensor in register.fitted_sensors(connection, places):
            if not query.variable or sensor.variable in query.variable:
                columns[sensor.station].append(sensor.column)
        feeds = {row["source"] for row in self._stations.values()}
        peers = [row for row in sensor_lists.find_stations(connection, Selection()) if row["source"] in feeds]
        self._parts: dict[_Part, _Tally] = defaultdict(_Tally)
        for station, column, delivery in deliveries(connection, period, peers, columns, spans):
            self._parts[_Part(station, instrument_of(column), column)].deliveries.append(delivery)

        own = [one for one in incidents if one.row.station in self._stations]
        faults = [
            fault
            for fault in faults_of(context, period, own, spans.retired)
            if not query.variable or _concerns(fault, columns.get(fault.station, ()))
        ]
        for fault in faults:
            self._parts[_Part(fault.station, fault.instrument, fault.column)].faults.append(fault)
        for (station, column), count in wrong_side_hours(connection, faults, self._hours).items():
            if column in columns[station] and count:
                self._parts[_Part(station, instrument_of(column), column)].wrong_side_hours = count

    @property
    def total(self) -> Figures:
        return Figures(**self._figures(list(self._parts.values())))

    def lines(self, by: Grouping) -> list[Line]:
        """The most readings lost first; districts and variables by name."""
        groups = defaultdict(list)
        for part, tally in self._parts.items():
            variable = part.column if by == "sensor" else _variable(part.column)
            facts = {**self._stations[part.station], **part._asdict(), "variable": variable}
            groups[tuple(facts[key] for key in _KEYS[by])].append(tally)
        lines = [
            Line(**dict(zip(_KEYS[by], key, strict=True)), **self._figures(groups[key]))
            for key in sorted(groups, key=lambda key: [(text is None, text or "") for text in key])
        ]
        return sorted(lines, key=lambda line: line.good - line.due) if "station" in _KEYS[by] else lines

    def csv(self, by: Grouping) -> bytes:
        names = (*_KEYS[by], *Figures.model_fields)
        days, when = (self.period.start, self.period.end), self.worked_out_at.replace(microsecond=0)
        rows = ([*days, *(getattr(line, name) for name in names), when] for line in self.lines(by))
        return BOM_UTF8 + csv_lines([["start", "end", *names, "worked_out_at"], *rows])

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

    def _figures(self, tallies: Sequence[_Tally]) -> dict[str, Any]:
        faults = [fault for tally in tallies for fault in tally.faults]
        sums = {
            name: sum(delivery[place] for tally in tallies for delivery in tally.deliveries)
            for place, name in enumerate(Delivery._fields)
        }
        hours = self.period.grid_hours
        answers = [took for fault in faults if (took := fault.hours_to_acknowledge(hours)) is not None]
        repairs = [took for fault in faults if (took := fault.hours_to_repair(hours)) is not None]
        return {
            **sums,
            **{
                f"{name}_percent": round(100 * sums[name] / sums["due"], 2) if sums["due"] else None
                for name in ("delivered", "good")
            },
            "faults": len(faults),
            "fault_hours": sum(len(fault.hours_in(self._hours)) for fault in faults),
            "acknowledged": len(answers),
            "median_acknowledge_hours": round(median(answers), 1) if answers else None,
            "repaired": len(repairs),
            "median_repair_hours": median(repairs) if repairs else None,
            "repeat_faults": sum(fault.repeat for fault in faults),
            "wrong_side_hours": sum(tally.wrong_side_hours for tally in tallies),
        }


def _spans(actions: Sequence[sa.Row[Any]], incidents: Sequence[Stored]) -> Spans:
    def ordered(action: str) -> list[Span]:
        return [Span(row.station, row.column, row.start, row.stop) for row in actions if row.action == action]

    members = [m for one in incidents for m in one.members if not m.withdrawn and m.state != "dismissed"]
    return Spans(
        ordered("retired"),
        ordered("maintenance"),
        [
            Span(
                one.station,
                one.column if one.cause == "variable_outage" else None,
                one.started_at,
                one.cleared_at,
            )
            for one in (member.alert for member in members)
            if one.outage
        ],
        [
            Span(one.station, one.column, one.raised_at, one.cleared_at)
            for one in (member.alert for member in members if member.reported)
        ],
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


def _variable(column: str | None) -> str | None:
    variable = variable_of(column or "")
    return variable.name if variable else None
