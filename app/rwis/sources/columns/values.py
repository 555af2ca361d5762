"""A chunk's values as the columns of a readings table, from a wide table or a long one."""

from collections.abc import Iterator
from typing import cast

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

Numbering = NDArray[np.int64]
"""For each row a number that equal rows share, counting from 0 in the order met."""


def readings_table(
    layout: Layout, numbers: Numbers, chunk: Chunk, keys: dict[str, Cells], first: bool
) -> pd.DataFrame:
    """`keys` holds each row's station and time. Bad cells and overruled rows go to the chunk's account."""
    samples = _shared_numbers(np.zeros(len(chunk), np.int64), *keys.values())
    _count_repeats(layout, chunk, samples, first)
    numeric = [layout.roles["value"]] if layout.long else [n for n, c in layout.columns.items() if c.numeric]
    numbers.learn(chunk.cells[place] for place in numeric)
    found, columns = dict(keys), _wide(layout, numbers, chunk)
    if layout.long:
        firsts = np.flatnonzero(np.diff(np.maximum.accumulate(samples), prepend=-1))
        found = {name: cells.take(firsts) for name, cells in keys.items()}
        columns = _long(layout, numbers, chunk, samples)
    for name, cells in columns:
        found[name] = pc.coalesce(cells, found[name]) if name in found else cells
    return cast(pd.DataFrame, pa.table(found).to_pandas(use_threads=False))


def _wide(layout: Layout, numbers: Numbers, chunk: Chunk) -> Iterator[tuple[str, Cells]]:
    # A file's own `_text` column comes after its sensor's, and overrides the wording found there.
    for place in sorted(layout.columns, key=lambda at: layout.columns[at].is_text):
        yield from layout.columns[place].read(chunk.cells[place], chunk.lines, numbers, chunk.skipped).items()


def _long(layout: Layout, numbers: Numbers, chunk: Chunk, samples: Numbering) -> Iterator[tuple[str, Cells]]:
    cells = {role: chunk.cells[place] for role, place in layout.roles.items()}
    names, name_places = distinct(cells["variable"])
    units, unit_places = distinct(cells.get("unit", pa.nulls(len(chunk), pa.string())))
    kinds, pairs = pd.factorize(name_places.astype(np.int64) * len(units) + unit_places)
    columns = layout.columns_named([(names[pair // len(units)], units[pair % len(units)]) for pair in pairs])
    for kind, column in enumerate(columns):
        if column is None:
            continue
        rows = np.flatnonzero(kinds == kind)
        read = column.read(cells["value"].take(rows), chunk.lines[rows], numbers, chunk.skipped)
        for name, values in read.items():
            valid = np.flatnonzero(values.is_valid().to_numpy(zero_copy_only=False))
            source = np.full(samples.max() + 1, -1)
            np.maximum.at(source, samples[rows[valid]], valid)
            yield name, values.take(pa.array(source, mask=source < 0))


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


def _count_repeats(layout: Layout, chunk: Chunk, samples: Numbering, first: bool) -> None:
    """A few rows may correct others. If most do, a column that tells them apart has been missed."""
    roles = layout.roles
    rows = _shared_numbers(samples, chunk.cells[roles["variable"]]) if layout.long else samples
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


def _shared_numbers(numbers: Numbering, *columns: Cells) -> Numbering:
    """Splits the rows that share a number by these columns."""
    for cells in columns:
        encoded = cells.dictionary_encode(null_encoding="encode")
        numbers = numbers * len(encoded.dictionary) + encoded.indices.to_numpy()
    return pd.factorize(numbers)[0]
