"""The network over a period: how much arrived, how much was wrong, and how fast it was put right."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from operator import itemgetter
from statistics import median
from typing import Annotated, Literal

import sqlalchemy as sa
from pydantic import Field

from rwis.detection.alerts.incidents import WHOLE_STATION
from rwis.detection.verdicts import STATUSES
from rwis.errors import InputError
from rwis.services.context import Context
from rwis.services.exports import MOST_DAYS
from rwis.services.queries import Places, VariableName
from rwis.services.traces import scored_hours
from rwis.store import alert_lists, sensor_lists
from rwis.store.selection import Selection
from rwis.store.verdicts import count_statuses
from rwis.weather.grid import first_hour_from
from rwis.weather.sensors import split_id
from rwis.weather.variables import VARIABLES, variable_of

Day = Annotated[date, Field(ge=date(1971, 1, 1), le=date(2200, 1, 1))]
Grouping = Literal["sensor", "station", "variable"]
_USUAL_DAYS = 30
_FIGURES = (
    "sensors", "hours", "reported_hours", "availability_percent", "fault_hours", "silent_hours",
    "faults", "repaired", "median_repair_hours",
)  # fmt: skip


class ReportQuery(Places):
    """By default the last 30 days that have verdicts. Days are the reader's, and both ends count."""

    start: Day | None = None
    end: Day | None = None
    variable: list[VariableName] = Field([])


@dataclass
class Tally:
    """Some sensors' figures. Hours are summed over them; an incident is one fault."""

    sensors: int = 0
    hours: int = 0
    reported_hours: int = 0
    fault_hours: int = 0
    """From the onset of a confirmed fault, other than silence, to its end."""
    silent_hours: int = 0
    repairs: dict[str, int | None] = field(default_factory=dict)
    """By fault: the hours from its confirmation to its end, or None if it outlasted the period."""

    @property
    def availability_percent(self) -> float | None:
        return round(100 * self.reported_hours / self.hours, 2) if self.hours else None

    @property
    def faults(self) -> int:
        return len(self.repairs)

    @property
    def repaired(self) -> int:
        return sum(hours is not None for hours in self.repairs.values())

    @property
    def median_repair_hours(self) -> float | None:
        return (
            median(hours for hours in self.repairs.values() if hours is not None) if self.repaired else None
        )

    def add(self, other: "Tally") -> None:
        self.sensors += other.sensors
        self.hours += other.hours
        self.reported_hours += other.reported_hours
        self.fault_hours += other.fault_hours
        self.silent_hours += other.silent_hours
        for fault, hours in other.repairs.items():
            known = self.repairs.get(fault, 0)
            # A station is repaired when its last sensor is.
            self.repairs[fault] = None if hours is None or known is None else max(hours, known)


@dataclass(frozen=True)
class Offender:
    station: str
    column: str | None
    """None for failures of the whole station."""
    faults: int
    kinds: list[str]


@dataclass
class Report:
    start: date
    end: date
    total: Tally
    by_sensor: dict[str, Tally]
    by_station: dict[str, Tally]
    """The most hours lost first."""
    by_variable: dict[str, Tally]
    offenders: list[Offender]
    """What failed more than once, the most often first."""
    stations: dict[str, sa.RowMapping]


def network_report(context: Context, query: ReportQuery) -> Report:
    """Of RWIS stations. A fault is an incident that was confirmed, and neither dismissed nor withdrawn."""
    start, end, hours = _period(context, query)
    places = Selection({**query.selection("variable").any_of, "station_kind": ["rwis"]}, query.q)
    stations = {row["id"]: row for row in sensor_lists.find_stations(context.connection, places)}
    counts = count_statuses(context.connection, hours.start, hours.stop, stations)
    known = counts[list(STATUSES)].sum(axis=1)
    columns = (counts.index, known, counts["reported"], counts["silent"])
    sensors = {
        sensor: Tally(1, scored, reported, silent_hours=silent)
        for sensor, scored, reported, silent in zip(*(column.tolist() for column in columns), strict=True)
        if scored and (not query.variable or _variable(sensor) in query.variable)
    }
    faults = [
        row
        for row in alert_lists.find_alerts(
            context.connection, places, open_from=hours.start + 1, open_before=hours.stop
        )
        if row["sensor"] in sensors
        and row["confirmed_at"] is not None
        and row["state"] != "dismissed"
        and not row["withdrawn"]
    ]
    _charge(sensors, faults, hours)
    by_station = _grouped(sensors, lambda sensor: split_id(sensor)[0])
    by_variable = _grouped(sensors, _variable)
    total = Tally()
    for tally in by_variable.values():
        total.add(tally)
    return Report(
        start,
        end,
        total,
        sensors,
        dict(sorted(by_station.items(), key=lambda item: -_lost_hours(item[1]))),
        {name: by_variable[name] for name in VARIABLES if name in by_variable},
        _offenders(faults),
        stations,
    )


