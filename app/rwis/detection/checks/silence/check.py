"""The check: what the watch finds, as evidence."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from rwis.detection.checks.evidence import RAISE, Cause, Evidence
from rwis.detection.checks.not_fitted import heard_from
from rwis.detection.checks.protocol import Check, Hour, Scene
from rwis.detection.checks.silence.gaps import STATION, Gaps
from rwis.detection.checks.silence.watch import SILENCES, Watch
from rwis.predictors.bundle import Bundle
from rwis.weather.daily import DAY
from rwis.weather.sensors import Rows

if TYPE_CHECKING:
    from rwis.detection.training.past import Past

CAUSES = (
    Cause("silent", "silent", "has sent nothing while the rest of the station reports", "medium"),
    Cause("silent_station", "silent", "has sent nothing, like the rest of the station", "high"),
    Cause("outage", "silent", "has sent nothing, like its station and many others at once", "medium"),
    Cause("variable_outage", "silent", "is missing from most stations of its feed at once", "medium"),
    Cause(
        "intermittent",
        "intermittent",
        "comes and goes, and is missing from {percent} of the station's reports",
        "low",
        "ratio",
    ),
    Cause(
        "intermittent_station",
        "intermittent",
        "comes and goes with its station, which misses {percent} of its hours",
        "medium",
        "ratio",
    ),
)
_CODES = np.array([next(cause.code for cause in CAUSES if cause.name == name) for name in SILENCES])
_IS_OUTAGE = np.isin(SILENCES, ["outage", "variable_outage"])
_CONFIRM_WAITS = 4
_PRIMING_HOURS = 90 * 24


class SilenceCheck(Check[Gaps]):
    name, causes, discredits = "silence", CAUSES, False

    @classmethod
    def fresh(cls, count: int, hour: int) -> Gaps:
        return Gaps.fresh(count, hour)

    @classmethod
    def learn(cls, past: "Past") -> Bundle | None:
        """The last hour of each sensor at a station that only the daily means still know."""
        daily, living = past.daily, set(past.grid.sensors.stations)
        last_days = {
            sensor: daily.start + int(days[-1])
            for sensor, station, means in zip(
                daily.sensors.ids, daily.sensors.stations, daily.values, strict=True
            )
            if station not in living and len(days := np.flatnonzero(~np.isnan(means)))
        }
        return (
            Bundle({sensor: DAY * (day + 1) - 1 for sensor, day in last_days.items()}) if last_days else None
        )

    @classmethod
    def prime(cls, past: "Past") -> dict[str, NDArray[Any]]:
        """Lives through the history, so that scoring begins knowing who is dead and who comes and goes."""
        grid, heard = past.grid, heard_from(past.grid)
        first = max(grid.hours - _PRIMING_HOURS, 0)
        gaps = Gaps.fresh(len(heard), grid.start + first)
        watch = Watch(grid.sensors, past.stations, past.tuning.silent_hours)
        known, nobody = heard[:, :first].any(axis=1), np.zeros(len(heard), bool)
        for column in range(first, grid.hours):
            known |= heard[:, column]
            watch.step(gaps, grid.start + column, heard[:, column], ~known, nobody)
        return gaps.arrays()

    def __init__(self, scene: Scene, memory: Gaps) -> None:
        super().__init__(scene, memory)
        memory.by_column()
        self.watch = Watch(scene.sensors, scene.stations, scene.tuning.silent_hours)

    def step(self, now: Hour) -> Evidence:
        heard, holds = now.seen.copy(), self.scene.holds
        heard[list(now.errors)] = True
        # An alert on the readings lingers for up to two days after its check has let go.
        accused = (holds.namer < self.scene.checks.index(self)) & (holds.named_at >= holds.since)
        taken = self.scene.held_before(self) | (accused & (now.hour - holds.named_at < 48))
        found = self.watch.step(self.memory, now.hour, heard, now.paused | now.not_fitted, taken)
        now.outage, in_outage = found.cut_off, _IS_OUTAGE[found.silence]
        self.in_outage = set(found.rows[in_outage].tolist())
        # An outage is announced at once, and takes as long to confirm as a silent station.
        waits = np.where(in_outage, (now.hour + 1 - found.began) / self.watch.silent_hours, found.overdue)
        strength = RAISE + np.maximum(waits - 1, 0) / (_CONFIRM_WAITS - 1)
        # While a station is dark, only finding it part of an outage can end its alerts.
        known = (self.memory.last[:, STATION] == now.hour) | (self.memory.outage[:, STATION] > 0)
        evidence, unmended = Evidence.none(len(heard)), np.zeros(len(found.rows), bool)
        evidence.recovered[:] = known & ~now.paused
        cause, age = _CODES[found.silence], now.hour - found.began
        evidence.put(found.rows, Evidence.of(strength, cause, age, found.share_lost, unmended))
        return evidence

    def outage(self, row: int) -> str | None:
        return self.watch.outage_key(self.memory, row) if row in self.in_outage else None

    def forget(self, rows: Rows, hour: int) -> None:
        self.memory.forgive(rows, hour)
