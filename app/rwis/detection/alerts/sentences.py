"""How grave an alert is, and the sentence that tells a technician about it."""

from datetime import UTC, tzinfo

from rwis.detection.checks.evidence import Cause
from rwis.detection.checks.table import CAUSES
from rwis.detection.verdicts import Alert, Severity
from rwis.weather.grid import time_of
from rwis.weather.units import UnitSystem, display
from rwis.weather.variables import VARIABLES, Variable, column_label, variable_of

HIGH_TOLERANCES, MEDIUM_TOLERANCES = 3, 1.5
_YEARLESS_HOURS = 180 * 24


def severity(cause: Cause, size: float, variable: Variable) -> Severity:
    if cause.severity:
        return cause.severity
    tolerances = abs(size) / variable.tolerance
    return "high" if tolerances >= HIGH_TOLERANCES else "medium" if tolerances >= MEDIUM_TOLERANCES else "low"


def explain(alert: Alert, system: UnitSystem = "metric", zone: tzinfo = UTC) -> str:
    """The alert in one plain sentence, in the reader's units and time zone."""
    variable = variable_of(alert.column) or VARIABLES[alert.column]
    shown, size = display(variable, system), alert.size or 0.0
    finding = CAUSES[alert.cause].sentence.format(
        value=variable.classes[int(size)]
        if 0 <= size < len(variable.classes)
        else shown.text(shown.value(size)),
        category=variable.classes[int(size)].replace("_", " ") if 0 <= size < len(variable.classes) else "",
        amount=shown.text(abs(shown.difference(size))),
        rate=shown.fine_text(abs(shown.difference(alert.rate or 0))),
        direction=variable.more if size >= 0 else variable.less,
        percent=f"{100 * size:.0f} %",
        count=f"{abs(size):.0f}",
        neighbours=f"{alert.neighbours} neighbours" if alert.neighbours > 1 else "its neighbours",
        detail=alert.detail,
    )
    onset = since(alert.started_at, alert.at_least, zone)
    if alert.raised_at - alert.started_at > _YEARLESS_HOURS:
        onset += f" {time_of(alert.started_at).astimezone(zone).year}"
    return f"{column_label(alert.column).capitalize()} {finding}, {onset}."


def since(hour: int, at_least: bool, zone: tzinfo) -> str:
    onset = time_of(hour).astimezone(zone)
    return f"since {'at least ' * at_least}{onset.day} {onset:%B}"
