"""Everything that scoring carries from one hour to the next."""

from dataclasses import asdict, dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rwis.detection.alerts.book import Holds
from rwis.detection.checks.events.check import MEMORY
from rwis.detection.checks.residuals.check import Leanings
from rwis.detection.checks.residuals.patterns import WINDOW
from rwis.detection.checks.silence import Absence
from rwis.detection.checks.streaks import Streak
from rwis.detection.checks.stuck import Runs
from rwis.detection.verdicts import Alert
from rwis.predictors.bundle import Bundle, PerSensor
from rwis.predictors.neighbours.baseline import Baseline, Layout
from rwis.predictors.neighbours.spread import UNREST_HOURS
from rwis.predictors.panel import LOOKBACK
from rwis.weather.sensors import Floats, Mask, Rows, Sensors

LEARNING_DELAY = 24
"""Hours are learned a day late, so that most faults are under an alert by then."""
_RECENT = LEARNING_DELAY + 48
KEPT_HOURS = max(WINDOW, LOOKBACK)
TRUSTED, DOUBTED, BARRED = range(3)
"""A doubted reading does not vouch for neighbours; a barred one is not learned from either."""


@dataclass
class Window(PerSensor):
    """Sensors by the latest hours. Each array keeps as many as its readers need."""

    observed: Floats
    standing: NDArray[np.int8]
    expected: Floats
    local: Floats
    sigma: Floats
    centre: Floats
    scatter: Floats
    unrest: Floats

    @classmethod
    def empty(cls, count: int, hours: int | None = None) -> "Window":
        def filled(kept: int, value: float = np.nan) -> Floats:
            return np.full((count, hours or kept), value, np.float32)

        standing = np.zeros((count, hours or _RECENT), np.int8)
        week = filled(WINDOW), filled(WINDOW, 0), filled(WINDOW)
        return cls(
            filled(KEPT_HOURS), standing, *week, filled(_RECENT), filled(_RECENT), filled(UNREST_HOURS, 1)
        )

    def paste(self, rows: Rows | slice, source: "Window", behind: int = 0) -> None:
        """Copy in what overlaps of a window that ends `behind` hours before this one does."""
        for name, theirs in source.arrays().items():
            ours = getattr(self, name)
            stop = ours.shape[1] - behind
            first = stop - theirs.shape[1]
            begin, end = max(first, 0), min(stop, ours.shape[1])
            if begin < end:
                ours[rows, begin:end] = theirs[:, begin - first : end - first]


@dataclass
class Notes(PerSensor):
    events: Floats
    """The memory of the checks on events."""
    doubted: Mask
    replaced_at: Rows

    @classmethod
    def fresh(cls, count: int) -> "Notes":
        return cls(np.zeros((count, MEMORY), np.float32), np.zeros(count, bool), np.zeros(count, np.intp))


@dataclass
class Memory:
    """What the checks remember about each sensor."""

    device: Streak
    range: Streak
    consistency: Streak
    runs: Runs
    absence: Absence
    leanings: Leanings
    holds: Holds
    notes: Notes

    @classmethod
    def fresh(cls, count: int, hour: int) -> "Memory":
        streaks = Streak.fresh(count), Streak.fresh(count), Streak.fresh(count)
        return cls(
            *streaks,
            Runs.fresh(count),
            Absence.fresh(count, hour),
            Leanings.fresh(count),
            Holds.fresh(count),
            Notes.fresh(count),
        )

    def parts(self) -> dict[str, Any]:
        return {item.name: getattr(self, item.name) for item in fields(self)}

    def copy(self) -> "Memory":
        return Memory(**{name: part.copy() for name, part in self.parts().items()})

    def forget(self, rows: Rows, hour: int) -> None:
        """Let only readings from this hour on count as evidence about these sensors."""
        blank = Memory.fresh(len(rows), hour)
        for name in ("device", "range", "consistency", "runs", "absence", "leanings"):
            getattr(self, name).put(rows, getattr(blank, name))
        self.notes.events[rows], self.notes.doubted[rows], self.holds.since[rows] = 0, False, hour


@dataclass
class State:
    stop: int
    """The first hour that is not scored yet."""
    model_id: str | None
    sensors: Sensors
    baseline: Baseline
    window: Window
    memory: Memory
    alerts: list[Alert]
    """Those that are open."""

    @classmethod
    def blank(cls, hour: int) -> "State":
        nobody = Sensors([])
        return cls(hour, None, nobody, Baseline.empty(), Window.empty(0), Memory.fresh(0, hour), [])

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.sensors)

    def advanced(
        self, stop: int, baseline: Baseline, window: Window, memory: Memory, alerts: list[Alert]
    ) -> "State":
        later = replace(self, stop=stop, baseline=baseline, window=window, memory=memory, alerts=alerts)
        later.layout = self.layout
        return later

    def neighbours(self, sensor: str) -> list[str]:
        row = self.sensors.rows([sensor])[0]
        return (
            [self.sensors.ids[other] for other in self.baseline.neighbours[row] if other >= 0]
            if row >= 0
            else []
        )

    def all_neighbours(self) -> dict[str, list[str]]:
        ids, table = self.sensors.ids, self.baseline.neighbours.tolist()
        return {
            sensor: [ids[other] for other in others if other >= 0]
            for sensor, others in zip(ids, table, strict=True)
        }

    def to_bundle(self) -> Bundle:
        alerts = [asdict(alert) for alert in self.alerts]
        bundle = Bundle(
            {"stop": self.stop, "model": self.model_id, "sensors": self.sensors.ids, "alerts": alerts}
        )
        bundle.add("baseline", self.baseline.to_bundle())
        for name, part in {"window": self.window, **self.memory.parts()}.items():
            bundle.add(name, Bundle(arrays=part.arrays()))
        return bundle

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> "State":
        facts, kinds = bundle.facts, Memory.fresh(0, 0).parts()
        return cls(
            facts["stop"],
            facts["model"],
            Sensors(facts["sensors"]),
            Baseline.from_bundle(bundle.part("baseline")),
            Window(**bundle.part("window").arrays),
            Memory(**{name: type(part)(**bundle.part(name).arrays) for name, part in kinds.items()}),
            [Alert(**alert) for alert in facts["alerts"]],
        )
