"""One date and time, as people and loggers write it."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from zoneinfo import ZoneInfo

from rwis.errors import InputError

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_OFFSET = r"(?:utc|gmt)?(?P<sign>[+-])(?P<hours>[01]?\d):?(?P<minutes>[0-5]\d)?"
_CLOCK = re.compile(
    r"(?:^|[\sT_,]+)(?P<hour>\d\d?)[:.h](?P<minute>\d\d)(?:[:.](?P<second>\d\d(?:[.,]\d+)?))?"
    rf"\s*(?:(?P<half>[ap])\.?m\.?)?\s*(?:{_OFFSET}|(?P<zone>[a-z]{{1,5}}))?$",
    re.IGNORECASE,
)
_NUMERIC = re.compile(r"(\d\d?)([/.-]) ?(\d\d?)\2 ?(\d{4}|\d\d)\b")
_YEAR_FIRST = re.compile(r"(\d{4})[/.-](\d\d?)[/.-](\d\d?)")
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? ", re.IGNORECASE)
_RUN_TOGETHER = re.compile(r"^(\d+[/.-]\w+[/.-]\d+[ T]\d\d)(\d\d)(?!\d)")
_DATE_HOUR = re.compile(r"(19[89]|20\d)\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])([01]\d|2[0-4])")
AMERICAN_ZONES = {
    f"{zone}{season}T": f"-{hours - (season == 'D'):02}:00"
    for zone, hours in {"E": 5, "C": 6, "M": 7, "P": 8, "AK": 9, "H": 10}.items()
    for season in "SD"
}
_EXCEL_EPOCH = datetime.fromisoformat("1899-12-30")


def zone_named(name: str) -> tzinfo:
    """An IANA zone, or a fixed offset for a logger that keeps standard time all year."""
    if name.upper() in ("UTC", "GMT", "Z"):
        return UTC
    if offset := re.fullmatch(_OFFSET, name, re.IGNORECASE):
        return _fixed(offset)
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise InputError(
            f"{name!r} is not a time zone; give one such as UTC, America/Chicago or -06:00"
        ) from None


def date_orders(texts: Iterable[str]) -> tuple[dict[str, str], str | None]:
    """A date that shows each order, and one that could be read both ways."""
    shown: dict[str, str] = {}
    either = None
    firsts, short_years = set(), {}
    for text in texts:
        if match := _NUMERIC.match(_WEEKDAY.sub("", text)):
            first, second = int(match[1]), int(match[3])
            firsts.add(first)
            if len(match[4]) == 2:
                short_years[match[4]] = text
            if first > 12 >= second or (match[2] == "." and second <= 12):
                shown.setdefault("dmy", text)
            elif second > 12 >= first:
                shown.setdefault("mdy", text)
            elif first != second:
                either = either or text
    # A year that changes more often than the day is the day.
    if len(short_years) > len(firsts) and min(firsts) > 12:
        shown["ymd"] = max(short_years.values())
    return shown, either


def as_clocks(texts: list[str]) -> list[str]:
    """Times of day beside a date. Bare numbers are hours, unless longer ones show minutes or seconds too."""
    matches = [re.fullmatch(r"(\d{1,6})( ?[A-Za-z]{1,5})?", text) for text in texts]
    width = max(((len(match[1]) + 1) // 2 * 2 for match in matches if match), default=2)
    return [
        ":".join(re.findall("..", match[1].zfill(width).ljust(4, "0"))) + (match[2] or "") if match else text
        for text, match in zip(texts, matches, strict=True)
    ]


def without_date_hours(texts: list[str]) -> list[str]:
    """2026011300 is a date and hour, or Unix seconds in 2034. Few of the latter make a valid date."""
    tens = [text for text in texts if len(text) == 10 and text.isdecimal()]
    dates = {text for text in tens if _DATE_HOUR.fullmatch(text)}
    # A time or two prove little, so the Unix reading stands unless it lies in the future.
    ahead = all(int(text) > datetime.now(UTC).timestamp() + 2 * 86_400 for text in tens[:3])
    if len(dates) > 0.75 * len(tens) and (len(dates) >= 3 or ahead):
        return [text + "00" if text in dates else text for text in texts]
    return texts


@lru_cache(maxsize=2**16)  # A file that is sorted by station repeats its times in every block.
def parse_time(
    text: str, order: str, zone: tzinfo | None = None, format: str | None = None
) -> datetime | None:
    """Naive unless the text settles its offset; None if it is not a time."""
    try:
        if format:
            return datetime.strptime(text, format)  # noqa: DTZ007
        if re.fullmatch(r"\d+([.,]\d+)?", text):
            return _counted(text.replace(",", "."))
        with suppress(ValueError):
            return datetime.fromisoformat(text)
        text = _RUN_TOGETHER.sub(r"\1:\2", text)
        clock = _CLOCK.search(text) if " " in text or "T" in text or "_" in text else None
        day = _day(_WEEKDAY.sub("", text[: clock.start()] if clock else text), order)
        return _at(day, clock, zone) if clock else day
    except (ValueError, OverflowError, re.error):
        return None


def _counted(text: str) -> datetime:
    """A number: 202401020300, Unix seconds or milliseconds, or Excel's days."""
    if len(text) in (8, 12, 14) and text.isdigit() and text.startswith(("19", "20")):
        hour, minute, second = (int(text[at : at + 2] or 0) for at in (8, 10, 12))
        if hour > 24:
            raise ValueError
        return datetime.fromisoformat(text[:8]).replace(minute=minute, second=second) + timedelta(hours=hour)
    number = float(text)
    if number < 100_000:
        return _EXCEL_EPOCH + timedelta(seconds=round(number * 86_400))
    return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=number / 1000 if number > 1e11 else number)


