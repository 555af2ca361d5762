"""What the record of alerts and operators' actions says about the days that a reference is fitted to."""

from collections.abc import Sequence

import numpy as np

from rwis.detection.alerts.dismissals import sort_alerts
from rwis.detection.checks.drift.levels import level_now
from rwis.detection.verdicts import ACCEPTING, LEVEL_KINDS, RENEWING, Alert, OperatorAction
from rwis.weather.daily import DAY, DailyMeans
from rwis.weather.sensors import Floats, Mask, Rows

REPAIRING = ("resolved", *RENEWING)
"""After these, only later days are evidence."""


def at_present_site(daily: DailyMeans, actions: Sequence[OperatorAction]) -> DailyMeans:
    """Without the days on the workbench, and those before a station moved."""
    values = daily.values.copy()
    for action in _before(actions, daily):
        if action.action in ("maintenance", "retired"):
            values[action.rows(daily.sensors), _days(daily, action.start, action.stop)] = np.nan
        elif action.action == "moved":
            values[action.rows(daily.sensors), _days(daily, 0, action.start)] = np.nan
    return DailyMeans(daily.sensors, daily.start, values)


def faulty_days(daily: DailyMeans, alerts: Sequence[Alert], actions: Sequence[OperatorAction]) -> Mask:
    """From the onset of each alert that is open or was confirmed."""
    faulty = np.zeros(daily.values.shape, bool)
    for row, alert in sort_alerts(daily.sensors, alerts, actions, DAY * daily.stop)[0]:
        if alert.confirmed_at is not None or alert.cleared_at is None:
            faulty[row, _days(daily, alert.started_at, alert.cleared_at)] = True
    return faulty


def operators_word(
    daily: DailyMeans, residuals: Floats, alerts: Sequence[Alert], actions: Sequence[OperatorAction]
) -> tuple[Floats, Rows]:
    """The lowest and highest level that each sensor was called right at, and the day after its repair."""
    accepted, since = np.zeros((len(residuals), 2), np.float32), np.zeros(len(residuals), np.intp)
    _, dismissed = sort_alerts(daily.sensors, alerts, actions, DAY * daily.stop)
    of_level = {(row, alert.cleared_at) for row, alert in dismissed if alert.kind in LEVEL_KINDS}
    for action in _before(actions, daily):
        rows, day = action.rows(daily.sensors), action.start // DAY
        if action.action in REPAIRING:
            since[rows] = day + 1
        if action.action in RENEWING:
            accepted[rows] = 0
        elif action.action == "dismissed":
            rows = rows[[(row, action.start) in of_level for row in rows.tolist()]]
        if action.action in ACCEPTING and day > daily.start:
            accepted[rows] = widened(accepted[rows], residuals[rows, : day - daily.start])
    return accepted, since


def widened(accepted: Floats, residuals: Floats) -> Floats:
    """The accepted levels, taking in the one at which these residuals end."""
    level = level_now(residuals)
    return np.column_stack([np.minimum(accepted[:, 0], level), np.maximum(accepted[:, 1], level)])


def _before(actions: Sequence[OperatorAction], daily: DailyMeans) -> list[OperatorAction]:
    return sorted((one for one in actions if one.start < DAY * daily.stop), key=lambda one: one.start)


def _days(daily: DailyMeans, start: int, stop: int | None) -> slice:
    """The columns of the days that these hours touch."""
    return slice(max(start // DAY - daily.start, 0), stop and max(-(-stop // DAY) - daily.start, 0))
