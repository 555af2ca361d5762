import base64
import zlib
from zoneinfo import ZoneInfo

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from rwis.weather.variables import VARIABLES
from rwis.web.plots import MISSING, Trace, hours_around, plot_data, sparkline


def trace(observed, variable="air_temp", expected=0.0, band=1.0):
    observed = np.array(observed, np.float32)
    middle = np.full_like(observed, expected)
    return Trace(
        VARIABLES[variable], range(100, 100 + len(observed)), observed, middle, middle - band, middle + band
    )


def unpacked(data):
    planes = np.frombuffer(zlib.decompress(base64.b64decode(data["values"])), np.uint8).reshape(4, -1)
    zigzag = planes.T.copy().view("<u4").ravel().astype(np.int64)
    return np.cumsum((zigzag >> 1) ^ -(zigzag & 1)).reshape(-1, data["hours"])


def test_too_many_hours_are_thinned_to_their_worst_and_not_cut_short():
    data = plot_data(trace([1, -7, 2, np.nan, 0, np.nan, 9]), [], [], "metric", ZoneInfo("UTC"), most=3)
    assert (data["step"], unpacked(data)[0].tolist()) == (3, [-70, 0, 90])


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.floats(width=32), min_size=1, max_size=30))
def test_any_reading_survives_packing_or_is_held_at_the_limit(values):
    data = plot_data(trace(values), [], [], "metric", ZoneInfo("UTC"))
    whole = unpacked(data)[0]
    for value, packed in zip(values, whole, strict=True):
        if np.isnan(value):
            assert packed == MISSING
        else:
            assert abs(packed - np.clip(10 * value, MISSING + 1, -MISSING - 1)) <= 0.5


def test_readings_outside_the_band_are_counted_within_the_alert():
    assert trace([5, 0, 5, np.nan, -5, 5]).outside(101, 105) == (2, 3)
    assert trace([5, 0]).outside(0, None) == (1, 2)
    assert trace([5, 0]).outside(0, 50) == (0, 0)


def test_a_band_around_north_holds_both_sides_of_it():
    assert trace([350, 10, 180], "wind_dir", expected=355, band=30).outside(100, None) == (1, 3)


def test_an_alert_is_shown_with_healthy_hours_and_within_what_is_scored():
    scored = range(1000, 5000)
    assert hours_around(2000, 2010, scored, 24, 999) == range(1928, 2046)
    assert hours_around(4990, None, scored, 168, 999) == range(4832, 5000)
    assert hours_around(500, None, scored, 168, 9999) == scored


def test_a_sparkline_breaks_at_a_gap_and_needs_a_number():
    assert sparkline(trace([1, 2, np.nan, np.nan, np.nan, 997]), 103)["observed"].count("M") == 2
    assert sparkline(trace([np.nan], expected=np.nan), 100) is None
