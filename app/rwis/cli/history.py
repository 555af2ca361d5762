"""A stretch of a network's history, from files or else the database, for `evaluate` and `trial`."""

from datetime import datetime
from typing import TYPE_CHECKING

from rwis.cli.inputs import Inputs
from rwis.errors import InputError
from rwis.progress import Progress

if TYPE_CHECKING:
    import pandas as pd

    from rwis.settings import Settings
    from rwis.weather.grid import Grid

_USUAL_HOURS = 366 * 24
_MOST_HOURS = 20 * _USUAL_HOURS


def require_files(inputs: Inputs, dry_run: bool) -> None:
    if not inputs.readings and (dry_run or inputs != Inputs([])):
        raise InputError("--stations, --mapping, --timezone, --prefix and --dry-run need files of readings.")


def load_history(
    inputs: Inputs, settings: "Settings", since: datetime | None, until: datetime | None, progress: Progress
) -> "tuple[Grid, pd.DataFrame]":
    """The hourly grid, by default of the last year, and the stations."""
    if inputs.readings:
        return _from_files(inputs, since, until, progress)
    return _stored(settings, since, until, progress)


def _from_files(
    inputs: Inputs, since: datetime | None, until: datetime | None, progress: Progress
) -> "tuple[Grid, pd.DataFrame]":
    from rwis.detection.flags.readings import flag_table
    from rwis.weather.clock import strays
    from rwis.weather.grid import hour_of, hourly_grid

    readings, stations = inputs.load(progress)
    times = readings["time"][~strays(readings)]
    span = range(hour_of(times.min()), hour_of(times.max()) + 1) if len(times) else range(0)
    return hourly_grid(
        readings, *_hours(span, since, until), flag_table(readings, stations).doubted()
    ), stations


def _stored(
    settings: "Settings", since: datetime | None, until: datetime | None, progress: Progress
) -> "tuple[Grid, pd.DataFrame]":
    from rwis.store.clock import hours_with_readings
    from rwis.store.readings import load_grid
    from rwis.store.stations import load_stations

    with settings.database() as database, database.read() as connection:
        span = hours_with_readings(connection, back=None)
        return load_grid(connection, *_hours(span, since, until), progress), load_stations(connection)


def _hours(span: range, since: datetime | None, until: datetime | None) -> tuple[int, int]:
    from rwis.weather.grid import hour_of

    stop = min(span.stop, hour_of(until)) if until else span.stop
    start = max(span.start, hour_of(since) if since else stop - _USUAL_HOURS)
    if start >= stop:
        cause = (
            "between --since and --until" if since or until else "in the database; name files, or import some"
        )
        raise InputError(f"There are no readings {cause}.")
    if stop - start > _MOST_HOURS:
        raise InputError("The readings span more than 20 years; narrow them with --since and --until.")
    return start, stop
