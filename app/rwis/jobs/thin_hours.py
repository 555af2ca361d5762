"""Hours in which a feed gave far fewer stations than usual. A stalled upstream may yet fill them."""

from collections import defaultdict
from datetime import datetime
from itertools import pairwise

import numpy as np
import pandas as pd

from rwis.weather.grid import time_of

_COUNTED_HOURS = 14 * 24
_ASKED_HOURS = 7 * 24
"""A gap that is older is taken to be for good."""
_THIN_SHARE = 0.7
_USUAL_QUANTILE = 0.9
"""High, so that a stall of days does not become the usual."""
_SPANS_PER_PULL = 3


class Coverage:
    """Counts the stations of each recent clock hour. `counts` is the JSON that is kept between pulls."""

    def __init__(self, counts: dict[str, int], since: datetime, now: datetime) -> None:
        self.counts, self.now = counts, _hour(now)
        self._stations: defaultdict[int, set[str]] = defaultdict(set)
        oldest = self.now - _COUNTED_HOURS
        for hour in range(max(_hour(since) + 1, oldest), self.now):
            counts.setdefault(str(hour), 0)
        for key in [key for key in counts if int(key) < oldest]:
            del counts[key]

    def add(self, readings: pd.DataFrame) -> None:
        hours = readings["time"].to_numpy("datetime64[h]").astype(np.int64)
        counted = np.isin(hours, list(map(int, self.counts))) & (readings.count(axis=1) > 2).to_numpy()
        for hour, stations in readings["station"][counted].groupby(hours[counted]):
            seen = self._stations[int(str(hour))]
            seen.update(stations.unique())
            self.counts[str(hour)] = max(self.counts[str(hour)], len(seen))

    def thin_spans(self, after: datetime | None, before: datetime) -> list[tuple[datetime, datetime]]:
        """A few spans that cover the thin hours between these times, parted at the longest breaks."""
        usual = np.quantile(list(self.counts.values()) or [0], _USUAL_QUANTILE)
        wanted = range(max(self.now - _ASKED_HOURS, _hour(after) if after else 0), _hour(before) + 1)
        thin = [hour for hour in wanted if self.counts.get(str(hour), usual) < _THIN_SHARE * usual]
        breaks = sorted(
            (later - hour, at) for at, (hour, later) in enumerate(pairwise(thin), 1) if later > hour + 2
        )
        cuts = sorted(at for _, at in breaks[1 - _SPANS_PER_PULL :])
        # An hour either side, for the parts of a stall that left their own hour looking full.
        return [
            (time_of(thin[first] - 1), min(time_of(thin[stop - 1] + 2), before))
            for first, stop in pairwise([0, *cuts, len(thin)])
            if thin
        ]


def _hour(time: datetime) -> int:
    return int(time.timestamp() // 3600)
