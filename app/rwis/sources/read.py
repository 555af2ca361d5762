"""Readings and stations from files. The format is told by the content, not by the name."""

import io
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pandas as pd

from rwis.errors import InputError, RwisError
from rwis.sources import limits
from rwis.sources.batch import Batch
from rwis.sources.columns.header import OtherTableError
from rwis.sources.columns.readings import Reader
from rwis.sources.columns.stations import table_stations
from rwis.sources.files.datex import datex_table
from rwis.sources.files.delimited import DelimitedFile
from rwis.sources.files.json_bodies import json_table
from rwis.sources.files.table import Opener, Table
from rwis.sources.mapping import Mapping, Shape, load_mapping
from rwis.weather.stations import station_table

IEM_NO_RESULTS = b"Sorry, no results found"
_JSON = re.compile(rb'(\xef\xbb\xbf)?\s*(\{\s*["}]|\[\s*[{\[\]])')
_XML = re.compile(rb"(\xef\xbb\xbf)?\s*<[?!\w]")


def read_readings(
    path: Path, mapping: Path | Mapping | None = None, zone: str | None = None, prefix: str | None = None
) -> Iterator[Batch]:
    """At least one batch, in bounded memory. A file can still be refused after its first batches."""
    settled = load_mapping(mapping, zone, prefix)
    with naming(str(path)):
        yield from _readings(_opener(path), settled)


def read_body(body: bytes, mapping: Mapping) -> Iterator[Batch]:
    """The same, for a file that came over HTTP."""
    return _readings(partial(io.BytesIO, body), mapping)


def read_station_file(path: Path, mapping: Path | Mapping | None = None, prefix: str | None = None) -> Batch:
    """The stations as the file has them, null where it is silent, with the account of its bad cells."""
    settled = load_mapping(mapping, prefix=prefix)
    shape = settled.for_stations()
    with naming(str(path)):
        return next(
            _each_table(
                _opener(path), shape, lambda table: iter([table_stations(table, shape, settled.prefix)])
            )
        )


def read_stations(
    path: Path, mapping: Path | Mapping | None = None, prefix: str | None = None
) -> pd.DataFrame:
    """Null where the file is silent, `kind` included, so that it overwrites nothing known."""
    stations = read_station_file(path, mapping, prefix).stations
    return station_table() if stations is None else stations


def files_in(folder: Path, pattern: str = "*", but: Iterable[Path | None] = ()) -> list[Path]:
    """A folder's files by name, without the hidden, the empty and those still being written."""
    others = {path.resolve() for path in but if path}
    return sorted(
        path
        for path in folder.glob(pattern)
        if path.is_file()
        and path.stat().st_size
        and not path.name.startswith((".", "~"))
        and path.suffix.lower() not in (".tmp", ".part", ".filepart", ".toml")
        and path.resolve() not in others
    )


@contextmanager
def naming(source: str) -> Iterator[None]:
    """Puts the source's name before an error's message."""
    try:
        yield
    except RwisError as error:
        raise type(error)(f"{source}: {error}") from None


def _opener(path: Path) -> Opener:
    if not path.is_file():
        raise InputError("this is not a regular file" if path.exists() else "there is no such file")
    limits.within(path.stat().st_size, limits.FILE_BYTES, "bytes in a file")
    return lambda: path.open("rb")


def _readings(opener: Opener, mapping: Mapping) -> Iterator[Batch]:
    return _each_table(opener, mapping, lambda table: Reader(table, mapping).batches())


def _each_table(opener: Opener, shape: Shape, read: Callable[[Table], Iterator[Batch]]) -> Iterator[Batch]:
    """Passes over a workbook's other sheets, as long as one is of the kind wanted."""
    refusal: InputError | None = None
    passed: list[str] = []
    found = False
    for table in tables_in(opener, shape):
        try:
            batches = read(table)
        except OtherTableError as error:
            refusal = refusal or error
            passed.append(f"{table.format} is not used: {str(error).partition(' among ')[0]}.")
            continue
        found = True
        for batch in batches:
            batch.understood.notes += passed
            yield batch
    if not found:
        raise refusal or InputError("the file is empty")


def tables_in(opener: Opener, shape: Shape) -> Iterator[Table]:
    with opener() as raw:
        start = raw.read(200)
    if start.startswith(b"PAR1"):
        from rwis.sources.files.parquet import parquet_table

        yield parquet_table(opener)
    elif start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        from rwis.sources.files.excel import excel_tables

        yield from excel_tables(opener, shape)
    elif start.startswith(IEM_NO_RESULTS):
        yield Table("an empty reply", ["station", "obtime", "tmpf"], lambda places, line: iter(()))
    elif _XML.match(start):
        with opener() as raw:
            yield datex_table(raw.read(limits.XML_BYTES + 1))
    elif _JSON.match(start):
        with opener() as raw:
            yield json_table(raw.read(limits.BODY_BYTES + 1))
    else:
        yield DelimitedFile(opener, shape).table
