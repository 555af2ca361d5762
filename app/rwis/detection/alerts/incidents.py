"""Alerts grouped into incidents: one job for one crew.

The grouping follows from the alerts as they stand at an hour, and from nothing else. So it is the same
however the hours were scored, and when an alert is renamed, it moves to the incident that now explains it.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, get_args

from rwis.detection.verdicts import Alert, Kind, Severity
from rwis.weather.instruments import LOGGER, instrument_kind, instrument_of
from rwis.weather.variables import variable_of

Family = Literal["readings", "silence", "outage", "record", "site"]
"""Faults that never share an incident: wrong readings, missing ones, many stations' missing ones, a wrong
position or height, and what a person reports of the station as a whole."""

REOPEN_HOURS = 14 * 24
"""A fault that returns this soon after its end is the same fault."""
_ECHO_HOURS = 72
"""How far the onset and the end of an alert may lie from those of the logger's fault that caused it."""
_LAST_DAY = 24
"""The alerts of one fault clear within about a day of each other."""
_SILENT = ("silent", "intermittent")
_STATION_SILENT = ("silent_station", "intermittent_station")
_FROZEN = "frozen_station"
WHOLE_STATION = (_FROZEN, *_STATION_SILENT)
_BURIED = ("pavement", "subsurface")
"""These lag by themselves when they are covered over. In air nothing lags by hours but the logger's clock."""
_NOT_FROM_A_CLOCK = ("stuck", "out_of_range", "device_error", "reported")
_LEVEL_SHIFTS = ("offset", "drift")
_SOURCES = ("air_temp", "humidity", "road_temp", "wind_speed")
"""The elements that their instrument's other readings are computed from. Temperature moves the most."""


class Subject(NamedTuple):
    """What an incident is about."""

    station: str
    """Empty for an outage."""
    instrument: str
    family: Family
    key: str = ""
    """Tells one outage from another, and one report about a site from the next."""


@dataclass(frozen=True)
class Spell:
    """One time that an incident stood open, as it looks at `hour`."""

    subject: Subject
    alerts: Sequence[Alert]
    hour: int

    @cached_property
    def raised_at(self) -> int:
        return min(alert.raised_at for alert in self.alerts)

    @cached_property
    def confirmed_at(self) -> int | None:
        return min((one.confirmed_at for one in self.alerts if one.confirmed_at is not None), default=None)

    @cached_property
    def cleared_at(self) -> int | None:
        ends = [alert.cleared_at for alert in self.alerts if alert.cleared_at is not None]
        return max(ends) if len(ends) == len(self.alerts) else None

    @property
    def last_hour(self) -> int:
        return (self.hour if self.cleared_at is None else self.cleared_at) - 1

    @cached_property
    def started_at(self) -> int:
        if self.lead.kind == "silent":
            # A sensor that speaks only in rain or wind fell quiet long before its station did.
            return max(alert.started_at for alert in self.alerts if alert.raised_at == self.raised_at)
        return min(self.lead.started_at, self.raised_at)

    @cached_property
    def standing(self) -> list[Alert]:
        """The alerts that are open; once none is, all of them."""
        return [alert for alert in self.alerts if alert.cleared_at is None] or list(self.alerts)

    @cached_property
    def lead(self) -> Alert:
        """The alert that names the fault: of those with weighty evidence, the nearest to the source."""
        last = max(_end(alert, self.hour) for alert in self.alerts)
        grace = 0
        if self.subject.family == "readings":
            # While it is open the present fault counts, and afterwards the whole of it.
            grace = _LAST_DAY if self.cleared_at is None else last - self.raised_at
        recent = [alert for alert in self.alerts if _end(alert, self.hour) >= last - grace]
        found = [alert for alert in recent if alert.kind != "reported"] or recent
        if self.subject.instrument == LOGGER and self.subject.family == "readings":
            found = [alert for alert in self.alerts if _accuses_logger(alert)] or found
        hours: dict[str, int] = defaultdict(int)
        for alert in self.alerts:
            hours[alert.sensor] += max(_end(alert, self.hour) - alert.raised_at, 1)
        longest = max(hours[alert.sensor] for alert in found)
        # A passing doubt about the temperature does not outweigh weeks of wrong humidity.
        return min(
            (
                alert
                for alert in found
                if alert.confirmed_at is not None or 2 * hours[alert.sensor] >= longest
            ),
            key=lambda alert: (_source_rank(alert), -_end(alert, self.hour), alert.raised_at, alert.sensor),
        )

    @property
    def kind(self) -> Kind:
        return self.lead.kind

    @property
    def column(self) -> str | None:
        """The element at fault. A logger has none, and a person's report need not name one."""
        named = self.subject.instrument != LOGGER and variable_of(self.lead.column)
        return self.lead.column if named else None

    @property
    def status(self) -> Literal["suspect", "silent", "faulty"]:
        return "silent" if self.kind in _SILENT else "suspect" if self.confirmed_at is None else "faulty"

    @property
    def queue(self) -> Literal["outage", "truck", "desk", "look"] | None:
        """Whose turn it is while it stands open, unless a person has set it aside."""
        if self.cleared_at is not None:
            return None
        if self.subject.family in ("outage", "record"):
            return "outage" if self.subject.family == "outage" else "desk"
        return "look" if self.confirmed_at is None else "truck"

    @cached_property
    def severity(self) -> Severity:
        return max((alert.severity for alert in self.standing), key=get_args(Severity).index)

    @cached_property
    def stations(self) -> list[str]:
        return sorted({alert.station for alert in self.standing})

    def by_station(self) -> list["Spell"]:
        """Each time that it stood open at each station. Only an outage has more than one."""
        own = defaultdict(list)
        for alert in self.alerts:
            own[alert.station].append(alert)
        return [part for name in sorted(own) for part in spells_of(self.subject, own[name], self.hour)]


