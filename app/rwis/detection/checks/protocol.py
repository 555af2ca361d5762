"""What a check is, and what it sees. A new one subclasses `Check` and takes a line in `table.CHECKS`."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rwis.detection.alerts.holds import Holds
from rwis.detection.checks.evidence import Cause, Evidence
from rwis.detection.checks.station_record.doubts import Doubt
from rwis.detection.settings import Tuning
from rwis.detection.verdicts import OperatorAction
from rwis.predictors.bundle import Bundle, PerSensor
from rwis.predictors.interface import Window
from rwis.predictors.neighbours.baseline import Layout
from rwis.predictors.neighbours.live import NeighbourPredictor
from rwis.predictors.votes import Votes
from rwis.weather.grid import Grid
from rwis.weather.sensors import Floats, Mask, Rows, Sensors

if TYPE_CHECKING:
    from rwis.detection.training.past import Past

Memory = TypeVar("Memory", bound=PerSensor)
Peer = TypeVar("Peer", bound="Check[Any]")


@dataclass
class Scene:
    """What stays through a run of hours. Arrays have a row for each of `sensors`; the grid has its own."""

    sensors: Sensors
    layout: Layout
    stations: pd.DataFrame
    tuning: Tuning
    grid: Grid
    window: Window
    """The run and the week before it. Columns after the present hour's must not be read."""
    votes: Votes
    neighbours: NeighbourPredictor
    holds: Holds
    learned: dict[str, Bundle]
    """What each check's `learn` gave for the live model, by the check's name."""
    doubts: Sequence[Doubt]
    """The stations' records that the live model doubts. `stations` has what fits in their place."""
    checks: list["Check[Any]"] = field(default_factory=list)

    def peer(self, kind: type[Peer]) -> Peer:
        """Another check. One that stands earlier in the table has seen the present hour already."""
        return next(check for check in self.checks if type(check) is kind)

    def held_before(self, check: "Check[Any]") -> Mask:
        """The sensors whose alert a more specific check holds."""
        return cast(Mask, self.holds.held[:, : self.checks.index(check)].any(axis=1))


@dataclass
class Hour:
    """The hour being scored, by sensor. The checks add to `expected` and what follows."""

    hour: int
    column: int
    """Its place in the window."""
    offset: int
    """Its place in the grid and the votes."""
    values: Floats
    """NaN for no reading, an impossible one, or a direction in a calm."""
    seen: Mask
    """A reading came, even such a one."""
    errors: dict[int, str]
    impossible: dict[int, float]
    """By row: the device's own error, and a value out of range, from any reading of the hour."""
    passed_over: dict[int, float]
    """By row: how far from the hour's value a flagged reading was."""
    paused: Mask
    """Under maintenance, or retired."""
    residual: Floats
    """The value less what the neighbours alone imply."""
    sigma: Floats
    expected: Floats
    """As it is shown; a check may fill it in where it is NaN."""
    compared: Mask
    """Set against other sensors, which it takes to be called `ok`."""
    failed: Mask
    """This one reading broke a rule."""
    outage: Mask
    """Its feed is out, or it went dark with many others."""
    not_fitted: Mask
    """It has only ever sent a placeholder."""
    flagged: dict[str, Mask] = field(default_factory=dict)
    """By a name in `PREDICTORS`: that predictor objects to the reading."""


class Check(ABC, Generic[Memory]):
    """Finds one family of faults. It is made anew for each run of hours, so all that lasts is `memory`."""

    name: ClassVar[str]
    """Its memory and what it learned are stored under this."""
    causes: ClassVar[tuple[Cause, ...]]
    discredits: ClassVar[bool] = True
    """Under its alert a sensor's readings vouch for nobody, and are not learned from."""
    doubts_from: ClassVar[float] = np.inf
    """From this strength on, a sensor stops vouching although it has no alert."""
    yields: ClassVar[bool] = False
    """It lets go of an alert that a more specific check holds."""

    def __init__(self, scene: Scene, memory: Memory) -> None:
        self.scene, self.memory = scene, memory

    @classmethod
    def fresh(cls, count: int, hour: int) -> Memory:
        """The memory of sensors that are new in this hour. It also fills what a saved state lacks."""
        return cast(Memory, PerSensor())

    @classmethod
    def learn(cls, past: "Past") -> Bundle | None:
        """What a model version keeps for it. Retraining only some stations keeps the live version's."""
        return None

    @classmethod
    def prime(cls, past: "Past") -> dict[str, NDArray[Any]]:
        """Fields of its memory, by the past's sensors, for those that scoring first meets in the model."""
        return {}

    @abstractmethod
    def step(self, now: Hour) -> Evidence:
        """Take in one hour, changing `memory` in place."""

    def detail(self, now: Hour, row: int) -> str:
        """The {detail} of its sentence about this sensor."""
        return ""

    def rate(self, now: Hour, row: int) -> float | None:
        """The {rate} of its sentence about this sensor."""
        return None

    def outage(self, row: int) -> str | None:
        """The key of the outage that this hour's finding about the sensor is part of."""
        return None

    def forget(self, rows: Rows, hour: int) -> None:
        """After a repair, a replacement or maintenance, only readings from this hour on are evidence."""
        self.memory.put(rows, self.fresh(len(rows), hour))

    def obey(self, action: OperatorAction, rows: Rows) -> None:
        """Hear of an operator's action in its first hour, before any alert closes or `forget` is called."""
