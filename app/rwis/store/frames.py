"""A query's answer as a table, for lists as long as the network."""

from typing import Any

import pyarrow as pa
import sqlalchemy as sa

from rwis.store import dialect

_TYPES = {
    sa.Text: pa.string(),
    sa.String: pa.string(),
    sa.Integer: pa.int64(),
    sa.Double: pa.float64(),
    dialect.Instant: pa.timestamp("us", "UTC"),
}


def frame(connection: sa.Connection, query: sa.Select[*tuple[Any, ...]]) -> pa.Table:
    schema = pa.schema({name: _TYPES[type(one.type)] for name, one in query.selected_columns.items()})
    return dialect.fetch(connection, query, schema)


def listed(column: pa.ChunkedArray) -> list[Any]:
    """`to_pylist`, several times as fast where NumPy can hold the cells."""
    plain = pa.types.is_string(column.type) or not (column.null_count or pa.types.is_temporal(column.type))
    cells: list[Any] = column.to_numpy(zero_copy_only=False).tolist() if plain else column.to_pylist()
    return cells
