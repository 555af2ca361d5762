"""Providers' words for the state of the road and the kind of precipitation."""

import re

from rwis.sources.columns.cells.numbers import plain_number
from rwis.sources.columns.cells.texts import MISSING, plain_words
from rwis.sources.mapping import ERROR_CODE, MISSING_CODE

OTHER = "other"
"""A report that is none of our classes. Its wording is kept."""

_COMMON = {
    ERROR_CODE: "error, sensor error, fault, sensor fault, failure, no report, no response",
    OTHER: "other, unknown, undefined",
}
_WORDS = {
    "surface_state": {
        "dry": "dry, bare dry, bare and dry",
        "damp": "damp, moist, trace moisture, dew, absorption, absorption at dew point, "
        "absorption at dewpoint",
        "wet": "wet, wet above freezing, wet below freezing, bare wet, bare and wet",
        "chemically_wet": "chemically wet, chemical wet, chem wet, wet and chemically treated, "
        "wet and salted, moist and chemically treated, treated",
        "frost": "frost, frosty, rime, hoar frost",
        "snow": "snow, snowy, snow covered, snow ice",
        "slush": "slush, slushy",
        "ice": "ice, icy, black ice, ice covered",
    },
    "precip_type": {
        "none": "none, no, no precipitation, no precip, dry, clear, fog, mist",
        "rain": "rain, drizzle, showers, rain showers",
        "snow": "snow, snow showers, snow grains, flurries",
        "mixed": "mixed, mix, rain and snow, snow and rain, rain snow, wintry mix",
        # Sleet is ice pellets in America, and rain with snow in Britain.
        "frozen": "frozen, freezing rain, freezing drizzle, hail, ice pellets, graupel, ice crystals, sleet",
        "unidentified": "unidentified, yes",
    },
}
_MEANINGS = {
    name: {word: meaning for meaning, words in (_COMMON | table).items() for word in words.split(", ")}
    for name, table in _WORDS.items()
}
_DEGREES = re.compile(r"\b(watch|warning|light|slight|moderate|heavy|(?<!no )precipitation)\b")


def code_key(text: str) -> str:
    """The same for 5, "5" and "5.0", and for a word in any case."""
    number = plain_number(text)
    return text.casefold() if number is None else repr(number)


def category(variable: str, text: str) -> str | None:
    """A class of the variable, `error`, `missing` or `other`; None for a word that is not known."""
    # MADIS spells its code for no observation so. Iowa's "No Report" is a sensor that needs service.
    if text == "No report":
        return MISSING_CODE
    meaning = _MEANINGS[variable].get(" ".join(_DEGREES.sub(" ", plain_words(text)).split()))
    return meaning or (MISSING_CODE if text.casefold() in MISSING else None)
