"""A DATEX II publisher: the latest measured data at one URL, and the site table at another."""

from collections.abc import Iterator
from datetime import datetime

import pandas as pd

from rwis.errors import InputError
from rwis.sources.batch import Batch, no_readings
from rwis.sources.columns.stations import table_stations
from rwis.sources.feeds.feed import Feed
from rwis.sources.feeds.http import PassingError, Provider
from rwis.sources.feeds.settings import DatexSettings
from rwis.sources.files.datex import NotDatexError, datex_table
from rwis.sources.files.table import Table
from rwis.weather.stations import station_table


class DatexFeed(Feed[DatexSettings]):
    asks_by_time = False

    def stations(self) -> pd.DataFrame:
        if not self.settings.sites_url or (table := self._get(self.settings.sites_url)) is None:
            return station_table()
        if "time" in table.header and "lat" not in table.header:
            raise InputError("sites_url gives measured data, not a site table")
        stations = table_stations(table, self.mapping, self.settings.prefix).stations
        return station_table() if stations is None else stations.assign(source=self.name)

    def readings(self, since: datetime, until: datetime) -> Iterator[Batch]:
        if table := self._get(self.settings.url):
            if "time" not in table.header:
                raise InputError("url gives a site table, not measured data; that belongs in sites_url")
            yield from self.batches_of(table)
        yield Batch(no_readings(), until=until)

    def _get(self, url: str) -> Table | None:
        def parse(body: bytes) -> Table | None:
            try:
                return datex_table(body, self.notes.setdefault("indexes", {})) if body else None
            except NotDatexError as error:
                raise PassingError(f"sent a reply that cannot be read: {error}") from None

        user, password = self.settings.username, self.settings.password.get_secret_value()
        with Provider(self, auth=(user, password) if user else None) as publisher:
            return publisher.fetch(url, parse)
