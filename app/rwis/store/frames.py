"""A query's answer as a table, for lists as long as the network."""

from typing import Any

import pandas as pd
import pyarrow as pa
import sqlalchemy as sa

from rwis.store import dialect

_TYPES = {str: pa.string(), int: pa.int64(), float: pa.float64()}


def frame(connection: sa.Connection, query: sa.Select[*tuple[Any, ...]]) -> pd.DataFrame:
    """Of texts and numbers."""
    schema = pa.schema({name: _TYPES[one.type.python_type] for name, one in query.selected_columns.items()})
    table: pd.DataFrame = dialect.fetch(connection, query, schema).to_pandas()
    return table
