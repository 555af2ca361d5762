import numpy as np
import pandas as pd
from rwis.store import tables
from rwis.store.clock import hours_with_readings
from rwis.store.reading_rows import write_rows
from rwis.store.stations import save_stations
from rwis.weather.clock import network_hours, stations_by_hour


def test_the_stored_hours_are_those_that_counting_every_station_gives(database):
    random = np.random.default_rng(0)
    with database.write() as connection:
        save_stations(connection, pd.DataFrame({"station": list("ABCDEFG")}))
        for count in [6, 16] * 12:
            hours = 400_000 + random.choice([1, 2, 12, 13, 40], count, p=[0.4, 0.2, 0.2, 0.1, 0.1]).cumsum()
            keys = [
                (one, hour) for hour in hours for one in random.permutation(7)[: random.choice([1, 7])] + 1
            ]
            rows = pd.DataFrame(keys, columns=["station", "time"])
            rows["time"] = pd.to_datetime(rows["time"], unit="h", utc=True)
            connection.execute(tables.readings.delete())
            write_rows(connection, rows)
            assert hours_with_readings(connection) == network_hours(stations_by_hour(rows))
