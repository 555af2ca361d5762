"""The network's clock: which hours its readings span, going by the bulk of its stations.

A logger whose clock is wrong dates rows far from everyone else's. They are strays: kept, but not scored.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise
from math import inf

import numpy as np
import pandas as pd

from rwis.weather.grid import hours_of, micros_in
from rwis.weather.sensors import Mask

LONGEST_PAUSE = 12
"""Hours. Stations that report twice a day stay in one spell."""
_BULK = 1 / 3
"""Of the stations in the busiest hour: one feed of two or three is enough to resume the clock."""
_FAR_HOURS = 90 * 24
"""Beyond this even the bulk must keep it up for a day, since one wrong year in a file dates every station."""
_FEW_STATIONS, _FEW_HOURS = 3, 7 * 24
"""So many for so long are a smaller network. Not so into the past, where reset loggers agree on 2000."""


@dataclass(frozen=True)
class _Spell:
    hours: range
    stations: int
    """In its busiest hour."""
    weight: int
    """Its hours, each counted once for every station that reported in it."""


def network_hours(stations: Mapping[int, int], settled: range | None = None) -> range:
    """`stations` is how many reported in each hour. The `settled` hours count, whatever it says of them.

    Pauses cut the hours into spells. From the settled or else the weightiest one, the clock runs on through
    each spell that has the bulk of the stations, or that lasts as long as the gap before it.
    """
    spells = _spells(stations)
    if not spells:
        return settled or range(0)
    core = settled or max(spells, key=lambda spell: (spell.weight, spell.hours.start)).hours
    busiest = max(spell.stations for spell in spells)
    bulk = min(max(_BULK * busiest, 2), busiest)

    def counts(spell: _Spell, gap: int, enough_for_few: float) -> bool:
        length = len(spell.hours)
        return (
            gap < LONGEST_PAUSE
            or length >= gap
            or (spell.stations >= bulk and (gap < _FAR_HOURS or length >= 24))
            or (spell.stations >= _FEW_STATIONS and length >= enough_for_few)
        )

    start, stop = core.start, core.stop
    for spell in spells:
        if spell.hours.stop > stop and counts(spell, spell.hours.start - stop, _FEW_HOURS):
            stop = spell.hours.stop
    for spell in reversed(spells):
        if spell.hours.start < start and counts(spell, start - spell.hours.stop, inf):
            start = spell.hours.start
    return range(start, stop)


def unbroken(stations: Mapping[int, int], settled: range | None = None) -> bool:
    """Whether the clock runs through all these hours by their spells' lengths, however few reported."""
    spells = [spell.hours for spell in _spells({**dict.fromkeys(settled or (), 1), **stations})]
    return all(later.start - one.stop <= min(len(one), len(later)) for one, later in pairwise(spells))


def stations_by_hour(readings: pd.DataFrame) -> dict[int, int]:
    """How many stations of a readings table reported in each hour."""
    counts = pd.Series(pd.factorize(readings["station"])[0]).groupby(hours_of(micros_in(readings))).nunique()
    return dict(zip(counts.index.tolist(), counts.tolist(), strict=True))


def strays(readings: pd.DataFrame) -> Mask:
    """The rows of a readings table that lie outside the network's hours."""
    span, hours = network_hours(stations_by_hour(readings)), hours_of(micros_in(readings))
    return (hours < span.start) | (hours >= span.stop)


def describe_strays(count: int, station: str, time: datetime) -> str:
    rows, example = ("1 row is", "") if count == 1 else (f"{count:,} rows are", "for one, ")
    return (
        f"{rows} dated far from the rest of the network's, and not checked: {example}{station} at "
        f"{time:%Y-%m-%d %H:%M} UTC. Is a logger's clock wrong?"
    )


def _spells(stations: Mapping[int, int]) -> Sequence[_Spell]:
    hours = np.array(sorted(stations), np.int64)
    counts = np.array([stations[hour] for hour in hours.tolist()], np.int64)
    cuts = np.flatnonzero(np.diff(hours) > LONGEST_PAUSE) + 1
    return [
        _Spell(range(own[0], own[-1] + 1), int(many.max()), int(many.sum()))
        for own, many in zip(np.split(hours, cuts), np.split(counts, cuts), strict=True)
        if len(own)
    ]
