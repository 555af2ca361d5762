"""The one interface behind which all feeds stand."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from typing import Any, Generic, TypeVar

import pandas as pd

from rwis.sources.batch import Batch
from rwis.sources.feeds.settings import CommonSettings

_Settings = TypeVar("_Settings", bound=CommonSettings)


class Feed(ABC, Generic[_Settings]):
    """Failures are raised as `RwisError`, after the retries. Batches yielded before one stay good."""

    overlap = timedelta(minutes=10)
    """How far before the watermark to read again, because rows arrive late."""
    history: timedelta | None = None
    """How far back the provider keeps readings; None for years."""
    asks_by_time = True
    """Whether `readings` fetches the times that it is given, and so can fill a gap."""
    advice = ""
    """What to do if the provider has no readings at all."""

    def __init__(self, settings: _Settings) -> None:
        self.settings, self.name = settings, settings.name
        self.warning: str | None = None
        self.notes: dict[str, Any] = {}
        """What the feed remembers from pull to pull, as JSON. `keep_notes` stores it at once."""
        self.keep_notes: Callable[[], None] = lambda: None

    @abstractmethod
    def stations(self) -> pd.DataFrame:
        """A stations table, with this feed's name as `source`. It may be empty."""

    @abstractmethod
    def readings(self, since: datetime, until: datetime) -> Iterator[Batch]:
        """From `since` up to but not including `until`, oldest first."""
