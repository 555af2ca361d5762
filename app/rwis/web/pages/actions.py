"""An operator's forms. Each goes back to the page that held it."""

from collections.abc import Callable

from fastapi import Response

from rwis.services import actions, maintenance
from rwis.services.actions import NewNote, Remark, Repair, Replacement
from rwis.services.context import Context
from rwis.services.maintenance import Ending, NewWindow
from rwis.services.queries import Id
from rwis.web.routes import pages
from rwis.web.visits import Operator, Visit

router = pages()


def noted(visit: Visit, id: int, add: Callable[[Context, int, NewNote], object]) -> Response:
    """The note's field is shared with buttons that need none, so the browser lets it be sent blank."""
    if not str(visit.form.get("note", "")).strip():
        return visit.back("blank")
    with visit.write() as context:
        add(context, id, visit.sent(NewNote))
    return visit.back("noted")


@router.post("/ui/alerts/{id}/acknowledge")
def acknowledge(visit: Operator, id: Id) -> Response:
    with visit.write() as context:
        actions.acknowledge(context, id, visit.sent(Remark))
    return visit.back("acknowledged")


@router.post("/ui/alerts/{id}/resolve")
def resolve(visit: Operator, id: Id) -> Response:
    with visit.write() as context:
        actions.resolve(context, id, visit.sent(Repair))
    return visit.back("resolved")


@router.post("/ui/alerts/{id}/dismiss")
def dismiss(visit: Operator, id: Id) -> Response:
    with visit.write() as context:
        actions.dismiss(context, id, visit.sent(Remark))
    return visit.back("dismissed")


@router.post("/ui/alerts/{id}/notes")
def add_note(visit: Operator, id: Id) -> Response:
    return noted(visit, id, actions.add_note)


@router.post("/ui/replacements/{id:path}")
def replace_sensor(visit: Operator, id: str) -> Response:
    with visit.write() as context:
        actions.replace_sensor(context, id, visit.sent(Replacement))
    return visit.back("replaced")


@router.post("/ui/maintenance")
def add_window(visit: Operator) -> Response:
    with visit.write() as context:
        window = maintenance.add_window(context, visit.sent(NewWindow))
    return visit.back(f"maintenance-{window.state}")


@router.post("/ui/maintenance/{id}/end")
def end_window(visit: Operator, id: Id) -> Response:
    with visit.write() as context:
        window = maintenance.end_window(context, id, visit.sent(Ending))
    return visit.back("cancelled" if window.state == "cancelled" else "ended")
