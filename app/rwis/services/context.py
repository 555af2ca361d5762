"""What every service function works with: one connection, and who asks in which units and zone."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import overload
from zoneinfo import ZoneInfo

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from rwis.predictors.choice import PredictorSettings
from rwis.services.queries import View
from rwis.settings import Settings
from rwis.store.database import Database
from rwis.weather.grid import hour_of, last_closed_hour, time_of
from rwis.weather.units import UnitSystem, display
from rwis.weather.variables import Variable


@dataclass
class Service:
    """One per process."""

    settings: Settings
    database: Database
    train_soon: Callable[[], None] = lambda: None
    """Tells whatever runs the jobs that a training run waits."""
    simulated: bool = False
    terminal_token: str | None = field(default=None, repr=False)
    """An admin's, for whoever started this process. It is stored nowhere, and ends with the process."""
    predictors: dict[int, PredictorSettings] = field(default_factory=dict)
    """The settings of the model versions seen so far, which never change."""

    @contextmanager
    def read(self, view: View | None = None) -> Iterator["Context"]:
        with self.database.read() as connection:
            yield self._context(connection, None, view)

    @contextmanager
    def write(self, actor: str | None, view: View | None = None) -> Iterator["Context"]:
        """One transaction, committed unless the block raises. The caller has checked the actor's role."""
        with self.database.write() as connection:
            yield self._context(connection, actor, view)

    def _context(self, connection: sa.Connection, actor: str | None, view: View | None) -> "Context":
        units = (view and view.units) or self.settings.units
        zone = ZoneInfo((view and view.timezone) or self.settings.timezone)
        return Context(self, connection, actor, units, zone, datetime.now(UTC))


@dataclass
class Context:
    service: Service
    connection: sa.Connection
    actor: str | None
    units: UnitSystem
    zone: ZoneInfo
    now: datetime

    @property
    def settings(self) -> Settings:
        return self.service.settings

    @property
    def hour(self) -> int:
        """The grid hour that a reading taken now belongs to."""
        return hour_of(self.now)

    def hour_of(self, time: datetime) -> int:
        """A time without an offset is in the reader's zone."""
        return hour_of(time if time.tzinfo else time.replace(tzinfo=self.zone))

    @overload
    def time(self, when: int | datetime) -> datetime: ...
    @overload
    def time(self, when: int | datetime | None) -> datetime | None: ...
    def time(self, when: int | datetime | None) -> datetime | None:
        """A grid hour or an instant, in the reader's zone."""
        if when is None:
            return None
        return (when if isinstance(when, datetime) else time_of(when)).astimezone(self.zone)

    def overdue(self, hour: int | None) -> bool:
        """Whether something that has come up to this hour has fallen behind."""
        return hour is None or last_closed_hour(self.now) - hour > self.settings.stale_hours

    def value(self, variable: Variable, metric: float | None) -> float | str | None:
        """A stored number in the reader's units, or a category's name."""
        if variable.classes and metric is not None and math.isfinite(metric):
            return variable.classes[round(metric)]
        return self.number(variable, metric)

    def number(self, variable: Variable, metric: float | None) -> float | None:
        if metric is None or not math.isfinite(metric):
            return None
        shown = display(variable, self.units)
        return round(shown.value(metric), shown.decimals + 1) + 0.0  # adding zero drops the sign of -0.0

    def numbers(
        self, variable: Variable, metric: NDArray[np.float32], more_decimals: int = 1
    ) -> NDArray[np.float64]:
        """`number` for many."""
        shown = display(variable, self.units)
        return (
            np.round(metric.astype(np.float64) * shown.factor + shown.zero, shown.decimals + more_decimals)
            + 0.0
        )

    def difference(self, variable: Variable, metric: float) -> float:
        shown = display(variable, self.units)
        return round(shown.difference(metric), shown.decimals + 1) + 0.0
