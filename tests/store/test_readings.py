from datetime import UTC, datetime, timedelta
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
import sqlalchemy as sa
from rwis.detection.flags.readings import flag_table
from rwis.store import scoring, tables
from rwis.store.readings import Saved, load_grid, load_readings, save_readings
from rwis.weather.grid import hour_of, hourly_grid
from rwis.weather.stations import station_table

NOON = datetime(2024, 1, 10, 12, tzinfo=UTC)
DAY = timedelta(days=1)


def row(minutes=0, station="A", **cells):
    return {"station": station, "time": NOON + timedelta(minutes=minutes), **cells}


def save(database, *rows):
    with database.write() as connection:
        return save_readings(connection, pd.DataFrame(rows))


def stored(database):
    with database.read() as connection:
        table = load_readings(connection, NOON - DAY, NOON + DAY)
    return [{name: cell for name, cell in row.items() if pd.notna(cell)} for row in table.to_dict("records")]


def take_marks(database):
    with database.write() as connection:
        marks = scoring.marks(connection)
        scoring.clear_marks(connection, [mark.id for mark in marks])
    return [(mark.first - hour_of(NOON), mark.last - hour_of(NOON)) for mark in marks]


def test_twins_texts_errors_and_impossible_values_come_back(database):
    odd = 'a "b", \\N\n%s é'
    rows = [
        row(0, air_temp=997.0, road_temp_2=-1.5, surface_state="ice", surface_state_text=odd),
        row(1, surface_state_2="dry", road_temp_12=0.25),
        row(2, odd, wind_speed_error="sensor fault"),
    ]
    assert save(database, *rows) == Saved(new=3)
    assert stored(database) == rows
    with database.read() as connection:
        sensors = set(connection.scalars(sa.select(tables.sensors.c.id)))
    columns = "air_temp", "road_temp_2", "road_temp_12", "surface_state", "surface_state_2"
    assert sensors == {f"{odd}.wind_speed", *(f"A.{column}" for column in columns)}


def test_saving_again_changes_nothing(database):
    rows = (
        row(0, air_temp=0.1, road_temp_2=1e300, precip_type="snow", precip_type_text="-SN"),
        row(60, grip=0.7),
    )
    save(database, *rows)
    assert take_marks(database) == [(0, 1)]
    assert save(database, *rows) == Saved(unchanged=2)
    assert take_marks(database) == []


def test_a_correction_marks_its_hour_and_keeps_the_other_cells(database):
    save(database, row(0, air_temp=1.0), row(120, air_temp=2.0, road_temp_2=3.0), row(240, air_temp=4.0))
    take_marks(database)
    again = row(0, air_temp=1.0), row(120, air_temp=2.5, road_temp_2=None), row(180, air_temp=3.0)
    assert save(database, *again) == Saved(new=1, changed=1, unchanged=1)
    assert stored(database)[1] == row(120, air_temp=2.5, road_temp_2=3.0)
    assert take_marks(database) == [(2, 3)]


def test_a_corrected_value_takes_the_old_error_and_wording_away(database):
    save(
        database,
        row(air_temp_error="fault", surface_state="ice", surface_state_text="Ice Watch", grip_error="x"),
    )
    save(database, row(air_temp=1.0, surface_state="dry"))
    assert stored(database) == [row(air_temp=1.0, surface_state="dry", grip_error="x")]


def test_rows_without_a_value_are_no_readings(database):
    assert save(database, row(air_temp=None)) == Saved()
    assert stored(database) == []


@pytest.mark.parametrize("seed", range(3))
def test_any_cut_into_batches_gives_the_grid_of_the_whole_table(database, seed):
    random, count = np.random.default_rng(seed), 600
    table = pd.DataFrame(
        {
            "station": random.choice(["A", "b.1", "C"], count),
            "time": NOON + pd.to_timedelta(10 * random.integers(-60, 60, count), unit="min"),
            "air_temp": random.choice([np.nan, *random.normal(0, 9, 30)], count),
            "road_temp_2": random.choice([np.nan, -0.1, 7.3, 1e-7], count),
            "precip_type": random.choice([None, "none", "snow"], count),
        }
    )
    cuts = [0, *sorted(random.integers(0, count, 4)), count]
    start, stop = hour_of(NOON) - 8, hour_of(NOON) + 8
    with database.write() as connection:
        for first, last in pairwise(cuts):
            save_readings(connection, table[first:last])
        grid = load_grid(connection, start, stop)
    whole = hourly_grid(table, start, stop, flag_table(table, station_table()).doubted())
    assert grid.sensors.ids == whole.sensors.ids
    np.testing.assert_array_equal(grid.values, whole.values)
