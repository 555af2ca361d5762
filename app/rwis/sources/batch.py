"""What every source yields: some readings, with an account of what was left out."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import TypeVar

import pandas as pd

from rwis.weather.stations import station_table

_Ids = TypeVar("_Ids", str, "pd.Series[str]")
LISTED = 200
"""How many left-out cells are listed one by one. All are counted."""


@dataclass(frozen=True, order=True)
class Problem:
    line: int
    """The line of a text file, the row of a sheet, or the place in a list; the first is 1."""
    column: str
    text: str
    reason: str

    def __str__(self) -> str:
        return f"line {self.line}, {self.column or 'whole row'}: {self.text!r} {self.reason}"


@dataclass
class Skipped:
    counts: Counter[str] = field(default_factory=Counter)
    """Cells left out, by column. Whole rows count under the empty name."""
    listed: list[Problem] = field(default_factory=list)

    @classmethod
    def of(cls, parts: Iterable["Skipped"]) -> "Skipped":
        whole = cls()
        for part in parts:
            whole.extend(part)
        return whole

    @property
    def rows(self) -> int:
        return self.counts[""]

    @property
    def cells(self) -> int:
        return self.counts.total() - self.rows

    def __bool__(self) -> bool:
        return self.counts.total() > 0

    def __str__(self) -> str:
        parts = [(self.cells, "cell"), (self.rows, "row")]
        return "left out " + " and ".join(f"{n:,} {noun}{'s' * (n != 1)}" for n, noun in parts if n)

    def add(self, problem: Problem) -> None:
        self.extend(Skipped(Counter([problem.column]), [problem]))

    def extend(self, other: "Skipped") -> None:
        self.counts.update(other.counts)
        self.listed += other.listed
        if len(self.listed) > 2 * LISTED:
            self.listed = self.first()

    def first(self, count: int = LISTED) -> list[Problem]:
        """The earliest problems, by line. Columns take turns, so that a hopeless one hides no other."""
        turns: Counter[str] = Counter()
        queue = []
        for problem in sorted(self.listed):
            turns[problem.column] += 1
            queue.append((turns[problem.column], problem))
        return sorted(problem for _, problem in sorted(queue)[:count])

    def lines(self, count: int = LISTED) -> list[str]:
        """The totals, and then the first problems."""
        shown = self.first(count)
        more = self.counts.total() - len(shown)
        return [str(self), *map(str, shown), *([f"and {more:,} more"] if more else [])]


@dataclass
class Understood:
    """How a file was read, for a person to check."""

    layout: str = ""
    columns: dict[str, str] = field(default_factory=dict)
    """What each column that is used became, by its name in the file."""
    unused: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """Assumptions that the file itself does not confirm."""

    def remarks(self) -> list[str]:
        return ["Columns not used: " + ", ".join(self.unused)] * bool(self.unused) + self.notes


@dataclass
class Batch:
    readings: pd.DataFrame
    """A readings table. A station and time may recur, here or in another batch: for each sensor the
    later value counts, and a null never replaces a value."""
    stations: pd.DataFrame | None = None
    """What the source says about its stations in passing. A null there means unknown."""
    skipped: Skipped = field(default_factory=Skipped)
    understood: Understood = field(default_factory=Understood)
    until: datetime | None = None
    """For a feed: the watermark that holds once this batch is stored. None leaves it where it is."""
    done: float = 1.0
    """The share of the file that has been read."""
    depths: dict[tuple[str, str], float] = field(default_factory=dict)
    """Metres below the surface, by station and column."""


class Spellings:
    """Ids that differ only in letter case are one station, spelt as it was first met."""

    def __init__(self, known: Collection[str] = ()) -> None:
        self._first = {name.casefold(): name for name in known} | {name: name for name in known}

    def of(self, name: str) -> str:
        return self._first.get(name) or self._first.setdefault(name.casefold(), name)

    def apply(self, batch: Batch) -> Batch:
        for table in (batch.stations, batch.readings):
            if table is not None:
                spelt = {name: self.of(name) for name in table["station"].unique()}
                if list(spelt) != list(spelt.values()):
                    table["station"] = table["station"].map(spelt)
        batch.depths = {(self.of(name), column): depth for (name, column), depth in batch.depths.items()}
        return batch


def no_readings() -> pd.DataFrame:
    return pd.DataFrame({"station": pd.Series(dtype="str"), "time": pd.Series(dtype="datetime64[us, UTC]")})


def join_batches(batches: Iterable[Batch]) -> Batch:
    """The readings and the left-out cells of one source's batches, of which there is at least one."""
    parts = list(batches)
    skipped = Skipped.of(part.skipped for part in parts)
    readings = pd.concat([part.readings for part in parts], ignore_index=True)
    depths = {sensor: depth for part in parts for sensor, depth in part.depths.items()}
    return Batch(readings, None, skipped, parts[-1].understood, depths=depths)


def join_stations(tables: Iterable[pd.DataFrame | None], also: Iterable[str] = ()) -> pd.DataFrame:
    """One stations table from several. For each fact, the last table that knows it counts."""
    known = [table for table in tables if table is not None]
    return station_table(pd.concat(known).groupby("station", as_index=False).last() if known else None, also)


def prefixed(ids: _Ids, prefix: str | None) -> _Ids:
    """`MSP` under the prefix `MN_ASOS` is `MN_ASOS:MSP`."""
    return prefix.removesuffix(":") + ":" + ids if prefix else ids
