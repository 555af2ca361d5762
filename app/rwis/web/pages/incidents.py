"""The list of incidents, one incident's page, and an operator's forms for it."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from fastapi import Response

from rwis.services import incident_actions
from rwis.services.context import Context
from rwis.services.incident_actions import IncidentRemark, IncidentRepair, Plan
from rwis.services.incidents import (
    IncidentDetail,
    IncidentFilter,
    detailed,
    find_incidents,
    shown,
    stored_incident,
    tally_incidents,
)
from rwis.services.queries import Id
from rwis.services.stations import StationFilter, all_stations, choices
from rwis.services.traces import scored_hours, traces
from rwis.web.pages.actions import noted
from rwis.web.paging import Leaf, leaf
from rwis.web.plots import Shade, Trace, hours_around, plot_data
from rwis.web.routes import pages
from rwis.web.sparklines import sparklines
from rwis.web.visits import Operator, Reader, Visit

router = pages()
_ROWS = 25
_ALERTS = 100
_LEAST_HOURS, _MOST_HOURS = 7 * 24, 366 * 24


class Tally(NamedTuple):
    """Of all the incidents that match."""

    queues: Counter[str | None]
    stations: Counter[str]
    """Their open incidents, outages aside."""
    to_visit: int
    """Stations that need a truck."""
    unseen: int
    """Incidents for a truck that nobody has acknowledged."""

    @classmethod
    def of(cls, rows: Sequence[tuple[str, str, str | None]]) -> "Tally":
        trips = [(station, state) for station, state, queue in rows if queue == "truck"]
        return cls(
            Counter(queue for _, _, queue in rows),
            Counter(station for station, _, queue in rows if queue not in (None, "outage")),
            len({station for station, _ in trips}),
            sum(state == "open" for _, state in trips),
        )


def listed_incidents(visit: Visit, context: Context, query: IncidentFilter) -> dict[str, object]:
    """What a page needs to count the incidents that match, and to show a page of them."""
    tally = tally_incidents(context, query)
    page = leaf(visit, tally, _ROWS)
    found = find_incidents(context, query, limit=_ROWS, offset=(page.number - 1) * _ROWS)
    rows = shown(context, found, most_alerts=1)
    return {
        "tally": Tally.of(tally),
        "incidents": Leaf(rows, page.number, page.pages, page.total),
        "sparklines": sparklines(context, rows),
    }


@router.get("/ui/incidents")
def incident_list(visit: Reader) -> Response:
    query = visit.query(IncidentFilter)
    with visit.read() as context:
        listed = listed_incidents(visit, context, query)
        return visit.page(context, "incidents.html", query=query, choices=choices(context), **listed)


@router.get("/ui/incidents/{id}")
def incident_page(visit: Reader, id: Id) -> Response:
    with visit.read() as context:
        stored = stored_incident(context, id)
        [incident] = detailed(context, [stored], most_alerts=_ALERTS)
        outage, dark = stored.row.family == "outage", leaf(visit, incident.stations, _ALERTS)
        return visit.page(
            context,
            "incident.html",
            incident=incident,
            outage=outage,
            dark=dark,
            stations=all_stations(context, StationFilter(station=list(dark.rows)))[:] if outage else [],
            plot=None if outage else _plot(context, incident),
        )


@router.post("/ui/incidents/{id}/acknowledge")
def acknowledge(visit: Operator, id: Id) -> Response:
    with visit.write() as context:
        incident_actions.acknowledge(context, id, visit.sent(IncidentRemark))
    return visit.back("acknowledged")


@router.post("/ui/incidents/{id}/resolve")
def resolve(visit: Operator, id: Id) -> Response:
    with visit.write() as context:
        incident_actions.resolve(context, id, visit.sent(IncidentRepair))
    return visit.back("resolved")


@router.post("/ui/incidents/{id}/dismiss")
def dismiss(visit: Operator, id: Id) -> Response:
    with visit.write() as context:
        incident_actions.dismiss(context, id, visit.sent(IncidentRemark))
    return visit.back("dismissed")


@router.post("/ui/incidents/{id}/notes")
def add_note(visit: Operator, id: Id) -> Response:
    return noted(visit, id, incident_actions.add_note)


@router.post("/ui/incidents/{id}/plan")
def plan(visit: Operator, id: Id) -> Response:
    with visit.write() as context:
        incident_actions.plan(context, id, visit.sent(Plan, **visit.emptied(Plan)))
    return visit.back("planned")


def _plot(context: Context, incident: IncidentDetail) -> dict[str, object] | None:
    """Of the sensor that names the fault, with each time that the incident stood open."""
    if not incident.alerts:
        return None
    sensor = incident.alerts[0].sensor
    shades = [
        Shade(
            context.hour_of(spell.started_at),
            context.hour_of(spell.cleared_at) if spell.cleared_at else None,
            spell.kind,
            incident.status,
        )
        for spell in incident.spells
    ]
    hours = hours_around(shades[0].start, shades[-1].stop, scored_hours(context), _LEAST_HOURS, _MOST_HOURS)
    trace = Trace.of(traces(context, [sensor], hours), sensor)
    return plot_data(trace, [], shades, context.units, context.zone) if trace else None
