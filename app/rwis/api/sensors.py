from typing import Annotated

from anyio.to_thread import run_sync
from fastapi import APIRouter, Query, Request, Response

from rwis.api.calls import Operator, Reader, Shown, reply
from rwis.services import actions, history, sensors
from rwis.services.actions import Replacement
from rwis.services.history import History, HistoryQuery
from rwis.services.queries import Page
from rwis.services.sensors import Sensor, SensorQuery, SensorStatus

router = APIRouter(tags=["sensors"])


@router.get("/sensors/{id:path}/status", response_model=SensorStatus)
async def sensor_status(call: Reader, request: Request, id: str, view: Shown) -> Response:
    """The newest verdict with its reason, the open alert, the three predictors and the neighbours."""

    def answer() -> Response:
        with call.read(view) as context:
            return reply(sensors.sensor_status(context, id))

    return await run_sync(answer, limiter=request.app.state.statuses)


@router.get("/sensors/{id:path}/history")
def sensor_history(call: Reader, id: str, query: Annotated[HistoryQuery, Query()]) -> History:
    """Verdicts hour by hour, oldest first; by default the last week that has any."""
    with call.read(query) as context:
        return history.sensor_history(context, id, query)


@router.get("/sensors")
def list_sensors(call: Reader, query: Annotated[SensorQuery, Query()]) -> Page[Sensor]:
    """Sensors with their statuses, in order of id."""
    with call.read(query) as context:
        return sensors.list_sensors(context, query)


@router.post("/sensors/{id:path}/replaced")
def sensor_replaced(call: Operator, id: str, view: Shown, body: Replacement | None = None) -> SensorStatus:
    """Operator. Resolve the sensor's alert. The new sensor is held to the site's healthy past."""
    with call.write(view) as context:
        return actions.replace_sensor(context, id, body or Replacement())
