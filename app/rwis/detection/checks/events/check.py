"""Sensors of precipitation, fog and the road's state that miss events, or report ones that did not happen."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from rwis.detection.checks.events.causes import EVENT_CAUSES
from rwis.detection.checks.events.model import MEMORY, EventModel, fit_events
from rwis.detection.checks.evidence import Evidence
from rwis.detection.checks.protocol import Check, Hour, Scene
from rwis.detection.checks.stuck import STUCK, StuckCheck
from rwis.predictors.bundle import Bundle, PerSensor
from rwis.weather.sensors import Floats

if TYPE_CHECKING:
    from rwis.detection.training.past import Past


@dataclass
class Tracks(PerSensor):
    slots: Floats


class EventCheck(Check[Tracks]):
    name, causes = "events", (*EVENT_CAUSES, STUCK)

    def __init__(self, scene: Scene, memory: Tracks) -> None:
        super().__init__(scene, memory)
        learned, knob = scene.learned.get(self.name), scene.tuning.false_alerts_per_year
        model = EventModel.from_bundle(learned) if learned else EventModel.untrained(knob)
        self.checker = model.bind(scene.sensors, scene.neighbours.baseline.neighbours)

    @classmethod
    def fresh(cls, count: int, hour: int) -> Tracks:
        return Tracks(np.zeros((count, MEMORY), np.float32))

    @classmethod
    def learn(cls, past: "Past") -> Bundle:
        neighbours, knob = past.history.baseline.neighbours, past.tuning.false_alerts_per_year
        return fit_events(past.history.healthy, past.grid.sensors, neighbours, knob).to_bundle()

    def step(self, now: Hour) -> Evidence:
        scene = self.scene
        if not self.checker.tracks:
            return Evidence.none(len(now.values))
        trusted = scene.window.trusted(slice(now.column - 1, now.column + 1))
        unchanged = now.hour - scene.peer(StuckCheck).memory.first
        wet = scene.votes.wet[:, now.offset]
        evidence, usual = self.checker.step(self.memory.slots, now.values, trusted, wet, unchanged)
        np.copyto(now.expected, usual, where=np.isnan(now.expected))
        now.compared |= ~np.isnan(evidence.strength)
        return evidence
