"""Reading flags back: with their readings, as counts, and by their last change."""

from collections.abc import Iterable, Iterator
from datetime import datetime

import numpy as np
import pandas as pd
import sqlalchemy as sa

from rwis.detection.flags.codes import FLAGS, flags_of
from rwis.detection.flags.listing import EXPECTED_HOURS, Listing
from rwis.detection.flags.readings import Flagged
from rwis.store.flag_days import Sheet, load_sheet, unpacked
from rwis.store.reading_rows import read_between
from rwis.store.selection import Selection
from rwis.store.stations import station_numbers
from rwis.store.tables import flags
from rwis.store.tables import stations as stations_table
from rwis.store.verdicts import load_verdicts
from rwis.weather.grid import hours_of, instant_of, micros_of
from rwis.weather.sensors import Floats, Mask, Rows, sensor_id

_STATIONS_PER_COUNT = 20
_DAYS_PER_QUERY = 1000


def load_flagged(
    connection: sa.Connection, since: datetime, until: datetime, stations: Iterable[str] | None = None
) -> Flagged:
    """The readings from `since` up to but not including `until`, with their flags."""
    numbers = station_numbers(connection, stations)
    return with_flags(connection, read_between(connection, numbers, since, until), numbers)


def with_flags(connection: sa.Connection, table: pd.DataFrame, numbers: dict[str, int]) -> Flagged:
    """A table of stored readings. One from before flags were kept is `unchecked` until its turn comes."""
    flagged = Flagged.unchecked(table)
    if len(table):
        span = int(flagged.time.min()), int(flagged.time.max()) + 1
        _fill(flagged, load_sheet(connection, [numbers[name] for name in flagged.stations], *span), numbers)
    return flagged


def best_values(connection: sa.Connection, listing: Listing) -> Floats:
    """`Listing.best`, with the verdicts that it needs: those of a few stations and days."""
    best = np.where(listing.flagged, listing.estimate, listing.observed)
    rows = np.flatnonzero(listing.without_estimate)
    weeks = hours_of(listing.time[rows]) // (7 * 24)
    for week in np.unique(weeks):
        some = listing[rows[weeks == week]]
        stations, hours = {listing.sensors.stations[row] for row in some.sensor.tolist()}, hours_of(some.time)
        span = int(hours.min()) - EXPECTED_HOURS, int(hours.max()) + 1
        best[rows[weeks == week]] = some.best(load_verdicts(connection, stations, *span)[0])
    return best


def count_flags(
    connection: sa.Connection, since: datetime, until: datetime, stations: Iterable[str] | None = None
) -> pd.DataFrame:
    """By sensor, how many of its readings from `since` up to but not including `until` have each flag."""
    names = {number: name for name, number in station_numbers(connection, stations).items()}
    numbers, span = list(names), (micros_of(since), micros_of(until))
    counts: dict[str, Rows] = {}
    for first in range(0, len(numbers), _STATIONS_PER_COUNT):
        sheet = load_sheet(connection, numbers[first : first + _STATIONS_PER_COUNT], *span)
        within = (sheet.time >= span[0]) & (sheet.time < span[1])
        found, places = np.unique(sheet.station, return_inverse=True)
        for column, cells in zip(sheet.columns, sheet.cells, strict=True):
            rows = within & (cells["sequence"] > 0)
            keys = places[rows] * len(FLAGS) + flags_of(cells["code"][rows])
            tally = np.bincount(keys, minlength=len(found) * len(FLAGS)).reshape(-1, len(FLAGS))
            counts |= {
                sensor_id(names[n], column): row for n, row in zip(found, tally, strict=True) if row.any()
            }
    index = pd.Index(list(counts), dtype="str", name="sensor")
    return pd.DataFrame(list(counts.values()), index, list(FLAGS), dtype="int64").sort_index()


def changed_readings(
    connection: sa.Connection, selection: Selection, since: int, after: tuple[int, ...] | None, enough: int
) -> tuple[list[Listing], tuple[int, ...] | None]:
    """Readings that came or changed after the sequence number `since`, and if there are more, where to go on.

    It takes whole days of a station, in order of their last change, until it has `enough` readings.
    """
    key = flags.c.sequence, flags.c.station, flags.c.day
    query = sa.select(flags, stations_table.c.id).join(
        stations_table, stations_table.c.number == flags.c.station
    )
    query = query.where(flags.c.sequence > since, *selection.conditions())
    if after is not None:
        query = query.where(sa.tuple_(*key) > after)
    rows = connection.execute(query.order_by(*key).limit(_DAYS_PER_QUERY + 1)).all()
    taken, count = [], 0
    for row in rows[:_DAYS_PER_QUERY]:
        if count >= enough:
            break
        taken.append(row)
        count += int((unpacked([row]).cells["sequence"] > since).sum())
    last = taken[-1] if len(taken) < len(rows) else None
    return list(_changed(connection, taken, since)), last and (last.sequence, last.station, last.day)


def _changed(
    connection: sa.Connection, rows: list[sa.Row[tuple[object, ...]]], since: int
) -> Iterator[Listing]:
    for day in sorted({row.day for row in rows}):
        own = [row for row in rows if row.day == day]
        sheet, numbers = unpacked(own), {row.id: row.station for row in own}
        times = sheet.time[(sheet.cells["sequence"] > since).any(axis=0)]
        table = read_between(connection, numbers, instant_of(times.min()), instant_of(times.max() + 1))
        flagged = Flagged.unchecked(table)
        yield flagged.listing(_fill(flagged, sheet, numbers, since))


def _fill(flagged: Flagged, sheet: Sheet, numbers: dict[str, int], since: int = 0) -> Mask:
    """Copy the cells that changed after `since`, and say which they are."""
    station = np.array([numbers[name] for name in flagged.stations], np.intp)[flagged.station]
    cells = sheet.at(station, flagged.time, flagged.columns)
    found: Mask = cells["sequence"] > since
    for name in ("code", "on_arrival", "estimate"):
        np.copyto(getattr(flagged, name), cells[name], where=found)
    return found
