"""METAR reports from aviationweather.gov, as references."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from math import ceil
from typing import Any

import pandas as pd

from rwis.errors import TooLargeError
from rwis.sources.batch import Batch, join_stations
from rwis.sources.feeds.feed import Feed
from rwis.sources.feeds.http import Provider, from_json, stamp
from rwis.sources.feeds.settings import MetarSettings
from rwis.sources.files.table import Record, record_table

RECORD_CAP = 400
"""A reply stops at so many reports, and does not say that it did."""
_HOUR = timedelta(hours=1)
_WINDOW = timedelta(hours=24)
_KEPT = timedelta(days=15)
_IDS_PER_REQUEST = 100
_SMALLEST_BOX_DEGREES = 0.05
_FIELDS = ("icaoId", "obsTime", "rawOb", "wxString", "precip")
"""A report leaves out what it has no value for, and for these that is itself a reading."""

_Area = tuple[str, ...] | tuple[float, float, float, float]


class MetarFeed(Feed[MetarSettings]):
    overlap = timedelta(hours=3)
    history = _KEPT

    def stations(self) -> pd.DataFrame:
        """Those that have just reported. Each batch also carries its own."""
        now = datetime.now(UTC)
        return join_stations(batch.stations for batch in self.readings(now - 2 * _HOUR, now))

    def readings(self, since: datetime, until: datetime) -> Iterator[Batch]:
        ids = self.settings.stations
        groups: list[_Area] = [ids[at : at + _IDS_PER_REQUEST] for at in range(0, len(ids), _IDS_PER_REQUEST)]
        since = max(since, datetime.now(UTC) - _KEPT)
        with Provider(self) as service:
            while since < until:
                end = min(since + _WINDOW, until)
                areas = [self.settings.bbox] if self.settings.bbox else groups
                hours = ceil((end - since) / _HOUR)
                reports = [report for area in areas for report in self._reports(service, area, end, hours)]
                unique = {(report["obsTime"], report["icaoId"]): report for report in reversed(reports)}
                keys = sorted(key for key in unique if since.timestamp() <= key[0] < end.timestamp())
                batch = next(self.batches_of(record_table("JSON", [unique[key] for key in keys], _FIELDS)))
                if batch.stations is not None:
                    batch.stations["source"] = self.name
                batch.until = since = end
                yield batch

    def _reports(self, service: Provider, area: _Area, end: datetime, hours: int) -> list[Record]:
        """A full reply may be a cut one, so it is asked for again in halves: of time, then of the area."""
        query = {"bbox" if self.settings.bbox else "ids": ",".join(map(str, area))}
        query |= {"format": "json", "date": stamp(end), "hours": str(hours)}
        reports = service.fetch(f"{self.settings.url}/api/data/metar", from_json(_checked), query)
        if len(reports) < RECORD_CAP:
            return reports
        if late := hours // 2:
            halves = [(area, end, late), (area, end - late * _HOUR, hours - late)]
        else:
            halves = [(half, end, hours) for half in _halves(area)]
        return [report for half in halves for report in self._reports(service, *half)]


def _checked(reply: Any) -> list[Record]:
    return [report | {"obsTime": int(report["obsTime"]), "icaoId": str(report["icaoId"])} for report in reply]


def _halves(area: _Area) -> list[_Area]:
    match area:
        case (float(south), float(west), float(north), float(east)):
            lat, lon = (south + north) / 2, (west + east) / 2
            if north - south > max(east - west, _SMALLEST_BOX_DEGREES):
                return [(south, west, lat, east), (lat, west, north, east)]
            if east - west > _SMALLEST_BOX_DEGREES:
                return [(south, west, north, lon), (south, lon, north, east)]
        case (str(), str(), *_):
            ids = tuple(map(str, area))
            return [ids[: len(ids) // 2], ids[len(ids) // 2 :]]
    raise TooLargeError(f"one place has {RECORD_CAP} or more reports in an hour, all that a reply holds")
