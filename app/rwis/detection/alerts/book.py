"""The life of an alert: raised by any check, held while one of them objects, cleared when all let go.

A sensor has one alert at a time. Of the checks that hold it, the most specific names the fault.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from rwis.detection.alerts.sentences import severity
from rwis.detection.alerts.sizes import bears_out, covers, signed
from rwis.detection.checks.evidence import CONFIRM, RAISE, Cause, Evidence
from rwis.detection.checks.protocol import Check, Hour, Scene
from rwis.detection.checks.residuals.causes import CODE
from rwis.detection.checks.table import CAUSE_OF_CODE, CAUSES, CHECKS, NAMES
from rwis.detection.verdicts import KINDS_BESIDE_READINGS, LEVEL_KINDS, Alert
from rwis.predictors.interface import WEEK
from rwis.weather.sensors import Mask, Rows

SILENCE, RECORD = NAMES.index("silence"), NAMES.index("station_record")
_PLACES = np.arange(len(CHECKS))
_ACCUSING = ~np.isin(_PLACES, [SILENCE, RECORD])
_GIVING_WAY = ("intermittent", "station_record")
"""Readings still come under these alerts, and must not go unjudged."""
_DISCREDITING = np.array([check.discredits for check in CHECKS])
_EXPLAINING = [place for place, check in enumerate(CHECKS) if any(cause.explains for cause in check.causes)]
LINGER_HOURS = 18
"""An alert outlasts the last objection by this long: a fault may come and go with the sun or a loose wire."""
_RELAPSE_HOURS = 72
_RELAPSE_LINGER_HOURS = 48
"""A fault that came back soon after it cleared is waited for longer."""
_NAMING_HOURS = 24
_YOUNG_HOURS = 48
_RECENT_HOURS = 24
_ONSET_SLACK_HOURS = 2
"""A check needs a reading or two before it can date anything."""
_ERRATIC = CAUSE_OF_CODE[CODE["erratic"]]
_SIZE_CHANGE, _DRIFT_CHANGE = 0.2, 0.1
"""A size is revised only when it moves by this share, or pollers would see a change every hour."""


class AlertBook:
    """The open alerts by row, and those that closed while this book was kept."""

    def __init__(self, scene: Scene, alerts: list[Alert]) -> None:
        self.scene, self.sensors, self.holds = scene, scene.sensors, scene.holds
        self.holds.held = np.asfortranarray(self.holds.held)  # It is mostly read a check at a time.
        self.open = dict(
            zip(self.sensors.rows(alert.sensor for alert in alerts).tolist(), alerts, strict=True)
        )
        self.closed: list[Alert] = []

    def discredited(self) -> Mask:
        return np.asarray(self.holds.held[:, _DISCREDITING].any(axis=1))

    def weigh(self, now: Hour, checks: list[Evidence]) -> None:
        """Take one hour's evidence, in the order of `CHECKS`. Nothing is raised for paused sensors."""
        holds, hour, paused = self.holds, now.hour, now.paused
        strength = np.array([check.strength for check in checks]).T
        holds.held &= ~np.array([check.recovered for check in checks]).T
        objecting = (strength >= RAISE) & ~paused[:, None]
        muted = np.flatnonzero(hour < holds.muted_until)
        for at, place in np.argwhere(objecting[muted]):
            row = muted[at]
            if self._same_as_dismissed(row, now, checks[place]):
                objecting[row, place], holds.muted_until[row] = False, hour + _RELAPSE_HOURS
        for place, check in enumerate(self.scene.checks):
            if check.yields:
                holds.held[:, place] &= ~self.scene.held_before(check)
        ended = self._end_accusations(hour, objecting, checks[SILENCE]) + self._end_notices(objecting, checks)
        for row in ended:
            self.close(row, hour)
        for place in (RECORD, SILENCE):
            objecting[:, place] &= ~objecting[:, :place].any(axis=1)
        holds.held |= objecting

        rows, namers = self._namers(hour, objecting, checks)
        holds.namer[rows], holds.named_at[rows] = namers, hour
        for row, namer in zip(rows.tolist(), namers.tolist(), strict=True):
            self._diagnose(row, now, checks[namer], self.scene.checks[namer])
        for row in np.flatnonzero((objecting & (strength >= CONFIRM)).any(axis=1)).tolist():
            if self.open[row].confirmed_at is None:
                self.open[row] = replace(self.open[row], confirmed_at=hour)

    def _end_accusations(self, hour: int, objecting: Mask, silence: Evidence) -> list[int]:
        """The alerts on readings that are over. Under the others, only the accusing checks may object."""
        holds, rows = self.holds, np.array([row for row, one in self.open.items() if one.about_readings], int)
        raised_at = np.array([self.open[row].raised_at for row in rows.tolist()], int)
        # Until a broken sensor has been silent for a week, its alert says how it broke.
        dead = objecting[rows, SILENCE] & (silence.age[rows] >= WEEK) & np.isnan(silence.size[rows])
        relapsed = raised_at - holds.since[rows] < _RELAPSE_HOURS
        lingered = hour - holds.named_at[rows] >= np.where(relapsed, _RELAPSE_LINGER_HOURS, LINGER_HOURS)
        over = dead | (lingered & ~((holds.held[rows] | objecting[rows]) @ _ACCUSING))
        objecting[rows] &= np.where(dead[:, None], ~_ACCUSING, _ACCUSING | over[:, None])
        ended: list[int] = rows[over].tolist()
        return ended

    def _end_notices(self, objecting: Mask, checks: list[Evidence]) -> list[int]:
        """The same for alerts on silences and records. Under one that stays, only its check may object."""
        notices = {row: alert for row, alert in self.open.items() if not alert.about_readings}
        rows, codes = np.array(list(notices), int), [CAUSES[alert.cause].code for alert in notices.values()]
        place = np.array(
            [RECORD if one.kind == "station_record" else SILENCE for one in notices.values()], int
        )
        gives_way = np.array([alert.kind in _GIVING_WAY for alert in notices.values()], bool)
        found = np.where(place == RECORD, checks[RECORD].cause[rows], checks[SILENCE].cause[rows])
        renamed = objecting[rows, place] & (found != codes)
        displaced = gives_way & (objecting[rows] & (place[:, None] > _PLACES)).any(axis=1)
        over = renamed | displaced | ~self.holds.held[rows, place]
        objecting[rows] &= over[:, None] | (place[:, None] == _PLACES)
        ended: list[int] = rows[over].tolist()
        return ended

    def close(self, row: int, hour: int, dismissed: bool = False) -> None:
        holds = self.holds
        if alert := self.open.pop(row, None):
            self.closed.append(replace(alert, cleared_at=hour))
            if dismissed:
                cause, size = CAUSES[alert.cause], alert.size or 0
                if cause.quantity == "difference":
                    size = np.copysign(max(abs(size), holds.largest[row]), size)
                holds.muted_until[row] = hour + _RELAPSE_HOURS
                holds.dismissed_code[row], holds.dismissed_size[row] = cause.code, size
            elif alert.about_readings:
                holds.since[row] = hour
            if not alert.about_readings:
                holds.held[row] = False
                return
        holds.held[row], holds.broken_since[row], holds.largest[row], holds.of_level[row] = False, 0, 0, False

    def _same_as_dismissed(self, row: int, now: Hour, evidence: Evidence) -> bool:
        dismissed = CAUSE_OF_CODE.get(self.holds.dismissed_code[row])
        cause, size = self._finding(row, now, evidence)
        week = self.scene.window.expected[row, now.column + 1 - WEEK : now.column + 1]
        allowed, variable = float(self.holds.dismissed_size[row]), self.sensors.variables[row]
        return dismissed is not None and covers(dismissed, allowed, cause, size, variable, week)

    def _namers(self, hour: int, objecting: Mask, checks: list[Evidence]) -> tuple[Rows, Rows]:
        """The sensors whose fault is named in this hour, and for each the check that names it."""
        holds, rows = self.holds, np.flatnonzero(objecting.any(axis=1))
        owners = holds.held[rows].argmax(axis=1)
        # Just after a repair a blunter check may object a little longer; it does not rename the fault.
        may_name = (owners <= holds.namer[rows]) | (hour - holds.named_at[rows] > _NAMING_HOURS)
        may_name |= np.array([row not in self.open for row in rows.tolist()], bool)
        namers = owners.copy()
        for place in reversed(_EXPLAINING):
            for at in np.flatnonzero(holds.held[rows, place] & (checks[place].age[rows] > WEEK)).tolist():
                if self._explains(int(rows[at]), checks[place], checks[owners[at]]):
                    namers[at], may_name[at] = place, True
        may_name &= objecting[rows, namers]
        return rows[may_name], namers[may_name]

    def _explains(self, row: int, wider: Evidence, owner: Evidence) -> bool:
        """Whether a check that sees months has found what lies behind the owner's finding of a week."""
        seen, cause = CAUSE_OF_CODE.get(owner.cause[row]), CAUSE_OF_CODE.get(wider.cause[row])
        kind = seen.kind if seen else self.open[row].kind if row in self.open else None
        return cause is not None and kind in cause.explains

    def _finding(self, row: int, now: Hour, evidence: Evidence) -> tuple[Cause, float]:
        """The cause and its size, or the plain error where the readings do not bear those out."""
        cause, size = CAUSE_OF_CODE[int(evidence.cause[row])], float(evidence.size[row])
        window = self.scene.window
        week, rows = slice(now.column + 1 - WEEK, now.column + 1), slice(row, row + 1)
        if bears_out(cause, size, self.sensors.variables[row], window.observed[row, week]):
            return cause, size
        errors = self.scene.layout.difference(window.observed[rows, week], window.expected[rows, week], rows)
        errors = np.abs(errors[~np.isnan(errors)][-_RECENT_HOURS:])
        return (_ERRATIC, float(np.sqrt(np.mean(errors**2)))) if len(errors) else (cause, size)

    def _diagnose(self, row: int, now: Hour, evidence: Evidence, check: Check[Any]) -> None:
        hour, (cause, size), age = now.hour, self._finding(row, now, evidence), int(evidence.age[row])
        known, onset = self.open.get(row), hour - age
        if known and known.cause != cause.name and cause.code != evidence.cause[row]:
            return  # What the alert says was true when it was said, and tells more.
        if cause.quantity == "difference":
            same_side = known and (not signed(cause) or size * (known.size or 0) > 0)
            self.holds.largest[row] = max(float(self.holds.largest[row]) if same_side else 0, abs(size))
        self.holds.of_level[row] = cause.kind in LEVEL_KINDS
        if known is None:
            if age > WEEK // 2 and self.holds.broken_since[row] and cause.kind not in KINDS_BESIDE_READINGS:
                onset = min(onset, int(self.holds.broken_since[row]))
            known = Alert(
                self.sensors.ids[row], cause.name, cause.kind, onset, hour, outage=check.outage(row)
            )
        else:
            # An onset is revised while the readings around it are in view, and soon left alone.
            renamed, young = known.cause != cause.name, hour - known.raised_at < _YOUNG_HOURS
            in_view = hour - known.started_at < WEEK - 24 and (young or renamed)
            resized = _resized(cause, size, known.size or 0)
            revised = onset <= known.raised_at and (in_view or (cause.explains and (renamed or resized)))
            onset = onset if revised else known.started_at
            if not (renamed or resized or onset != known.started_at):
                return
        rate, others = check.rate(now, row), self.scene.neighbours.baseline.neighbours[row]
        firsts = self.holds.first_scored[row], self.holds.first_trained[row]
        self.open[row] = replace(
            known,
            cause=cause.name,
            kind=cause.kind,
            started_at=onset,
            at_least=any(0 <= onset - first <= _ONSET_SLACK_HOURS for first in firsts),
            size=None if np.isnan(size) else round(size, 2),
            rate=rate and round(rate * age / (hour - onset), 3),
            severity=severity(cause, size, self.sensors.variables[row]),
            neighbours=int(
                (~np.isnan(self.scene.neighbours.around.trusted[others[others >= 0], now.column])).sum()
            ),
            detail=check.detail(now, row) or known.detail,
        )


def _resized(cause: Cause, size: float, said: float) -> bool:
    if cause.quantity == "value" and cause.kind == "stuck":
        return round(size, 2) != said
    error = size - 1 if cause.kind == "gain" and size > 0.5 else size
    return abs(size - said) > (_DRIFT_CHANGE if cause.explains else _SIZE_CHANGE) * abs(error)
