"""The feeds that can be configured, and the one interface behind which they all stand.

Settings import this module, so a feed's own module loads only when the feed is opened.
"""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime, timedelta
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal, Protocol, Self, cast

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, model_validator

if TYPE_CHECKING:
    import pandas as pd

    from rwis.sources.batch import Batch

IEM_URL = "https://mesonet.agron.iastate.edu"

Url = Annotated[str, StringConstraints(pattern=r"^https?://[^\s/]+\S*$")]
Prefix = Annotated[str, StringConstraints(pattern=r"^[\w.-]{0,40}:?$")]
Network = Annotated[str, StringConstraints(pattern=r"^\w{1,40}$", to_upper=True)]


class Feed(Protocol):
    """Failures are raised as `RwisError`, after the retries. Batches yielded before one stay good."""

    name: str
    overlap: timedelta
    """How far before the watermark to read again, because rows arrive late."""
    history: timedelta | None
    """How far back the provider keeps readings; None for years."""

    def stations(self) -> pd.DataFrame:
        """A stations table, with this feed's name as `source`. It may be empty."""

    def readings(self, since: datetime, until: datetime) -> Iterator[Batch]:
        """From `since` up to but not including `until`, oldest first."""


class Politeness(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    timeout_seconds: float = Field(120, gt=0, description="The longest silence within a request.")
    attempts: int = Field(4, ge=1, le=10)
    backoff_seconds: float = Field(2, ge=0, description="The first wait before a retry; it then doubles.")
    pause_seconds: float = Field(1.1, ge=0, description="The least time between requests to the host.")


class _Settings(Politeness):
    opener: ClassVar[str]
    """The feed's class, as `module:name` within this package."""

    name: str = Field("", max_length=80, description="Names the feed and its watermark.")
    prefix: Prefix | None = Field(None, description="Put before each station id, with a colon.")

    @model_validator(mode="before")
    @classmethod
    def _named(cls, given: object) -> object:
        if isinstance(given, dict) and not given.get("name"):
            name = str(given.get("network", "")).upper() or cls.model_fields["type"].default
            return given | {"name": name}
        return given


class IemRwisSettings(_Settings):
    opener = "iem:RwisFeed"
    type: Literal["iem_rwis"] = "iem_rwis"
    network: Network
    url: Url = IEM_URL


class IemAsosSettings(_Settings):
    """Its ids take the network as their prefix by default, since IEM's are unique only within one."""

    opener = "iem:AsosFeed"
    type: Literal["iem_asos"] = "iem_asos"
    network: Network
    url: Url = IEM_URL


class MetarSettings(_Settings):
    opener = "aviationweather:MetarFeed"
    type: Literal["metar"] = "metar"
    stations: tuple[Annotated[str, StringConstraints(pattern=r"^\w{3,5}$", to_upper=True)], ...] = ()
    bbox: tuple[float, float, float, float] | None = Field(None, description="South, west, north, east.")
    url: Url = "https://aviationweather.gov"

    @model_validator(mode="after")
    def _one_selection(self) -> Self:
        if bool(self.stations) == bool(self.bbox):
            raise ValueError("give either stations (ICAO ids) or bbox")
        return self


class DigitrafficSettings(_Settings):
    opener = "digitraffic:DigitrafficFeed"
    type: Literal["digitraffic"] = "digitraffic"
    stations: tuple[int, ...] = Field((), description="All stations if empty.")
    url: Url = "https://tie.digitraffic.fi"
    pause_seconds: float = Field(0.2, ge=0)


class _ExportSettings(_Settings):
    mapping: Path | None = None
    timezone: str | None = None
    stations_file: Path | None = None


class FolderSettings(_ExportSettings):
    opener = "exports:FolderFeed"
    type: Literal["folder"] = "folder"
    path: Path
    pattern: str = Field("*", pattern=r"^[^/]")


class UrlSettings(_ExportSettings):
    opener = "exports:UrlFeed"
    type: Literal["url"] = "url"
    url: Url = Field(repr=False)


FeedSettings = Annotated[
    IemRwisSettings | IemAsosSettings | MetarSettings | DigitrafficSettings | FolderSettings | UrlSettings,
    Field(discriminator="type"),
]


def state_feeds(state: str, url: str | None = None) -> list[FeedSettings]:
    """A US state's road weather stations, and its airports as references."""
    return [
        IemRwisSettings(network=f"{state}_RWIS", url=url or IEM_URL),
        IemAsosSettings(network=f"{state}_ASOS", url=url or IEM_URL),
    ]


def open_feed(settings: FeedSettings) -> Feed:
    """Makes no request yet, and holds nothing that needs closing."""
    module, name = settings.opener.split(":")
    return cast(Feed, getattr(import_module(f"rwis.sources.feeds.{module}"), name)(settings))
