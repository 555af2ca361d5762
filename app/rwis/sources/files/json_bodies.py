"""The shapes of JSON that hold readings."""

import json
import re
from typing import Any

from rwis.errors import InputError
from rwis.sources import limits
from rwis.sources.files import ntcip
from rwis.sources.files.table import Record, Table, record_table

_SHAPE = 'the JSON must be {"readings": [{"station": ..., "time": ..., "air_temp": ...}, ...]}'
_NOT_BLANK = re.compile(r"\S")


def json_table(body: bytes) -> Table:
    records = [record for document in _documents(body) for record in _records(document)]
    limits.within(len(records), limits.BATCH_READINGS, "readings in a batch", "send several")
    if not records:
        return record_table("JSON", [], ["station", "time", "air_temp"])
    if any(map(ntcip.is_raw, records)):
        return record_table("NTCIP 1204 values in JSON", [ntcip.decode(record) for record in records])
    return record_table("JSON", records)


def _documents(body: bytes) -> list[Any]:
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
            documents.append(document)
    except RecursionError:
        raise InputError("the JSON is nested too deeply") from None
    except ValueError as error:
        raise InputError(f"this is not JSON in UTF-8: {error}") from None
    if not documents:
        raise InputError(f"the body is empty; {_SHAPE}")
    return documents


def _records(document: Any) -> list[Record]:
    items = document
    if isinstance(document, dict):
        # "data" is the envelope of IEM's /api/1 station lists.
        items = next((document[key] for key in ("readings", "Values", "data") if key in document), None)
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise InputError(_SHAPE)
    # Some NTCIP collectors write {"Values": [{"Id": 1, "End": 1635868849, "Value": {...}}]}.
    return [
        item["Value"] | {"station": item.get("Id"), "time": item.get("End")}
        if isinstance(item.get("Value"), dict)
        else item
        for item in items
    ]
