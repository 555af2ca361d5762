"""Sensors and stations that stop reporting, told apart from a feed that stops for all of them."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rwis.detection.checks.evidence import RAISE, Cause, Evidence
from rwis.detection.checks.protocol import Check, Hour, Scene
from rwis.predictors.bundle import PerSensor
from rwis.weather.sensors import Floats, Rows

if TYPE_CHECKING:
    from rwis.detection.training.past import Past

_LEAST_STATIONS = 3
"""A feed with fewer stations than this cannot be told from them."""
_OUTAGE_SHARE = 0.5
"""A feed is out when fewer of its living stations report."""
_REGULAR, _NEW_REGULARITY = 0.9, 0.8
"""Only a sensor that is part of nine in ten of its station's reports is missed. A new one must earn that."""
_KEPT_PER_REPORT = 0.98
_DEAD_HOURS = 72
_PARTIAL_OUTAGE_HOURS = 24
_CONFIRM_WAITS = 4

SILENT = Cause("silent", "silent", "has sent nothing while the rest of the station reports", "medium")
SILENT_STATION = Cause("silent_station", "silent", "has sent nothing, like the rest of the station", "high")


@dataclass
class Absence(PerSensor):
    last: Rows
    """The hour of the sensor's last reading."""
    missed: Rows
    """Hours since then in which its feed was delivering."""
    skipped: Rows
    """Reports of its station since then."""
    interval: Floats
    """The usual hours from one of its readings to the next."""
    regularity: Floats
    """The share of its station's reports that it had been part of."""


class SilenceCheck(Check[Absence]):
    name, causes, discredits = "silence", (SILENT, SILENT_STATION), False

    @classmethod
    def fresh(cls, count: int, hour: int) -> Absence:
        ones = np.ones(count, np.float32)
        missed, skipped = np.zeros((2, count), np.intp)
        return Absence(
            np.full(count, hour, np.intp), missed, skipped, ones, ones * np.float32(_NEW_REGULARITY)
        )

    @classmethod
    def prime(cls, past: "Past") -> dict[str, NDArray[Any]]:
        """The share of its station's reports that each sensor was part of, while it lived."""
        seen, codes = ~np.isnan(past.grid.values), past.grid.sensors.station_codes
        station = np.zeros((codes.max() + 1, seen.shape[1]), bool)
        for row, code in enumerate(codes):
            station[code] |= seen[row]
        living = np.maximum.accumulate(seen, axis=1) & np.maximum.accumulate(seen[:, ::-1], axis=1)[:, ::-1]
        return {
            "regularity": (seen.sum(axis=1) / ((living & station[codes]).sum(axis=1) + 4)).astype(np.float32)
        }

    def __init__(self, scene: Scene, memory: Absence) -> None:
        super().__init__(scene, memory)
        sensors, stations, silent_hours = scene.sensors, scene.stations, scene.tuning.silent_hours
        self.station, self.silent_hours = sensors.station_codes, silent_hours
        first = np.unique(self.station, return_index=True)[1]
        sources = stations.set_index("station")["source"].reindex([sensors.stations[row] for row in first])
        self.feed = pd.factorize(sources, use_na_sentinel=False)[0]
        # A freeze point needs a wet road, and many stations send a gust or a direction only in wind.
        self.patience = np.where(sensors.measuring("freeze_point"), np.inf, 2.0 * silent_hours)
        self.patience[sensors.measuring("wind_gust", "wind_dir")] *= 3

    def step(self, now: Hour) -> Evidence:
        absence, hour, heard, excused = self.memory, now.hour, now.seen.copy(), now.paused
        heard[list(now.errors)] = True
        reporting = np.bincount(self.station, heard) > 0
        alive = np.bincount(self.station, (absence.missed < _DEAD_HOURS) & ~excused) > 0
        expected = np.bincount(self.feed, alive | reporting)
        present = np.bincount(self.feed, reporting)
        out = (expected >= _LEAST_STATIONS) & (present < _OUTAGE_SHARE * expected)
        # While some of its stations report, nothing else would tell anyone about the missing ones.
        partial = (present > 0)[self.feed][self.station] & (hour - absence.last > _PARTIAL_OUTAGE_HOURS)
        now.outage = out[self.feed][self.station] & ~heard & ~partial

        # A gap counts against regularity only once it ends, so that a dead sensor stays regular.
        gap = absence.skipped * (absence.skipped < self.patience)
        updated = 1 - _KEPT_PER_REPORT * (1 - absence.regularity * _KEPT_PER_REPORT**gap)
        np.copyto(absence.regularity, updated, where=heard, casting="same_kind")
        absence.interval += heard * (np.minimum(absence.missed + 1, 24) - absence.interval) / 2
        absence.missed += ~now.outage
        absence.skipped += reporting[self.station]
        back = heard | excused
        absence.missed[back], absence.skipped[back], absence.last[back] = 0, 0, hour

        # A station that reports twice a day is not silent in between.
        briskest = np.full(len(reporting), np.inf)
        np.minimum.at(briskest, self.station, absence.interval.astype(float))
        usual = np.maximum(self.silent_hours, 2 * briskest[self.station])
        whole = np.bincount(self.station, absence.missed < usual)[self.station] == 0
        irregular = (absence.regularity < _REGULAR) | ~np.isfinite(self.patience)
        alone = reporting[self.station] & ~irregular
        wait = np.where(whole, usual, np.where(alone, np.maximum(self.patience, usual), np.inf))
        waited = absence.missed / wait
        strength = np.where(waited >= 1, RAISE + (waited - 1) / (_CONFIRM_WAITS - 1), np.nan)
        cause = np.where(whole, SILENT_STATION.code, SILENT.code)
        recovered = heard | (reporting[self.station] & irregular)
        return Evidence.of(strength, cause, hour - absence.last - 1, np.full(len(heard), np.nan), recovered)
