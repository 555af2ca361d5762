"""A trained model version: what training learned, and the last week as it saw it."""

from dataclasses import dataclass
from typing import Any

from rwis.detection.checks.events.check import EventModel
from rwis.detection.checks.residuals.classifier import Judge
from rwis.detection.settings import Tuning
from rwis.detection.state import Window
from rwis.predictors.bundle import Bundle
from rwis.predictors.neighbours.baseline import Baseline
from rwis.predictors.panel import Panel
from rwis.weather.sensors import Floats, Rows, Sensors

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
    regularity: Floats
    judge: Judge | None
    events: EventModel
    panel: Panel

    def to_bundle(self) -> Bundle:
        facts = {name: getattr(self, name) for name in _FACTS}
        bundle = Bundle(facts | {"tuning": self.tuning.model_dump(mode="json"), "sensors": self.sensors.ids})
        bundle.arrays |= {"broken_since": self.broken_since, "regularity": self.regularity}
        bundle.add("window", Bundle(arrays=self.window.arrays()))
        for name in ("baseline", "judge", "events", "panel"):
            if (part := getattr(self, name)) is not None:
                bundle.add(name, part.to_bundle())
        return bundle

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> "Model":
        facts = bundle.facts
        return cls(
            **{name: facts[name] for name in _FACTS},
            tuning=Tuning.model_validate(facts["tuning"]),
            sensors=Sensors(facts["sensors"]),
            baseline=Baseline.from_bundle(bundle.part("baseline")),
            window=Window(**bundle.part("window").arrays),
            broken_since=bundle.arrays["broken_since"],
            regularity=bundle.arrays["regularity"],
            judge=Judge.from_bundle(bundle.part("judge")) if "judge" in facts else None,
            events=EventModel.from_bundle(bundle.part("events")),
            panel=Panel.from_bundle(bundle.part("panel")),
        )
