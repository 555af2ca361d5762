"""Writing a table that is too big to hold, part by part."""

from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    import pyarrow as pa

Format = Literal["csv", "parquet"]


def write_tables(stem: Path, form: Format, parts: Iterable["pa.Table"]) -> None:
    """There must be a part, if only an empty one. An earlier run's file in the other format goes."""
    import pyarrow.csv
    import pyarrow.parquet

    stem.with_suffix(".parquet" if form == "csv" else ".csv").unlink(missing_ok=True)
    first = next(rest := iter(parts))
    with stem.with_suffix(f".{form}").open("wb") as file:
        if form == "csv":
            options = pyarrow.csv.WriteOptions(quoting_header="none")
            writer = pyarrow.csv.CSVWriter(file, first.schema, write_options=options)
        else:
            # Without Arrow's own schema, coded columns read back as plain text.
            writer = pyarrow.parquet.ParquetWriter(file, first.schema, store_schema=False)
        with writer:
            for part in chain([first], rest):
                writer.write_table(part)
