"""Arrow columns to and from PostgreSQL's binary forms, whole: its driver is slow over each single value."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

COPY_HEADER = b"PGCOPY\n\xff\r\n\0" + bytes(8)
_TIME = pa.timestamp("us", "UTC")
_SERVER_EPOCH_US = 946_684_800_000_000
"""It counts from 2000."""
_FIXED_SIZE = {
    "BOOLEAN": pa.int8(),
    "SMALLINT": pa.int16(),
    "INTEGER": pa.int32(),
    "BIGINT": pa.int64(),
    "REAL": pa.float32(),
    "DOUBLE PRECISION": pa.float64(),
    "TIMESTAMP WITH TIME ZONE": pa.int64(),
}
_NULL = b"\xff" * 4


def joined(parts: pa.Array | pa.ChunkedArray, separator: str = "") -> pa.Scalar:
    """Texts or bytes as one."""
    whole = pa.ListArray.from_arrays([0, len(parts)], pa.chunked_array(parts).combine_chunks())
    return pc.binary_join(whole, pa.scalar(separator, parts.type))[0]


def copy_rows(rows: pa.RecordBatch, types: list[str]) -> memoryview:
    """For a COPY into columns of these SQL types."""
    parts = [part for column, name in zip(rows.columns, types, strict=True) for part in _fields(column, name)]
    lines = pc.binary_join_element_wise(len(types).to_bytes(2), *parts, b"")
    return memoryview(joined(lines).as_buffer()).cast("B")


def _fields(column: pa.Array, type_name: str) -> Iterator[pa.Array]:
    """Each is its length and then its bytes."""
    if type_name not in _FIXED_SIZE:
        data = column.cast(pa.binary())
        yield _as_bytes(pc.binary_length(data).fill_null(-1).to_numpy().astype(">i4"))
        yield data.fill_null(b"")
        return
    kind = _FIXED_SIZE[type_name]
    if pa.types.is_timestamp(column.type):
        column = pc.subtract(column.cast(_TIME).cast(kind), _SERVER_EPOCH_US)
    values = column.cast(kind).fill_null(0).to_numpy()
    fields = np.empty(len(values), [("length", ">i4"), ("value", values.dtype.newbyteorder(">"))])
    fields["length"], fields["value"] = values.itemsize, values
    yield pc.if_else(column.is_null(), _NULL, _as_bytes(fields)) if column.null_count else _as_bytes(fields)


def _as_bytes(items: NDArray[Any]) -> pa.Array:
    buffers = [None, pa.py_buffer(items.view(np.uint8))]
    return pa.Array.from_buffers(pa.binary(items.itemsize), len(items), buffers).cast(pa.binary())


def array_of(column: pa.ChunkedArray) -> str | list[Any]:
    """As a parameter: the text of an array, or for bytes a list."""
    if pa.types.is_binary(column.type):
        return list(column.to_pylist())
    texts = (column.cast(pa.timestamp("us")) if column.type == _TIME else column).cast(pa.string())
    escaped = pc.replace_substring(pc.replace_substring(texts, "\\", "\\\\"), '"', '\\"')
    quoted = pc.binary_join_element_wise('"', escaped, '"', "").fill_null("NULL")
    return f"{{{joined(quoted, ',').as_py()}}}"


def packing(name: str, kind: pa.DataType) -> str:
    """The aggregate of a column in PostgreSQL's binary form. A value that none has stands for null.

    Of texts and bytes, all the lengths come first.
    """
    if kind in (pa.string(), pa.binary()):
        data = name if kind == pa.binary() else f"textsend({name}::text)"
        return f"{packing(f'octet_length({data})', pa.int32())} || coalesce(string_agg({data}, ''), '')"
    wire = _wire_type(kind)
    own = "timestamptz" if kind == _TIME else f"{'float' if wire.kind == 'f' else 'int'}{wire.itemsize}"
    send = "timestamptz_send" if kind == _TIME else f"{own}send"
    null = np.array(np.nan if wire.kind == "f" else np.iinfo(wire).min, wire.newbyteorder(">"))
    return rf"string_agg(coalesce({send}({name}::{own}), '\x{null.tobytes().hex()}'), '')"


def unpacked(data: bytes, kind: pa.DataType, count: int) -> pa.Array:
    if kind in (pa.string(), pa.binary()):
        lengths = np.frombuffer(data, ">i4", count)
        offsets = np.r_[0, lengths.clip(min=0).cumsum()].astype(np.int32) + lengths.nbytes
        valid = np.packbits(lengths >= 0, bitorder="little")
        return pa.Array.from_buffers(kind, count, [pa.py_buffer(part) for part in (valid, offsets, data)])
    wire = _wire_type(kind)
    values = np.frombuffer(data, wire.newbyteorder(">")).astype(wire)
    null = np.isnan(values) if wire.kind == "f" else values == np.iinfo(wire).min
    return pa.array(values + _SERVER_EPOCH_US if kind == _TIME else values, mask=null).cast(kind)


def _wire_type(kind: pa.DataType) -> np.dtype[Any]:
    return np.dtype(f"{'f' if pa.types.is_floating(kind) else 'i'}{max(kind.bit_width // 8, 4)}")
