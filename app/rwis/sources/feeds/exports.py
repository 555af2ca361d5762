"""A vendor's export: files that appear in a folder, or one file at a URL."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pandas as pd

from rwis.errors import InputError, RwisError, UnavailableError
from rwis.sources.batch import Batch, no_readings
from rwis.sources.feeds.http import provider
from rwis.sources.feeds.settings import FolderSettings, UrlSettings
from rwis.sources.mapping import Mapping, load_mapping
from rwis.sources.read import files_in, read_body, read_readings, read_stations
from rwis.weather.stations import station_table


class _ExportFeed:
    overlap = timedelta(minutes=10)
    history: timedelta | None = None

    def __init__(self, settings: FolderSettings | UrlSettings) -> None:
        self.export, self.name = settings, settings.name

    def stations(self) -> pd.DataFrame:
        path = self.export.stations_file
        return (read_stations(path, self._mapping()) if path else station_table()).assign(source=self.name)

    def _mapping(self) -> Mapping:
        """Read at each pull, so that a corrected mapping needs no restart."""
        return load_mapping(self.export.mapping, self.export.timezone, self.export.prefix)


class FolderFeed(_ExportFeed):
    """Its watermark is the time at which files changed, whatever times they hold."""

    def __init__(self, settings: FolderSettings) -> None:
        super().__init__(settings)
        self.settings = settings

    def readings(self, since: datetime, until: datetime) -> Iterator[Batch]:
        """A bad file stops no other, but holds the watermark until it is mended or removed."""
        folder, mapping = self.settings.path, self._mapping()
        if not folder.is_dir():
            raise UnavailableError(f"{folder} is not a folder")
        paths = files_in(folder, self.settings.pattern, [self.export.mapping, self.export.stations_file])
        failures = []
        for changed, path in sorted((_changed(path), path) for path in paths):
            if changed < since:
                continue
            try:
                # A file that is refused halfway must leave nothing behind, so it is read through first.
                for _ in read_readings(path, mapping):
                    pass
                yield from read_readings(path, mapping)
            except (RwisError, OSError) as error:
                failures.append(str(error))
            if not failures:
                yield Batch(no_readings(), until=min(changed, until))
        if failures:
            raise InputError(failures[0] + f" (and {len(failures) - 1} more files)" * (len(failures) > 1))
        yield Batch(no_readings(), until=until)


class UrlFeed(_ExportFeed):
    """The whole file is read at each pull, so a gap is filled as far back as the file goes."""

    def __init__(self, settings: UrlSettings) -> None:
        super().__init__(settings)
        self.settings = settings

    def readings(self, since: datetime, until: datetime) -> Iterator[Batch]:
        mapping = self._mapping()
        with provider(self.settings) as vendor:
            body = vendor.get(self.settings.url, bytes)
        if body:
            for _ in read_body(body, mapping):
                pass
            yield from read_body(body, mapping)
        yield Batch(no_readings(), until=until)


def _changed(path: Path) -> datetime:
    """A copy may keep its old modification time, but its change time is new."""
    status = path.stat()
    return datetime.fromtimestamp(max(status.st_mtime, status.st_ctime), UTC)
