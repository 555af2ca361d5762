"""Templates, and the words and numbers that they show. Everything put into a page is escaped."""

import zlib
from datetime import UTC, date, datetime, timedelta
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from rwis.weather.instruments import instrument_label
from rwis.weather.units import Display, UnitSystem, display
from rwis.weather.variables import VARIABLES, column_label

STATIC = Path(__file__).with_name("static")
NONE = "–"


def render(template: str, **facts: Any) -> str:
    return _environment().get_template(template).render(facts)


def moment(time: datetime | None, now: datetime | None = None) -> str:
    """Like "14 Jan, 06:00", with the year unless it lies within three months of `now`."""
    if time is None:
        return NONE
    year = "" if now and abs(now - time) < timedelta(days=90) else f" {time.year}"
    return f"{time.day} {time:%b}{year}, {time:%H:%M}"


def ending(time: datetime, now: datetime | None = None) -> str:
    """An alert that someone has just closed ends with an hour that is still to come."""
    return "by " * (time > datetime.now(UTC)) + moment(time, now)


def day(when: date) -> str:
    return f"{when.day} {when:%b %Y}"


def between(start: datetime, end: datetime) -> float:
    """In hours. Plain subtraction would miss a change of the clocks."""
    return (end.timestamp() - start.timestamp()) / timedelta(hours=1).total_seconds()


def lasting(hours: float | None) -> str:
    if hours is None:
        return NONE
    if 0 < hours < 1:
        return f"{max(round(hours * 60), 1)} min"
    return f"{max(hours, 0):.0f} h" if hours < 48 else f"{hours / 24:,.0f} days"


def reading(value: float | str | None, variable: str, units: UnitSystem, signed: bool = False) -> str:
    """A value that is already in the reader's units, or a category."""
    if value is None or isinstance(value, str):
        return words(value or NONE)
    return _number(display(VARIABLES[variable], units), value, signed)


def words(name: str) -> str:
    return name.replace("_", " ")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def page_url(name: str, kind: str) -> str:
    return f"/ui/{kind}/{quote(name, safe='')}"


@cache
def static_url(name: str) -> str:
    """It changes with the file, so an upgrade never meets a browser's old copy."""
    return f"/ui/static/{name}?v={zlib.crc32((STATIC / name).read_bytes()):x}"


def _number(shown: Display, value: float, signed: bool) -> str:
    sign = "+" if signed and round(value, shown.decimals) > 0 else ""
    return sign + shown.text(value).replace("-", "−").replace(" ", "\N{NO-BREAK SPACE}")


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    filters = (
        moment,
        ending,
        day,
        between,
        lasting,
        reading,
        words,
        page_url,
        column_label,
        instrument_label,
    )
    environment.filters |= {function.__name__: function for function in filters}
    environment.filters |= {"counted": count, "thousands": "{:,}".format}
    environment.globals["static_url"] = static_url
    return environment
