"""A vendor's export: files that appear in a folder, or one file at a URL."""

import logging
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

import pandas as pd

from rwis.errors import InputError, RwisError, UnavailableError
from rwis.sources.batch import Batch, no_readings
from rwis.sources.feeds.feed import Feed
from rwis.sources.feeds.http import Provider
from rwis.sources.feeds.settings import ExportSettings, FolderSettings, UrlSettings
from rwis.sources.mapping import Mapping, load_mapping
from rwis.sources.read import files_in, read_body, read_readings, read_stations
from rwis.weather.stations import station_table

log = logging.getLogger(__name__)
_Settings = TypeVar("_Settings", bound=ExportSettings)
_DEATHS = 2
"""One death of the worker may be a power cut. So many within one file are the file's doing."""


class _ExportFeed(Feed[_Settings]):
    asks_by_time = False

    def stations(self) -> pd.DataFrame:
        path = self.settings.stations_file
        return (read_stations(path, self._mapping()) if path else station_table()).assign(source=self.name)

    def _mapping(self) -> Mapping:
        """Read at each pull, so that a corrected mapping needs no restart."""
        return load_mapping(self.settings.mapping, self.settings.timezone, self.settings.prefix)


class FolderFeed(_ExportFeed[FolderSettings]):
    """Its watermark is the time at which files changed, whatever times they hold."""

    def readings(self, since: datetime, until: datetime) -> Iterator[Batch]:
        """A bad file stops no other. It is noted, and tried at each pull until it is mended or removed."""
        settings, mapping = self.settings, self._mapping()
        if not settings.path.is_dir():
            raise UnavailableError(f"{settings.path} is not a folder")
        paths = files_in(settings.path, settings.pattern, [settings.mapping, settings.stations_file])
        # By path: when the file changed, and how often the worker has died while reading it.
        noted = self.notes.get("unread", {})
        unread = self.notes["unread"] = {str(path): noted[str(path)] for path in paths if str(path) in noted}
        failures = []
        for changed, path in sorted((_changed(path), path) for path in paths):
            if changed < since and str(path) not in unread:
                continue
            version, deaths = unread.get(str(path), (None, 0))
            try:
                self._read_through(path, mapping, deaths if version == changed.isoformat() else 0)
                yield from read_readings(path, mapping)
                del unread[str(path)]
            except (RwisError, OSError) as error:
                failures.append(str(error))
            yield Batch(no_readings(), until=min(changed, until))
        yield Batch(no_readings(), until=until)
        if failures:
            raise InputError(failures[0] + f" (and {len(failures) - 1} more files)" * (len(failures) > 1))

    def _read_through(self, path: Path, mapping: Mapping, deaths: int) -> None:
        """A file that is refused halfway must leave nothing behind, so it is first read to no effect."""
        if deaths >= _DEATHS:
            raise InputError(f"{path} is set aside until it changes: it killed the worker {deaths} times")
        note = self.notes["unread"][str(path)] = [_changed(path).isoformat(), deaths + 1]
        self.keep_notes()
        try:
            for _ in read_readings(path, mapping):
                pass
        except Exception as error:
            note[1] = 0
            if isinstance(error, RwisError | OSError):
                raise
            log.exception("file crashed", extra={"feed": self.name, "file": str(path)})
            raise InputError(f"{path}: unexpected {type(error).__name__}; see the worker's log") from None
        note[1] = 0


class UrlFeed(_ExportFeed[UrlSettings]):
    """The whole file is read at each pull, so a gap is filled as far back as the file goes."""

    def readings(self, since: datetime, until: datetime) -> Iterator[Batch]:
        mapping = self._mapping()
        with Provider(self) as vendor:
            body = vendor.fetch(self.settings.url, bytes)
        # As a list, so that a file that is refused halfway leaves nothing behind.
        yield from list(read_body(body, mapping)) if body else ()
        yield Batch(no_readings(), until=until)


def _changed(path: Path) -> datetime:
    """A copy may keep its old modification time, but its change time is new."""
    status = path.stat()
    return datetime.fromtimestamp(max(status.st_mtime, status.st_ctime), UTC)
