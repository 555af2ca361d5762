"""Flagging stored readings: those that a transaction has saved, and those that they bear on."""

from collections.abc import Collection
from itertools import pairwise

import numpy as np
import pandas as pd
import sqlalchemy as sa

from rwis.detection.flags.codes import ALERT, COMPARISON, RETURNED
from rwis.detection.flags.readings import (
    REACH_AHEAD_US,
    REACH_BACK_US,
    Flagged,
    flag_readings,
    station_neighbours,
)
from rwis.store import dialect
from rwis.store.flag_days import CELL, Sheet, load_sheet, next_sequence, save_sheet
from rwis.store.flag_faults import load_faults
from rwis.store.fresh_rows import FreshRows
from rwis.store.latest import save_latest
from rwis.store.stations import load_stations, station_numbers
from rwis.store.tables import alerts, unflagged
from rwis.weather.daily import DAY, DAY_US
from rwis.weather.grid import Micros, hour_of, instant_of, micros_in
from rwis.weather.sensors import Mask

_ROWS_PER_PASS = 250_000


class Flagging:
    """Flags within one transaction, which no other can change a flag during."""

    def __init__(
        self, connection: sa.Connection, corrected: pd.DataFrame | None = None, fresh: FreshRows | None = None
    ) -> None:
        """`corrected` has the `station` and `time` of rows that count as changed whatever their flags."""
        self.connection, self.sequence = connection, next_sequence(connection)
        self.stations, numbers = load_stations(connection), station_numbers(connection)
        ids, self.neighbours = station_neighbours(self.stations)
        self.numbers = pd.Series(numbers, dtype="int64").reindex(ids)
        self.corrected, self.fresh = None, fresh or FreshRows()
        if corrected is not None:
            self.corrected = pd.MultiIndex.from_arrays([corrected["station"], _micros(corrected["time"])])

    def after_saving(self, spans: pd.DataFrame) -> None:
        """`spans` has the `first` and `last` time of the `rows` saved for a `station` on a `day`."""
        days = np.unique(spans["day"])
        run_starts = days[np.diff(days, prepend=days[0] - 2) > 1]
        for _, run in spans.groupby(run_starts.searchsorted(spans["day"], "right")):
            saved = self._picked(run["station"].unique())
            since, until = run["first"].min() - REACH_AHEAD_US, run["last"].max() + REACH_BACK_US + 1
            affected = saved | np.append(saved, False)[self.neighbours].any(axis=1)
            self._flag(affected, int(since), int(until), run["rows"].mean())
        unplaced = self._picked(spans["station"].unique()) & self.stations["lat"].isna().to_numpy()
        if rows := [
            {"station": number, "needs_position": True} for number in self.numbers[unplaced].tolist()
        ]:
            self.connection.execute(dialect.insert(self.connection, unflagged).on_conflict_do_nothing(), rows)

    def between(self, numbers: Collection[int], since: int, until: int) -> None:
        self._flag(self._picked(numbers), since, until)

    def _picked(self, numbers: Collection[int]) -> Mask:
        return self.numbers.isin(list(numbers)).to_numpy()

    def _flag(self, picked: Mask, since: int, until: int, rows_a_day: float = DAY) -> None:
        """`rows_a_day` is how many a station is expected to have."""
        needed = np.append(picked, False)
        needed[self.neighbours[picked]] = True
        numbers = {str(name): number for name, number in self.numbers[needed[:-1]].items()}
        step = max(int(_ROWS_PER_PASS / len(numbers) / max(rows_a_day, DAY)), 1) * DAY_US
        # Cut at midnight, so that each day is written once, and never so as to leave a short first pass.
        cuts = range(since - since % DAY_US + DAY_US + step, until - DAY_US // 2, step)
        read_to, earlier = since - REACH_BACK_US, list[pd.DataFrame]()
        for first, stop in pairwise([since, *cuts, until]):
            span = instant_of(read_to), instant_of(read_to := stop + REACH_AHEAD_US)
            later = self.fresh.read_between(self.connection, numbers, *span)
            table: pd.DataFrame = pd.concat([*earlier, later], ignore_index=True)
            earlier = [table[micros_in(table) >= stop - REACH_BACK_US]]
            if len(table):
                self._judge(Flagged.unchecked(table), picked, first, stop, goes_on=stop < until)

    def _judge(self, flagged: Flagged, picked: Mask, since: int, until: int, goes_on: bool) -> None:
        places = self.numbers.index.get_indexer(pd.Index(flagged.stations, dtype="str"))
        station, own = np.array(self.numbers, np.intp)[places][flagged.station], picked[places]
        sheet = load_sheet(self.connection, self.numbers[picked].tolist(), since - REACH_BACK_US, until)
        stored = sheet.at(station, flagged.time, flagged.columns)
        known = stored["sequence"] > 0
        np.copyto(flagged.on_arrival, stored["on_arrival"] & (COMPARISON | RETURNED), where=known)
        flag_readings(flagged, self.stations, since, own)

        lasted = alerts.c.cleared_at.is_(None) | (alerts.c.cleared_at >= hour_of(instant_of(since)))
        begun = alerts.c.started_at <= hour_of(instant_of(until))
        flagged.cover(flagged.code, load_faults(self.connection, lasted, begun))
        flagged.on_arrival |= np.where(known, stored["on_arrival"], flagged.code) & ALERT

        judged = own[flagged.station] & (flagged.time >= since) & (flagged.time < until)
        rows = np.flatnonzero(judged)
        stored, cells = stored.take(rows, axis=1), np.empty((len(flagged.columns), len(rows)), CELL)
        for name in ("code", "on_arrival", "estimate"):
            cells[name] = getattr(flagged, name).take(rows, axis=1)
        differs = (cells.view(np.int64)[:, ::2] != stored.view(np.int64)[:, ::2]) | (stored["sequence"] == 0)
        if self.corrected is not None:
            differs |= pd.MultiIndex.from_arrays([station[judged], flagged.time[judged]]).isin(self.corrected)
        cells["sequence"] = np.where(differs, self.sequence, stored["sequence"])
        cells[np.isnan(flagged.observed.take(rows, axis=1))] = np.zeros((), CELL)
        new = Sheet(station[judged], flagged.time[judged], flagged.columns, cells)
        kept = (sheet.time >= since - since % DAY_US) & ((sheet.time < since) | (sheet.time >= until))
        save_sheet(self.connection, sheet.with_rows(kept, new), self.sequence)
        if flagged.columns:
            save_latest(self.connection, flagged, judged, (flagged.time >= until) & goes_on)


def spans_of(station: "pd.Series[int]", time: "pd.Series[pd.Timestamp]") -> pd.DataFrame:
    """What `after_saving` needs to know of saved rows, in little room."""
    micros = _micros(time)
    rows = pd.DataFrame({"station": station.to_numpy(), "day": micros // DAY_US, "time": micros})
    return rows.groupby(["station", "day"])["time"].agg(first="min", last="max", rows="size").reset_index()


def _micros(time: "pd.Series[pd.Timestamp]") -> Micros:
    return time.to_numpy("datetime64[us]").view(np.int64)
