"""Numbers, with either decimal mark."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rwis.errors import InputError
from rwis.sources.columns.cells.texts import MISSING, distinct
from rwis.sources.files.table import Cells, Lines
from rwis.weather.sensors import Mask

Doubles = NDArray[np.float64]
Special = Callable[[str], float | None]
"""The value of a text that is not a plain number, such as a compass point; None if it has none."""

_LARGEST = 1e30
_PLAIN = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.ASCII | re.IGNORECASE)
_EITHER = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_GROUPED = re.compile(r"([+-]?[1-9]\d{0,2}([ ',.])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,](\d+))?")
_SURELY_DECIMAL = r"^\s*[+-]?(\d*{0}(\d\d?|\d{{4,}})|(0|\d{{4,}}){0}\d+)\s*$"


class Numbers:
    """Reads the numbers of one file. What 1,234 means is learnt from the file's other numbers."""

    def __init__(self, mark: str | None, delimiter: str) -> None:
        self.mark = mark
        self.points_are_decimal = mark == "." or (mark is None and delimiter != ";")

    def learn(self, columns: Iterable[Cells]) -> None:
        if self.mark is None:
            texts = [pc.unique(cells.slice(0, 20_000)) for cells in columns if pa.types.is_string(cells.type)]
            points, commas = (sum(_decimals(cells, mark) for cells in texts) for mark in ".,")
            if points or commas:
                self.mark = "," if commas > points else "."
                self.points_are_decimal = self.mark == "."

    def read(
        self, cells: Cells, lines: Lines, missing: Iterable[str] = (), special: Special | None = None
    ) -> tuple[Doubles, Mask]:
        """The values, NaN where there is none, and which cells are bad."""
        markers = {marker.casefold() for marker in missing}
        values = self._quickly(cells)
        if values is None:
            texts, places = distinct(cells)
            mark = "." if self.mark == "," and _decimals(pa.array(texts), ".") > 1 else self.mark
            found = np.full(len(texts), np.nan)
            for place, text in enumerate(texts):
                if text.casefold() in MISSING or text.casefold() in markers:
                    continue
                either = None if mark else _EITHER.fullmatch(text)
                if either and (either[1] == "," or not self.points_are_decimal):
                    raise InputError(
                        f"line {lines[np.argmax(places == place)]}: {text!r} may have a decimal mark or a "
                        'thousands mark; put decimal = "," or decimal = "." in a mapping file'
                    )
                value = plain_number(text, mark or ".")
                value = special(text) if value is None and special else value
                found[place] = math.inf if value is None else value
            values = found[places]
        bad = np.abs(values) > _LARGEST
        numeric = [number for marker in markers if (number := plain_number(marker)) is not None]
        values[bad | np.isin(values, numeric) if numeric else bad] = np.nan
        return values, bad

    def _quickly(self, cells: Cells) -> Doubles | None:
        """A clean column, at Arrow's speed."""
        if not (self.points_are_decimal or pa.types.is_floating(cells.type)):
            return None
        try:
            # A failing cast is slow, so it is tried on the top of the column first.
            cells.slice(0, 200).cast(pa.float64())
            return np.asarray(cells.cast(pa.float64()).to_numpy(zero_copy_only=False, writable=True))
        except pa.ArrowException:
            return None


def plain_number(text: str, mark: str = ".") -> float | None:
    """A number as people type it. `mark` settles only what could be read both ways."""
    if not text.isascii():
        text = re.sub("[−–]", "-", unicodedata.normalize("NFKC", text)).replace("’", "'")
    if text.endswith("-") or (text.startswith("(") and text.endswith(")")):
        text = "-" + (text[:-1] if text.endswith("-") else text[1:-1])
    either = _EITHER.fullmatch(text)
    if _PLAIN.fullmatch(text) and (not either or either[1] == mark):
        return float(text.replace(",", "."))
    if grouped := _GROUPED.fullmatch(text):
        return float(f"{grouped[1].replace(grouped[2], '')}.{grouped[3] or 0}")
    return None


def _decimals(cells: Cells, mark: str) -> int:
    return int(pc.sum(pc.match_substring_regex(cells, _SURELY_DECIMAL.format(re.escape(mark)))).as_py() or 0)
