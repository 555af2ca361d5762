import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rwis.sources.columns.cells.numbers import plain_number


@settings(derandomize=True)
@given(
    st.integers(-(10**9), 10**9),
    st.integers(0, 4),
    st.sampled_from([("", "."), (",", "."), ("'", "."), ("", ","), (".", ","), ("\u00a0", ",")]),
)
def test_a_number_survives_any_country_s_marks(digits, decimals, marks):
    value = digits / 10**decimals
    text = f"{value:,.{decimals}f}".translate({ord(","): marks[0], ord("."): marks[1]})
    assert plain_number(text, marks[1]) == value


@pytest.mark.parametrize(
    "text", ["", "1.2.3", "1,23,4", "12 34", "1_000", "0x10", "about 3", "--3", "1-2", "inf"]
)
def test_what_is_no_number(text):
    assert plain_number(text) is None


def test_other_columns_settle_what_a_comma_means(read):
    header = "station;time;air_temp;visibility\nA;2024-01-02T03:00Z;"
    assert read(header + "1,5;1,250\n").readings.visibility.item() == 1.25
    assert read(header + "1.5;1,250\n").readings.visibility.item() == 1250
    assert read(header + "1,5;2.000\n").readings.visibility.item() == 2000
    assert read(header + "1;2.000\n", 'decimal = ","').readings.visibility.item() == 2000
