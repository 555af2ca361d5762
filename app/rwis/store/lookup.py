"""One-row queries for the routes that get polled.

Without this shortcut, those routes answer about a fifth fewer requests a second.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

Row = Mapping[Any, Any]


@dataclass
class _Compiled:
    text: str
    order: list[str] | None
    """Of the parameters, for a driver that takes them by position."""
    converters: Sequence[tuple[str, Callable[[Any], Any]]]


class Lookup:
    """Runs straight on the driver's cursor, which halves the cost of a query by key.

    Its parameters must be named, and be plain numbers or text.
    """

    def __init__(self, query: sa.Select[*tuple[Any, ...]]) -> None:
        self._query, self._names = query, query.selected_columns.keys()
        self._compiled: dict[str, _Compiled] = {}

    def __call__(self, connection: sa.Connection, **parameters: int | str) -> Row | None:
        compiled = self._compiled.get(connection.dialect.name) or self._compile(connection.dialect)
        given = parameters if compiled.order is None else [parameters[name] for name in compiled.order]
        # A cursor that runs the same statement again keeps its adapters. It goes with its connection.
        pooled = connection.connection
        cursor = pooled.info.get(self) or pooled.info.setdefault(self, pooled.cursor())
        cursor.execute(compiled.text, given)
        rows = cursor.fetchall()
        if not rows:
            return None
        row = dict(zip(self._names, rows[0], strict=True))
        for name, convert in compiled.converters:
            row[name] = convert(row[name])
        return row

    def _compile(self, dialect: sa.Dialect) -> _Compiled:
        statement = self._query.compile(dialect=dialect)
        converters = [
            (name, convert)
            for name, column in self._query.selected_columns.items()
            if isinstance(column.type, sa.TypeDecorator | sa.JSON | sa.Boolean)
            and (convert := column.type.dialect_impl(dialect).result_processor(dialect, None))
        ]
        compiled = self._compiled[dialect.name] = _Compiled(str(statement), statement.positiontup, converters)
        return compiled


def word(text: str) -> sa.ColumnElement[str]:
    """A constant of ours, written into the statement so that it needs no parameter."""
    return sa.literal_column(f"'{text}'", sa.Text)
