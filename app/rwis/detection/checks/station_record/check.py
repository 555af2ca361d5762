"""The check: a doubt of the live model's stands as an alert until the record is corrected."""

from dataclasses import dataclass

import numpy as np

from rwis.detection.checks.evidence import CONFIRM, Cause, Evidence
from rwis.detection.checks.protocol import Check, Hour, Scene
from rwis.detection.verdicts import OperatorAction
from rwis.predictors.bundle import PerSensor
from rwis.weather.sensors import Mask, Rows

CAUSES = {
    cause.name: cause
    for cause in (
        Cause(
            "wrong_place",
            "station_record",
            "follows that of {detail}, too closely for its recorded position",
            "medium",
        ),
        Cause("wrong_height", "station_record", "fits a height of {detail}", "medium"),
    )
}
_QUIET_HOURS = 24
"""A sensor that sends nothing for this long hands the alert on, to make room for its own."""


@dataclass
class Upheld(PerSensor):
    record: Mask
    """An operator has dismissed the doubt."""


class StationRecordCheck(Check[Upheld]):
    """One sensor of the station carries the alert: one that reports, and has no other."""

    name, causes, discredits = "station_record", tuple(CAUSES.values()), False

    @classmethod
    def fresh(cls, count: int, hour: int) -> Upheld:
        return Upheld(np.zeros(count, bool))

    def __init__(self, scene: Scene, memory: Upheld) -> None:
        super().__init__(scene, memory)
        stations = np.array(scene.sensors.stations, object)
        self.rows = {doubt.station: np.flatnonzero(stations == doubt.station) for doubt in scene.doubts}
        self.doubts = {doubt.station: doubt for doubt in scene.doubts}
        memory.record &= np.isin(stations, list(self.doubts))

    def step(self, now: Hour) -> Evidence:
        found, held = Evidence.none(len(now.seen)), self.scene.holds.held
        found.recovered[:] = True
        for station, rows in self.rows.items():
            if self.memory.record[rows].any():
                continue
            carrying = held[rows, self.place]
            free = ~held[rows, : self.place].any(axis=1) & ~now.paused[rows] & ~now.not_fitted[rows]
            recently = ~np.isnan(self.scene.window.observed[rows, now.column - _QUIET_HOURS : now.column + 1])
            alive = recently.any(axis=1) | (len(rows) > 1 and not recently.any())
            for row in [*rows[carrying & alive], *rows[free & now.seen[rows]]][:1]:
                doubt = self.doubts[station]
                found.strength[row], found.cause[row] = CONFIRM, CAUSES[doubt.cause].code
                found.age[row], found.recovered[row] = max(now.hour - doubt.since, 0), False
        return found

    @property
    def place(self) -> int:
        return self.scene.checks.index(self)

    def detail(self, now: Hour, row: int) -> str:
        return self.doubts[self.scene.sensors.stations[row]].detail

    def obey(self, action: OperatorAction, rows: Rows) -> None:
        if action.action == "dismissed":
            self.memory.record[rows] |= self.scene.holds.held[rows, self.place]

    def forget(self, rows: Rows, hour: int) -> None:
        """A repair says nothing about the record."""
