"""Alerts against the truth."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from rwis.evaluation.faults import Fault
from rwis.weather.grid import Grid
from rwis.weather.sensors import Mask

from benchmarks.detection.networks import Network

HOURS_PER_YEAR = 8766
_WEEK = 168
_GRACE_HOURS = 48
_VISIBLE_READINGS = 6


def spans(alerted: Mask) -> pd.DataFrame:
    """Runs of alerted hours as alerts: `row`, and `raised` and `cleared` as columns of the grid."""
    rows, edges = np.nonzero(np.diff(alerted, prepend=False, append=False))
    return pd.DataFrame({"row": rows[::2], "raised": edges[::2], "cleared": edges[1::2]})


@dataclass(frozen=True)
class Truth:
    faults: pd.DataFrame
    """Those that changed enough readings to be seen; `start` and `stop` are columns of the grid."""
    healthy: Mask
    """By sensor and hour: a scored reading, away from any real or seeded fault."""

    @classmethod
    def of(cls, network: Network, seeded: Grid, faults: list[Fault]) -> "Truth":
        grid = network.grid
        healthy = ~network.doubtful & ~np.isnan(grid.values)
        healthy[:, : network.cut - grid.start] = False
        changed, listed = np.abs(seeded.values - grid.values) > 0, []
        for fault, row in zip(faults, grid.sensors.rows(fault.sensor for fault in faults), strict=True):
            start, stop = fault.start - grid.start, fault.stop - grid.start
            healthy[row, start : stop + _GRACE_HOURS] = False
            if changed[row, start:stop].sum() >= _VISIBLE_READINGS:
                listed.append((row, fault.shape, fault.kind, abs(fault.size), start, stop))
        return cls(pd.DataFrame(listed, columns=["row", "shape", "kind", "size", "start", "stop"]), healthy)

    def catches(self, alerts: pd.DataFrame) -> pd.DataFrame:
        """Each fault with the first alert raised during it, how many there were, and the last clearing."""
        pairs = self.faults[["row", "start", "stop"]].merge(alerts, on="row")
        pairs = pairs[(pairs["start"] <= pairs["raised"]) & (pairs["raised"] < pairs["stop"])]
        by_fault = pairs.sort_values("raised").drop(columns=["start", "stop"]).groupby("row")
        found = by_fault.first().assign(alerts=by_fault.size(), cleared=by_fault["cleared"].max())
        table = self.faults.join(found, on="row")
        return table.assign(caught=table["alerts"].notna())

    def false_alerts(self, alerts: pd.DataFrame) -> np.ndarray:
        """By sensor: alerts raised on a healthy reading, plus one per week of them that an alert covers."""
        row, raised, cleared = (alerts[name].to_numpy(np.intp) for name in ("row", "raised", "cleared"))
        weeks = [self.healthy[r, a:b].sum() // _WEEK for r, a, b in zip(row, raised, cleared, strict=True)]
        return np.bincount(row, self.healthy[row, raised] + np.array(weeks, int), len(self.healthy))

    @property
    def years(self) -> np.ndarray:
        return np.asarray(self.healthy.sum(axis=1) / HOURS_PER_YEAR)
