"""JSON records as a table. Its lines are the records, counted from 1."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from rwis.errors import InputError
from rwis.sources import limits
from rwis.sources.files.table import Chunk, Table

Record = dict[str, Any]
DEPTH: Any = object()
"""Under this key a decoder puts how many metres below the surface a record's sensors lie, by column."""
_NOT_BLANK = re.compile(r"\S")


def json_documents(body: bytes) -> list[Any]:
    """One JSON document, or several back to back. Numbers stay as they were written."""
    limits.within(len(body), limits.BODY_BYTES, "bytes of JSON")
    limits.within(body.count(b"{") + body.count(b"["), limits.JSON_CONTAINERS, "JSON objects and lists")
    limits.within(body.count(b","), 5 * limits.JSON_CONTAINERS, "JSON values")
    decoder = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)
    documents, at = [], 0
    try:
        text = body.decode("utf-8-sig")
        while following := _NOT_BLANK.search(text, at):
            document, at = decoder.raw_decode(text, following.start())
            if not isinstance(document, dict | list):
                raise InputError("the JSON must be an object or a list")
            documents.append(document)
    except RecursionError:
        raise InputError("the JSON is nested too deeply") from None
    except ValueError as error:
        raise InputError(f"this is not JSON in UTF-8: {error}") from None
    return documents


def record_table(
    format: str, records: Sequence[Record], always: Sequence[str] = (), fixed_units: bool = False
) -> Table:
    keys = [
        key
        for key in dict.fromkeys([*always, *(key for record in records for key in record)])
        if key is not DEPTH
    ]
    depths = {line: record[DEPTH] for line, record in enumerate(records, 1) if DEPTH in record}

    def read(places: Sequence[int], start: int) -> Iterator[Chunk]:
        cells = {
            place: pa.array([_text(record.get(keys[place])) for record in records], pa.string())
            for place in places
        }
        yield Chunk(cells, np.arange(1, len(records) + 1))

    return Table(format, [_text(key) or "" for key in keys], read, fixed_units=fixed_units, depths=depths)


def _text(value: object) -> str | None:
    if isinstance(value, list | dict):
        return "[...]"
    # JSON can spell half a surrogate pair, which no text can hold.
    return None if value is None else str(value).encode(errors="replace").decode() or None
