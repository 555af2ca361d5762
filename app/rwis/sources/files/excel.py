"""Excel workbooks: one table per sheet. A sheet is read whole, so its size is checked first."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from functools import partial
from itertools import islice
from typing import IO
from xml.etree.ElementTree import Element

import xlrd
from defusedxml.ElementTree import ParseError, iterparse
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from rwis.errors import InputError, TooLargeError
from rwis.sources import limits
from rwis.sources.files.table import CHUNK_ROWS, HEAD_LINES, Chunk, Opener, Table, headed_table, text_chunk
from rwis.sources.mapping import Shape

_CELL = re.compile(rb"""\sr=["']([A-Z]{1,7})(\d{1,10})""")
_LEAST_CELL_BYTES = len('<c t="s"><v>0</v></c>')
_AS_CSV = "save the sheet as CSV"
_DAMAGE = (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ParseError, ValueError)


def excel_tables(opener: Opener, shape: Shape) -> Iterator[Table]:
    with opener() as raw:
        try:
            limits.within(raw.seek(0, 2), limits.WORKBOOK_BYTES // 4, "bytes in a workbook", _AS_CSV)
            raw.seek(0)
            (_check_xlsx if raw.read(2) == b"PK" else _check_xls)(raw)
            raw.seek(0)
            book = CalamineWorkbook.from_filelike(raw)
            if shape.sheet is not None and shape.sheet not in book.sheet_names:
                raise InputError(f"there is no sheet {shape.sheet!r}, only {', '.join(book.sheet_names)}")
            for name in book.sheet_names if shape.sheet is None else [shape.sheet]:
                sheet = book.get_sheet_by_name(name, load_merged_cells=False)
                if sheet.height:
                    head = list(islice(_rows(sheet), HEAD_LINES))
                    yield headed_table(f"Excel sheet {name!r}", head, shape, partial(_chunks, sheet))
        except _DAMAGE as error:
            raise InputError(f"this is not an Excel workbook that can be read ({error})") from None


def _check_xls(raw: IO[bytes]) -> None:
    """Calamine fills all its sheets at once, with a copy of a text for each cell. xlrd does neither."""
    raw.seek(0)
    cells = text = 0
    try:
        options = {"on_demand": True, "ragged_rows": True, "ignore_workbook_corruption": True}
        for sheet in xlrd.open_workbook(file_contents=raw.read(), logfile=io.StringIO(), **options):
            cells += sheet.nrows * sheet.ncols
            limits.within(cells, limits.SHEET_CELLS, "cells in the sheets", _AS_CSV)
            for row in map(sheet.row_values, range(sheet.nrows)):
                text += sum(len(cell.encode(errors="replace")) for cell in row if isinstance(cell, str))
                limits.within(text, limits.WORKBOOK_BYTES, "bytes of text in the sheets' cells", _AS_CSV)
    except TooLargeError:
        raise
    except Exception as error:  # For a damaged file, xlrd raises whatever its parser runs into.
        raise ValueError(error) from None


def _check_xlsx(raw: IO[bytes]) -> None:
    with zipfile.ZipFile(raw) as archive:
        if not any(name.endswith("workbook.xml") for name in archive.namelist()):
            raise InputError(
                "this is a zip archive, not an .xlsx workbook; unpack it, or save it as .xlsx or CSV"
            )
        unpacked = sum(part.file_size for part in archive.infolist())
        limits.within(unpacked, limits.WORKBOOK_BYTES, "bytes in a workbook once unpacked", _AS_CSV)
        for part in archive.infolist():
            # A sheet takes memory for every cell up to its farthest one, filled or not.
            rows = columns = 0
            with archive.open(part) as stream:
                text = b""
                while block := stream.read(limits.MIB):
                    text = text[-32:] + block
                    for letters, digits in dict(_CELL.findall(text)).items():
                        place = sum((letter - 64) * 26**n for n, letter in enumerate(reversed(letters)))
                        rows, columns = max(rows, int(digits)), max(columns, place)
                    limits.within(rows * columns, limits.SHEET_CELLS, "cells in a sheet", _AS_CSV)
        _check_texts(archive, unpacked)


def _check_texts(archive: zipfile.ZipFile, unpacked: int) -> None:
    """A workbook stores a text once, but reading it makes a copy for each cell that shows it."""
    names = [name for name in archive.namelist() if name.lower().endswith(".xml")]
    lengths = [
        len("".join(text.itertext()).encode())
        for name in names
        for text in _elements(archive, name, "sst", "si")
    ]
    if max(lengths, default=0) * (unpacked // _LEAST_CELL_BYTES) <= limits.WORKBOOK_BYTES:
        return
    for name in names:
        total = 0
        for cell in _elements(archive, name, "worksheet", "c"):
            if cell.get("t") == "s" and (index := cell.findtext("{*}v", "").strip()).isdecimal():
                total += sum(lengths[int(index) : int(index) + 1])
                limits.within(total, limits.WORKBOOK_BYTES, "bytes of text in a sheet's cells", _AS_CSV)


def _elements(archive: zipfile.ZipFile, name: str, root: str, tag: str) -> Iterator[Element]:
    with archive.open(name) as stream:
        events = iterparse(stream, ("start", "end"))
        for event, element in events if next(events)[1].tag.rpartition("}")[2] == root else ():
            if event == "end" and (found := element.tag.rpartition("}")[2]) in (tag, "row"):
                yield from [element] * (found == tag)
                element.clear()


def _rows(sheet: CalamineSheet) -> Iterator[list[str]]:
    return ([_text(cell) for cell in row] for row in sheet.iter_rows())


def _chunks(sheet: CalamineSheet, places: Sequence[int], start: int) -> Iterator[Chunk]:
    rows = islice(enumerate(_rows(sheet), 1), start - 1, None)
    while some := dict(islice(rows, CHUNK_ROWS // 5)):
        yield text_chunk(some, places, min(max(some) / sheet.height, 1))


def _text(cell: object) -> str:
    if isinstance(cell, datetime):
        # Excel holds a time as a fraction of a day, which can fall just short of the second.
        return (cell + timedelta(seconds=0.5)).isoformat(timespec="seconds")
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)
