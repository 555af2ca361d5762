"""Every finding that an alert can rest on, and the sentence that tells a technician about it."""

from datetime import UTC, tzinfo

from rwis.detection.checks.events.causes import EVENT_CAUSES
from rwis.detection.verdicts import Alert, Cause, Severity
from rwis.weather.grid import time_of
from rwis.weather.units import UnitSystem, display
from rwis.weather.variables import VARIABLES, Variable, column_label, variable_of

# Stored alerts hold these names: keep each one.
CAUSES = (
    Cause("offset", "offset", "reads {amount} {direction} than {neighbours} imply"),
    Cause("turned", "offset", "is turned {amount} {direction} from what {neighbours} imply"),
    Cause("drift", "drift", "has drifted to {amount} {direction} than {neighbours} imply"),
    Cause("gain", "gain", "reads {percent} of what {neighbours} imply", "medium"),
    Cause("swing", "gain", "swings {percent} as far as {neighbours} imply", "medium"),
    Cause("noise", "noise", "jitters by about {amount} from hour to hour, unlike {neighbours}"),
    Cause("spikes", "spikes", "jumps by as much as {amount} and back, unlike {neighbours}", "medium"),
    Cause("late", "clock", "runs about {count} h behind {neighbours}", "medium"),
    Cause("early", "clock", "runs about {count} h ahead of {neighbours}", "medium"),
    Cause("erratic", "inconsistent", "misses what {neighbours} imply by about {amount}, in no clear pattern"),
    Cause("stuck", "stuck", "is stuck at {value} while the weather at {neighbours} changes", "high"),
    Cause("flat", "stuck", "is stuck at {value}", "high"),
    Cause("frozen_station", "stuck", "repeats {value}, and nothing else at the station changes", "high"),
    Cause("impossible", "out_of_range", "reports impossible values such as {value}", "high"),
    Cause("device_error", "device_error", "reports its own fault ({detail})", "high"),
    Cause("dew_over_air", "inconsistent", "cannot be right: the dew point is {amount} above the air"),
    Cause("gust_under_mean", "inconsistent", "cannot be right: the gust is {amount} below the mean wind"),
    Cause("warm_ice", "inconsistent", "shows ice or snow on a road that is too warm for it", "medium"),
    Cause("twins_differ", "inconsistent", "reads {amount} {direction} than its twin at the station"),
    Cause("silent", "silent", "has sent nothing while the rest of the station reports", "medium"),
    Cause("silent_station", "silent", "has sent nothing, like the rest of the station", "high"),
    *EVENT_CAUSES,
)
CAUSE = {cause.name: place for place, cause in enumerate(CAUSES)}


def severity(cause: Cause, size: float, variable: Variable) -> Severity:
    if cause.severity:
        return cause.severity
    tolerances = abs(size) / variable.tolerance
    return "high" if tolerances >= 3 else "medium" if tolerances >= 1.5 else "low"


def explain(alert: Alert, system: UnitSystem = "metric", zone: tzinfo = UTC) -> str:
    """The alert in one plain sentence, in the reader's units and time zone."""
    variable = variable_of(alert.column) or VARIABLES[alert.column]
    shown, size = display(variable, system), alert.size or 0.0
    finding = CAUSES[CAUSE[alert.cause]].sentence.format(
        value=variable.classes[int(size)]
        if 0 <= size < len(variable.classes)
        else shown.text(shown.value(size)),
        category=variable.classes[int(size)].replace("_", " ") if 0 <= size < len(variable.classes) else "",
        amount=shown.text(abs(shown.difference(size))),
        direction=variable.more if size >= 0 else variable.less,
        percent=f"{100 * size:.0f} %",
        count=f"{abs(size):.0f}",
        neighbours=f"{alert.neighbours} neighbours" if alert.neighbours > 1 else "its neighbours",
        detail=alert.detail,
    )
    onset = time_of(alert.started_at).astimezone(zone)
    return f"{column_label(alert.column).capitalize()} {finding}, since {onset.day} {onset:%B}."
