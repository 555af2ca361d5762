"""What is known against a reading, in 16 bits, and the flag and the names of checks that follow from it.

These codes are stored: give no bit another meaning, and add to the end of `LASTING_KINDS` only.
"""

from functools import cache
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Codes = NDArray[np.uint16]
Flag = Literal["good", "unchecked", "suspect", "bad"]
FLAGS: tuple[Flag, ...] = ("good", "unchecked", "suspect", "bad")
"""From best to worst. A reading's flag is the worst that any check gives it."""
GOOD, UNCHECKED, SUSPECT, BAD = range(4)

COMPARISON = 0b11
"""These bits hold the place in `FLAGS` that the comparison with neighbours gives."""
RETURNED = 1 << 2
"""In a final code, the sensor jumped back after this reading; in a code on arrival, with it."""
RANGE, DEVICE, CONSISTENCY = 1 << 3, 1 << 4, 1 << 5
DOUBTED_AT_CLOSE = 1 << 6
"""The comparison objected at the time when the reading's hour closed."""
CONFIRMED = 1 << 7
KIND_SHIFT = 8
"""Above this stands the kind of the alert that covers the reading: its place in `LASTING_KINDS`, from 1."""
ALERT = 0xFFFF & -CONFIRMED

LASTING_KINDS = (
    "stuck", "offset", "drift", "gain", "noise", "clock", "inconsistent", "radiation", "sluggish",
)  # fmt: skip
"""Faults that spoil every reading while they last. The others leave each reading to its own checks."""


def flags_of(codes: Codes) -> NDArray[np.uint8]:
    """Places in `FLAGS`."""
    return _flag_table()[codes]


def failed_of(codes: Codes) -> tuple[list[list[str]], NDArray[np.uint16]]:
    """The lists of objecting checks that occur, and each code's place among them."""
    seen = np.flatnonzero(np.bincount(codes, minlength=1))
    lists = [tuple(_failed(code)) for code in seen.tolist()]
    distinct = list(dict.fromkeys(lists))
    places = np.zeros(seen.max(initial=0) + 1, np.uint16)
    places[seen] = [distinct.index(names) for names in lists]
    return [list(names) for names in distinct], places[codes]


def _failed(code: int) -> list[str]:
    rules = {"range": RANGE, "device": DEVICE, "consistency": CONSISTENCY}
    names = [name for name, bit in rules.items() if code & bit]
    if code & COMPARISON >= SUSPECT:
        names.append("spike" if code & RETURNED else "jump")
    if kind := code >> KIND_SHIFT:
        names.append(LASTING_KINDS[kind - 1])
    return names


@cache
def _flag_table() -> NDArray[np.uint8]:
    codes = np.arange(1 << 16)
    bad, suspect = codes & (RANGE | DEVICE | CONFIRMED) > 0, codes & (CONSISTENCY | ALERT) > 0
    return np.array(np.maximum(codes & COMPARISON, np.where(bad, BAD, SUSPECT * suspect)), np.uint8)
