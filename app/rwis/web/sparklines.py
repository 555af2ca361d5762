"""The last days of each incident's sensor, small enough to stand in a list."""

from collections.abc import Sequence
from typing import Any

from rwis.services.alerts import Incident
from rwis.services.context import Context
from rwis.services.traces import scored_hours, traces
from rwis.web.plots import Trace, sparkline

_HOURS = 7 * 24


def sparklines(context: Context, incidents: Sequence[Incident]) -> dict[str, dict[str, Any] | None]:
    """By sensor, for the first alert of each."""
    alerts = [incident.alerts[0] for incident in incidents]
    verdicts = traces(context, (alert.sensor for alert in alerts), scored_hours(context)[-_HOURS:])
    lines = {}
    for alert in alerts:
        trace = Trace.of(verdicts, alert.sensor)
        lines[alert.sensor] = sparkline(trace, context.hour_of(alert.started_at)) if trace else None
    return lines
