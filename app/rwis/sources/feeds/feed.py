"""The one interface behind which all feeds stand."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from typing import Any, ClassVar, Generic, TypeVar

import pandas as pd

from rwis.sources.batch import Batch, prefixed
from rwis.sources.columns.readings import Reader
from rwis.sources.feeds.settings import CommonSettings
from rwis.sources.files.table import Table
from rwis.sources.mapping import Mapping
from rwis.weather.stations import station_table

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
    headers: ClassVar[dict[str, str]] = {}

    def __init__(self, settings: _Settings) -> None:
        self.settings, self.name = settings, settings.name
        self.mapping = Mapping(prefix=settings.prefix, timezone="UTC", decimal=".")
        """How a provider writes its replies."""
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

    def batches_of(self, table: Table) -> Iterator[Batch]:
        return Reader(table, self.mapping).batches()

    def stations_of(self, features: list[Any], facts: Callable[[Any], dict[str, Any]]) -> pd.DataFrame:
        """From a list in GeoJSON. `facts` picks a station's other columns from its properties."""
        rows = []
        for feature in features:
            lon, lat = ((feature.get("geometry") or {}).get("coordinates") or (None, None))[:2]
            station = prefixed(str(feature["id"]), self.settings.prefix)
            rows.append({"station": station, "lat": lat, "lon": lon} | facts(feature["properties"]))
        table = pd.DataFrame(rows).drop_duplicates("station") if rows else None
        return station_table(table).assign(source=self.name)
