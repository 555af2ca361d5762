"""The faults of a period, as a contract counts them: when each was taken up, and when it was put right."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache

import pandas as pd
import sqlalchemy as sa

from rwis.services.context import Context
from rwis.services.report.period import HOUR, Period
from rwis.store.incidents.history import Course, Opening, courses_since
from rwis.store.incidents.spans import Span
from rwis.store.scoring import next_hour
from rwis.store.verdicts import wrong_sides
from rwis.weather.grid import time_of
from rwis.weather.instruments import LOGGER, instrument_of

HOLD_HOURS = 48
"""An end counts as a repair once it has held this long."""
REPEAT_HOURS = 90 * 24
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
    scored = next_hour(context.connection)
    courses = courses_since(context.connection, period.grid_hours.start - REPEAT_HOURS, scored, _TAKEN_UP)
    retirements = defaultdict(list)
    for span in retired:
        retirements[span.station].append(span.start)
    found = [
        fault
        for one in courses
        if one.station in stations
        for fault in _faults(one, scored, retirements.get(one.station, ()))
    ]
    now = context.hour
    repairs: dict[tuple[str, str], list[int]] = defaultdict(list)
    for fault in sorted(found, key=lambda fault: fault.confirmed_at):
        earlier = repairs[fault.station, fault.instrument]
        fault.repeat = any(0 <= fault.confirmed_at - hour <= REPEAT_HOURS for hour in earlier)
        if fault.ended_at is not None:
            # An act counts from the next hour, which may be yet to come.
            fault.ended_at = min(fault.ended_at, max(now, fault.confirmed_at))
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


def wrong_side_hours(
    connection: sa.Connection, faults: Iterable[Fault], hours: range, numbers: Mapping[str, int]
) -> pd.DataFrame:
    """By station and road sensor, while it or its logger had one of these faults."""
    own = [
        fault
        for fault in faults
        if not fault.silent and fault.instrument.startswith(("pavement", LOGGER)) and fault.hours_in(hours)
    ]
    spans, instrument = (
        [(numbers[fault.station], fault.hours_in(hours)) for fault in own],
        cache(instrument_of),
    )
    wrong = {
        (own[place].station, column, hour)
        for place, column, hour in wrong_sides(connection, spans)
        if own[place].instrument in (LOGGER, instrument(column))
    }
    rows = [(*sensor, count) for sensor, count in Counter(one[:2] for one in wrong).items()]
    kinds = {"station": "str", "column": "str", "wrong_side_hours": "int64"}
    return pd.DataFrame(rows, columns=list(kinds)).astype(kinds)


def _faults(one: Course, scored: int, retirements: Sequence[int]) -> Iterator[Fault]:
    """An incident that reopens after an end that held is a second fault; before that, still the first."""
    runs: list[list[Opening]] = []
    for opening in one.openings:
        end = runs[-1][-1].cleared_at if runs else None
        # A silence is raised hours after it resumes, but the onset of an error is only an estimate.
        back = opening.started_at if one.family == "silence" else opening.raised_at
        if end is None or back - end >= HOLD_HOURS:
            runs.append([])
        runs[-1].append(opening)
    earliest = 0
    for run, following in zip(runs, [*runs[1:], None], strict=False):
        end, confirmed = run[-1].cleared_at, [s.confirmed_at for s in run if s.confirmed_at is not None]
        if confirmed:
            own = [
                at
                for at in one.acts
                if at >= time_of(run[0].raised_at - 1)
                and (not following or at < time_of(following[0].raised_at))
            ]
            yield Fault(
                one.station,
                one.instrument,
                run[-1].column,
                one.family == "silence",
                max(run[0].started_at, earliest),
                confirmed[0],
                end,
                end is not None and (following is not None or _repaired(one, end, scored, retirements)),
                min(own, default=None),
            )
        earliest = end or earliest


def _repaired(one: Course, end: int, scored: int, retirements: Sequence[int]) -> bool:
    if one.outcome == "retired" or any(0 <= hour - end < HOLD_HOURS for hour in retirements):
        return False
    return one.outcome == "fixed" or scored - end >= HOLD_HOURS
