"""A readings table as rows of the database, and back.

In between stands a coded table: `station` is the station's number, and every sensor's column is
float32, with a category as its place in the variable's classes.
"""

import hashlib
import json
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json
import sqlalchemy as sa

from rwis.store import dialect, wire
from rwis.store.tables import readings, wordings
from rwis.weather.variables import ERROR_SUFFIX, TEXT_SUFFIX, VARIABLES, variable_of

KEY = ["station", "time"]
KEY_SCHEMA = pa.schema({"station": pa.int32(), "time": pa.timestamp("us", "UTC")})
_SCHEMA = pa.schema(
    [
        *KEY_SCHEMA,
        *((name, pa.float32()) for name in VARIABLES),
        ("wording", pa.int64()),
        ("twins", pa.string()),
    ]
)
_LARGEST = np.finfo(np.float32).max


def sensor_column(name: str) -> str:
    """The sensor that a column speaks of: `air_temp` for `air_temp_error`."""
    return name.removesuffix(TEXT_SUFFIX).removesuffix(ERROR_SUFFIX)


def coded(table: pd.DataFrame, numbers: Any) -> pd.DataFrame:
    """`numbers` holds each row's station number. Columns without any value are left out."""
    columns = {"station": numbers, "time": table["time"].dt.tz_convert("UTC").dt.as_unit("us").array}
    for name, cells in table.items():
        variable = variable_of(sensor_column(str(name)))
        if variable is None or not cells.notna().any():
            continue
        if variable_of(str(name)) is None:
            columns[str(name)] = cells.astype("str").array
        elif variable.classes:
            places = pc.index_in(pa.array(cells.astype("str")), pa.array(variable.classes))
            columns[str(name)] = places.cast(pa.float32()).to_numpy(zero_copy_only=False)
        else:
            values = cells.to_numpy(np.float64, na_value=np.nan)
            columns[str(name)] = values.clip(-_LARGEST, _LARGEST).astype(np.float32)
    return pd.DataFrame(columns, copy=False)


def decoded(table: pd.DataFrame, numbers: dict[str, int]) -> pd.DataFrame:
    places = pd.Index(list(numbers.values()), dtype="int64").get_indexer(pd.Index(table["station"]))
    columns = {"station": pd.array(list(numbers), "str").take(places)}
    for name in table.columns:
        if (variable := variable_of(name)) and variable.classes:
            places = table[name].fillna(-1).to_numpy(np.intp)
            columns[name] = pd.array(list(variable.classes), "str").take(places, allow_fill=True)
    return table.assign(**columns)


def write_rows(connection: sa.Connection, table: pd.DataFrame) -> None:
    """Insert a coded table, none of whose keys is stored yet."""
    columns = {field.name: pa.array(table[field.name], field.type) for field in KEY_SCHEMA}
    twins, texts = [], []
    for name in table.columns.drop(KEY):
        if (variable := variable_of(name)) is None:
            texts.append(name)
            continue
        values = pa.array(table[name]).cast(pa.int16() if variable.classes else pa.float32())
        if name in VARIABLES:
            columns[name] = values
        else:
            twins.append(_join(f',"{name}":', values.cast(pa.string())).fill_null(""))
    if twins:
        members = pc.utf8_slice_codeunits(_join(*twins), 1)
        columns["twins"] = pc.if_else(pc.equal(members, ""), None, _join("{", members, "}"))
    if texts:
        columns["wording"] = _intern(connection, table[texts])
    dialect.append(connection, readings, pa.table(columns))


def read_rows(connection: sa.Connection, *conditions: sa.ColumnElement[bool]) -> pd.DataFrame:
    """A coded table, in no particular order. Columns without any value are left out."""
    query = sa.select(*(readings.c[name] for name in _SCHEMA.names)).where(*conditions)
    rows = dialect.fetch(connection, query, _SCHEMA)
    used = [name for name in VARIABLES if rows[name].null_count < len(rows)]
    table: pd.DataFrame = rows.select([*KEY, *used]).to_pandas()
    parts = [table]
    if rows["twins"].null_count < len(rows):
        lines = wire.joined(rows["twins"].fill_null("{}"), "\n")
        parts.append(pyarrow.json.read_json(lines.as_buffer()).to_pandas().astype(np.float32))
    if rows["wording"].null_count < len(rows):
        ids = rows["wording"].unique().drop_null()
        lookup = wordings.select().where(dialect.among(connection, wordings.c.id, ids.to_pylist()))
        known = {row.id: row.texts for row in connection.execute(lookup)}
        texts = pa.Table.from_struct_array(pa.array([known[number] for number in ids.to_pylist()]))
        parts.append(texts.take(pc.index_in(rows["wording"], ids)).to_pandas())
    return pd.concat(parts, axis=1)


def read_between(
    connection: sa.Connection, numbers: dict[str, int], since: datetime, until: datetime
) -> pd.DataFrame:
    """A readings table of these stations, from `since` up to but not including `until`, in no order."""
    return decoded(read_rows(connection, *rows_between(connection, numbers, since, until)), numbers)


def rows_between(
    connection: sa.Connection, numbers: dict[str, int], since: datetime, until: datetime
) -> list[sa.ColumnElement[bool]]:
    # Naming the stations lets the primary key find the times, so the table needs no second index.
    chosen = dialect.among(connection, readings.c.station, numbers.values())
    return [chosen, readings.c.time >= since, readings.c.time < until]


def _join(*parts: Any) -> pa.Array:
    return pc.binary_join_element_wise(*parts, "")


def _intern(connection: sa.Connection, texts: pd.DataFrame) -> pa.Array:
    """The id of each row's wording, which is stored if it is new."""
    groups = texts.groupby(list(texts.columns), dropna=False, sort=False).ngroup().to_numpy()
    _, firsts, places = np.unique(groups, return_index=True, return_inverse=True)
    ids: list[int | None] = []
    rows = []
    for record in texts.iloc[firsts].to_dict("records"):
        if said := {name: text for name, text in record.items() if pd.notna(text)}:
            digest = hashlib.blake2b(json.dumps(said, sort_keys=True).encode(), digest_size=8).digest()
            rows.append({"id": int.from_bytes(digest, signed=True), "texts": said})
        ids.append(rows[-1]["id"] if said else None)  # type: ignore[arg-type]
    if rows:
        connection.execute(dialect.insert(connection, wordings).on_conflict_do_nothing(), rows)
    return pa.array(ids, pa.int64()).take(places)
