"""Tells many going dark together, which is an outage, from each going dark by itself."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rwis.weather.sensors import Mask, Rows

TOGETHER_HOURS = 3
LEAST_MEMBERS = 3
NEAREST = 4
_OF_THE_NEAREST = 2


@dataclass(frozen=True)
class Grouping:
    """A way to divide stations or sensors, and how much of a group must go dark to make an outage."""

    group: Rows
    """-1 for one that is in no group."""
    share: float = 0.5
    least: int = LEAST_MEMBERS


def in_company(
    asked: Mask, last: Rows, dark: Mask, steady: Mask, groupings: Sequence[Grouping], nearest: Rows | None
) -> Mask:
    """Which of the `asked` went dark within three hours of much of their group, or of their `nearest`.

    `last` is the hour of each one's last report. Only the `steady` are evidence, since stations
    with weak batteries all go dark each evening.
    """
    found = np.zeros(len(last), bool)
    firsts = np.unique(last[asked])[:, None] - np.arange(TOGETHER_HOURS + 1)
    for first in np.intersect1d(firsts, last[dark]) if len(firsts) else ():
        cohort = dark & (last >= first) & (last <= first + TOGETHER_HOURS)
        witnesses, alive = cohort & steady, steady & (last >= first)
        if witnesses.sum() < LEAST_MEMBERS:
            continue
        for grouping in groupings:
            group = grouping.group + 1
            gone, there = np.bincount(group, witnesses), np.bincount(group, alive)
            struck = (gone >= grouping.least) & (gone >= grouping.share * there)
            found |= cohort & struck[group] & (group > 0)
        if nearest is not None:
            known = nearest >= 0
            centres = witnesses & ((witnesses[nearest] & known).sum(axis=1) >= _OF_THE_NEAREST)
            around = centres | (centres[nearest] & known).any(axis=1)
            around[nearest[centres][known[centres]]] = True
            found |= cohort & around
    return found & asked


def enlist(outage: Rows, joining: Mask, last: Rows) -> None:
    """Put those `joining` into an outage, which goes by its first dark hour and spans three more at most."""
    for onset in np.unique(last[joining]) + 1:
        fitting = outage[(outage <= onset) & (outage >= onset - TOGETHER_HOURS)]
        outage[joining & (last + 1 == onset)] = fitting.min(initial=onset)
