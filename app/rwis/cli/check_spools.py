"""Where `rwis check` keeps readings, flags and verdicts, so that years of them need not fit in memory."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rwis.detection.flags.readings import Flagged
from rwis.detection.verdicts import Verdicts
from rwis.weather.grid import hours_of, micros_in
from rwis.weather.sensors import Rows, Sensors

BLOCK_HOURS = 28 * 24
_OF_READINGS = ("observed", "code", "on_arrival", "estimate")
_OF_HOURS = [item.name for item in fields(Verdicts)[2:]]


class ReadingSpool:
    """Takes readings in any order, and gives them back by blocks of hours."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.stations: dict[str, int] = {}
        """Numbered in the order in which they came."""
        self.columns: dict[str, None] = {}
        self.pieces: dict[int, int] = defaultdict(int)
        """How many tables each block has."""

    def add(self, readings: pd.DataFrame) -> None:
        for station in readings["station"].unique():
            self.stations.setdefault(station, len(self.stations))
        self.columns |= dict.fromkeys(readings.columns)
        blocks = hours_of(micros_in(readings)) // BLOCK_HOURS
        for block in np.unique(blocks).tolist():
            own = readings[blocks == block].reset_index(drop=True)
            own.to_feather(self._path(block, self.pieces[block]), compression="uncompressed")
            self.pieces[block] += 1

    @property
    def blocks(self) -> list[range]:
        """The hours of those that have readings."""
        return [range(block * BLOCK_HOURS, (block + 1) * BLOCK_HOURS) for block in sorted(self.pieces)]

    def read(self, hours: range) -> pd.DataFrame:
        """One of the `blocks`, in the order in which its rows came."""
        block = hours.start // BLOCK_HOURS
        pieces = [pd.read_feather(self._path(block, piece)) for piece in range(self.pieces[block])]
        return pd.concat(pieces, ignore_index=True).reindex(columns=list(self.columns))

    def _path(self, block: int, piece: int) -> Path:
        return self.folder / f"readings{block}-{piece}"


@dataclass
class FlagSpool:
    """Takes flagged readings in order of time, and gives them back by station."""

    folder: Path
    stations: dict[str, int]
    columns: list[str] = field(default_factory=list)
    _blocks: list[tuple[Path, np.dtype[Any], Rows]] = field(default_factory=list)
    """A file, its records, and where each station's begin."""

    def add(self, flagged: Flagged, rows: Rows) -> None:
        station = np.array([self.stations[name] for name in flagged.stations], np.intp)[flagged.station[rows]]
        order = station.argsort(kind="stable")
        station, rows = station[order], rows[order]
        arrays = {name: getattr(flagged, name).T[rows] for name in _OF_READINGS}
        path, self.columns = self.folder / f"flags{len(self._blocks)}", flagged.columns
        record = _write(path, {"station": station, "time": flagged.time[rows], **arrays})
        self._blocks.append((path, record, station.searchsorted(np.arange(len(self.stations) + 1))))

    @property
    def starts(self) -> Rows:
        """For each station, and for the end: how many rows the stations before it have."""
        return np.asarray(sum(starts for _, _, starts in self._blocks))

    def by_station(self, rows: int) -> Iterator[Flagged]:
        """Whole stations, about so many rows at a time."""
        names = list(self.stations)
        firsts = np.unique(self.starts[:-1] // rows, return_index=True)[1].tolist()
        for first, stop in zip(firsts, [*firsts[1:], len(names)], strict=True):
            records = np.concatenate(
                [
                    np.fromfile(path, record, at[stop] - at[first], offset=at[first] * record.itemsize)
                    for path, record, at in self._blocks
                ]
            )
            order = records["station"].argsort(kind="stable")
            yield Flagged(
                names[first:stop],
                records["station"][order] - first,
                records["time"][order],
                self.columns,
                **{name: np.ascontiguousarray(records[name][order].T) for name in _OF_READINGS},
                source=np.arange(len(order)),
            )


class VerdictSpool:
    """Takes a replay's verdicts in order of time. It is a `VerdictSource`."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.sensors, self.hours = folder, Sensors([]), range(0)
        self._blocks: list[tuple[Path, np.dtype[Any], Sensors, range]] = []

    def add(self, verdicts: Verdicts) -> None:
        self.sensors = verdicts.sensors
        self.hours = range((self.hours or verdicts.hours).start, verdicts.hours.stop)
        if len(self.sensors):
            path = self.folder / f"verdicts{len(self._blocks)}"
            record = _write(path, {name: getattr(verdicts, name) for name in _OF_HOURS})
            self._blocks.append((path, record, verdicts.sensors, verdicts.hours))

    def part(self, ids: Iterable[str], hours: range) -> Verdicts:
        whole = Verdicts.joined(self.sensors.among(ids), hours.start, len(hours))
        for path, record, sensors, own in self._blocks:
            if own.start < hours.stop and hours.start < own.stop:
                # Mapped anew each time, or every page that was ever read would stay in memory.
                records = np.asarray(np.memmap(path, record, "r"))
                whole.paste(Verdicts(sensors, own.start, *(records[name] for name in _OF_HOURS)))
        return whole


def _write(path: Path, arrays: dict[str, NDArray[Any]]) -> np.dtype[Any]:
    """A record for each row of the arrays. Returns the records' type."""
    record = np.dtype([(name, array.dtype, array.shape[1:]) for name, array in arrays.items()], align=True)
    records = np.zeros(len(next(iter(arrays.values()))), record)
    for name, array in arrays.items():
        records[name] = array
    path.write_bytes(records.view(np.uint8).data)
    return record
