"""Reading flags back: with their readings, and by their last change."""

from collections.abc import Iterable, Iterator
from datetime import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from rwis.detection.flags.codes import DOUBTED_AT_CLOSE
from rwis.detection.flags.listing import EXPECTED_HOURS, Listing
from rwis.detection.flags.readings import Flagged
from rwis.store import dialect
from rwis.store.flag_days import PACKED, Sheet, load_sheet, unpacked
from rwis.store.reading_rows import read_between
from rwis.store.selection import Selection
from rwis.store.stations import station_numbers
from rwis.store.tables import flags
from rwis.store.tables import stations as stations_table
from rwis.store.verdicts import load_verdicts
from rwis.weather.grid import hours_of, instant_of, micros_in
from rwis.weather.sensors import Floats, Mask

_DAYS_PER_QUERY = 1000
_CHANGED = pa.schema([*PACKED, ("sequence", pa.int64()), ("id", pa.string())])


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


def doubted_rows(connection: sa.Connection, table: pd.DataFrame, numbers: dict[str, int]) -> dict[str, Mask]:
    """`Flagged.doubted` of a table of stored readings."""
    if table.empty:
        return {}
    places, names = pd.factorize(table["station"])
    present, time = [numbers[name] for name in names.tolist()], micros_in(table)
    sheet = load_sheet(connection, present, int(time.min()), int(time.max()) + 1)
    rows = (sheet.cells["code"] & DOUBTED_AT_CLOSE).any(axis=0)
    few = Sheet(sheet.station[rows], sheet.time[rows], sheet.columns, sheet.cells.compress(rows, axis=1))
    codes = few.at(np.array(present, np.intp)[places], time, few.columns)["code"]
    return dict(zip(few.columns, codes & DOUBTED_AT_CLOSE > 0, strict=True))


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


def changed_readings(
    connection: sa.Connection, selection: Selection, since: int, after: tuple[int, ...] | None, enough: int
) -> tuple[list[Listing], tuple[int, ...] | None]:
    """Readings that came or changed after the sequence number `since`, and if there are more, where to go on.

    It takes whole days of a station, in order of their last change, until it has `enough` readings.
    """
    key = flags.c.sequence, flags.c.station, flags.c.day
    query = sa.select(*flags.c[(*PACKED.names, "sequence")], stations_table.c.id).join(
        stations_table, stations_table.c.number == flags.c.station
    )
    query = query.where(flags.c.sequence > since, *selection.conditions())
    if after is not None:
        query = query.where(sa.tuple_(*key) > after)
    query = query.order_by(*key).limit(_DAYS_PER_QUERY + 1)
    rows = dialect.fetch(connection, query, _CHANGED)
    taken = count = 0
    while count < enough and taken < min(len(rows), _DAYS_PER_QUERY):
        count += int((unpacked(rows.slice(taken, 1)).cells["sequence"] > since).sum())
        taken += 1
    last = tuple(rows[column.name][taken - 1].as_py() for column in key) if 0 < taken < len(rows) else None
    return list(_changed(connection, rows.slice(0, taken), since)), last


def _changed(connection: sa.Connection, rows: pa.Table, since: int) -> Iterator[Listing]:
    for day in sorted(rows["day"].unique().to_pylist()):
        own = rows.filter(pc.equal(rows["day"], day))
        sheet = unpacked(own)
        numbers = dict(zip(own["id"].to_pylist(), own["station"].to_pylist(), strict=True))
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
