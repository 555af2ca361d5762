"""The feeds that can be configured, and the table of them.

Settings import this module, so a feed's own module loads only when the feed is opened.
"""

from __future__ import annotations

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self, cast

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    StringConstraints,
    model_validator,
)

if TYPE_CHECKING:
    from rwis.sources.feeds.feed import Feed

IEM_URL = "https://mesonet.agron.iastate.edu"
IEM_ROAD_STATES = (
    "AK AR AZ CO CT DE GA IA ID IL IN KS KY MA MD ME MI MN MO MT ND NE NH NM NV OH OR PA SC SD UT VA VT WA "
    "WI WV WY"
)


def _divides_the_hour(minutes: int) -> int:
    if 60 % minutes:
        raise ValueError("must divide the hour, as 5, 10, 15, 20, 30 and 60 do")
    return minutes


Url = Annotated[str, StringConstraints(pattern=r"^https?://[^\s/]+\S*$")]
Root = Annotated[Url, AfterValidator(lambda url: url.rstrip("/"))]
Prefix = Annotated[str, StringConstraints(pattern=r"^[\w.-]{0,40}:?$")]
Network = Annotated[str, StringConstraints(pattern=r"^\w{1,40}$", to_upper=True)]
Minutes = Annotated[int, Field(ge=1, le=60), AfterValidator(_divides_the_hour)]


class CommonSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)

    opener: ClassVar[str]
    """The feed's class, as `module:name` within this package."""
    least_minutes: ClassVar[int] = 1
    """Pulling more often finds nothing new, or passes the provider's limits."""

    name: str = Field("", max_length=80, description="Names the feed and its watermark.")
    prefix: Prefix | None = Field(None, description="Put before each station id, with a colon.")
    every_minutes: Minutes | None = None
    timeout_seconds: float = Field(120, gt=0, description="The longest silence within a request.")
    attempts: int = Field(4, ge=1, le=10)
    backoff_seconds: float = Field(2, ge=0, description="The first wait before a retry; it then doubles.")
    pause_seconds: float = Field(1.1, ge=0, description="The least time between requests to the host.")

    @model_validator(mode="before")
    @classmethod
    def _named(cls, given: object) -> object:
        if isinstance(given, dict) and not given.get("name"):
            network = given.get("network", "") if issubclass(cls, IemSettings) else ""
            return given | {"name": str(network).upper() or cls.model_fields["type"].default}
        return given

    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        if (self.every_minutes or 60) < self.least_minutes:
            raise ValueError(f"every_minutes must be at least {self.least_minutes} for this provider")
        return self


class ArchiveSettings(CommonSettings):
    backfill_days: int = Field(400, ge=0, le=3660, description="A year shows drift in every season.")


class IemSettings(ArchiveSettings):
    least_minutes = 10
    network: Network
    url: Root = IEM_URL


class IemRwisSettings(IemSettings):
    opener = "iem:RwisFeed"
    type: Literal["iem_rwis"] = "iem_rwis"


class IemAsosSettings(IemSettings):
    """Its ids take the network as their prefix by default, since IEM's are unique only within one."""

    opener = "iem:AsosFeed"
    type: Literal["iem_asos"] = "iem_asos"


class MetarSettings(CommonSettings):
    least_minutes = 5
    opener = "aviationweather:MetarFeed"
    type: Literal["metar"] = "metar"
    stations: tuple[Annotated[str, StringConstraints(pattern=r"^\w{3,5}$", to_upper=True)], ...] = ()
    bbox: tuple[float, float, float, float] | None = Field(None, description="South, west, north, east.")
    url: Root = "https://aviationweather.gov"

    @model_validator(mode="after")
    def _one_selection(self) -> Self:
        if bool(self.stations) == bool(self.bbox):
            raise ValueError("give either stations (ICAO ids) or bbox")
        return self


class DigitrafficSettings(CommonSettings):
    least_minutes = 5
    opener = "digitraffic:DigitrafficFeed"
    type: Literal["digitraffic"] = "digitraffic"
    stations: tuple[int, ...] = Field((), description="All stations if empty.")
    url: Root = "https://tie.digitraffic.fi"
    pause_seconds: float = Field(0.2, ge=0)


class SynopticSettings(ArchiveSettings):
    least_minutes = 5
    opener = "synoptic:SynopticFeed"
    type: Literal["synoptic"] = "synoptic"
    token: SecretStr = Field(min_length=1)
    state: (
        Annotated[str, StringConstraints(pattern=r"^[A-Za-z]{2}(,[A-Za-z]{2})*$", to_upper=True)] | None
    ) = None
    network: Annotated[str, StringConstraints(pattern=r"^[\w ,!-]+$"), BeforeValidator(str)] | None = None
    stations: tuple[Annotated[str, StringConstraints(pattern=r"^[\w-]+$", to_upper=True)], ...] = ()
    kind: Literal["rwis", "awos"] = Field("rwis", description="awos makes every station a reference.")
    url: Root = "https://api.synopticdata.com"
    backfill_days: int = Field(0, ge=0, le=3660, description="Off by default: Synoptic meters its use.")

    @model_validator(mode="after")
    def _selected(self) -> Self:
        if not (self.state or self.network or self.stations):
            raise ValueError("give state, network or stations")
        return self


class DatexSettings(CommonSettings):
    opener = "datex:DatexFeed"
    type: Literal["datex"] = "datex"
    url: Url = Field(repr=False)
    sites_url: Url | None = Field(None, repr=False)
    username: str | None = None
    password: SecretStr = SecretStr("")
    every_minutes: Minutes | None = Field(10, description="A publication holds only the latest readings.")


class ExportSettings(CommonSettings):
    mapping: Path | None = None
    timezone: str | None = None
    stations_file: Path | None = None


class FolderSettings(ExportSettings):
    opener = "exports:FolderFeed"
    type: Literal["folder"] = "folder"
    path: Path
    pattern: str = Field("*", pattern=r"^[^/]")


class UrlSettings(ExportSettings):
    opener = "exports:UrlFeed"
    type: Literal["url"] = "url"
    url: Url = Field(repr=False)


FeedSettings = Annotated[
    IemRwisSettings
    | IemAsosSettings
    | MetarSettings
    | DigitrafficSettings
    | SynopticSettings
    | DatexSettings
    | FolderSettings
    | UrlSettings,
    Field(discriminator="type"),
]


def other_road_feeds(state: str) -> str:
    """What would serve a state whose road stations the Mesonet lacks."""
    return (
        f'Its road stations may be had from a [[feeds]] table with type = "synoptic" and state = "{state}", '
        'or from your vendor, by type = "folder" or "url" or by push; and its airports with '
        f'type = "iem_asos" and network = "{state}_ASOS"'
    )


def state_feeds(state: str, url: str | None = None) -> list[FeedSettings]:
    """A US state's road weather stations, and its airports as references."""
    if (state := state.upper()) not in IEM_ROAD_STATES.split():
        raise ValueError(
            f"the Iowa Environmental Mesonet has no road network for {state}. {other_road_feeds(state)}"
        )
    return [
        IemRwisSettings(network=f"{state}_RWIS", url=url or IEM_URL),
        IemAsosSettings(network=f"{state}_ASOS", url=url or IEM_URL),
    ]


def open_feed(settings: FeedSettings) -> Feed[Any]:
    """Makes no request yet, and holds nothing that needs closing."""
    module, name = settings.opener.split(":")
    return cast("Feed[Any]", getattr(import_module(f"rwis.sources.feeds.{module}"), name)(settings))
