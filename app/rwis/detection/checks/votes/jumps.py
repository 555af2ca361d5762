"""The lagged regression's job: a single reading that its own last hours and the neighbours do not explain."""

from dataclasses import dataclass
from typing import cast

import numpy as np

from rwis.detection.checks.episodes import EpisodeCheck, Episodes
from rwis.detection.checks.evidence import Cause, Evidence
from rwis.detection.checks.protocol import Hour
from rwis.detection.checks.votes.usual import learn_usual
from rwis.predictors.interface import TRUSTED
from rwis.predictors.neighbours.spread import DEVIATION_PER_ERROR
from rwis.weather.sensors import Floats

_DEVIATIONS, _TOLERANCES = 5, 1.5
"""A reading beyond both is flagged: about one healthy reading in a thousand."""
_FALL_BACK = 0.6
"""The share of a jump that the next reading must undo for it to be a spike, and not a front or a step."""

JUMPS = Cause(
    "jumps", "spikes", "jumps by as much as {amount} and back within two hours", "medium", "difference"
)


@dataclass
class Jumps(Episodes):
    usual: Floats
    """The regression's mean absolute error, in spreads of the hour."""
    learned: Floats
    leap: Floats
    """The change in the last hour, if it was flagged; else 0."""


class JumpCheck(EpisodeCheck):
    name, causes, yields = "jumps", (JUMPS,), True
    raise_at = 2.3  # three within two days

    @classmethod
    def fresh(cls, count: int, hour: int) -> Jumps:
        learned, leap = np.zeros((2, count), np.float32)
        usual = np.ones(count, np.float32)
        return Jumps(**super().fresh(count, hour).arrays(), usual=usual, learned=learned, leap=leap)

    def step(self, now: Hour) -> Evidence:
        memory, window, layout = cast(Jumps, self.memory), self.scene.window, self.scene.layout
        error = layout.difference(now.values, self.scene.votes.regression[:, now.offset])
        # A variable such as visibility has a regression only if one is chosen, and no spread.
        size = np.abs(error) / np.where(np.isnan(now.sigma), layout.tolerance, now.sigma)
        least = _TOLERANCES * layout.tolerance
        flagged = (size > _DEVIATIONS * DEVIATION_PER_ERROR * memory.usual) & (np.abs(error) > least)
        learn_usual(memory.usual, memory.learned, size, window.standing[:, now.column] == TRUSTED)

        change = layout.difference(now.values, window.observed[:, now.column - 1])
        jump = np.abs(memory.leap)
        spiked = -change * np.sign(memory.leap) > _FALL_BACK * jump
        # The regression follows a spike for an hour, and would blame the sound reading that ends it.
        flagged &= ~spiked
        now.flagged["regression"] = flagged
        now.failed |= flagged
        leapt = flagged & (change * np.sign(error) > least) & self.scene.sensors.compared_by("level", "speed")
        memory.leap[:] = np.where(leapt, change, 0)
        return self.count(now.hour, spiked, jump)
