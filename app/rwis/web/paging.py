"""A long list, a page at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from pydantic import BaseModel, Field

from rwis.web.visits import Visit

Item = TypeVar("Item")
Item_co = TypeVar("Item_co", covariant=True)


class Sliced(Protocol[Item_co]):
    def __len__(self) -> int: ...
    def __getitem__(self, part: slice, /) -> Sequence[Item_co]: ...


class _Wanted(BaseModel):
    page: int = Field(1, ge=1)


@dataclass
class Leaf(Generic[Item]):
    rows: Sequence[Item]
    number: int
    pages: int
    total: int


def leaf(visit: Visit, items: Sliced[Item], size: int) -> Leaf[Item]:
    """Past the end is the last page, since a list may shrink while someone looks at it."""
    pages = max(-(-len(items) // size), 1)
    number = min(visit.query(_Wanted).page, pages)
    return Leaf(items[(number - 1) * size : number * size], number, pages, len(items))
