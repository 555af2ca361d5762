"""How each sensor and its station have been reporting, and when their gaps amount to a fault.

Gaps are counted in chances to report. A station has one in each hour in which its feed delivers, and
a sensor has one whenever its station reports, so that neither is blamed for what lies upstream.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rwis.predictors.bundle import PerSensor
from rwis.weather.sensors import Floats, Mask, Rows

STATION, SENSOR = 0, 1
_TOLERATED_SHARE = np.array([0.1, 0.25], np.float32)
"""Of a station's reports, and of a sensor's: losing no more than this is no fault."""
_EXCESS_TO_RAISE = np.array([10, 24], np.float32)
"""Reports lost beyond that share."""
_MOST_EXCESS = np.array([12, 30], np.float32)
"""Five days without a gap work this much off."""
SPELLS_TO_RAISE = 3
_REPORTS_IN_A_SPELL = 3
"""A shorter gap counts as part of a spell."""
_MEMORY_CHANCES = 14 * 24
_SLOWEST_CADENCE = 24


@dataclass
class Gaps(PerSensor):
    """Arrays of two columns are about the sensor's `STATION`, and about the `SENSOR` itself."""

    last: Rows
    """Two columns: the hour of the last report."""
    missed: Rows
    """Two columns: chances since then."""
    cadence: Floats
    """Two columns: a station's hours, or a sensor's chances, between reports when all is well."""
    longest: Floats
    """The longest gap of the sensor's that ended lately."""
    lapsed_at: Rows
    """Two columns: the hour in which it last came back from a gap of `silent_hours`; 0 if it never did."""
    excess: Floats
    """Two columns: Page's cumulative sum of lost reports. An episode lasts while it is above zero."""
    began: Rows
    spells: Floats
    lost: Floats
    due: Floats
    """Two columns each: the episode's first hour, its gaps, its lost reports and all its reports."""
    intermittent: Mask
    """Two columns."""
    outage: Rows
    """Two columns: the first hour of the outage that it is part of, or 0."""
    speaking: Mask
    """It carries the alert for its station's outage."""
    forgiven_at: Rows
    """The hour of its last repair, from which it is waited for anew."""
    whole_feed: Mask
    """The station's outage struck nearly all of its feed."""

    @classmethod
    def fresh(cls, count: int, hour: int) -> "Gaps":
        def pair(value: float, kind: type = np.float32) -> NDArray[Any]:
            return np.full((count, 2), value, kind, order="F")

        return cls(
            last=pair(hour - 1, np.intp),
            missed=pair(0, np.intp),
            cadence=pair(np.nan),
            longest=np.zeros(count, np.float32),
            lapsed_at=pair(0, np.intp),
            excess=pair(0),
            began=pair(hour, np.intp),
            spells=pair(0),
            lost=pair(0),
            due=pair(0),
            intermittent=pair(False, bool),
            outage=pair(0, np.intp),
            speaking=np.zeros(count, bool),
            forgiven_at=np.zeros(count, np.intp),
            whole_feed=np.zeros(count, bool),
        )

    def by_column(self) -> None:
        """NumPy is slow on rows of two, and copying or loading an array makes it such."""
        for name, array in self.arrays().items():
            setattr(self, name, np.asfortranarray(array))

    def count(self, hour: int, chance: Mask, heard: Mask, silent_hours: int) -> None:
        """Take in one hour. A gap counts only once it ends: what dies outright was never intermittent."""
        waited, ended = (self.missed + 1).astype(np.float32), heard.astype(np.float32)
        lost = np.maximum(np.rint(waited / usual(self.cadence, np.inf)) - 1, 0) * ended
        np.copyto(self.began, self.last + 1, where=heard & (self.excess == 0))
        owed = lost + ended
        np.minimum(np.maximum(self.excess + lost - _TOLERATED_SHARE * owed, 0), _MOST_EXCESS, out=self.excess)
        fading, going_on = np.exp(owed / -_MEMORY_CHANCES), self.excess > 0
        self.spells[:] = going_on * (self.spells + np.minimum(lost / _REPORTS_IN_A_SPELL, 1))
        self.lost[:] = going_on * (fading * self.lost + lost)
        self.due[:] = going_on * (fading * self.due + owed)
        self.longest[:] = np.maximum(self.longest * fading[:, SENSOR], (self.missed * ended)[:, SENSOR])
        np.copyto(self.lapsed_at, hour, where=lost * self.hours_per_report[:, None] >= silent_hours)
        self.intermittent |= (self.excess >= _EXCESS_TO_RAISE) & (self.spells >= SPELLS_TO_RAISE)
        self.intermittent &= going_on

        waited[:, STATION] = np.maximum(hour - self.last[:, STATION], 1)
        np.copyto(self.cadence, _next_cadence(self.cadence, waited), where=heard)
        self.missed += chance
        self.restart(heard, hour)

    def restart(self, which: Mask, hour: int) -> None:
        """As if these had just reported."""
        for array, value in ((self.missed, 0), (self.last, hour), (self.outage, 0)):
            np.copyto(array, value, where=which)

    def forgive(self, rows: Rows, hour: int) -> None:
        """After a repair the gaps so far count for nothing. The cadence stays."""
        for counts in (self.missed, self.excess, self.spells, self.lapsed_at, self.intermittent):
            counts[rows] = 0
        self.forgiven_at[rows] = hour

    @property
    def hours_per_report(self) -> Floats:
        """Of the station, in whole hours; 1 until that is known."""
        return np.rint(usual(self.cadence[:, STATION]))

    @property
    def share_lost(self) -> Floats:
        return np.asarray(self.lost / np.maximum(self.due, 1), np.float32)


def _next_cadence(cadence: Floats, waited: Floats) -> Floats:
    """Follows the shortest tenth or so of the waits. It is NaN before the first report, and then infinite."""
    tracked = np.where(
        np.isinf(cadence), waited, np.minimum(np.maximum(waited, 0.7 * cadence), 1.05 * cadence)
    )
    return np.where(np.isnan(cadence), np.float32(np.inf), np.minimum(tracked, _SLOWEST_CADENCE))


def usual(cadence: Floats, unknown: float = 1) -> Floats:
    return np.where(np.isfinite(cadence), cadence, np.float32(unknown))
