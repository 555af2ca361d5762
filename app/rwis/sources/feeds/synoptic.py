"""The Synoptic Weather API, which carries many US agencies' stations."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any, TypeVar

import pandas as pd

from rwis.errors import InputError, UnavailableError
from rwis.sources.batch import Batch, no_readings
from rwis.sources.columns.dialects import SYNOPTIC, SYNOPTIC_VARIABLES
from rwis.sources.columns.readings import Reader
from rwis.sources.columns.stations import table_stations
from rwis.sources.feeds.feed import Feed
from rwis.sources.feeds.http import PassingError, Provider, from_json
from rwis.sources.feeds.settings import SynopticSettings
from rwis.sources.files.table import Record, record_table
from rwis.sources.mapping import Mapping
from rwis.weather.stations import station_table

Parsed = TypeVar("Parsed")

_STATION_HOURS = 10_000
"""In one request. Synoptic allows 100,000, but at a reading a minute that would pass our limit on a reply."""
_IDS_PER_REQUEST = 200
_AIRPORTS = "1"
"""The number of the ASOS/AWOS network."""
_FOUND, _NOTHING_FOUND, _SERVER_ERROR = 1, 2, 500
# Its range check blanks impossible values by default, and a broken sensor would look merely silent.
_SERIES = {"qc": "on", "qc_remove_data": "off", "qc_flags": "off", "obtimezone": "UTC", "hfmetars": "0"}


class SynopticFeed(Feed[SynopticSettings]):
    overlap = timedelta(hours=3)
    advice = "Check the selection, and that the token's plan covers these stations"
    _ids: list[str] | None = None

    def stations(self) -> pd.DataFrame:
        selection = {"state": self.settings.state, "network": self.settings.network}
        query = {key: value for key, value in selection.items() if value}
        # A station that is named is wanted even while it is down.
        queries = [query | {"stid": ",".join(ids)} for ids in _groups(list(self.settings.stations))]
        with Provider(self) as synoptic:
            records = [
                record
                for one in queries or [query | {"status": "active"}]
                for record in self._get(synoptic, "metadata", one, self._station_records)
            ]
        if not records:
            raise InputError(f"Synoptic lists no such stations. {self.advice}.")
        self._ids = [record["station"] for record in records]
        stations = table_stations(record_table("JSON", records), self.mapping, self.settings.prefix).stations
        return station_table(stations).assign(source=self.name)

    def readings(self, since: datetime, until: datetime) -> Iterator[Batch]:
        if self._ids is None:
            self.stations()
        groups = _groups(self._ids or [])
        window = timedelta(hours=min(_STATION_HOURS // len(groups[0]), 30 * 24))
        with Provider(self) as synoptic:
            while since < until:
                end = min(since + window, until)
                span = {
                    "start": f"{since.astimezone(UTC):%Y%m%d%H%M}",
                    "end": f"{end.astimezone(UTC):%Y%m%d%H%M}",
                }
                for ids in groups:
                    query = _SERIES | span | {"stid": ",".join(ids), "vars": ",".join(SYNOPTIC_VARIABLES)}
                    yield from self._get(synoptic, "timeseries", query, partial(self._batches, end))
                since = end
                yield Batch(no_readings(), until=end)

    def _station_records(self, reply: Any) -> list[Record]:
        return [
            {
                "station": str(station["STID"]),
                "name": station.get("NAME"),
                "lat": station.get("LATITUDE"),
                "lon": station.get("LONGITUDE"),
                "elevation (ft)": station.get("ELEVATION"),
                "kind": "awos" if str(station.get("MNET_ID")) == _AIRPORTS else self.settings.kind,
            }
            for station in reply["STATION"]
        ]

    def _batches(self, end: datetime, reply: Any) -> list[Batch]:
        records = []
        for station in reply["STATION"]:
            series = station.get("OBSERVATIONS") or {}
            records += [
                dict(zip(series, row, strict=True), stid=station["STID"])
                for row in zip(*series.values(), strict=True)
            ]
        rules, owners = {}, dict[str, str]()
        # A measured set comes before a computed one, which fills in for it where it is missing.
        for name in sorted({name for record in records for name in record}):
            if "_set_" in name and (rule := SYNOPTIC.rule(name)):
                if (owner := owners.setdefault(rule.to, name)) == name:
                    rules[name] = rule.model_copy(
                        update={"unit": reply["UNITS"].get(name.partition("_set_")[0])}
                    )
                    continue
                for record in records:
                    if record.get(owner) is None:
                        record[owner] = record.get(name)
        if not rules:
            return []
        mapping = Mapping(prefix=self.settings.prefix, decimal=".", columns=rules)
        batches = list(Reader(record_table("JSON", records, fixed_units=True), mapping).batches())
        for batch in batches:
            # Synoptic includes the end of a span.
            batch.readings = batch.readings[batch.readings["time"] < end]
        return batches

    def _get(
        self, synoptic: Provider, service: str, query: dict[str, str], read: Callable[[Any], list[Parsed]]
    ) -> list[Parsed]:
        token = self.settings.token.get_secret_value()

        def checked(reply: Any) -> list[Parsed]:
            code = int(reply["SUMMARY"]["RESPONSE_CODE"])
            if code in (_FOUND, _NOTHING_FOUND):
                return read(reply) if code == _FOUND else []
            said = str(reply["SUMMARY"].get("RESPONSE_MESSAGE")).replace(token, "(the token)")[:200]
            if code == _SERVER_ERROR:
                raise PassingError(f"failed: {said}")
            raise UnavailableError(f"Synoptic refused the request ({code}): {said}")

        url = f"{self.settings.url}/v2/stations/{service}"
        return synoptic.fetch(url, from_json(checked), query | {"token": token})


def _groups(ids: list[str]) -> list[list[str]]:
    return [ids[at : at + _IDS_PER_REQUEST] for at in range(0, len(ids), _IDS_PER_REQUEST)]
