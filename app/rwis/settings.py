"""Settings from `RWIS_*` variables and rwis.toml, in that order of rank. docs/settings.md lists them."""

import base64
import difflib
import os
import tomllib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    SecretStr,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsError

from rwis.detection.settings import Tuning
from rwis.errors import InputError
from rwis.sources.feeds.settings import FeedSettings, Minutes, state_feeds
from rwis.weather.units import UnitSystem

if TYPE_CHECKING:
    from rwis.store.database import Database

_PREFIX = "RWIS_"
_CONFIG = "RWIS_CONFIG"
_REMOVED = {
    "allowed_hosts": "removed, since no header proves that a caller is local. Delete it, and give readers "
    "a token (`rwis token create`), or set public_read if a proxy does its own sign-in"
}
_LEAST_KEY_BYTES = 24
_Days = Annotated[int, Field(ge=1, le=36_500)]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)


class Channel(_Section):
    """Somewhere that notifications go."""

    url: SecretStr
    """An Apprise URL; with a `secret`, an http or https one."""
    secret: SecretStr | None = Field(None, repr=False)
    """Makes it a signed webhook, which gets every event of each incident and no other message."""
    districts: tuple[str, ...] = ()
    """Only alerts of stations in these districts; empty for all."""
    alerts: Literal["faulty", "suspect", "none"] = "faulty"
    stalls: bool = True
    digest_hour: int | None = Field(None, ge=0, le=23)
    """The hour, in the agency's time zone, of a daily list of open alerts."""

    @property
    def signing_key(self) -> bytes:
        secret = self.secret.get_secret_value() if self.secret else ""
        return base64.b64decode(secret.removeprefix("whsec_"), validate=True)

    @model_validator(mode="before")
    @classmethod
    def _only_events(cls, given: Any) -> Any:
        signed = isinstance(given, dict) and given.get("secret") is not None
        return {"alerts": "none", "stalls": False} | given if signed else given

    @model_validator(mode="after")
    def _can_sign(self) -> Self:
        if self.secret is None:
            return self
        if self.alerts != "none" or self.stalls or self.digest_hour is not None:
            raise ValueError(
                "a channel with a secret gets every event; remove alerts, stalls and digest_hour"
            )
        if not self.url.get_secret_value().startswith(("http://", "https://")):
            raise ValueError("with a secret, the url starts with https:// or http://")
        with suppress(ValueError):
            if len(self.signing_key) >= _LEAST_KEY_BYTES:
                return self
        raise ValueError("the secret is whsec_ followed by the output of `openssl rand -base64 32`")


class Retention(_Section):
    """Days after which things are deleted. None keeps them for good."""

    readings_days: _Days | None = None
    verdicts_days: _Days | None = None
    closed_alerts_days: _Days | None = None
    model_versions: int | None = Field(None, ge=1)
    """How many of the newest to keep."""


class Settings(_Section):
    database_url: SecretStr = SecretStr("sqlite:///rwis.db")
    model_dir: Path = Path("models")

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)
    admin_token: SecretStr | None = None
    public_read: bool = False
    public_url: str | None = None
    """Where people reach the dashboard, for links in notifications."""

    units: UnitSystem = "metric"
    timezone: str = "UTC"
    tile_url: str | None = None
    tile_attribution: str = ""

    state: str | None = Field(None, pattern=r"^[A-Za-z]{2}$")
    """A US state's code: short for its RWIS and ASOS feeds at the Iowa Environmental Mesonet."""
    iem_url: str | None = None
    feeds: tuple[FeedSettings, ...] = ()

    detection: Tuning = Tuning()
    pull_minute: int = Field(40, ge=0, le=59)
    """Minutes past each hour at which feeds are pulled. An hour closes at half past."""
    pull_every_minutes: Minutes = 60
    """For feeds with no `every_minutes` of their own, as far as each provider allows."""
    rescore_hours: int = Field(72, ge=1, le=24 * 14)
    """A reading that is late by no more than this is rescored."""
    stale_hours: int = Field(3, ge=1, le=24 * 365)
    """Scoring or a feed that is further behind than this has stalled."""
    poll_seconds: float = Field(5, gt=0, le=60)
    """How often a worker looks for work."""
    dask_scheduler: str | None = None

    channels: dict[str, Channel] = {}
    retention: Retention = Retention()
    log_format: Literal["auto", "json", "text"] = "auto"
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    @classmethod
    def only(cls, **values: Any) -> Self:
        """From plain values, whatever rwis.toml and the environment say."""
        return cls.model_validate(values)

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    @property
    def all_feeds(self) -> list[FeedSettings]:
        return [*(state_feeds(self.state, self.iem_url) if self.state else ()), *self.feeds]

    def minutes_between_pulls(self, feed: FeedSettings) -> int:
        return feed.every_minutes or max(self.pull_every_minutes, feed.least_minutes)

    def database(self) -> "Database":
        from rwis.store.database import Database

        return Database(self.database_url.get_secret_value())

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (KeyError, ValueError, OSError):
            raise ValueError("not a time zone like America/Chicago") from None
        return name

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        names = [feed.name for feed in self.all_feeds]
        if twice := sorted({name for name in names if names.count(name) > 1}):
            raise ValueError(f"two feeds are named {twice[0]!r}; give each its own name")
        needed = max(self.detection.history_days, self.rescore_hours // 12 + 1)
        if (self.retention.readings_days or needed) < needed:
            raise ValueError(f"retention.readings_days must be at least {needed}, for training and rescoring")
        return self


class _Gathered(BaseSettings, Settings):
    """Settings in which a variable outranks the file, whose contents are passed as arguments."""

    model_config = {"env_prefix": _PREFIX, "env_nested_delimiter": "__", "env_ignore_empty": True}

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return env_settings, init_settings


def load_settings() -> Settings:
    """Raises `InputError` naming each wrong or unknown key, and never its value, which may be a secret."""
    path = Path(os.environ.get(_CONFIG) or "rwis.toml")
    given: dict[str, Any] = {}
    if os.environ.get(_CONFIG) or path.exists():
        try:
            given = tomllib.loads(path.read_text("utf-8-sig"))
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot read {path}: {error}") from None
    variables = [_PREFIX + name.upper() for name in Settings.model_fields] + [_CONFIG]
    ours = (name.partition("__")[0] for name in os.environ if name.startswith(_PREFIX))
    problems = [*_unknown(ours, variables), *_unknown(given, Settings.model_fields)]
    if not problems:
        try:
            return _Gathered(**given)
        except SettingsError as error:
            problems = [f'{error}; a list is written as JSON, like ["a", "b"]']
        except ValidationError as error:
            for problem in error.errors():
                text = "no such setting" if problem["type"] == "extra_forbidden" else problem["msg"]
                place = ".".join(map(str, problem["loc"]))
                problems.append(f"{place}: {text.removeprefix('Value error, ')}".removeprefix(": "))
    raise InputError(f"Wrong settings in {path} or the environment:\n  " + "\n  ".join(problems))


def _unknown(names: Iterable[str], known: Iterable[str]) -> Iterable[str]:
    for name in names:
        if why := _REMOVED.get(name.removeprefix(_PREFIX).lower()):
            yield f"{name}: {why}"
        elif name not in known:
            close = difflib.get_close_matches(name, list(known), 1)
            yield f"{name}: no such setting" + (f"; did you mean {close[0]}?" if close else "")
