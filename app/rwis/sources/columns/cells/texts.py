"""Cells as text, and the marks that stand for no reading."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Container, Iterable

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rwis.sources import limits
from rwis.sources.batch import LISTED, Problem, Skipped, Spellings
from rwis.sources.files.table import Cells, Lines
from rwis.weather.sensors import Mask

MISSING = frozenset(
    ["", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "null", "none", "nil", "m", "missing", "no data"]
) | {mark * count for mark in "-–—/*?." for count in range(1, 6)}
_WORD = re.compile(r"\w")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u200b\ufeff]+")


def tidy(text: str) -> str:
    return unicodedata.normalize("NFC", _CONTROL.sub(" ", text)).strip()


def plain_words(text: str) -> str:
    """The same for "Chemically wet.", "chemicallyWet" and "CHEMICALLY_WET"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", text))
    return re.sub(r"[\W_]+", " ", spaced).strip().casefold()


def distinct(cells: Cells) -> tuple[list[str], NDArray[np.int32]]:
    """The different texts of a column, and each row's place among them. The last is the empty text.

    A column has few different values, so whatever is slow is done once for each.
    """
    encoded = cells.dictionary_encode()
    texts = [tidy(text) for text in encoded.dictionary.cast(pa.string()).fill_null("").to_pylist()]
    return [*texts, ""], encoded.indices.fill_null(len(texts)).to_numpy()


def spread(values: Iterable[str | None], places: NDArray[np.int32]) -> Cells:
    """A column from a value for each distinct text."""
    return pa.array(values, pa.large_string()).take(places)


def by_text(cells: Cells, value: Callable[[str], str | None]) -> Cells:
    texts, places = distinct(cells)
    return spread(map(value, texts), places)


def free_text(cells: Cells, absent: Container[str] = ("",)) -> Cells:
    return by_text(cells, lambda text: None if text.casefold() in absent else text[: limits.TEXT_CHARACTERS])


def station_ids(cells: Cells, spellings: Spellings) -> Cells:
    """Null where a cell cannot be an id. A spreadsheet's 101.0 is the station 101."""
    blank = "nan" if pa.types.is_floating(cells.type) else ""

    def station(text: str) -> str | None:
        text = re.sub(r"^(\d+)\.0+$", r"\1", text) if "." in text else text
        usable = len(text) <= limits.ID_CHARACTERS and text != blank and _WORD.search(text)
        return spellings.of(text) if usable else None

    return by_text(cells, station)


def left_out(bad: Mask, cells: Cells, lines: Lines, column: str, reason: str) -> Skipped:
    """The account of a column's bad cells, or of whole rows if `column` is empty."""
    rows = np.flatnonzero(bad)
    if not len(rows):
        return Skipped()
    texts = cells.take(rows[:LISTED]).cast(pa.string()).fill_null("").to_pylist()
    listed = [Problem(int(lines[rows[n]]), column, text[:60], reason) for n, text in enumerate(texts)]
    return Skipped(Counter({column: len(rows)}), listed)
