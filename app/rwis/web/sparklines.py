"""The last days of each incident's sensor, small enough to stand in a list."""

from collections.abc import Sequence
from typing import Any

from rwis.services.context import Context
from rwis.services.incidents import Incident
from rwis.services.traces import scored_hours, traces
from rwis.web.plots import Trace, sparkline

_HOURS = 7 * 24


def sparklines(context: Context, incidents: Sequence[Incident]) -> dict[str, dict[str, Any] | None]:
    """By incident, for the sensor that names its fault. Not for one that has closed, or for an outage."""
    leads = {one.id: one.alerts[0] for one in incidents if one.alerts and one.queue not in (None, "outage")}
    verdicts = traces(context, (alert.sensor for alert in leads.values()), scored_hours(context)[-_HOURS:])
    lines = {}
    for incident, alert in leads.items():
        trace = Trace.of(verdicts, alert.sensor)
        lines[incident] = sparkline(trace, context.hour_of(alert.started_at)) if trace else None
    return lines
