"""The Iowa Environmental Mesonet: road weather stations, and airports as references."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any, ClassVar

import pandas as pd

from rwis.errors import InputError
from rwis.sources.batch import Batch, join_batches
from rwis.sources.feeds.feed import Feed
from rwis.sources.feeds.http import PassingError, Provider, from_json, stamp
from rwis.sources.feeds.settings import IemSettings, other_road_feeds
from rwis.sources.read import IEM_NO_RESULTS, read_body

_WINDOW = timedelta(days=5)
_ABANDONED = timedelta(days=90)
_LOWEST_M = -450
"""IEM writes an unknown elevation as null, or as -99 or -999."""


class _IemFeed(Feed[IemSettings]):
    script: ClassVar[str]
    query: ClassVar[dict[str, str]]
    kind: ClassVar[str]
    overlap = timedelta(hours=6)

    def __init__(self, settings: IemSettings) -> None:
        if settings.prefix is None and self.kind == "awos":
            settings = settings.model_copy(update={"prefix": settings.network})
        super().__init__(settings)
        self.advice = other_road_feeds(settings.network[:2]) if self.kind == "rwis" else "Check the network"

    def stations(self) -> pd.DataFrame:
        network = self.settings.network

        def facts(properties: Any) -> dict[str, Any]:
            metres = properties.get("elevation")
            metres = metres if metres is not None and metres > _LOWEST_M and metres != -99 else None
            return {"name": properties.get("sname"), "elevation": metres, "kind": self.kind}

        def read(reply: Any) -> pd.DataFrame:
            features = reply["features"]
            # A station that still reports has no end to its archive.
            ends = [str(feature["properties"].get("archive_end") or "9999")[:10] for feature in features]
            if not features:
                raise InputError(f"IEM lists no stations in {network}. {self.advice}.")
            if max(ends) < f"{datetime.now(UTC) - _ABANDONED:%Y-%m-%d}":
                raise InputError(f"IEM has had no readings in {network} since {max(ends)}. {self.advice}.")
            return self.stations_of(features, facts)

        with Provider(self) as iem:
            return iem.fetch(f"{self.settings.url}/geojson/network/{network}.geojson", from_json(read))

    def readings(self, since: datetime, until: datetime) -> Iterator[Batch]:
        """A reply can stop at any line and still look whole, but it is sorted by time.

        So each request starts at the last time received, and a stretch counts as empty only when two
        replies agree that it is.
        """
        url, doubted = f"{self.settings.url}/cgi-bin/request/{self.script}", False
        with Provider(self) as iem:
            while since < until:
                end = min(since + _WINDOW, until)
                span = {"network": self.settings.network, "sts": stamp(since), "ets": stamp(end)}
                batch = iem.fetch(url, self._parse, self.query | span)
                times = batch.readings["time"]
                last = min(times.max().to_pydatetime(), end) if len(times) else since
                # What is missing from so near the end is within the next pull's overlap.
                at_the_end = end == until and last > since and until - last < self.overlap / 3
                if at_the_end or (doubted and last <= since):
                    since, doubted = end, False
                else:
                    since, doubted = max(last, since), last <= since
                batch.until = since
                yield batch

    def _parse(self, body: bytes) -> Batch:
        if not body.startswith(IEM_NO_RESULTS):
            if not body.startswith(b"station,"):
                raise PassingError(f"sent something other than readings: {body[:60]!r}")
            if not body.endswith(b"\n"):
                raise PassingError("sent a reply that is cut short")
        return join_batches(read_body(body, self.mapping))


class RwisFeed(_IemFeed):
    script, kind = "rwis.py", "rwis"
    query: ClassVar = {"stations": "_ALL", "tz": "UTC", "what": "txt"}


class AsosFeed(_IemFeed):
    script, kind = "asos.py", "awos"
    # Routine and special reports; the five-minute ones have no temperature.
    query: ClassVar = {"data": "all", "report_type": "3,4", "tz": "UTC", "elev": "yes", "format": "onlycomma"}
