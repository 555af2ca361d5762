"""The published rules for a class string that training never saw (Polumetla 2006, section 3.5).

A missing class (-1) matches any other, and stays missing.
"""

import numpy as np
from numpy.typing import NDArray

from rwis.predictors.classes import Classes


def known_string(string: Classes, symbols: Classes, ordered: bool) -> Classes:
    """The string itself if it is a symbol, or else what the rule for its kind of classes makes of it."""
    return _nearest(string, symbols) if ordered else _dried(string, symbols)


def changes(string: Classes, symbols: Classes) -> NDArray[np.int8]:
    """Symbols by sites: how many classes apart they are. A row's sum is the Manhattan distance."""
    return np.where((string >= 0) & (symbols >= 0), np.abs(symbols - string), 0)


def _nearest(string: Classes, symbols: Classes) -> Classes:
    """Of equally near symbols, the one that keeps its changes to the target and the nearest sites."""
    apart = changes(string, symbols)
    best = np.lexsort((*apart.T, apart.sum(axis=1)))[0]
    return np.where(string >= 0, symbols[best], string)


def _dried(string: Classes, symbols: Classes) -> Classes:
    """Turn entries into "none", the target's first, until the string is known or all are dry."""
    string = string.copy()
    for site in np.flatnonzero(string > 0):
        if (changes(string, symbols) == 0).all(axis=1).any():
            break
        string[site] = 0
    return string
