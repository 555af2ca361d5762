"""The shapes of JSON that hold readings."""

from typing import Any

from rwis.errors import InputError
from rwis.sources import limits
from rwis.sources.files import ntcip
from rwis.sources.files.records import Record, json_documents, record_table
from rwis.sources.files.table import Table

_SHAPE = 'the JSON must be {"readings": [{"station": ..., "time": ..., "air_temp": ...}, ...]}'


def json_table(body: bytes) -> Table:
    documents = json_documents(body)
    if not documents:
        raise InputError(f"the body is empty; {_SHAPE}")
    records = [record for document in documents for record in _records(document)]
    limits.within(len(records), limits.BATCH_READINGS, "readings in a batch", "send several")
    if not records:
        return record_table("JSON", [], ["station", "time", "air_temp"])
    if any(map(ntcip.is_raw, records)):
        return record_table("NTCIP 1204 values in JSON", [ntcip.decode(record) for record in records])
    return record_table("JSON", records)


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
