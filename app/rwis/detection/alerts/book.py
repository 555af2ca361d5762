"""The life of an alert: raised by any check, held while one of them objects, cleared when all let go.

A sensor has one alert at a time. Of the checks that hold it, the most specific names the fault.
"""

from dataclasses import replace

import numpy as np

from rwis.detection.alerts.sentences import severity
from rwis.detection.checks.evidence import CONFIRM, RAISE, Evidence
from rwis.detection.checks.protocol import Hour, Scene
from rwis.detection.checks.table import CAUSE_OF_CODE, CAUSES, CHECKS, NAMES
from rwis.detection.verdicts import Alert
from rwis.predictors.interface import WEEK
from rwis.weather.sensors import Mask

SILENCE = NAMES.index("silence")
_ACCUSING = np.arange(len(CHECKS)) != SILENCE
_DISCREDITING = np.array([check.discredits for check in CHECKS])
LINGER_HOURS = 18
"""An alert outlasts the last objection by this long: a fault may come and go with the sun or a loose wire."""
_RELAPSE_HOURS = 72
_RELAPSE_LINGER_HOURS = 48
"""A fault that came back soon after it cleared is waited for longer."""
_NAMING_HOURS = 24
_YOUNG_HOURS = 48
_GROWTH = 2
"""A dismissed finding is news again at this many times its size."""
_SIZE_CHANGE = 0.2
"""A size is revised only when it moves by this share, so that pollers see no change every hour."""


class AlertBook:
    """The open alerts by row, and those that closed while this book was kept."""

    def __init__(self, scene: Scene, alerts: list[Alert]) -> None:
        self.scene, self.sensors, self.holds = scene, scene.sensors, scene.holds
        self.open = dict(
            zip(self.sensors.rows(alert.sensor for alert in alerts).tolist(), alerts, strict=True)
        )
        self.closed: list[Alert] = []

    def discredited(self) -> Mask:
        return self.holds.held @ _DISCREDITING

    def weigh(self, now: Hour, checks: list[Evidence]) -> None:
        """Take one hour's evidence, in the order of `CHECKS`. Nothing is raised for paused sensors."""
        holds, hour, paused = self.holds, now.hour, now.paused
        strength = np.stack([check.strength for check in checks], axis=1)
        recovered = np.stack([check.recovered for check in checks], axis=1)
        holds.held &= ~recovered
        objecting = (strength >= RAISE) & ~paused[:, None]
        for row, place in np.argwhere(objecting & (hour < holds.muted_until)[:, None]):
            if self._same_as_dismissed(row, checks[place]):
                objecting[row, place], holds.muted_until[row] = False, hour + _RELAPSE_HOURS
        for place, check in enumerate(self.scene.checks):
            if check.yields:
                holds.held[:, place] &= ~self.scene.held_before(check)
        accused = (holds.held | objecting) @ _ACCUSING
        dead = objecting[:, SILENCE] & (checks[SILENCE].age >= WEEK)
        for row, alert in list(self.open.items()):
            if alert.kind == "silent":
                over = not holds.held[row, SILENCE]
            else:
                relapsed = alert.raised_at - holds.since[row] < _RELAPSE_HOURS
                lingered = hour - holds.named_at[row] >= (_RELAPSE_LINGER_HOURS if relapsed else LINGER_HOURS)
                over = dead[row] or (lingered and not accused[row])
                # Until a broken sensor has been silent for a week, its alert says how it broke.
                objecting[row, SILENCE] &= over
            if over:
                self.close(row, hour)
        holds.held |= objecting

        rows = np.flatnonzero(objecting.any(axis=1))
        owners = holds.held[rows].argmax(axis=1)
        sure = (objecting & (strength >= CONFIRM))[rows].sum(axis=1)
        for row, owner, confirmed in zip(rows.tolist(), owners.tolist(), sure.tolist(), strict=True):
            # Just after a repair a blunter check may object a little longer; it does not rename the fault.
            lapsed = hour - holds.named_at[row] > _NAMING_HOURS
            may_name = row not in self.open or owner <= holds.namer[row] or lapsed
            if objecting[row, owner] and may_name:
                holds.namer[row], holds.named_at[row] = owner, hour
                self._diagnose(row, now, checks[owner], self.scene.checks[owner].detail(now, row))
            if confirmed and self.open[row].confirmed_at is None:
                self.open[row] = replace(self.open[row], confirmed_at=hour)

    def close(self, row: int, hour: int, dismissed: bool = False) -> None:
        if alert := self.open.pop(row, None):
            self.holds.muted_until[row] = hour + _RELAPSE_HOURS if dismissed else 0
            self.closed.append(replace(alert, cleared_at=hour))
            if dismissed:
                if alert.kind == "gain":
                    self.holds.dismissed_size[row] = alert.size or 0
                self.holds.dismissed_code[row] = CAUSES[alert.cause].code
            elif alert.kind != "silent":
                self.holds.since[row] = hour
        self.holds.held[row], self.holds.broken_since[row] = False, 0

    def _same_as_dismissed(self, row: int, evidence: Evidence) -> bool:
        """Offset, drift and gain pass for one another, so only their growth is new evidence."""
        now, then = CAUSE_OF_CODE[evidence.cause[row]], CAUSE_OF_CODE[self.holds.dismissed_code[row]]
        size, dismissed = abs(float(evidence.size[row])), abs(float(self.holds.dismissed_size[row]))
        if now.kind != then.kind and not {now.kind, then.kind} <= {"offset", "drift", "gain", "inconsistent"}:
            return False
        if now.kind == then.kind == "gain":
            return bool(abs(np.log(size + 0.01)) <= _GROWTH * abs(np.log(dismissed + 0.01)))
        # Only a cause whose severity follows from its size has a size that can be compared.
        return bool(now.severity or then.severity) or size <= _GROWTH * dismissed

    def _diagnose(self, row: int, now: Hour, evidence: Evidence, detail: str) -> None:
        hour, others = now.hour, self.scene.neighbours.baseline.neighbours[row]
        cause, size, age = (
            CAUSE_OF_CODE[evidence.cause[row]],
            float(evidence.size[row]),
            int(evidence.age[row]),
        )
        known, onset = self.open.get(row), hour - age
        largest = 0 if known is None else self.holds.dismissed_size[row]
        self.holds.dismissed_size[row] = np.fmax(largest, abs(size) if cause.severity is None else 0)
        if known is None:
            if age > WEEK // 2 and self.holds.broken_since[row]:
                onset = min(onset, int(self.holds.broken_since[row]))
            known = Alert(self.sensors.ids[row], cause.name, cause.kind, onset, hour)
        else:
            # An onset is revised while the readings around it are in view, and soon left alone.
            renamed, young = known.cause != cause.name, hour - known.raised_at < _YOUNG_HOURS
            in_view = hour - known.started_at < WEEK - 24 and onset <= known.raised_at
            onset = onset if in_view and (young or renamed) else known.started_at
            resized = abs(size - (known.size or 0)) > _SIZE_CHANGE * abs(size)
            if not (renamed or resized or onset != known.started_at):
                return
        self.open[row] = replace(
            known,
            cause=cause.name,
            kind=cause.kind,
            started_at=onset,
            size=None if np.isnan(size) else round(size, 2),
            severity=severity(cause, size, self.sensors.variables[row]),
            neighbours=int(
                (~np.isnan(self.scene.neighbours.around.trusted[others[others >= 0], now.column])).sum()
            ),
            detail=detail or known.detail,
        )
