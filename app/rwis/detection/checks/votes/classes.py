"""The classifier's job: a precipitation type or a road state that seldom goes with the predicted one.

A reading's surprise is -log P(observed class | predicted class), by the network's last month. Damp for
wet is no surprise; ice for dry is.
"""

from dataclasses import dataclass

import numpy as np

from rwis.detection.checks.evidence import Cause, Evidence, limit_factor
from rwis.detection.checks.protocol import Check, Hour, Scene
from rwis.detection.checks.votes.usual import MEMORY_READINGS, Tally
from rwis.predictors.choice import CLASSIFIED
from rwis.predictors.classes import CLASS_COUNT
from rwis.predictors.interface import TRUSTED
from rwis.weather.sensors import Floats

# In nats: the surprise that is flagged (under 1 in 150), the most that an hour counts, and what is ordinary.
_FLAGGED, _MOST, _ORDINARY = 5.0, 6.0, 2.0
_LIMITS = {"precip_type": 28.0, "surface_state": 200.0}
"""Nats beyond the ordinary that raise an alert. Shade and salt keep a road unlike its neighbours for days."""
_PRIOR = np.float32(2) + 20 * np.eye(CLASS_COUNT, dtype=np.float32)
"""Readings that the confusion table starts from: too even for any to be a great surprise."""
_DEVIATIONS = 3
"""A temperature class is coarse, so its flag casts doubt only on a reading that is outside its band too."""

UNLIKELY = Cause(
    "unlikely_class", "inconsistent", "keeps showing {category} when {neighbours} imply otherwise", "medium"
)


@dataclass
class Confusions(Tally):
    counts: Floats
    """By predicted and observed class: the sensor's trusted readings, fading over a month."""


class ClassCheck(Check[Confusions]):
    name, causes, yields = "classes", (UNLIKELY,), True

    def __init__(self, scene: Scene, memory: Confusions) -> None:
        super().__init__(scene, memory)
        self.groups = [np.flatnonzero(scene.sensors.measuring(name)) for name in CLASSIFIED]
        self.limit = np.array([_LIMITS.get(one.name, np.nan) for one in scene.sensors.variables], np.float32)
        self.limit *= limit_factor(scene.tuning.false_alerts_per_year)

    @classmethod
    def fresh(cls, count: int, hour: int) -> Confusions:
        counts = np.zeros((count, *_PRIOR.shape), np.float32)
        return Confusions(np.zeros(count, np.float32), np.zeros(count, np.intp), counts)

    def step(self, now: Hour) -> Evidence:
        votes, counts = self.scene.votes, self.memory.counts
        predicted, observed = votes.classification[:, now.offset], votes.observed_class[:, now.offset]
        surprise, voted = np.full_like(observed, np.nan), ~np.isnan(predicted + observed)
        trusted = self.scene.window.standing[:, now.column] == TRUSTED
        for group in self.groups:
            if len(rows := group[voted[group]]):
                said, read = predicted[rows].astype(np.intp), observed[rows].astype(np.intp)
                table = counts[group].sum(axis=0) + _PRIOR
                surprise[rows] = np.where(
                    said == read, 0, np.log(table.sum(axis=1)[said] / table[said, read])
                )
                counts[rows, said, read] += trusted[rows]
        if now.hour % 24 == 0:
            counts *= np.float32(1 - 24 / MEMORY_READINGS)
        now.flagged["classification"] = flagged = surprise > _FLAGGED
        now.failed |= flagged & ~(np.abs(now.residual) < _DEVIATIONS * now.sigma)
        score = (np.minimum(surprise, _MOST) - _ORDINARY) / self.limit
        return self.memory.add(now.hour, score, UNLIKELY.code, now.values)
