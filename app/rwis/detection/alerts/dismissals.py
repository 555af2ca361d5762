"""What a dismissal or a passed field check accepts: the finding that was there, and no other."""

from collections.abc import Sequence

from rwis.detection.verdicts import ACCEPTING, RENEWING, Alert, OperatorAction
from rwis.weather.sensors import Sensors


def sort_alerts(
    sensors: Sensors, alerts: Sequence[Alert], actions: Sequence[OperatorAction], stop: int
) -> tuple[list[tuple[int, Alert]], list[tuple[int, Alert]]]:
    """With their rows: the alerts that stand for faults, and those that an operator accepted before `stop`.

    What was accepted of a sensor does not hold for the one that replaces it.
    """
    accepted_at: set[tuple[int, int | None]] = set()
    renewed_at: dict[int, int] = {}
    for action in actions:
        for row in action.rows(sensors).tolist() if action.start < stop else ():
            if action.action in ACCEPTING:
                accepted_at.add((row, action.start))
            elif action.action in RENEWING:
                renewed_at[row] = max(action.start, renewed_at.get(row, 0))
    faults, accepted = [], []
    for row, alert in zip(sensors.rows(alert.sensor for alert in alerts).tolist(), alerts, strict=True):
        if row < 0 or not alert.about_readings:
            continue
        if (row, alert.cleared_at) not in accepted_at:
            faults.append((row, alert))
        elif (alert.cleared_at or 0) > renewed_at.get(row, 0):
            accepted.append((row, alert))
    return faults, accepted
