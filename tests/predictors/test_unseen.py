import numpy as np
import pytest
from rwis.predictors.hmm.unseen import changes, known_string


def string(text):
    return np.array([-1 if digit == "." else int(digit) for digit in text], np.int8)


def replaced(text, known, ordered):
    found = known_string(string(text), np.array([string(symbol) for symbol in known.split()]), ordered)
    return "".join("." if place < 0 else str(place) for place in found)


def test_355_is_6_from_533():
    assert changes(string("355"), string("533")[None]).sum() == 6


@pytest.mark.parametrize(
    ("text", "known", "expected"),
    [
        ("355", "355 455", "355"),
        ("355", "533 344", "344"),
        ("355", "345 354 455", "455"),
        ("355", "345 354", "345"),
        ("3.5", "111 425", "4.5"),
    ],
)
def test_temperature_takes_the_nearest_string_and_changes_the_target_first(text, known, expected):
    assert replaced(text, known, ordered=True) == expected


@pytest.mark.parametrize(
    ("text", "known", "expected"),
    [
        ("121", "000 121", "121"),
        ("121", "000 021 120", "021"),
        ("121", "000 001 101", "001"),
        ("121", "222", "000"),
    ],
)
def test_precipitation_turns_to_none_one_site_at_a_time(text, known, expected):
    assert replaced(text, known, ordered=False) == expected
