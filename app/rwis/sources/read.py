"""Readings and stations from files. The format is told by the content, not by the name."""

import io
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import cast

import pandas as pd

from rwis.errors import InputError, RwisError
from rwis.sources import limits
from rwis.sources.batch import Batch
from rwis.sources.columns.header import OtherTableError
from rwis.sources.columns.readings import Reader
from rwis.sources.columns.stations import table_stations
from rwis.sources.files.datex import datex_table
from rwis.sources.files.delimited import DelimitedFile
from rwis.sources.files.excel import excel_tables
from rwis.sources.files.json_bodies import json_table
from rwis.sources.files.parquet import parquet_table
from rwis.sources.files.table import Opener, Table
from rwis.sources.mapping import Mapping, Shape

IEM_NO_RESULTS = b"Sorry, no results found"
_NO_MAPPING = Mapping()
_JSON = re.compile(rb'(\xef\xbb\xbf)?\s*(\{\s*["}]|\[\s*[{\[\]])')
_XML = re.compile(rb"(\xef\xbb\xbf)?\s*<[?!\w]")


def read_readings(path: Path, mapping: Mapping = _NO_MAPPING) -> Iterator[Batch]:
    """At least one batch, in bounded memory. A file can still be refused after its first batches."""
    with _opening(path) as opener:
        yield from _each_table(opener, mapping, lambda table: Reader(table, mapping).batches())


def read_body(body: bytes, mapping: Mapping) -> Iterator[Batch]:
    """The same, for a file that came over HTTP."""
    return _each_table(partial(io.BytesIO, body), mapping, lambda table: Reader(table, mapping).batches())


def read_station_file(path: Path, mapping: Mapping = _NO_MAPPING) -> Batch:
    """The stations as the file has them, with the account of its bad cells."""
    shape = mapping.for_stations()
    with _opening(path) as opener:
        return next(_each_table(opener, shape, lambda table: [table_stations(table, shape, mapping.prefix)]))


def read_stations(path: Path, mapping: Mapping = _NO_MAPPING) -> pd.DataFrame:
    """Null where the file is silent, `kind` included, so that it overwrites nothing known."""
    return cast(pd.DataFrame, read_station_file(path, mapping).stations)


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
def _opening(path: Path) -> Iterator[Opener]:
    """Puts the path before the message of any error in reading it."""
    try:
        if not path.is_file():
            raise InputError("this is not a regular file" if path.exists() else "there is no such file")
        limits.within(path.stat().st_size, limits.FILE_BYTES, "bytes in a file")
        yield lambda: path.open("rb")
    except RwisError as error:
        raise type(error)(f"{path}: {error}") from None


def _each_table(opener: Opener, shape: Shape, read: Callable[[Table], Iterable[Batch]]) -> Iterator[Batch]:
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
            yield parquet_table(opener)
        elif start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            yield from excel_tables(opener, shape)
        elif start.startswith(IEM_NO_RESULTS):
            yield Table("an empty reply", ["station", "obtime", "tmpf"], lambda places, line: iter(()))
        elif _XML.match(start):
            yield datex_table(start + raw.read(limits.XML_BYTES))
        elif _JSON.match(start):
            yield json_table(start + raw.read(limits.BODY_BYTES))
        else:
            yield DelimitedFile(opener, shape).table
