"""A chunk's values as the columns of a readings table, from a wide table or a long one."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rwis.errors import InputError
from rwis.sources.columns.cells.numbers import Numbers
from rwis.sources.columns.cells.texts import MISSING, distinct, left_out
from rwis.sources.columns.layout import Layout
from rwis.sources.files.table import Cells, Chunk


def readings_table(layout: Layout, numbers: Numbers, chunk: Chunk, keys: dict[str, Cells]) -> pd.DataFrame:
    """`keys` holds each row's station and time. Bad cells go to the chunk's account."""
    numeric = (
        [layout.roles["value"]] if layout.long else [at for at, c in layout.columns.items() if c.numeric]
    )
    numbers.learn(chunk.cells[place] for place in numeric)
    columns = (_long if layout.long else _wide)(layout, numbers, chunk, keys)
    readings: pd.DataFrame = pa.table(columns).to_pandas(use_threads=False)
    return readings


def _wide(layout: Layout, numbers: Numbers, chunk: Chunk, keys: dict[str, Cells]) -> dict[str, Cells]:
    found = dict(keys)
    # A file's own `_text` column comes after its sensor's, and overrides the wording found there.
    for place, column in sorted(
        layout.columns.items(), key=lambda entry: entry[1].rule.to.endswith(("_text", "_error"))
    ):
        values, skipped = column.read(chunk.cells[place], chunk.lines, numbers)
        chunk.skipped.extend(skipped)
        for name, cells in values.items():
            found[name] = pc.coalesce(cells, found[name]) if name in found else cells
    return found


def _long(layout: Layout, numbers: Numbers, chunk: Chunk, keys: dict[str, Cells]) -> dict[str, Cells]:
    roles = layout.roles
    names, name_places = distinct(chunk.cells[roles["variable"]])
    units, unit_places = distinct(
        chunk.cells[roles["unit"]] if "unit" in roles else pa.nulls(len(chunk), pa.string())
    )
    kinds, pairs = pd.factorize(name_places.astype(np.int64) * len(units) + unit_places)
    columns = layout.columns_named([(names[pair // len(units)], units[pair % len(units)]) for pair in pairs])
    targets = _row_numbers(keys["station"], keys["time"])
    firsts = np.unique(targets, return_index=True)[1]
    found = {name: cells.take(firsts) for name, cells in keys.items()}
    for kind, column in enumerate(columns):
        if column is None:
            continue
        rows = np.flatnonzero(kinds == kind)
        values, skipped = column.read(chunk.cells[roles["value"]].take(rows), chunk.lines[rows], numbers)
        chunk.skipped.extend(skipped)
        for name, cells in values.items():
            valid = np.flatnonzero(cells.is_valid().to_numpy(zero_copy_only=False))
            source = np.full(len(firsts), -1)
            np.maximum.at(source, targets[rows[valid]], valid)
            placed = cells.take(pa.array(source, mask=source < 0))
            found[name] = pc.coalesce(placed, found[name]) if name in found else placed
    return found


def check_counter(layout: Layout, ids: Cells) -> None:
    """A database export's `id` is as often the row's number as the station's."""
    name = layout.header.name("station") if "station" in layout.roles else ""
    if name.lower() == "id" and not layout.mapping.rule(name) and len(ids) >= 20:
        numbers = pd.to_numeric(ids.to_pandas(), errors="coerce")
        if (numbers.diff()[1:] == 1).all():
            raise InputError(
                f"{name!r} counts the rows, so it is hardly the station; name the station's column in a "
                'mapping file, under [columns]: "..." = "station"'
            )


def count_repeats(layout: Layout, chunk: Chunk, keys: dict[str, Cells], first: bool) -> None:
    """A few rows may correct others. If most do, a column that tells them apart has been missed."""
    roles = layout.roles
    rows = _row_numbers(*keys.values(), *([chunk.cells[roles["variable"]]] if layout.long else []))
    count = rows.max(initial=-1) + 1
    if count == len(rows):
        return
    replaced = np.zeros(len(rows), bool)
    for place in [roles["value"]] if layout.long else layout.columns:
        texts, values = distinct(chunk.cells[place])
        filled = np.flatnonzero(np.array([text.casefold() not in MISSING for text in texts])[values])
        last = np.zeros(count, np.intp)
        np.maximum.at(last, rows[filled], filled)
        differing = filled[values[filled] != values[last[rows[filled]]]]
        if first and len(differing) >= 10 and len(np.unique(rows[differing])) > 0.6 * count:
            raise InputError(
                "most stations and times have several rows with different values of "
                f"{layout.table.header[place]!r}; the time may lack its hour, or a station's "
                "sensors may stand on separate rows and need a column or a variable name each"
            )
        replaced[differing] = True
    reason = "is repeated with other values by a later row of this station, which counts; is its clock stuck?"
    chunk.skipped.extend(left_out(replaced, layout.times(chunk), chunk.lines, "", reason))


def _row_numbers(*columns: Cells) -> NDArray[np.int64]:
    """A number that equal rows share, counting from 0 in the order met."""
    numbers = np.zeros(len(columns[0]), np.int64)
    for cells in columns:
        encoded = cells.dictionary_encode(null_encoding="encode")
        numbers = pd.factorize(numbers * len(encoded.dictionary) + encoded.indices.to_numpy())[0]
    return numbers
