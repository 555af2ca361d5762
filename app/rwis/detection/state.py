"""Everything that scoring carries from one hour to the next."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from rwis.detection.alerts.holds import Holds
from rwis.detection.checks.table import CHECKS, NAMES
from rwis.detection.verdicts import Alert
from rwis.predictors.bundle import Bundle, PerSensor
from rwis.predictors.interface import Window
from rwis.predictors.neighbours.baseline import Baseline, Layout
from rwis.weather.sensors import Mask, Rows, Sensors


@dataclass
class Notes(PerSensor):
    doubted: Mask
    moved_at: Rows


class Memory(dict[str, Any]):
    """What is remembered of each sensor: every check's `PerSensor` by its name, the holds and the notes."""

    @classmethod
    def fresh(cls, count: int, hour: int) -> "Memory":
        checks = {check.name: check.fresh(count, hour) for check in CHECKS}
        notes = Notes(np.zeros(count, bool), np.zeros(count, np.intp))
        return cls(checks, holds=Holds.fresh(count, len(CHECKS), hour), notes=notes)

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> "Memory":
        """What the bundle lacks starts fresh, so a check may come, go, move or gain a field."""
        facts, memory = bundle.facts, cls.fresh(len(bundle.facts["sensors"]), bundle.facts["stop"])
        memory.update(
            {name: part.restored(bundle.part(name).arrays) for name, part in memory.items() if name in facts}
        )
        saved, holds = bundle.part("holds").arrays, memory.holds
        places = np.array([NAMES.index(name) if name in NAMES else len(NAMES) for name in facts["checks"]])
        holds.held, holds.namer = np.zeros((len(holds.held), len(NAMES)), bool), places[saved["namer"]]
        holds.held[:, places[places < len(NAMES)]] = saved["held"][:, places < len(NAMES)]
        return memory

    @property
    def holds(self) -> Holds:
        holds: Holds = self["holds"]
        return holds

    @property
    def notes(self) -> Notes:
        notes: Notes = self["notes"]
        return notes

    def copy(self) -> "Memory":
        return Memory({name: part.copy() for name, part in self.items()})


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
        alerts = [dict(vars(alert)) for alert in self.alerts]
        bundle = Bundle(
            {
                "stop": self.stop,
                "model": self.model_id,
                "sensors": self.sensors.ids,
                "alerts": alerts,
                "checks": NAMES,
            }
        )
        bundle.add("baseline", self.baseline.to_bundle())
        for name, part in {"window": self.window, **self.memory}.items():
            bundle.add(name, Bundle(arrays=part.arrays()))
        return bundle

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> "State":
        facts = bundle.facts
        return cls(
            facts["stop"],
            facts["model"],
            Sensors(facts["sensors"]),
            Baseline.from_bundle(bundle.part("baseline")),
            Window.from_arrays(bundle.part("window").arrays),
            Memory.from_bundle(bundle),
            [Alert(**alert) for alert in facts["alerts"]],
        )
