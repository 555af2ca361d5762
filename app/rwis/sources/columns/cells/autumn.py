"""Which pass of the hour that autumn repeats a local time belongs to."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from rwis.sources.columns.cells.times import Micros

FIRST, SECOND, UNKNOWN = 0, 1, -1
_DAY = 86_400_000_000


def direction(series: NDArray[np.int32], times: Micros) -> int:
    """Positive if a station's rows mostly run forwards in time, negative if backwards."""
    order = np.argsort(series, kind="stable")
    return int(np.sign(np.diff(times[order]))[np.diff(series[order]) == 0].sum())


def passes(
    series: Sequence[Hashable], times: Micros, contents: Sequence[Hashable], forwards: bool
) -> NDArray[np.int8]:
    """For rows in repeated hours, in the file's order. `series` tells whose row it is.

    The second pass starts where a station's clock steps back. In a file sorted by local time it
    never does, and there a time's first row is of the first pass. A time that stands only once, with
    no step, could be of either.
    """
    groups: defaultdict[Hashable, list[int]] = defaultdict(list)
    for row in range(len(times)) if forwards else reversed(range(len(times))):
        groups[series[row], times[row] // (2 * _DAY)].append(row)
    found = np.full(len(times), UNKNOWN, np.int8)
    for rows in groups.values():
        steps = [place for place, (a, b) in enumerate(pairwise(rows), 1) if times[b] < times[a]]
        if len(steps) == 1:
            found[rows[: steps[0]]], found[rows[steps[0] :]] = FIRST, SECOND
            continue
        by_time: defaultdict[int, list[int]] = defaultdict(list)
        for row in rows:
            by_time[times[row]].append(row)
        all_twice = all(len(twins) == 2 for twins in by_time.values())
        for twins in by_time.values():
            # Equal twins among single rows are one row written twice.
            if all_twice or len({contents[row] for row in twins}) == 2:
                found[twins] = [FIRST if contents[row] == contents[twins[0]] else SECOND for row in twins]
                if all_twice:
                    found[twins[1]] = SECOND
    return found
