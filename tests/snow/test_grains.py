import pytest
from rwis.snow.grains import class_of


@pytest.mark.parametrize(
    ("grain", "strict", "merged"),
    [
        ("RG", "RG", "RG"),
        ("FCso", "FC", "FC"),
        ("FCxr", "", "FC"),
        ("DHcp", "", "FC"),
        ("DF", "", "PP"),
        ("MFcr", "", ""),
        ("", "", ""),
    ],
)
def test_class_of_a_grain(grain, strict, merged):
    assert [class_of(grain, ("PP", "RG", "FC"), merge) for merge in (False, True)] == [strict, merged]


def test_a_class_that_is_asked_for_is_not_merged_away():
    assert [class_of(grain, ("FC", "FCxr", "DH"), True) for grain in ("FCxr", "DHcp", "DF")] == [
        "FCxr",
        "DH",
        "",
    ]