@dataclass(frozen=True)
class Incident:
    subject: Subject
    spells: Sequence[Spell]
    """Oldest first."""

    @property
    def latest(self) -> Spell:
        return self.spells[-1]

    @property
    def alerts(self) -> list[Alert]:
        return [alert for spell in self.spells for alert in spell.alerts]


def group_alerts(alerts: Iterable[Alert], hour: int) -> list[Incident]:
    """The incidents, oldest first. `hour` is the first that has not been scored."""
    by_station = defaultdict(list)
    for alert in alerts:
        by_station[alert.station].append(alert)
    by_subject = defaultdict(list)
    for own in by_station.values():
        logger_faults = _logger_faults(own, hour)
        station_wide = [alert for alert in own if alert.cause in _STATION_SILENT]
        for alert in own:
            by_subject[_subject(alert, station_wide, logger_faults, hour)].append(alert)
    incidents = [
        Incident(subject, spells_of(subject, run, hour))
        for subject, own in by_subject.items()
        for run in _runs(own, REOPEN_HOURS)
    ]
    return sorted(incidents, key=lambda incident: (incident.spells[0].raised_at, incident.subject))


def spells_of(subject: Subject, alerts: Iterable[Alert], hour: int) -> list[Spell]:
    return [Spell(subject, run, hour) for run in _runs(alerts, 0)]


def _subject(alert: Alert, station_wide: list[Alert], logger_faults: list[Spell], hour: int) -> Subject:
    station, instrument = alert.station, instrument_named(alert)
    if alert.outage:
        return Subject("", LOGGER, "outage", alert.outage)
    if alert.kind == "station_record":
        return Subject(station, LOGGER, "record")
    if instrument == LOGGER:
        return Subject(station, LOGGER, "site", f"{alert.raised_at} {alert.detail}")
    if alert.kind in _SILENT:
        whole = alert.cause in _STATION_SILENT and not _failed_first(alert, station_wide, hour)
        return Subject(station, LOGGER if whole else instrument, "silence")
    explained = any(_explains(fault, alert, hour) for fault in logger_faults)
    return Subject(station, LOGGER if explained else instrument, "readings")


def _logger_faults(alerts: list[Alert], hour: int) -> list[Spell]:
    """The spells in which one station's logger was frozen, or its clock wrong."""
    subject = Subject(alerts[0].station, LOGGER, "readings")
    frozen = [alert for alert in alerts if alert.cause == _FROZEN]
    clocks = spells_of(subject, (alert for alert in alerts if alert.kind == "clock"), hour)
    return [
        *spells_of(subject, (alert for alert in frozen if not _failed_first(alert, frozen, hour)), hour),
        *(spell for spell in clocks if _is_the_clock(spell.alerts)),
    ]


def _is_the_clock(alerts: Sequence[Alert]) -> bool:
    """Two instruments are out of time together, or one that cannot lag is so beyond doubt."""
    return len({instrument_named(alert) for alert in alerts}) > 1 or any(
        alert.confirmed_at is not None and instrument_kind(instrument_named(alert)) not in _BURIED
        for alert in alerts
    )


def _explains(fault: Spell, alert: Alert, hour: int) -> bool:
    """Whether an alert is a symptom of the logger's fault, and not an instrument's own."""
    onset, end = min(fault.started_at, fault.raised_at), max(_end(one, hour) for one in fault.alerts)
    if not onset <= alert.raised_at <= end or _end(alert, hour) > end + _ECHO_HOURS:
        return False
    if fault.kind != "clock":
        return alert.kind != "reported"
    shifted_later = alert.kind in _LEVEL_SHIFTS and abs(alert.started_at - onset) > _ECHO_HOURS
    return alert.kind not in _NOT_FROM_A_CLOCK and not shifted_later


def _failed_first(alert: Alert, station_wide: list[Alert], hour: int) -> bool:
    """Whether a sensor had an alert of its own before the rest of its station failed too."""
    return any(
        other.cause == alert.cause and alert.raised_at < other.started_at < _end(alert, hour)
        for other in station_wide
    )


def _runs(alerts: Iterable[Alert], gap: int) -> list[list[Alert]]:
    """In order of time, and cut wherever none was open for more than `gap` hours."""
    runs: list[list[Alert]] = []
    reach = -float("inf")
    for alert in sorted(alerts, key=lambda alert: (alert.raised_at, alert.sensor)):
        if alert.raised_at > reach:
            runs.append([])
        runs[-1].append(alert)
        reach = max(reach, float("inf") if alert.cleared_at is None else alert.cleared_at + gap)
    return runs


def _end(alert: Alert, hour: int) -> int:
    return max(hour, alert.raised_at) if alert.cleared_at is None else alert.cleared_at


def instrument_named(alert: Alert) -> str:
    """A person's report may name an instrument in place of a column."""
    return instrument_of(alert.column) if variable_of(alert.column) else alert.column


def _accuses_logger(alert: Alert) -> bool:
    return alert.kind == "clock" or alert.cause == _FROZEN


def _source_rank(alert: Alert) -> int:
    variable = variable_of(alert.column)
    return _SOURCES.index(variable.name) if variable and variable.name in _SOURCES else len(_SOURCES)
