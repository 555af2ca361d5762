"""The body of POST /readings."""

import io
from functools import partial
from typing import Any

from rwis.errors import InputError
from rwis.sources import limits
from rwis.sources.batch import Batch, join_batches
from rwis.sources.columns.readings import Reader
from rwis.sources.files.delimited import DelimitedFile
from rwis.sources.files.json_bodies import json_table
from rwis.sources.mapping import Mapping
from rwis.weather.variables import VARIABLES

_READING = {
    "type": "object",
    "description": "One station at one time. A second sensor of a kind is `road_temp_2`, and a fault that "
    "the device reports is `road_temp_error`. Raw NTCIP 1204 objects may stand in place of these names, "
    "as `essAirTemperature`, `essSurfaceTemperature.2` or rows of `essPavementSensorTable`.",
    "required": ["station", "time"],
    "properties": {
        "station": {"type": "string", "maxLength": limits.ID_CHARACTERS},
        "time": {"type": ["string", "integer"], "description": "ISO 8601 with an offset, or Unix seconds"},
    }
    | {
        name: {"enum": [*variable.classes, None]}
        if variable.classes
        else {"type": ["number", "null"], "description": variable.unit or "0 to 1"}
        for name, variable in VARIABLES.items()
    },
}
PUSH_SCHEMA: dict[str, Any] = {
    "type": "object",
    "required": ["readings"],
    "properties": {"readings": {"type": "array", "maxItems": limits.BATCH_READINGS, "items": _READING}},
    "examples": [{"readings": [{"station": "MN065", "time": "2025-01-15T06:00:00Z", "air_temp": -7.5}]}],
}
_DECLARED = Mapping(decimal=".")


def parse_push(body: bytes, content_type: str = "application/json") -> Batch:
    """JSON in our units or as raw NTCIP 1204, or CSV. A problem's line is the reading's place in the list."""
    limits.within(len(body), limits.BODY_BYTES, "bytes in a request", "send several")
    if "csv" in content_type.lower():
        table, mapping = DelimitedFile(partial(io.BytesIO, body), Mapping()).table, Mapping()
    else:
        table, mapping = json_table(body), _DECLARED
    reader = Reader(table, mapping, agreed_units=True)
    try:
        batch = join_batches(reader.batches())
    except InputError as error:
        # A sender has no mapping file or options, so those fixes would mislead.
        cause, _, fix = str(error).partition("; ")
        if "mapping file" not in fix:
            raise
        raise InputError(
            f"{cause}; send the names and units of /docs, and times like 2025-01-15T06:00:00Z"
        ) from None
    limits.within(reader.rows_met, limits.BATCH_READINGS, "readings in a batch", "send several")
    return batch
