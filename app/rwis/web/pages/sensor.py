"""One sensor: the evidence for its status, and what can be done about it."""

from fastapi import Response
from pydantic import BaseModel, Field

from rwis.errors import NotFoundError
from rwis.services.alerts import Alert, AlertQuery, get_alert, list_alerts
from rwis.services.context import Context
from rwis.services.history import HistoryQuery, sensor_history
from rwis.services.incidents import brief_incident
from rwis.services.maintenance import WindowQuery, list_windows
from rwis.services.queries import Id
from rwis.services.sensors import sensor_status
from rwis.services.stations import StationFilter, all_stations
from rwis.services.traces import flagged_readings, scored_hours, traces
from rwis.weather.variables import VARIABLES
from rwis.web.months import months_plot
from rwis.web.plots import Shade, Trace, flag_marks, hours_around, plot_data
from rwis.web.routes import pages
from rwis.web.visits import Reader

router = pages()
_MOST_DAYS = 366
_USUAL_HOURS = 7 * 24
_NEIGHBOURS = 5
_ALERTS = 200


class Focus(BaseModel):
    """By default the open alert, with the days around it."""

    alert: Id | None = None
    days: int | None = Field(None, ge=1, le=_MOST_DAYS)


@router.get("/ui/sensors/{id:path}")
def sensor_page(visit: Reader, id: str) -> Response:
    focus = visit.query(Focus)
    with visit.read() as context:
        sensor, scored = sensor_status(context, id), scored_hours(context)
        chosen = focus.alert or (sensor.alert and sensor.alert.id)
        alert = get_alert(context, chosen) if chosen else None
        if alert and alert.sensor != id:
            raise NotFoundError(f"Alert {alert.id} is not one of this sensor's.")
        alerts = list_alerts(context, AlertQuery(sensor=[id], limit=_ALERTS)).items
        shade = _shade(context, alert) if alert else None
        if shade and not focus.days:
            hours = hours_around(shade.start, shade.stop, scored, _USUAL_HOURS, 24 * _MOST_DAYS)
        else:
            hours = scored[-(24 * focus.days if focus.days else _USUAL_HOURS) :]

        ids = [sensor.station, *(neighbour.station for neighbour in sensor.neighbours)]
        stations = {one.id: one for one in all_stations(context, StationFilter(station=ids))}
        best = sensor.neighbours[:_NEIGHBOURS]
        verdicts = traces(context, [id, *(neighbour.sensor for neighbour in best)], hours)
        trace = Trace.of(verdicts, id)
        neighbours = [other for one in best if (other := Trace.of(verdicts, one.sensor))]
        shades = [_shade(context, one) for one in alerts if _stands(one) or one.id == chosen]
        windows = list_windows(context, WindowQuery(station=[sensor.station])).items
        latest = (
            HistoryQuery(start=context.time(hours[-24:][0]), end=context.time(hours[-1])) if trace else None
        )
        plot = trace and plot_data(trace, neighbours, shades, context.units, context.zone)
        if trace and plot:
            plot["marks"] = flag_marks(flagged_readings(context, id, hours), trace.variable, context.units)
        return visit.page(
            context,
            "sensor.html",
            sensor=sensor,
            station=stations[sensor.station],
            stations=stations,
            focus=focus,
            alert=alert,
            incident=brief_incident(context, int(alert.incident)) if alert and alert.incident else None,
            alerts=alerts,
            outside=trace.outside(shade.start, shade.stop) if trace and shade and not focus.days else (0, 0),
            plot=plot,
            months=months_plot(context, id, VARIABLES[sensor.variable], shades),
            hours=sensor_history(context, id, latest).items if latest else [],
            windows=[window for window in windows if window.sensor in (None, id)],
        )


def _stands(alert: Alert) -> bool:
    return alert.state != "dismissed" and not alert.withdrawn


def _shade(context: Context, alert: Alert) -> Shade:
    stop = context.hour_of(alert.cleared_at) if alert.cleared_at else None
    return Shade(context.hour_of(alert.started_at), stop, alert.kind, alert.status)
