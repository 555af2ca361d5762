"""Parquet, a batch of rows at a time. Its lines are rows, counted from 1."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from rwis.errors import InputError
from rwis.sources import limits
from rwis.sources.files.table import CHUNK_ROWS, Cells, Chunk, Opener, Table


def parquet_table(opener: Opener) -> Table:
    with opener() as raw:
        try:
            metadata = pq.read_metadata(raw)
            names = metadata.schema.to_arrow_schema().names
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"the Parquet file is damaged or cut short ({error})") from None
    limits.within(metadata.num_rows, limits.PARQUET_ROWS, "rows")
    for group in range(metadata.num_row_groups):
        size = metadata.row_group(group).total_byte_size
        limits.within(size, limits.ROW_GROUP_BYTES, "bytes in an unpacked row group", "write smaller groups")

    def read(places: Sequence[int], start: int) -> Iterator[Chunk]:
        wanted = [names[place] for place in places]
        with opener() as raw:
            try:
                # As a dictionary, a long text that recurs is seen before it is multiplied.
                flat = [name for name in wanted if name in metadata.schema.names]
                file = pq.ParquetFile(raw, read_dictionary=flat, buffer_size=limits.MIB, pre_buffer=False)
                for batch in file.iter_batches(CHUNK_ROWS, columns=wanted, use_threads=False):
                    cells = {place: _plain(batch[names[place]], names[place]) for place in places}
                    lines, start = np.arange(start, start + len(batch)), start + len(batch)
                    yield Chunk(cells, lines, (start - 1) / max(metadata.num_rows, 1))
            except (pa.ArrowException, OSError) as error:
                raise InputError(f"the Parquet file cannot be read ({error})") from None

    return Table("Parquet", names, read)


def _plain(cells: Cells, name: str) -> Cells:
    """As doubles, times or text."""
    if pa.types.is_nested(cells.type):
        raise InputError(f"the column {name!r} holds lists or records, not single values")
    if pa.types.is_float64(cells.type) or pa.types.is_timestamp(cells.type):
        return cells
    encoded = cells.dictionary_encode()
    texts = encoded.dictionary.cast(pa.string())
    longest = pc.max(pc.binary_length(texts)).as_py() or 0
    limits.within(longest, 10 * limits.TEXT_CHARACTERS, f"bytes in a cell of {name!r}", "check the file")
    # By way of text, a 32-bit 0.1 stays 0.1.
    return (texts.cast(pa.float64()) if pa.types.is_floating(cells.type) else texts).take(encoded.indices)
