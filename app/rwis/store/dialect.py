"""Everything that differs between PostgreSQL and SQLite."""

import json
import selectors
import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import filelock
import psycopg
import pyarrow as pa
import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from rwis.errors import InputError
from rwis.store import wire

DRIVER_OUTAGES = (psycopg.OperationalError, psycopg.InterfaceError, sqlite3.OperationalError)
Name = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
"""An id. Both databases sort it by code point, as Python does."""

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_TIME = pa.timestamp("us", "UTC")
_LOCK_SPACE = int.from_bytes(b"rwis")
_SQLITE_WAIT_SECONDS = 60
# One system call, where the default selector makes four and hands the GIL over at each.
_Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)


class Instant(sa.TypeDecorator[datetime]):
    """An aware time, read back in UTC: `timestamptz`, or in SQLite microseconds since 1970."""

    impl = sa.DateTime(timezone=True)
    cache_ok = True

    def load_dialect_impl(self, dialect: sa.Dialect) -> sa.types.TypeEngine[Any]:
        return sa.BigInteger() if dialect.name == "sqlite" else sa.DateTime(timezone=True)

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> Any:
        return (value - _EPOCH) // _MICROSECOND if value is not None and dialect.name == "sqlite" else value

    def process_result_value(self, value: Any, dialect: sa.Dialect) -> datetime | None:
        if value is None:
            return None
        time: datetime = _EPOCH + value * _MICROSECOND if dialect.name == "sqlite" else value
        return time.astimezone(UTC)


def create_engine(address: str) -> sa.Engine:
    try:
        url = sa.make_url(address)
    except (sa.exc.ArgumentError, ValueError):
        url = sa.URL.create("unreadable")
    if url.get_backend_name() in ("postgresql", "postgres"):
        return _postgresql_engine(url)
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return _sqlite_engine(url)
    raise InputError("database_url must be like postgresql://user:password@host/name or sqlite:///rwis.db")


def _postgresql_engine(url: sa.URL) -> sa.Engine:
    patience = {"connect_timeout": 5, "keepalives_idle": 30, "keepalives_interval": 10, "keepalives_count": 3}
    engine = sa.create_engine(
        url.set(drivername="postgresql+psycopg"),
        connect_args={key: value for key, value in patience.items() if key not in url.query},
        isolation_level="AUTOCOMMIT",
        hide_parameters=True,
        # Overflow connections would be closed after each use, and their query plans with them.
        pool_size=20,
        max_overflow=0,
    )

    @sa.event.listens_for(engine, "connect")
    def configure(driver: psycopg.Connection, record: object) -> None:
        # With keepalives the server frees the locks of a worker whose machine vanished, within a minute.
        driver.execute(
            "SET timezone = 'UTC'; SET datestyle = 'ISO'; SET extra_float_digits = 1; SET jit = off;"
            "SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10; SET tcp_keepalives_count = 3"
        )
        driver.commit()

    @sa.event.listens_for(engine, "checkout")
    def drop_if_closed(driver: psycopg.Connection, record: object, proxy: object) -> None:
        # An idle connection has something to read only if the server hung up. This costs no round trip.
        with _Selector() as selector:
            selector.register(driver.fileno(), selectors.EVENT_READ)
            if selector.select(0):
                raise sa.exc.DisconnectionError

    return engine


def _sqlite_engine(url: sa.URL) -> sa.Engine:
    path = Path(str(url.database)).resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    engine = sa.create_engine(
        sa.URL.create("sqlite", database=str(path)),
        connect_args={"timeout": _SQLITE_WAIT_SECONDS, "isolation_level": None},
        hide_parameters=True,
        pool_size=20,
        max_overflow=30,
    )

    @sa.event.listens_for(engine, "connect")
    def configure(driver: sqlite3.Connection, record: object) -> None:
        # Changing the journal mode does not wait for other processes by itself.
        with filelock.FileLock(f"{path}-open.lock"):
            driver.execute("PRAGMA journal_mode = WAL")
        driver.execute("PRAGMA foreign_keys = ON")

    return engine


def _is_sqlite(connection: sa.Connection) -> bool:
    return connection.dialect.name == "sqlite"


def _driver(connection: sa.Connection) -> Any:
    return connection.connection.driver_connection


