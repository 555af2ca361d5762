"""A trained model version: what training learned, and the last week as it saw it."""

from dataclasses import asdict, dataclass
from typing import Any

from rwis.detection.checks.station_record.doubts import Doubt
from rwis.detection.settings import Tuning
from rwis.predictors.bundle import Bundle
from rwis.predictors.interface import Window
from rwis.predictors.neighbours.baseline import Baseline
from rwis.predictors.panel import Panel
from rwis.weather.sensors import Rows, Sensors

_FACTS = ("id", "start", "stop", "figures", "only", "base", "renewed")


@dataclass
class Model:
    id: str
    start: int
    stop: int
    """It learned from the hours from `start` up to `stop`."""
    tuning: Tuning
    figures: dict[str, Any]
    only: list[str] | None
    base: str | None
    """Where it follows the model `base`, it replaces the baselines of `only` these stations."""
    renewed: int
    """The hour of the last training of every station."""
    sensors: Sensors
    baseline: Baseline
    window: Window
    broken_since: Rows
    """The hour since which a sensor has looked broken; 0 for a sound one."""
    panel: Panel
    learned: dict[str, Bundle]
    primed: dict[str, Bundle]
    """By a check's name: what its `learn` gave, and the arrays that its `prime` did."""
    doubts: list[Doubt]
    """The records that its readings contradict. It learned with what fits in their place."""

    def to_bundle(self) -> Bundle:
        facts = {name: getattr(self, name) for name in _FACTS} | {"learned": list(self.learned)}
        facts |= {"tuning": self.tuning.model_dump(mode="json"), "sensors": self.sensors.ids}
        facts["doubts"] = [asdict(doubt) for doubt in self.doubts]
        bundle, primed = Bundle(facts, {"broken_since": self.broken_since}), Bundle()
        for name, part in self.primed.items():
            primed.add(name, part)
        parts = {"baseline": self.baseline.to_bundle(), "panel": self.panel.to_bundle(), "primed": primed}
        for name, part in (parts | {"window": Bundle(arrays=self.window.arrays())} | self.learned).items():
            bundle.add(name, part)
        return bundle

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> "Model":
        facts = bundle.facts
        return cls(
            **{name: facts[name] for name in _FACTS},
            tuning=Tuning.model_validate(facts["tuning"]),
            sensors=Sensors(facts["sensors"]),
            baseline=Baseline.from_bundle(bundle.part("baseline")),
            window=Window.from_arrays(bundle.part("window").arrays),
            broken_since=bundle.arrays["broken_since"],
            panel=Panel.from_bundle(bundle.part("panel")),
            doubts=[Doubt(**doubt) for doubt in facts["doubts"]],
            learned={name: bundle.part(name) for name in facts["learned"]},
            primed={name: bundle.part("primed").part(name) for name in facts["primed"]},
        )
