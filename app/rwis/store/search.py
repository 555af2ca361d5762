"""Finding text whatever its letter case and accents, with a pattern that both databases read alike."""

import re
import unicodedata
from collections import defaultdict
from functools import cache

_ALPHABETS = (range(0x41, 0x530), range(0x1E00, 0x2000))
"""Latin, Greek and Cyrillic, with their accented letters."""
_UNDECOMPOSED = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "ı": "i", "ŧ": "t", "æ": "ae", "œ": "oe", "þ": "th"}
)
"""Letters that Unicode does not take apart, as people type them without the key."""
_LOOSE_ACCENTS = "[\u0300-\u036f]*"


def search_pattern(wanted: str) -> str:
    """A regular expression: "siauliai" finds Šiauliai, and "strasse" Straße."""
    return "".join(_spellings(part) for part in re.findall(r"ss|ae|oe|th|.", _plain(wanted), re.DOTALL))


def _plain(text: str) -> str:
    letters = unicodedata.normalize("NFD", text.casefold())
    return re.sub(_LOOSE_ACCENTS, "", letters).translate(_UNDECOMPOSED)


def _spellings(part: str) -> str:
    in_letters = "".join(map(_spellings, part)) if len(part) > 1 else re.escape(part)
    return f"(?:{'|'.join([in_letters, *_variants().get(part, ())])}){_LOOSE_ACCENTS}"


@cache
def _variants() -> dict[str, list[str]]:
    found = defaultdict(list)
    for letter in (chr(code) for alphabet in _ALPHABETS for code in alphabet):
        if letter.isalpha() and _plain(letter) != letter:
            found[_plain(letter)].append(letter)
    return found
