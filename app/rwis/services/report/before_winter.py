"""What each district has to see to before winter, in the order in which a crew drives past it."""

import re
from collections import defaultdict
from datetime import date, datetime
from typing import Literal

from rwis.detection.alerts import briefing
from rwis.detection.verdicts import UNCHECKED
from rwis.services.context import Context
from rwis.services.incidents import IncidentFilter, find_incidents
from rwis.services.queries import Described, Places
from rwis.services.report.period import Day
from rwis.store import register, sensor_lists
from rwis.store.frames import listed
from rwis.store.selection import Selection
from rwis.weather.instruments import instrument_of
from rwis.weather.variables import column_label

Need = Literal["open", "drifting", "calibration", "not_checkable"]
_PASSING = ("", "unknown", "no_reading", "outage", "doubtful", "calm", "not_fitted")
"""Reasons for `unchecked` that are over by the next hour, or that no field check would answer."""
_OF_STATIONS = ("id", "name", "route", "milepost", "district", "retired_at")


class WinterQuery(Places):
    due_by: Day | None = None
    """Also list calibrations that fall due by this day. By default today."""


class Job(Described):
    need: Need
    instrument: str
    reason: str
    action: str
    incident: str | None = None
    work_order: str | None = None


class Stop(Described):
    station: str
    name: str | None
    route: str | None
    milepost: float | None
    jobs: list[Job]


class District(Described):
    district: str | None
    stops: list[Stop]
    """By route and milepost."""


class WinterList(Described):
    worked_out_at: datetime
    due_by: date
    districts: list[District]


def before_winter(context: Context, query: WinterQuery) -> WinterList:
    places = Selection({**query.selection().any_of, "station_kind": ["rwis"]}, query.q)
    due_by, jobs = query.due_by or context.time(context.now).date(), defaultdict(list)
    found = find_incidents(context, IncidentFilter(**query.model_dump(exclude={"due_by"})))
    # An outage is the feed's, and no crew's.
    for one in (one for one in found if one.row.family != "outage"):
        row, reason = one.row, one.reason(context.units, context.zone)
        jobs[row.station].append(
            Job(
                need="drifting" if row.kind == "drift" else "open",
                instrument=row.instrument,
                reason=reason,
                action=briefing.action(one.spells[-1]),
                incident=str(row.id),
                work_order=row.work_order,
            )
        )
    for row in register.find_records(context.connection, places, due_by):
        due = row.calibration_due
        reason, action = (
            f"Calibration due on {due.day} {due:%B %Y}.",
            "Calibrate it, or swap it for one that is.",
        )
        jobs[row.station].append(
            Job(need="calibration", instrument=row.instrument, reason=reason, action=action)
        )
    unchecked = defaultdict(list)
    lasting = [why for why in UNCHECKED if why not in _PASSING]
    standing = Selection({**places.any_of, "standing": ["unchecked"], "why": lasting}, query.q)
    for station, column, why in sensor_lists.find_reasons(context.connection, standing, context.hour):
        unchecked[station, instrument_of(column), why].append(column)
    for (station, instrument, why), columns in unchecked.items():
        action = f"Compare the {', '.join(map(column_label, columns))} with a reference on site."
        jobs[station].append(
            Job(need="not_checkable", instrument=instrument, reason=UNCHECKED[why], action=action)
        )

    districts: dict[str | None, list[Stop]] = defaultdict(list)
    facts = sensor_lists.station_facts(context.connection, places, _OF_STATIONS)
    for station, name, route, milepost, district, retired_at in zip(*map(listed, facts.columns), strict=True):
        if retired_at is None:
            stops = districts[district]
            if own := jobs.get(station):
                stops.append(Stop(station=station, name=name, route=route, milepost=milepost, jobs=own))
    return WinterList(
        worked_out_at=context.time(context.now),
        due_by=due_by,
        districts=[
            District(district=name, stops=sorted(districts[name], key=_route_order))
            for name in sorted(districts, key=_natural)
        ],
    )


def _route_order(stop: Stop) -> tuple[object, ...]:
    return _natural(stop.route), stop.milepost is None, stop.milepost or 0, stop.station


def _natural(name: str | None) -> tuple[bool, str]:
    """I-5 before I-35, and no name last."""
    return name is None, re.sub(r"\d+", lambda digits: digits[0].zfill(12), (name or "").casefold())
