import numpy as np
import pandas as pd
import pytest
from rwis.weather.clock import network_hours, strays
from rwis.weather.grid import time_of

DAY, YEAR = 24, 365 * 24
MONTH = range(30 * DAY)


def spell(start, hours, stations):
    return dict.fromkeys(range(start, start + hours), stations)


@pytest.mark.parametrize(
    ("gap", "hours", "stations", "counts_after", "counts_before"),
    [
        pytest.param(YEAR, 1, 1, False, False, id="one row"),
        pytest.param(DAY, 1, 1, False, False, id="one row a day off"),
        pytest.param(YEAR, 20 * DAY, 1, False, False, id="a logger in the wrong year"),
        pytest.param(YEAR, 1, 60, False, False, id="one hour of a file in the wrong year"),
        pytest.param(20 * YEAR, 10 * DAY, 4, True, False, id="a small network after, reset loggers before"),
        pytest.param(0, 5 * DAY, 1, True, True, id="one station goes on"),
        pytest.param(3 * DAY, 1, 25, True, True, id="one feed is back"),
        pytest.param(DAY, DAY, 2, True, True, id="two stations outlast the gap"),
        pytest.param(YEAR, DAY, 60, True, True, id="another winter"),
    ],
)
def test_what_moves_the_clock_of_sixty_stations(gap, hours, stations, counts_after, counts_before):
    network = spell(0, len(MONTH), 60)
    for settled in (None, MONTH):
        after = network_hours(network | spell(MONTH.stop + gap, hours, stations), settled)
        assert after == (range(MONTH.stop + gap + hours) if counts_after else MONTH)
        before = network_hours(network | spell(-gap - hours, hours, stations), settled)
        assert before == (range(-gap - hours, MONTH.stop) if counts_before else MONTH)


@pytest.mark.parametrize("seed", range(5))
def test_rows_with_scattered_wrong_dates_are_the_strays(seed):
    random, start = np.random.default_rng(seed), 50 * YEAR
    real = [(f"S{station}", start + hour) for station in range(8) for hour in range(0, 200, seed + 1)]
    days = random.choice(np.r_[-9000:-1, 10:900], 20, replace=False)
    rows = real + [(f"S{random.integers(8)}", start + DAY * day) for day in days]
    table = pd.DataFrame([{"station": station, "time": time_of(hour)} for station, hour in rows])
    assert strays(table).tolist() == [False] * len(real) + [True] * len(days)
    assert not strays(table.iloc[:0]).any()
