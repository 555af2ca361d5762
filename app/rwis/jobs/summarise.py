"""Brings the stored daily means up to date with the readings."""

from itertools import groupby

from rwis.progress import Progress, quiet
from rwis.store.daily import BLOCK_DAYS, list_stale, save_means
from rwis.store.database import Database
from rwis.store.readings import load_grid
from rwis.store.stations import count_sensors
from rwis.weather.daily import DAY, daily_means

_CELLS_PER_LOAD = 5_000_000


def summarise(database: Database, stop: int, progress: Progress = quiet) -> None:
    """Take the means of the days before `stop` whose readings have changed, however old they are."""
    with database.turn("summarise", progress):
        with database.read() as connection:
            stale, sensors = list_stale(connection, stop), count_sensors(connection)
        step, done = max(_CELLS_PER_LOAD // (DAY * max(sensors, 1)), 1), 0
        for _, group in groupby(stale, lambda day: day // BLOCK_DAYS):
            days, parts = list(group), []
            for _, near in groupby(days, lambda day: day // step):
                progress("Taking daily means", done / len(stale))
                some = list(near)
                with database.read() as connection:
                    parts.append(daily_means(load_grid(connection, DAY * some[0], DAY * (some[-1] + 1))))
                done += len(some)
            with database.write() as connection:
                save_means(connection, parts, {day: stale[day] for day in days})
