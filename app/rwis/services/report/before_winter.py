"""What each district has to see to before winter, in the order in which a crew drives past it."""

import re
from collections import defaultdict
from datetime import date, datetime
from typing import Literal

from rwis.detection.verdicts import UNCHECKED
from rwis.services.context import Context
from rwis.services.incidents import IncidentFilter, find_incidents, shown
from rwis.services.queries import Described, Places
from rwis.services.report.period import Day
from rwis.store import register, sensor_lists
from rwis.store.selection import Selection
from rwis.weather.instruments import instrument_of
from rwis.weather.variables import column_label

Need = Literal["open", "drifting", "calibration", "not_checkable"]
_PASSING = ("", "unknown", "no_reading", "outage", "doubtful", "calm", "not_fitted")
"""Reasons for `unchecked` that are over by the next hour, or that no field check would answer."""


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
    for one in shown(context, [one for one in found if one.row.family != "outage"], most_alerts=0):
        facts = one.model_dump(include={"instrument", "reason", "action", "work_order"})
        jobs[one.station].append(
            Job(need="drifting" if one.kind == "drift" else "open", incident=one.id, **facts)
        )
    for row in register.find_records(context.connection, places):
        if row.calibration_due is not None and row.calibration_due <= due_by:
            due = f"{row.calibration_due.day} {row.calibration_due:%B %Y}"
            facts = {
                "reason": f"Calibration due on {due}.",
                "action": "Calibrate it, or swap it for one that is.",
            }
            jobs[row.station].append(Job(need="calibration", instrument=row.instrument, **facts))
    unchecked = defaultdict(list)
    standing = Selection({**places.any_of, "standing": ["unchecked"]}, query.q)
    for sensor in sensor_lists.find_sensors(context.connection, standing, context.hour):
        if sensor["why"] not in _PASSING:
            unchecked[sensor["station"], instrument_of(sensor["column"]), sensor["why"]].append(
                sensor["column"]
            )
    for (station, instrument, why), columns in unchecked.items():
        action = f"Compare the {', '.join(map(column_label, columns))} with a reference on site."
        jobs[station].append(
            Job(need="not_checkable", instrument=instrument, reason=UNCHECKED[why], action=action)
        )

    districts: dict[str | None, list[Stop]] = defaultdict(list)
    for place in sensor_lists.find_stations(context.connection, places):
        if place["retired_at"] is None:
            stop = Stop(
                station=place["id"],
                jobs=jobs[place["id"]],
                **{k: place[k] for k in ("name", "route", "milepost")},
            )
            districts[place["district"]] += [stop] if stop.jobs else []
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
