"""The HMM's job: hours on end in which a sensor does not follow the path that the modified Viterbi decodes.

A temperature keeps to classes on one side of the path. A precipitation type or a road state holds
still while the path goes from dry to wet, or back. No one such hour says much.
"""

from dataclasses import dataclass

import numpy as np

from rwis.detection.checks.evidence import Cause, Evidence, limit_factor
from rwis.detection.checks.protocol import Check, Hour, Scene
from rwis.detection.checks.stuck import STUCK, StuckCheck
from rwis.detection.checks.votes.usual import Tally, learn_usual
from rwis.predictors.choice import TEMPERATURES
from rwis.predictors.interface import TRUSTED
from rwis.weather.sensors import Floats

_ERRORS = 3
"""A class this many of the sensor's usual errors off the path, and at least one, counts neither way."""
_LIMITS = {"precip_type": 24, "surface_state": 40} | dict.fromkeys(TEMPERATURES, 36)
"""Hours off the path that raise an alert."""
_DRY_ROAD = 0.4
"""What an hour of dry road on a wet path counts for: healthy sensors show days of those."""
_UNLEARNED, _FLAGGED = 0.25, 0.5
"""The shares of that from which its errors no longer count as usual, and the HMM flags the sensor."""

ASTRAY = Cause(
    "off_sequence",
    "offset",
    "has stayed about {amount} {direction} than {neighbours} imply",
    None,
    "difference",
)


@dataclass
class Departures(Tally):
    usual: Floats
    """The HMM's mean absolute error, in classes."""
    learned: Floats
    side: Floats
    gap: Floats
    """The mean residual in °C, over the `hours` that added to the sum."""
    hours: Floats


class SequenceCheck(Check[Departures]):
    name, causes, yields = "sequences", (ASTRAY, STUCK), True

    def __init__(self, scene: Scene, memory: Departures) -> None:
        super().__init__(scene, memory)
        self.ordered = scene.sensors.measuring(*TEMPERATURES)
        self.road = scene.sensors.measuring("surface_state")
        self.limit = np.array([_LIMITS.get(one.name, np.nan) for one in scene.sensors.variables], np.float32)
        self.limit *= limit_factor(scene.tuning.false_alerts_per_year)

    @classmethod
    def fresh(cls, count: int, hour: int) -> Departures:
        level, learned, side, gap, hours = np.zeros((5, count), np.float32)
        return Departures(
            level, np.zeros(count, np.intp), np.ones(count, np.float32), learned, side, gap, hours
        )

    def step(self, now: Hour) -> Evidence:
        memory, votes, ordered = self.memory, self.scene.votes, self.ordered
        path, observed = votes.hmm[:, now.offset], votes.observed_class[:, now.offset]
        off = observed - path
        new = memory.level == 0
        np.copyto(memory.side, np.sign(off), where=new)
        lean = np.clip(memory.side * off / np.maximum(_ERRORS * memory.usual, 1) - 1, -2, 1)
        trusted = self.scene.window.standing[:, now.column] == TRUSTED
        learn_usual(memory.usual, memory.learned, np.abs(off), trusted & (memory.level < _UNLEARNED))

        moved = self.scene.peer(StuckCheck).memory.first == now.hour
        held = np.where(moved, -np.inf, np.abs(np.sign(observed) - np.sign(path)))
        held[self.road & (observed == 0) & ~moved] *= _DRY_ROAD
        score = np.where(ordered, lean, held) / self.limit
        memory.hours[new] = 0
        memory.hours += (counted := ordered & (score > 0))
        gap = np.where(np.isnan(now.residual), now.values - votes.hmm_value[:, now.offset], now.residual)
        np.add(memory.gap, (gap - memory.gap) / np.maximum(memory.hours, 1), out=memory.gap, where=counted)

        cause, size = np.where(ordered, ASTRAY.code, STUCK.code), np.where(ordered, memory.gap, now.values)
        evidence = memory.add(now.hour, score, cause, size)
        # A path cannot reach a class that training never saw, as in a young sensor's first thaw.
        slight = ordered & (memory.side * memory.gap < self.scene.layout.tolerance)
        evidence.strength[slight], evidence.recovered[slight] = np.nan, True
        now.flagged["hmm"] = (memory.level >= _FLAGGED) & ~np.isnan(off)
        return evidence
