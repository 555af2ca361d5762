"""Brings the stored daily means up to date with the readings."""

from itertools import groupby
from typing import NamedTuple

from rwis.progress import Progress, quiet
from rwis.store.daily import BLOCK_DAYS, list_stale, save_means
from rwis.store.database import Database
from rwis.store.readings import load_grid
from rwis.store.stations import count_sensors
from rwis.weather.daily import DAY, daily_means
from rwis.weather.grid import Grid

_CELLS_PER_LOAD = 5_000_000


class Loaded(NamedTuple):
    """Hours that are in memory, and the stale days as they stood before those were read."""

    grid: Grid
    stale: dict[int, int]


def summarise(
    database: Database, stop: int, progress: Progress = quiet, loaded: Loaded | None = None
) -> None:
    """Take the means of the days before `stop` whose readings have changed, however old they are."""
    with database.turn("summarise", progress):
        with database.read() as connection:
            stale, sensors = list_stale(connection, stop), count_sensors(connection)
        at_hand = _current_days(loaded, stale) if loaded else set()
        step, done = max(_CELLS_PER_LOAD // (DAY * max(sensors, 1)), 1), 0
        for _, group in groupby(stale, lambda day: day // BLOCK_DAYS):
            days, parts = list(group), []
            for _, near in groupby(days, lambda day: (day // step, day in at_hand)):
                progress("Taking daily means", done / len(stale))
                some = list(near)
                hours = DAY * some[0], DAY * (some[-1] + 1)
                if loaded and some[0] in at_hand:
                    parts.append(daily_means(loaded.grid.between(*hours)))
                else:
                    with database.read() as connection:
                        parts.append(daily_means(load_grid(connection, *hours)))
                done += len(some)
            with database.write() as connection:
                save_means(connection, parts, {day: stale[day] for day in days})


def _current_days(loaded: Loaded, stale: dict[int, int]) -> set[int]:
    """Those that it holds whole, and that have not changed since."""
    whole = range(-(-loaded.grid.start // DAY), loaded.grid.stop // DAY)
    return {day for day, changes in stale.items() if day in whole and loaded.stale.get(day) == changes}