def begin(connection: sa.Connection) -> None:
    """Start a transaction that will write. SQLite cannot wait for its write lock once it has read."""
    if _is_sqlite(connection):
        connection.exec_driver_sql("BEGIN IMMEDIATE")
    else:
        connection.execution_options(isolation_level="READ COMMITTED").begin()


def _lock_key(name: str) -> int:
    return _LOCK_SPACE << 32 | zlib.crc32(name.encode())


def take_turn(connection: sa.Connection, name: str) -> None:
    """Wait until no other transaction holds this name. In SQLite, writers take turns anyway."""
    if not _is_sqlite(connection):
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_lock_key(name))))


@contextmanager
def lock(engine: sa.Engine, name: str) -> Iterator[bool]:
    """Hold a name against all other threads and processes; it is freed if this process dies."""
    if engine.dialect.name == "sqlite":
        file = filelock.FileLock(f"{engine.url.database}-{name}.lock")
        try:
            file.acquire(blocking=False)
        except filelock.Timeout:
            held = False
        else:
            held = True
        try:
            yield held
        finally:
            file.release()
        return
    with engine.connect() as connection:
        held = bool(connection.scalar(sa.select(sa.func.pg_try_advisory_lock(_lock_key(name)))))
        try:
            yield held
        finally:
            if held:
                connection.execute(sa.select(sa.func.pg_advisory_unlock(_lock_key(name))))


def insert(connection: sa.Connection, table: sa.Table) -> postgresql.Insert | sqlite.Insert:
    """An INSERT that has `on_conflict_do_nothing` and `on_conflict_do_update`."""
    return sqlite.insert(table) if _is_sqlite(connection) else postgresql.insert(table)


def among(connection: sa.Connection, column: sa.Column[Any], values: Iterable[Any]) -> sa.ColumnElement[bool]:
    """`column IN values` as one parameter, for lists longer than either database allows parameters."""
    if _is_sqlite(connection):
        listed = sa.func.json_each(json.dumps(list(values))).table_valued("value")
        return column.in_(sa.select(listed.c.value))
    kind = column.type if isinstance(column.type, sa.Integer) else sa.Text()
    return column == sa.any_(sa.literal(list(values), postgresql.ARRAY(kind)))


def listed(connection: sa.Connection, names: Sequence[str], rows: Sequence[Sequence[int]]) -> sa.FromClause:
    """Rows of integers as a table for a query to join."""
    if _is_sqlite(connection):
        row = sa.func.json_each(json.dumps(rows)).table_valued("value").c.value
        cells = (sa.func.json_extract(row, f"$[{place}]", type_=sa.Integer) for place in range(len(names)))
        return sa.select(*map(sa.label, names, cells)).cte().prefix_with("MATERIALIZED")
    arrays = (
        sa.literal([row[place] for row in rows], postgresql.ARRAY(sa.Integer)) for place in range(len(names))
    )
    return (
        sa.func.unnest(*arrays)
        .table_valued(*(sa.column(name, sa.Integer) for name in names))
        .render_derived()
    )


def grid_hour(connection: sa.Connection, time: sa.ColumnElement[datetime]) -> sa.ColumnElement[int]:
    """`weather.grid.hour_of` in SQL."""
    if _is_sqlite(connection):
        return (sa.type_coerce(time, sa.BigInteger) + 1_799_999_999) // 3_600_000_000
    seconds = sa.func.date_part("epoch", time, type_=sa.Double)
    return sa.cast(sa.func.ceil((seconds - 1800.0) / 3600.0), sa.Integer)


def upsert(connection: sa.Connection, table: sa.Table, **row: Any) -> None:
    """Insert a row, or set these columns of the row that has its primary key."""
    statement = insert(connection, table).values(row)
    connection.execute(statement.on_conflict_do_update(index_elements=list(table.primary_key), set_=row))


def append(connection: sa.Connection, table: sa.Table, rows: pa.Table, verb: str = "INSERT") -> None:
    """Insert many rows by the fastest way there is."""
    names = ", ".join(f'"{name}"' for name in rows.column_names)
    if _is_sqlite(connection):
        columns = [column.cast(pa.int64()) if column.type == _TIME else column for column in rows.columns]
        statement = f"{verb} INTO {table.name} ({names}) VALUES ({', '.join('?' * len(columns))})"
        for part in pa.table(columns, rows.column_names).to_batches(20_000):
            _driver(connection).executemany(statement, _tuples(part))
        return
    kinds = [_type_name(connection, table.c[name]) for name in rows.column_names]
    statement = f"COPY {table.name} ({names}) FROM STDIN (FORMAT binary)"
    with _driver(connection).cursor() as cursor, cursor.copy(statement) as copy:
        copy.write(wire.COPY_HEADER)
        # In parts, so that the server reads one while the next is written.
        for part in rows.to_batches(8192):
            copy.write(wire.copy_rows(part, kinds))


