"""What a list is narrowed to, as SQL."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa

from rwis.store.search import search_pattern
from rwis.store.tables import stations

_OF_STATIONS = {
    "station": stations.c.id,
    "station_kind": stations.c.kind,
    "district": stations.c.district,
    "route": stations.c.route,
}


@dataclass(frozen=True)
class Selection:
    any_of: Mapping[str, Sequence[str | int]] = field(default_factory=dict)
    """By field, the values of which a row must have one."""
    search: str | None = None
    """Part of a station's id or name, in any letter case, with or without accents."""

    def conditions(self, **columns: sa.ColumnElement[Any]) -> list[sa.ColumnElement[bool]]:
        """For a query that joins `stations`. `columns` says where the other fields are."""
        known = _OF_STATIONS | columns
        found: list[sa.ColumnElement[bool]] = [known[name].in_(one) for name, one in self.any_of.items()]
        if self.search:
            texts = (stations.c.id, stations.c.name)
            found.append(sa.or_(*(text.regexp_match(search_pattern(self.search)) for text in texts)))
        return found
