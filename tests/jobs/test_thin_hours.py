from datetime import timedelta

from hypothesis import given, settings
from hypothesis import strategies as st
from rwis.jobs.thin_hours import Coverage
from rwis.weather.grid import time_of

NOW = 500_000


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.sets(st.integers(7, 167), max_size=100))
def test_every_thin_hour_is_asked_for_in_a_few_spans(ages):
    counts = {str(NOW - age): 60 if age in ages else 95 + age % 6 for age in range(1, 337)}
    spans = Coverage(counts, time_of(NOW - 6), time_of(NOW)).thin_spans(None, time_of(NOW - 6))
    assert len(spans) <= min(3, len(ages))
    for hour in (time_of(NOW - age) for age in ages):
        assert any(first <= hour and hour + timedelta(hours=1) <= last for first, last in spans)
