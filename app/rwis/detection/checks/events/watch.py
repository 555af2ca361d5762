"""Evidence over time that a sensor misses events, or reports ones that did not happen.

Each test is Page's cumulative sum of the log-likelihood ratio of a fault against health. Once it
passes its threshold it stays raised until a second sum, running the other way, shows the sensor
working. Weather that cannot tell the two apart moves neither sum, so a dry month clears nothing.
"""

import numpy as np

from rwis.compiled import compiled
from rwis.weather.sensors import Floats

MISSED, PHANTOM = 0, 1
LEVEL, HEALING, AGE, TELLING_HOURS, WRONG_HOURS, RAISED = range(WATCH_MEMORY := 6)
LIKELY = 0.2
"""A quiet hour counts against a sensor only if the event was at least this likely."""

_SUREST, _RAREST = 0.9, 0.03
"""Bounds on the chance of an event, since weather is local and no single hour proves much."""
_HIT_NATS = 4.0
_PHANTOM_SHARE = 0.4
_HEALED_NATS = 11.0
_KEPT_PER_HOUR = 0.999
_MOST_THRESHOLDS = 4.0


@compiled
def watch(flags: Floats, odds: Floats, habits: Floats, thresholds: Floats, memory: Floats) -> Floats:
    """The strength of both tests, by row, side and hour: the evidence as a multiple of the threshold.

    `habits` and `thresholds` are by row and side, `memory` by row, side and `WATCH_MEMORY`.
    A side whose threshold is NaN is not tested.
    """
    strength = np.zeros((len(flags), 2, flags.shape[1]), np.float32)
    for row in range(len(flags)):
        for side in range(2):
            kept, threshold = memory[row, side], thresholds[row, side]
            if np.isnan(threshold):
                continue
            for hour, flag in enumerate(flags[row]):
                if kept[LEVEL] > 0:
                    kept[AGE] += 1
                    kept[LEVEL] *= _KEPT_PER_HOUR
                if not np.isnan(flag + odds[row, hour]) and (kept[LEVEL] > 0 or flag == side):
                    chance = 1 / (1 + np.exp(-odds[row, hour] - habits[row, side]))
                    _weigh(kept, side, flag == side, min(max(chance, _RAREST), _SUREST), threshold)
                strength[row, side, hour] = kept[LEVEL] / threshold
                if kept[RAISED]:
                    strength[row, side, hour] = max(strength[row, side, hour], 1)
    return strength


@compiled
def _weigh(kept: Floats, side: int, wrong: bool, chance: float, threshold: float) -> None:
    """Add one hour, in which the sensor either did what the fault would do (`wrong`) or did not."""
    if side == MISSED:
        telling = chance >= LIKELY
        score = -np.log(1 - chance) * telling if wrong else -_HIT_NATS
        healing = -score
    else:
        telling = chance < 0.5
        score = np.log(1 + _PHANTOM_SHARE * (1 - chance) / chance) if wrong else np.log(1 - _PHANTOM_SHARE)
        # The steadier the fault was, the fewer good hours it takes to show that it is gone.
        share = kept[WRONG_HOURS] / (kept[TELLING_HOURS] + 1)
        healing = -score if wrong else -np.log(1 - min(max(share**5, _PHANTOM_SHARE), 0.9))
    kept[LEVEL] = min(kept[LEVEL] + score, _MOST_THRESHOLDS * threshold)
    kept[TELLING_HOURS] += telling
    kept[WRONG_HOURS] += telling and wrong
    if kept[RAISED]:
        kept[LEVEL] = max(kept[LEVEL], threshold / 2)
        kept[HEALING] = max(kept[HEALING] + healing, 0)
    if kept[LEVEL] <= 0 or kept[HEALING] >= _HEALED_NATS:
        kept[:] = 0
    elif kept[LEVEL] >= threshold:
        kept[RAISED] = 1