def _type_name(connection: sa.Connection, column: sa.Column[Any]) -> str:
    return column.type.compile(connection.dialect).partition(" COLLATE")[0]


def replace(connection: sa.Connection, table: sa.Table, rows: pa.Table) -> None:
    """Insert many whole rows, in place of any that have their primary keys."""
    if _is_sqlite(connection):
        append(connection, table, rows, "INSERT OR REPLACE")
        return
    # An update leaves room that the next one takes. Deleted rows would pile up until a vacuum.
    names = rows.column_names
    values = [wire.array_of(column) for column in rows.columns]
    types = (_type_name(connection, table.c[name]) for name in names)
    arrays = (
        f"{'%t' if isinstance(value, str) else '%b'}::{kind}[]"
        for value, kind in zip(values, types, strict=True)
    )
    keys = [key.name for key in table.primary_key]
    changes = ", ".join(f'"{name}" = excluded."{name}"' for name in names if name not in keys)
    listed = ", ".join(f'"{name}"' for name in names)
    _driver(connection).execute(
        f"INSERT INTO {table.name} ({listed}) SELECT * FROM unnest({', '.join(arrays)}) "
        f"ON CONFLICT ({', '.join(keys)}) DO UPDATE SET {changes}",
        values,
    )


@contextmanager
def staged(connection: sa.Connection, like: sa.Table, rows: pa.Table) -> Iterator[sa.Table]:
    """A temporary table of these rows, in the types of `like`, for one statement to join."""
    columns = (sa.Column(name, like.c[name].type) for name in rows.column_names)
    table = sa.Table("staged", sa.MetaData(), *columns, prefixes=["TEMPORARY"])
    table.create(connection)
    append(connection, table, rows)
    refresh_statistics(connection, table, *rows.column_names)
    yield table
    table.drop(connection)


def _tuples(rows: pa.Table | pa.RecordBatch) -> Iterator[tuple[Any, ...]]:
    # NumPy makes Python values faster than Arrow does. Its NaN for a null float is NULL to SQLite.
    columns = (
        column.to_pylist()
        if column.null_count and pa.types.is_integer(column.type)
        else column.to_numpy(zero_copy_only=False).tolist()
        for column in rows.columns
    )
    return zip(*columns, strict=True)


def fetch(connection: sa.Connection, query: sa.Select[*tuple[Any, ...]], schema: pa.Schema) -> pa.Table:
    """Many rows by the fastest way there is."""
    compiled = query.compile(connection, compile_kwargs={"render_postcompile": True})
    if _is_sqlite(connection):
        given = [compiled.params[name] for name in compiled.positiontup or ()]
        values = [(v - _EPOCH) // _MICROSECOND if isinstance(v, datetime) else v for v in given]
        cursor = _driver(connection).execute(str(compiled), values)
        parts = []
        while rows := cursor.fetchmany(20_000):
            columns = zip(zip(*rows, strict=True), schema.types, strict=True)
            parts.append(pa.record_batch([pa.array(cells, kind) for cells, kind in columns], schema=schema))
        return pa.Table.from_batches(parts, schema)
    # The driver takes longer over a row than the server does, so each column comes packed into one value.
    names = [f"c{place}" for place in range(len(schema))]
    packed = ", ".join(wire.packing(name, kind) for name, kind in zip(names, schema.types, strict=True))
    statement = f"SELECT count(*), {packed} FROM ({compiled}) AS fetched ({', '.join(names)})"
    cursor = _driver(connection).execute(statement, compiled.params, prepare=False, binary=True)
    count, *packs = cursor.fetchone()
    if not count:
        return schema.empty_table()
    arrays = (wire.unpacked(data, kind, count) for data, kind in zip(packs, schema.types, strict=True))
    return pa.table(list(arrays), schema)


def refresh_statistics(connection: sa.Connection, table: sa.Table, *columns: str) -> None:
    """Tell the query planner about a table that has just been filled."""
    if not _is_sqlite(connection):
        connection.exec_driver_sql(f"ANALYZE {table.name} ({', '.join(columns)})")
