"""A column of times, as instants."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from rwis.errors import InputError
from rwis.sources.columns.cells.dates import date_orders, parse_time, without_date_hours, zone_named
from rwis.sources.columns.cells.texts import distinct
from rwis.sources.files.table import Cells, Lines
from rwis.weather.sensors import Mask

Micros = NDArray[np.int64]
"""Microseconds since 1970."""

EARLIEST = datetime(1980, 1, 1, tzinfo=UTC)
AHEAD = timedelta(days=2)
"""A time before `EARLIEST`, or further ahead than this, comes from a clock that was never set."""
_Column = Callable[[], Iterator[Cells]]
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_NO_TIME = np.iinfo(np.int64).min


@dataclass
class Times:
    first: Micros
    second: Micros
    """The same as `first`, but for a local time in the hour that autumn repeats."""
    faults: dict[str, Mask]
    """The rows that have no instant, by the reason."""


class Clock:
    def __init__(self, format: str | None, order: str | None, zone: str | None, column: _Column) -> None:
        self.format, self.order, self.whole_column = format, order, column
        self.zone = zone_named(zone) if zone else None
        self.used_zone = False

    def read(self, cells: Cells, lines: Lines) -> Times:
        micros, local = self._quickly(cells) or self._slowly(cells)
        unread = micros == _NO_TIME
        absurd = ~unread & ((micros < _micros(EARLIEST)) | (micros > _micros(datetime.now(UTC) + AHEAD)))
        local = local & ~unread & ~absurd
        first, second, skipped = micros, micros, np.zeros(len(micros), bool)
        if local.any():
            if self.zone is None:
                row = int(local.argmax())
                raise InputError(
                    f"line {lines[row]}: the time {str(cells[row].as_py())!r} has no offset; give its zone "
                    '(UTC, America/Chicago, -06:00) with --timezone, or as timezone = "..." in a mapping file'
                )
            self.used_zone = True
            places, walls = pd.factorize(micros[local])
            index = pd.DatetimeIndex(walls.view("datetime64[us]"))
            both = [
                index.tz_localize(self.zone, ambiguous=np.full(len(index), summer), nonexistent="NaT")
                .to_numpy("datetime64[us]")
                .view(np.int64)[places]
                for summer in (True, False)
            ]
            first, second = micros.copy(), micros.copy()
            first[local], second[local] = np.minimum(*both), np.maximum(*both)
            skipped = local & (first == _NO_TIME)
        faults = {
            "is not a date and time": unread,
            f"is before {EARLIEST.year} or in the future": absurd,
            f"does not exist in {self.zone}; if the clock keeps standard time, give an offset": skipped,
        }
        return Times(first, second, faults)

    def _quickly(self, cells: Cells) -> tuple[Micros, Mask] | None:
        """Typed times and clean ISO 8601, at Arrow's speed."""
        typed = pa.types.is_timestamp(cells.type)
        if not typed and (self.format or not pa.types.is_string(cells.type)):
            return None
        for zone in [cells.type.tz] if typed else ["UTC", None]:
            try:
                cells.slice(0, 20).cast(pa.timestamp("us", zone), safe=False)
                micros = cells.cast(pa.timestamp("us", zone), safe=False).cast(pa.int64())
            except pa.ArrowInvalid:
                continue
            return micros.fill_null(_NO_TIME).to_numpy(), np.full(len(cells), zone is None)
        return None

    def _slowly(self, cells: Cells) -> tuple[Micros, Mask]:
        texts, places = distinct(cells)
        if not self.format:
            texts = without_date_hours(texts)
            if not self.order and any(date_orders(texts)):
                self.order = self._order()
        times = [parse_time(text[:80], self.order or "dmy", self.zone, self.format) for text in texts]
        micros = np.array([_NO_TIME if time is None else _micros(time) for time in times], np.int64)
        return micros[places], np.array([time is not None and time.tzinfo is None for time in times])[places]

    def _order(self) -> str:
        """Day or month first, judged from the whole file."""
        shown: dict[str, str] = {}
        either = None
        for cells in self.whole_column():
            more, another = date_orders(distinct(cells)[0])
            shown, either = more | shown, either or another
        fix = 'put date_order = "dmy" or date_order = "mdy" in a mapping file'
        if "ymd" in shown:
            raise InputError(
                f'{shown["ymd"]!r} may have the year first; put date_order = "ymd" or "dmy" in a mapping file'
            )
        if len(shown) == 2:
            raise InputError(f"{shown['dmy']!r} has the day first, but {shown['mdy']!r} the month; {fix}")
        if not shown:
            raise InputError(
                f"day and month could be swapped in {either!r}, and no other date settles it; {fix}"
            )
        return next(iter(shown))


def _micros(time: datetime) -> int:
    return ((time if time.tzinfo else time.replace(tzinfo=UTC)) - _EPOCH) // timedelta(microseconds=1)
