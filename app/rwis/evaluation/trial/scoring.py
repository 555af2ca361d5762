"""Alerts against the truth."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rwis.detection.verdicts import Alert, Verdicts
from rwis.evaluation.faults import Fault
from rwis.evaluation.trial.network import Network
from rwis.weather.grid import Grid
from rwis.weather.sensors import Floats, Mask, take_rows

HOURS_PER_YEAR = 8766
_WEEK = 168
_GRACE_HOURS = 48
_VISIBLE_READINGS = 6


def alert_table(alerts: list[Alert], grid: Grid) -> pd.DataFrame:
    """The alerts that call readings wrong, with their times as columns of the grid."""
    spoken = [alert for alert in alerts if alert.about_readings]
    return pd.DataFrame(
        {
            "row": grid.sensors.rows(alert.sensor for alert in spoken),
            "raised": [alert.raised_at - grid.start for alert in spoken],
            "cleared": [(alert.cleared_at or grid.stop) - grid.start for alert in spoken],
            "onset": [alert.started_at - grid.start for alert in spoken],
            "cause": [alert.cause for alert in spoken],
            "estimate": [alert.size for alert in spoken],
            "confirmed": [float(alert.confirmed_at is not None) for alert in spoken],
        }
    )


def on_grid(values: NDArray[Any], verdicts: Verdicts, grid: Grid) -> Floats:
    """An array of the verdicts, in the grid's rows and hours."""
    rows = take_rows(values.astype(np.float32), verdicts.sensors.rows(grid.sensors.ids))
    return Grid(grid.sensors, verdicts.start, rows).between(grid.start, grid.stop).values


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
