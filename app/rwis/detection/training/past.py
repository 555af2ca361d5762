"""What a check may learn from when a model version is trained."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from rwis.detection.settings import Tuning
from rwis.detection.training.screening import History
from rwis.detection.verdicts import Alert, OperatorAction
from rwis.predictors.bundle import Bundle
from rwis.predictors.neighbours.baseline import Layout
from rwis.predictors.panel import Panel
from rwis.weather.daily import DailyMeans
from rwis.weather.grid import Grid
from rwis.weather.sensors import Mask


@dataclass
class Past:
    """Arrays are the grid's sensors by its hours."""

    grid: Grid
    stations: pd.DataFrame
    tuning: Tuning
    layout: Layout
    unconfirmed: Mask
    """Not learned from, only for a flag or an alert that soon closed unconfirmed: either may be false."""
    history: History
    panel: Panel
    daily: DailyMeans
    """Of all the history there is, with sensors of its own."""
    alerts: Sequence[Alert]
    actions: Sequence[OperatorAction]
    learned: dict[str, Bundle]
    """What the checks learned for the live version, unless that is under a week old: training on the same
    readings again then gives the same model, and is a fresh start."""
