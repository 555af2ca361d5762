from typing import Annotated

from fastapi import APIRouter, Query, Response

from rwis.api.calls import Operator, Reader, Shown
from rwis.services import incident_actions, incidents
from rwis.services.actions import NewNote
from rwis.services.incident_actions import IncidentRemark, IncidentRepair, NewIncident, Plan
from rwis.services.incidents import IncidentDetail, IncidentPage, IncidentQuery
from rwis.services.queries import Id

router = APIRouter(tags=["incidents"])


@router.get("/incidents")
def list_incidents(call: Reader, query: Annotated[IncidentQuery, Query()]) -> IncidentPage:
    """Open and acknowledged incidents, the most harmful first; or with `since`, all in order of change."""
    with call.read(query) as context:
        return incidents.list_incidents(context, query)


@router.post("/incidents", status_code=201)
def report_fault(call: Operator, view: Shown, body: NewIncident, response: Response) -> IncidentDetail:
    """Operator. Report a fault. It opens an incident, or joins and confirms the one its instrument has."""
    with call.write(view) as context:
        incident = incident_actions.report_fault(context, body)
    response.headers["location"] = f"/incidents/{incident.id}"
    return incident


@router.get("/incidents/{id}")
def get_incident(call: Reader, id: Id, view: Shown) -> IncidentDetail:
    """An incident with all its alerts, each time that it stood open, and its trail."""
    with call.read(view) as context:
        return incidents.get_incident(context, id)


@router.patch("/incidents/{id}")
def plan_incident(call: Operator, id: Id, view: Shown, body: Plan) -> IncidentDetail:
    """Operator. Give it the agency's work-order number, or put it off to a date."""
    with call.write(view) as context:
        incident_actions.plan(context, id, body)
        return incidents.get_incident(context, id)


@router.post("/incidents/{id}/acknowledge")
def acknowledge_incident(
    call: Operator, id: Id, view: Shown, body: IncidentRemark | None = None
) -> IncidentDetail:
    """Operator. Someone has seen it. It stays until the fault ends."""
    with call.write(view) as context:
        incident_actions.acknowledge(context, id, body or IncidentRemark())
        return incidents.get_incident(context, id)


@router.post("/incidents/{id}/resolve")
def resolve_incident(
    call: Operator, id: Id, view: Shown, body: IncidentRepair | None = None
) -> IncidentDetail:
    """Operator. It is put right. If it comes back within 14 days, it says that the repair did not hold."""
    with call.write(view) as context:
        incident_actions.resolve(context, id, body or IncidentRepair())
        return incidents.get_incident(context, id)


@router.post("/incidents/{id}/dismiss")
def dismiss_incident(
    call: Operator, id: Id, view: Shown, body: IncidentRemark | None = None
) -> IncidentDetail:
    """Operator. It was no fault: what its sensors read now is accepted as normal for them."""
    with call.write(view) as context:
        incident_actions.dismiss(context, id, body or IncidentRemark())
        return incidents.get_incident(context, id)


@router.post("/incidents/{id}/notes")
def add_incident_note(call: Operator, id: Id, view: Shown, body: NewNote) -> IncidentDetail:
    """Operator. Add a note to the trail, in any state."""
    with call.write(view) as context:
        incident_actions.add_note(context, id, body)
        return incidents.get_incident(context, id)
