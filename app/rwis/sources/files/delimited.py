"""CSV and its kin, read a block at a time: by Arrow where every line is one whole row."""

import csv
import gzip
import io
import zlib
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.csv

from rwis.errors import InputError
from rwis.sources import limits
from rwis.sources.batch import Problem, Skipped
from rwis.sources.files.table import (
    CHUNK_ROWS,
    HEAD_LINES,
    Chunk,
    Opener,
    familiarity,
    headed_table,
    text_chunk,
)
from rwis.sources.mapping import Shape

BLOCK_CHARACTERS = 4 * limits.MIB
_DELIMITERS = {",": "comma", ";": "semicolon", "\t": "tab", "|": "bar", " ": "space"}
_QUOTED_LINES = 10
"""A quote that stays open for longer is a stray one."""
_SHORT_ROWS = "Rows shorter than the header are taken to end in empty cells, as on line {}."


class DelimitedFile:
    def __init__(self, opener: Opener, shape: Shape) -> None:
        self.opener, self.shape = opener, shape
        self.short_rows = False
        with closing(self._blocks(2 * limits.LINE_CHARACTERS)) as blocks:
            head = next(blocks, ("", 1.0))[0].split("\n")[:HEAD_LINES]
        if not "".join(head).strip():
            raise InputError("the file is empty")
        _check_line(max(map(len, head)))

        def fit(delimiter: str) -> tuple[int, int]:
            rows = [_split(line, delimiter) for line in head]
            if shape.header:
                return len(rows[0]) == len(shape.header), 0
            return max((familiarity(row, shape), len(row)) for row in rows)

        # Spaces part the words of a title too, so only IEM's own header is taken to be split by them.
        self.delimiter = " " if head[0].startswith("station obtime ") else max(",;\t|", key=fit)
        rows = [_split(line, self.delimiter) for line in head]
        self.table = headed_table(f"{_DELIMITERS[self.delimiter]}-separated text", rows, shape, self._chunks)
        self.table.delimiter = self.delimiter

    def _blocks(self, size: int) -> Generator[tuple[str, float], None, None]:
        """Whole lines, with the share of the file that has been read."""
        with self.opener() as raw:
            packed_size = max(raw.seek(0, io.SEEK_END), 1)
            raw.seek(0)
            packed = raw.read(2) == b"\x1f\x8b"
            raw.seek(0)
            try:
                with io.TextIOWrapper(gzip.open(raw) if packed else raw, self.shape.encoding) as stream:
                    total = 0
                    while text := stream.read(size):
                        text += _rest_of_row(stream, text)
                        if not total and text[:4].count("\0") == 2:
                            raise UnicodeError  # UTF-16 without its mark decodes as UTF-8 too.
                        total += len(text)
                        most = max(limits.UNPACK_FREE_BYTES, limits.UNPACK_RATIO * raw.tell())
                        limits.within(total, min(most, limits.FILE_BYTES), "bytes once unpacked", "split it")
                        yield text.removeprefix("\ufeff"), raw.tell() / packed_size
            except (UnicodeError, LookupError):
                raise InputError(
                    f"this is not {self.shape.encoding} text; save it as UTF-8, or name its encoding in a "
                    'mapping file, such as encoding = "cp1252", encoding = "utf-16" or encoding = "utf-16-le"'
                ) from None
            except (EOFError, zlib.error, gzip.BadGzipFile) as error:
                raise InputError(f"the gzip file is damaged or cut short ({error})") from None

    def _chunks(self, places: Sequence[int], start: int) -> Iterator[Chunk]:
        line = 1
        for text, done in self._blocks(BLOCK_CHARACTERS):
            if line < start:
                *above, text = text.split("\n", start - line)
                text = text if len(above) == start - line else ""
                line += len(above)
            data = text.encode()
            ends = np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n"))
            lengths = np.diff(ends, prepend=-1, append=len(data)) - 1
            _check_line(int(lengths.max()))
            lines = line + np.flatnonzero(lengths)
            cells = self._regular(data, places) if len(lines) else None
            if cells is not None and len(cells) == len(lines):
                yield Chunk({place: cells[str(place)].combine_chunks() for place in places}, lines, done)
            elif len(lines):
                yield from self._irregular(text.split("\n"), line, places, done)
            line += len(ends)

    def _regular(self, data: bytes, places: Sequence[int]) -> "pa.Table | None":
        # Arrow takes a quote after a space for part of the text.
        if b'"' in data and self.delimiter != " " and f'{self.delimiter} "'.encode() in data:
            return None
        names = [str(place) for place in range(len(self.table.header))]
        try:
            return pyarrow.csv.read_csv(
                pa.py_buffer(data),
                pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
                pyarrow.csv.ParseOptions(delimiter=self.delimiter),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.string()),
                    include_columns=[names[place] for place in places],
                    null_values=[""],
                    strings_can_be_null=True,
                    check_utf8=False,
                ),
            )
        except pa.ArrowInvalid:
            return None

    def _irregular(self, texts: list[str], first: int, places: Sequence[int], done: float) -> Iterator[Chunk]:
        """Line by line, for rows of the wrong length and for cells that hold line breaks."""
        width, at = len(self.table.header), 0
        rows: dict[int, list[str]] = {}
        skipped = Skipped()
        while at < len(texts):
            text, line = texts[at], first + at
            row, used = _record(texts[at : at + _QUOTED_LINES], self.delimiter)
            at += used
            if row is None:
                skipped.add(Problem(line, "", text[:60], "has a quote that is not closed"))
            elif "".join(row[width:]).strip():
                skipped.add(Problem(line, "", text[:60], f"has {len(row)} cells, and the header {width}"))
            elif "".join(row).strip():
                if len(row) < width and not self.short_rows and at < len(texts):
                    self.short_rows = True
                    self.table.notes.append(_SHORT_ROWS.format(line))
                if len(row) < width and not self.short_rows:
                    skipped.add(Problem(line, "", text[:60], "is cut short"))
                else:
                    rows[line] = row
            if len(rows) == CHUNK_ROWS or at >= len(texts):
                yield replace(text_chunk(rows, places, done), skipped=skipped)
                rows, skipped = {}, Skipped()


def _check_line(length: int) -> None:
    limits.within(length, limits.LINE_CHARACTERS, "characters in a line", "check the file")


def _rest_of_row(stream: io.TextIOBase, text: str) -> str:
    """What completes the last line, and a quoted cell that runs on from it."""
    rest = stream.readline(limits.LINE_CHARACTERS + 1)
    quotes = (text.count('"') if '"' in text else 0) + rest.count('"')
    for _ in range(_QUOTED_LINES):
        if quotes % 2:
            more = stream.readline(limits.LINE_CHARACTERS + 1)
            rest, quotes = rest + more, quotes + more.count('"')
    return rest


def _split(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=delimiter != " "), [])


def _record(texts: list[str], delimiter: str) -> tuple[list[str] | None, int]:
    """The row that starts on the first of these lines, and how many it takes; None if it is malformed."""
    if '"' not in texts[0]:
        return texts[0].split(delimiter), 1
    if texts[0].count('"') % 2 == 0:
        return _split(texts[0], delimiter), 1
    lines = (text + "\n" for text in texts)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != " ", strict=True)
    try:
        return next(reader), reader.line_num
    except csv.Error:
        return None, 1
