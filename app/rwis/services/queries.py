"""The parts that questions are made of, checked so that both databases can take them; and pages."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Annotated, Generic, Literal, TypeVar
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from rwis.store.selection import Selection
from rwis.weather.units import UnitSystem
from rwis.weather.variables import VARIABLES

MOST_ITEMS = 10_000
_NO_NUL = r"^[^\x00]*$"


def _zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError("not a time zone like America/Chicago") from None
    return name


def _moment(time: datetime) -> datetime:
    if not 1971 <= time.year <= 2200:
        raise ValueError("the year must be from 1971 to 2200")
    return time


def _variable(name: str) -> str:
    if name not in VARIABLES:
        raise ValueError(f"choose from {', '.join(VARIABLES)}")
    return name


Id = Annotated[int, Field(ge=1, lt=2**31)]
Name = Annotated[str, Field(max_length=250, pattern=_NO_NUL)]
Note = Annotated[str, Field(max_length=4000, pattern=_NO_NUL)]
Moment = Annotated[datetime, AfterValidator(_moment)]
NumberCursor = Annotated[str, Field(pattern=r"^[0-9]{1,9}$")]
VariableName = Annotated[str, AfterValidator(_variable), Field(json_schema_extra={"enum": list(VARIABLES)})]
StationKind = Literal["rwis", "awos"]


class Described(BaseModel):
    """The docstrings of its fields reach the OpenAPI document."""

    model_config = ConfigDict(use_attribute_docstrings=True)


class Given(Described):
    """Something a user sends. A misspelt field is an error, rather than a filter that does nothing."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class View(Given):
    units: UnitSystem | None = None
    """By default the agency's."""
    timezone: Annotated[Name, AfterValidator(_zone)] | None = None
    """Of the answer, and of times given without an offset. By default the agency's."""


class Places(View):
    """Each list matches any of its values, and an empty one matches everything."""

    station: list[Name] = Field([])
    district: list[Name] = Field([])
    route: list[Name] = Field([])
    q: Name | None = None
    """Part of a station's id or name."""

    def selection(self, *leaving_out: str) -> Selection:
        lists = {name: one for name, one in self if one and isinstance(one, list) and name not in leaving_out}
        return Selection(lists, self.q)


class Paged(View):
    limit: int = Field(500, ge=1, le=MOST_ITEMS)
    cursor: NumberCursor | None = None
    """The `next_cursor` of the page before."""

    @property
    def place(self) -> int | None:
        return None if self.cursor is None else int(self.cursor)


class PagedById(View):
    limit: int = Field(500, ge=1, le=MOST_ITEMS)
    cursor: Name | None = None
    """The `next_cursor` of the page before."""


Item = TypeVar("Item")
Row = TypeVar("Row")


class Page(Described, Generic[Item]):
    items: list[Item]
    next_cursor: str | None = None
    """Null on the last page."""


def cut(rows: Sequence[Row], limit: int, key: Callable[[Row], object]) -> tuple[Sequence[Row], str | None]:
    """From up to `limit + 1` rows: those of the page, and the cursor of the next."""
    return rows[:limit], str(key(rows[limit - 1])) if len(rows) > limit else None
