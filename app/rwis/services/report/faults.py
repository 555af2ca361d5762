"""The faults of a period, as a contract counts them: when each was taken up, and when it was put right."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, get_args

import pandas as pd
import sqlalchemy as sa

from rwis.detection.alerts.incidents import Family, Spell
from rwis.detection.alerts.priority import wrong_side_of_freezing
from rwis.services.context import Context
from rwis.services.report.period import HOUR, Period
from rwis.store.incidents.lists import Stored, find_incidents
from rwis.store.incidents.spans import Span
from rwis.store.incidents.trail import trails_of
from rwis.store.selection import Selection
from rwis.store.verdicts import load_verdicts
from rwis.weather.grid import time_of
from rwis.weather.instruments import LOGGER, instrument_of

HOLD_HOURS = 48
"""An end counts as a repair once it has held this long."""
REPEAT_HOURS = 90 * 24
_FAULTS = [family for family in get_args(Family) if family not in ("outage", "record")]
_TAKEN_UP = ("acknowledged", "resolved", "replaced")


@dataclass
class Fault:
    station: str
    instrument: str
    column: str | None
    silent: bool
    started_at: int
    confirmed_at: int
    ended_at: int | None
    repaired: bool
    acknowledged_at: datetime | None
    repeat: bool = False

    def hours_in(self, hours: range) -> range:
        stop = hours.stop if self.ended_at is None else min(self.ended_at, hours.stop)
        return range(max(self.started_at, hours.start), stop)

    def hours_to_acknowledge(self, hours: range) -> float | None:
        at = self.acknowledged_at
        if at is None or not time_of(hours.start) <= max(at, time_of(self.confirmed_at)) < time_of(
            hours.stop
        ):
            return None
        return max((at - time_of(self.confirmed_at)) / HOUR, 0)

    def hours_to_repair(self, hours: range) -> int | None:
        if not self.repaired or self.ended_at is None or not hours.start < self.ended_at <= hours.stop:
            return None
        return max(self.ended_at - self.confirmed_at, 0)


def faults_of(
    context: Context, period: Period, stations: Container[str], retired: Sequence[Span]
) -> list[Fault]:
    """Those of the stations that were confirmed by the period's end and lasted into it."""
    # Earlier ones show which are repeats, and a repair is judged by the days after it.
    since, families = period.grid_hours.start - REPEAT_HOURS, Selection({"family": _FAULTS})
    real = [
        one
        for one in find_incidents(context.connection, families, context.now, open_from=since)
        if one.row.station in stations and one.row.outcome not in ("dismissed", "withdrawn")
    ]
    trails = trails_of(context.connection, [one.row.id for one in real])
    retirements = defaultdict(list)
    for span in retired:
        retirements[span.station].append(span.start)
    found = [
        fault for one in real for fault in _faults(one, trails[one.row.id], retirements[one.row.station])
    ]
    repairs: dict[tuple[str, str], list[int]] = defaultdict(list)
    for fault in sorted(found, key=lambda fault: fault.confirmed_at):
        earlier = repairs[fault.station, fault.instrument]
        fault.repeat = any(0 <= fault.confirmed_at - hour <= REPEAT_HOURS for hour in earlier)
        if fault.ended_at is not None:
            # An act counts from the next hour, which may be yet to come.
            fault.ended_at = min(fault.ended_at, max(context.hour, fault.confirmed_at))
            earlier += [fault.ended_at] * fault.repaired
    hours = period.grid_hours
    return [
        fault
        for fault in found
        if fault.confirmed_at < hours.stop and (fault.ended_at is None or fault.ended_at > hours.start)
    ]


def fault_table(faults: Sequence[Fault], days: range, past: range) -> pd.DataFrame:
    """What each adds to the report. Both are grid hours: of the period's days, and those up to now."""
    names = ("station", "instrument", "column")
    figures = {
        "faults": [1] * len(faults),
        "fault_hours": [len(fault.hours_in(past)) for fault in faults],
        "repeat_faults": [fault.repeat for fault in faults],
        "acknowledge_hours": [fault.hours_to_acknowledge(days) for fault in faults],
        "repair_hours": [fault.hours_to_repair(days) for fault in faults],
    }
    texts = {name: pd.array([getattr(fault, name) for fault in faults], "str") for name in names}
    return pd.DataFrame(figures, dtype="float64").assign(**texts)


def wrong_side_hours(connection: sa.Connection, faults: Iterable[Fault], hours: range) -> pd.DataFrame:
    """By station and road sensor, while it or its logger had one of these faults."""
    by_station = defaultdict(list)
    for fault in faults:
        if not fault.silent and fault.instrument.startswith(("pavement", LOGGER)) and fault.hours_in(hours):
            by_station[fault.station].append(fault)
    counts = {}
    for station, own in by_station.items():
        spans = [fault.hours_in(hours) for fault in own]
        start, stop = min(span.start for span in spans), max(span.stop for span in spans)
        verdicts, _ = load_verdicts(connection, [station], start, stop)
        for row in verdicts.sensors.measuring("road_temp").nonzero()[0]:
            column = verdicts.sensors.columns[row]
            wrong = wrong_side_of_freezing(verdicts.observed[row], verdicts.expected[row]).nonzero()[0]
            parts = (LOGGER, instrument_of(column))
            broken = [span for span, fault in zip(spans, own, strict=True) if fault.instrument in parts]
            counts[station, column] = sum(
                any(hour in span for span in broken) for hour in (verdicts.start + wrong).tolist()
            )
    rows = [(*sensor, count) for sensor, count in counts.items() if count]
    kinds = {"station": "str", "column": "str", "wrong_side_hours": "int64"}
    return pd.DataFrame(rows, columns=list(kinds)).astype(kinds)


def _faults(one: Stored, trail: Sequence[sa.Row[Any]], retirements: Sequence[int]) -> Iterator[Fault]:
    """An incident that reopens after an end that held is a second fault; before that, still the first."""
    runs: list[list[Spell]] = []
    for spell in one.spells:
        end = runs[-1][-1].cleared_at if runs else None
        # A silence is raised hours after it resumes, but the onset of an error is only an estimate.
        back = spell.started_at if one.row.family == "silence" else spell.raised_at
        if end is None or back - end >= HOLD_HOURS:
            runs.append([])
        runs[-1].append(spell)
    acts = [step.at for step in trail if step.actor and step.action in _TAKEN_UP]
    earliest = 0
    for run, following in zip(runs, [*runs[1:], None], strict=False):
        end, confirmed = run[-1].cleared_at, [s.confirmed_at for s in run if s.confirmed_at is not None]
        if confirmed:
            since = time_of(run[0].raised_at - 1)
            own = [
                at for at in acts if at >= since and (not following or at < time_of(following[0].raised_at))
            ]
            yield Fault(
                one.row.station,
                one.row.instrument,
                run[-1].column,
                one.row.family == "silence",
                max(run[0].started_at, earliest),
                confirmed[0],
                end,
                end is not None and (following is not None or _repaired(one, end, retirements)),
                min(own, default=None),
            )
        earliest = end or earliest


def _repaired(one: Stored, end: int, retirements: Sequence[int]) -> bool:
    if one.row.outcome == "retired" or any(0 <= hour - end < HOLD_HOURS for hour in retirements):
        return False
    return bool(one.row.outcome == "fixed" or one.hour - end >= HOLD_HOURS)
