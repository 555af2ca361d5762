"""What a sensor's alerts say about its readings."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from rwis.detection.alerts.book import LINGER_HOURS
from rwis.detection.flags.codes import ALERT, CONFIRMED, KIND_SHIFT, LASTING_KINDS, Codes
from rwis.detection.verdicts import Alert
from rwis.weather.grid import Micros, hours_of


class Fault(NamedTuple):
    """Hours in which all of a sensor's readings are `suspect`, or if it is confirmed, `bad`."""

    sensor: str
    kind: str
    confirmed: bool
    start: int
    stop: int | None


def fault_of(alert: Alert, closed_by_operator: bool = False) -> Fault | None:
    """The alert in hindsight; None for a kind that spoils single readings or none, and if it is withdrawn."""
    if alert.kind not in LASTING_KINDS or alert.withdrawn:
        return None
    stop = alert.cleared_at
    if stop is not None and not closed_by_operator and stop - alert.raised_at >= LINGER_HOURS:
        # It was only waiting to see whether the fault would return.
        stop -= LINGER_HOURS - 1
    return Fault(alert.sensor, alert.kind, alert.confirmed_at is not None, alert.started_at, stop)


def faults_on_arrival(alerts: Iterable[Alert], stages: Iterable[tuple[int, Alert]]) -> list[Fault]:
    """The alerts as arriving readings found them, given each as it stood in the hours when it changed.

    What the scoring of an hour says is known from the next hour on.
    """
    stages_of, faults = defaultdict(list), []
    for hour, stage in stages:
        stages_of[stage.sensor, stage.raised_at].append((hour, stage))
    for alert in alerts:
        own = stages_of[alert.sensor, alert.raised_at]
        ends = [*(hour for hour, _ in own[1:]), alert.cleared_at]
        for (hour, stage), end in zip(own, ends, strict=False):
            if fault := fault_of(stage):
                faults.append(fault._replace(start=hour + 1, stop=end and end + 1))
    return faults


def covered(codes: Codes, times: Micros, faults: Iterable[Fault]) -> Codes:
    """One sensor's codes, in order of time, under these faults and no others."""
    codes, hours = codes & ~np.uint16(ALERT), hours_of(times)
    for fault in sorted(faults, key=lambda fault: (fault.confirmed, fault.start, fault.kind)):
        rows = slice(hours.searchsorted(fault.start), fault.stop and hours.searchsorted(fault.stop))
        bits = (LASTING_KINDS.index(fault.kind) + 1) << KIND_SHIFT | CONFIRMED * fault.confirmed
        codes[rows] = codes[rows] & ~np.uint16(ALERT) | np.uint16(bits)
    return codes
