"""Cells as text, and the marks that stand for no reading."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rwis.sources import limits
from rwis.sources.batch import LISTED, Problem, Skipped, Spellings
from rwis.sources.files.table import Cells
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


def free_text(cells: Cells, absent: Callable[[str], bool] = lambda text: not text) -> Cells:
    texts, places = distinct(cells)
    return spread([None if absent(text) else text[: limits.TEXT_CHARACTERS] for text in texts], places)


def station_ids(cells: Cells, spellings: Spellings) -> Cells:
    """Null where a cell cannot be an id. A spreadsheet's 101.0 is the station 101."""
    texts, places = distinct(cells)
    blank = "nan" if pa.types.is_floating(cells.type) else ""
    ids = [re.sub(r"^(\d+)\.0+$", r"\1", text) if "." in text else text for text in texts]
    usable = [len(text) <= limits.ID_CHARACTERS and text != blank and _WORD.search(text) for text in ids]
    return spread(
        [spellings.of(text) if fine else None for text, fine in zip(ids, usable, strict=True)], places
    )


def left_out(bad: Mask, cells: Cells, lines: NDArray[np.int64], column: str, reason: str) -> Skipped:
    """The account of a column's bad cells, or of whole rows if `column` is empty."""
    rows = np.flatnonzero(bad)
    if not len(rows):
        return Skipped()
    texts = cells.take(rows[:LISTED]).cast(pa.string()).fill_null("").to_pylist()
    listed = [
        Problem(int(lines[row]), column, text[:60], reason) for row, text in zip(rows, texts, strict=False)
    ]
    return Skipped(Counter({column: len(rows)}), listed)
