"""A table as a file holds it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import IO, Any, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rwis.sources import limits
from rwis.sources.batch import Skipped
from rwis.sources.columns.names import read_name
from rwis.sources.mapping import Shape

Cells: TypeAlias = Any
"""An Arrow array. An empty cell is null."""
Lines = NDArray[np.int64]
Opener = Callable[[], IO[bytes]]
Record = dict[str, Any]
DEPTH: Any = object()
"""Under this key a decoder puts how many metres below the surface a record's sensors lie, by column."""

HEAD_LINES = 60
"""How far down a header is looked for."""
CHUNK_ROWS = 50_000


@dataclass
class Chunk:
    cells: dict[int, Cells]
    """By the column's place in the header."""
    lines: Lines
    done: float = 1.0
    skipped: Skipped = field(default_factory=Skipped)

    def __len__(self) -> int:
        return len(self.lines)

    def filter(self, rows: NDArray[np.bool_]) -> "Chunk":
        cells = {place: column.filter(rows) for place, column in self.cells.items()}
        return Chunk(cells, self.lines[rows], self.done, self.skipped)


@dataclass
class Table:
    format: str
    header: list[str]
    read: Callable[[Sequence[int], int], Iterator[Chunk]]
    """Gives these columns from this line on. It may be called again."""
    start: int = 1
    """The first line after the header."""
    first_row: list[str] = field(default_factory=list)
    """At least as long as the header."""
    above: list[list[str]] = field(default_factory=list)
    """The lines before the header."""
    delimiter: str = ""
    notes: list[str] = field(default_factory=list)
    fixed_units: bool = False
    """Whether a standard or a provider settles the units, so that no value casts doubt on them."""
    depths: dict[int, dict[str, float]] = field(default_factory=dict)
    """By line and column: how many metres below the surface that sensor lies."""

    def __post_init__(self) -> None:
        limits.within(len(self.header), limits.COLUMNS, "columns", "remove those that are not needed")
        self.header = [name.strip() for name in self.header]
        self.first_row = [cell.strip() for cell in self.first_row] + [""] * len(self.header)

    def chunks(self, places: Iterable[int]) -> Iterator[Chunk]:
        return self.read(sorted(set(places)), self.start)


def familiarity(row: Sequence[str], shape: Shape) -> int:
    """How many cells of a row are names of columns. The header is the row that has most."""
    return sum(1 for cell in set(row[: limits.COLUMNS]) if cell and (read_name(cell) or shape.rule(cell)))


def headed_table(
    format: str, head: list[list[str]], shape: Shape, read: Callable[[Sequence[int], int], Iterator[Chunk]]
) -> Table:
    """The table whose header is among these first rows."""
    if shape.header:
        return Table(format, list(shape.header), read, 1, head[0])
    place = max(range(len(head)), key=lambda n: (familiarity(head[n], shape), any(head[n]), -n))
    return Table(format, head[place], read, place + 2, [*head, []][place + 1], head[:place])


def record_table(
    format: str, records: Sequence[Record], always: Sequence[str] = (), fixed_units: bool = False
) -> Table:
    """Its lines are the records, counted from 1."""
    keys = [key for key in dict.fromkeys(chain(always, *records)) if key is not DEPTH]
    depths = {line: record[DEPTH] for line, record in enumerate(records, 1) if DEPTH in record}

    def read(places: Sequence[int], start: int) -> Iterator[Chunk]:
        cells = {at: pa.array([_text(one.get(keys[at])) for one in records], pa.string()) for at in places}
        yield Chunk(cells, np.arange(1, len(records) + 1))

    return Table(format, [_text(key) or "" for key in keys], read, fixed_units=fixed_units, depths=depths)


def _text(value: object) -> str | None:
    if isinstance(value, list | dict):
        return "[...]"
    # JSON can spell half a surrogate pair, which no text can hold.
    return None if value is None else str(value).encode(errors="replace").decode() or None


def text_chunk(rows: dict[int, list[str]], places: Sequence[int], done: float) -> Chunk:
    """A chunk from rows of text, by their line. A short row ends in empty cells."""
    cells = {
        at: pa.array([row[at] or None if at < len(row) else None for row in rows.values()], pa.string())
        for at in places
    }
    return Chunk(cells, np.array(list(rows), np.int64), done)


def join_chunks(chunks: Sequence[Chunk]) -> Chunk:
    cells = {place: pa.concat_arrays([chunk.cells[place] for chunk in chunks]) for place in chunks[0].cells}
    lines = np.concatenate([chunk.lines for chunk in chunks])
    return Chunk(cells, lines, skipped=Skipped.of(chunk.skipped for chunk in chunks))
