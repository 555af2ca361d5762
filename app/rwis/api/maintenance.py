from typing import Annotated

from fastapi import APIRouter, Query

from rwis.api.calls import Operator, Reader, Shown
from rwis.services import maintenance
from rwis.services.maintenance import Ending, NewWindow, Window, WindowQuery
from rwis.services.queries import Id, Page

router = APIRouter(tags=["maintenance"])


@router.get("/maintenance")
def list_windows(call: Reader, query: Annotated[WindowQuery, Query()]) -> Page[Window]:
    """Active and planned windows, newest first."""
    with call.read(query) as context:
        return maintenance.list_windows(context, query)


@router.post("/maintenance", status_code=201)
def add_window(call: Operator, view: Shown, body: NewWindow) -> Window:
    """Operator. While it lasts, the sensor or station raises nothing and teaches nothing."""
    with call.write(view) as context:
        return maintenance.add_window(context, body)


@router.post("/maintenance/{id}/end")
def end_window(call: Operator, id: Id, view: Shown, body: Ending | None = None) -> Window:
    """Operator. End a window, or cancel it if it had not begun."""
    with call.write(view) as context:
        return maintenance.end_window(context, id, body or Ending())
