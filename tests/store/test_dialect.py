from datetime import UTC, datetime

import pyarrow as pa
import sqlalchemy as sa
from rwis.store import dialect
from rwis.store.tables import latest

ROWS = pa.table(
    {
        "sensor": ["", "NULL", '\\"{a}, b\n', "ÿŠ%s'"],
        "time": pa.array([datetime(year, 1, 1, 0, 0, 0, 1, UTC) for year in (1900, 1970, 2000, 2100)]),
        "observed": pa.array([0.1, 3.4e38, -1e-30, float("inf")], pa.float32()),
        "code": pa.array([0, -1, 2**31 - 1, 7], pa.int32()),
        "estimate": pa.array([None, 0.0, None, -2.5], pa.float32()),
    }
)


def test_awkward_values_come_back_as_they_went(database):
    query = sa.select(*latest.c[tuple(ROWS.column_names)]).order_by(latest.c.sensor)
    with database.write() as connection:
        assert dialect.fetch(connection, query, ROWS.schema) == ROWS.schema.empty_table()
        dialect.append(connection, latest, ROWS)
        assert dialect.fetch(connection, query, ROWS.schema) == ROWS
        connection.execute(latest.update().values(code=9, estimate=1))
        dialect.replace(connection, latest, ROWS)
        assert dialect.fetch(connection, query, ROWS.schema) == ROWS

        some = (sa.case((latest.c.code > 0, column)) for column in query.selected_columns)
        found = dialect.fetch(connection, query.with_only_columns(*some), ROWS.schema)
        assert found == ROWS.take(pa.array([None, None, 2, 3]))