def _day(text: str, order: str) -> datetime:
    if len(text) == 5 and text.isdecimal():
        return _counted(text)
    if match := _YEAR_FIRST.fullmatch(text) or re.fullmatch(r"(\d{4})(\d\d)(\d\d)", text):
        year, month, day = map(int, match.groups())
    elif match := _NUMERIC.fullmatch(text.rstrip(".")):
        parts = dict(zip(order, map(int, match.group(1, 3, 4)), strict=True))
        year, month, day = parts["y"], parts["m"], parts["d"]
    else:
        (word,) = re.findall(r"[a-z]{3,}", text.lower())
        numbers = [int(number) for number in re.findall(r"\d+", text)]
        day, year = reversed(numbers) if numbers[:1] > [31] else numbers
        month = _MONTHS.index(word[:3]) + 1
    return datetime(year + 2000 * (year < 100), month, day)  # noqa: DTZ001


def _at(day: datetime, clock: re.Match[str], zone: tzinfo | None) -> datetime:
    hour, minute = int(clock["hour"]), int(clock["minute"])
    second = float((clock["second"] or "0").replace(",", "."))
    # Loggers write midnight as 24:00.
    if minute > 59 or second >= 61 or hour + minute / 60 > (13 if clock["half"] else 24):
        raise ValueError
    if clock["half"]:
        hour = hour % 12 + 12 * (clock["half"].lower() == "p")
    time = day + timedelta(hours=hour, minutes=minute, seconds=second)
    abbreviation = (clock["zone"] or "").upper()
    if clock["sign"]:
        return time.replace(tzinfo=_fixed(clock))
    if abbreviation in ("Z", "UTC", "GMT"):
        return time.replace(tzinfo=UTC)
    if not abbreviation or zone is None:
        return time
    # CST is Chicago's and China's, so an abbreviation counts only as one of the stated zone's.
    for moment in (time, time + timedelta(days=182), time - timedelta(days=91), time + timedelta(days=91)):
        if zone.tzname(moment) == abbreviation:
            return time.replace(tzinfo=timezone(zone.utcoffset(moment) or timedelta()))
    raise ValueError


def _fixed(offset: re.Match[str]) -> tzinfo:
    span = timedelta(hours=int(offset["hours"]), minutes=int(offset["minutes"] or 0))
    return timezone(-span if offset["sign"] == "-" else span)
