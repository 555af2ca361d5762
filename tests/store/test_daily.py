import numpy as np
import pandas as pd
from rwis.jobs.summarise import Loaded, summarise
from rwis.store import retention
from rwis.store.daily import BLOCK_DAYS, list_stale, load_means, save_means
from rwis.store.readings import load_grid, save_readings
from rwis.store.stations import station_numbers
from rwis.weather.grid import time_of

FIRST = 150 * BLOCK_DAYS - 2


def store(database, day, values, station="A"):
    times = pd.date_range(time_of(24 * day), periods=24 * len(values), freq="h")
    with database.write() as connection:
        save_readings(
            connection, pd.DataFrame({"station": station, "time": times, "air_temp": np.repeat(values, 24)})
        )


def means(database, stop=FIRST + 4):
    summarise(database, stop)
    with database.read() as connection:
        daily = load_means(connection, stop)
    assert daily.stop == stop
    return dict(zip(daily.sensors.ids, np.nan_to_num(daily.values[:, -4:]).tolist(), strict=True))


def test_means_follow_late_and_corrected_readings_and_outlive_them(database):
    store(database, FIRST + 1, [2.0, 3.0, 4.0, 5.0])
    assert means(database) == {"A.air_temp": [0, 2, 3, 4]}
    store(database, FIRST, [1.0, 7.0])
    assert means(database) == {"A.air_temp": [1, 7, 3, 4]}
    with database.write() as connection:
        retention.delete_readings(connection, station_numbers(connection).values(), time_of(24 * (FIRST + 3)))
    store(database, FIRST, [9.0], "B")
    assert means(database) == {"A.air_temp": [1, 7, 3, 4], "B.air_temp": [9, 0, 0, 0]}


def test_a_day_that_changes_while_it_is_read_stays_stale(database):
    store(database, FIRST, [1.0, 2.0])
    with database.read() as connection:
        stale = list_stale(connection, FIRST + 2)
    store(database, FIRST + 1, [3.0])
    with database.write() as connection:
        save_means(connection, [], stale)
        assert list(list_stale(connection, FIRST + 2)) == [FIRST + 1]


def test_loaded_hours_serve_only_for_whole_days_that_have_not_changed_since(database):
    store(database, FIRST, [1.0, 2.0, 3.0, 4.0])
    with database.read() as connection:
        loaded = Loaded(
            load_grid(connection, 24 * FIRST + 1, 24 * FIRST + 95), list_stale(connection, FIRST + 4)
        )
    loaded.grid.values += 10
    store(database, FIRST + 2, [7.0])
    summarise(database, FIRST + 4, loaded=loaded)
    assert means(database) == {"A.air_temp": [1, 12, 7, 4]}


def test_the_days_of_a_reset_logger_are_left_out(database):
    store(database, FIRST - 8000, [1.0], "reset")
    store(database, FIRST, [1.0])
    assert list(means(database)) == ["A.air_temp"]


def test_a_released_site_gets_the_means_of_what_it_had_stored(released_site):
    [span] = released_site.sql("SELECT min(start) AS first, max(start) AS last FROM verdicts")
    found = means(released_site.database, span["last"] // 24)
    assert sum(all(days) for days in found.values()) > len(found) / 2