def report_rows(report: Report, by: Grouping) -> Iterable[list[object]]:
    """A table with its header, for a spreadsheet."""
    place = [] if by == "variable" else ["station", "name", "district", "route"]
    yield ["start", "end", *place, *([] if by == "station" else ["variable"]), *_FIGURES]
    tallies = {"sensor": report.by_sensor, "station": report.by_station, "variable": report.by_variable}[by]
    for key, tally in tallies.items():
        station, *column = split_id(key) if by == "sensor" else (key,)
        named = (
            [key]
            if by == "variable"
            else [station, *itemgetter(*place[1:])(report.stations[station]), *column]
        )
        yield [report.start, report.end, *named, *(getattr(tally, name) for name in _FIGURES)]


def _period(context: Context, query: ReportQuery) -> tuple[date, date, range]:
    scored = scored_hours(context)
    first, last = (context.time(hour).date() for hour in (scored[0], scored[-1])) if scored else (None, None)
    end = query.end or max(last or context.time(context.now).date(), query.start or date.min)
    start = query.start or max(end - timedelta(_USUAL_DAYS - 1), min(first or date.min, end))
    if start > end:
        raise InputError("The period ends before it starts.")
    if (end - start).days >= MOST_DAYS:
        raise InputError(f"One report covers at most {MOST_DAYS} days.")
    since, until = (
        first_hour_from(datetime.combine(day, time(), context.zone)) for day in (start, end + timedelta(1))
    )
    return start, end, range(max(since, scored.start), min(until, scored.stop))


def _charge(sensors: dict[str, Tally], faults: list[sa.RowMapping], hours: range) -> None:
    # An onset is an estimate, and may reach back into the sensor's fault before.
    counted: dict[str, int] = {}
    confirmed: dict[str, int] = {}
    for row in sorted(faults, key=lambda row: row["started_at"]):
        sensor, cleared = row["sensor"], row["cleared_at"]
        ended = cleared is not None and cleared <= hours.stop
        since = confirmed.setdefault(_fault(row), row["confirmed_at"])
        sensors[sensor].repairs[_fault(row)] = max(cleared - since, 0) if ended else None
        first = max(row["started_at"], counted.get(sensor, hours.start))
        stop = cleared if ended else hours.stop
        if row["kind"] != "silent" and stop > first:
            sensors[sensor].fault_hours += stop - first
            counted[sensor] = stop


def _offenders(faults: list[sa.RowMapping]) -> list[Offender]:
    kinds: dict[tuple[str, str | None], dict[str, str]] = defaultdict(dict)
    for row in faults:
        whole = row["cause"] in WHOLE_STATION
        column = None if whole else split_id(row["sensor"])[1]
        kinds[row["station"], column][f"{_fault(row)} {row['raised_at']}"] = row["kind"]
    found = [
        Offender(station, column, len(own), sorted(set(own.values())))
        for (station, column), own in kinds.items()
        if len(own) > 1
    ]
    return sorted(found, key=lambda one: (-one.faults, one.station, one.column or ""))


def _grouped(sensors: dict[str, Tally], key: Callable[[str], str]) -> dict[str, Tally]:
    groups: dict[str, Tally] = defaultdict(Tally)
    for sensor, tally in sensors.items():
        groups[key(sensor)].add(tally)
    return dict(groups)


def _fault(row: sa.RowMapping) -> str:
    return str(row["incident"])


def _variable(sensor: str) -> str:
    column = split_id(sensor)[1]
    return (variable_of(column) or VARIABLES[column]).name


def _lost_hours(tally: Tally) -> int:
    return tally.fault_hours + tally.hours - tally.reported_hours
