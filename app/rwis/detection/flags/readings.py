"""The one function that flags readings, for the service and for `rwis check`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain, pairwise

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rwis.detection.checks.consistency import DEW_OVER_AIR, GUST_UNDER_MEAN
from rwis.detection.flags.codes import (
    COMPARISON,
    CONSISTENCY,
    DEVICE,
    DOUBTED_AT_CLOSE,
    RANGE,
    RETURNED,
    SUSPECT,
    UNCHECKED,
    Codes,
    flags_of,
)
from rwis.detection.flags.faults import Fault, covered, fault_of, faults_on_arrival
from rwis.detection.flags.jumps import FRESH_US, STORM_US, WINDOW_US, Columns, Network, compare
from rwis.detection.flags.listing import Listing
from rwis.detection.verdicts import Alert
from rwis.weather.grid import Micros, column_numbers, hour_opens, micros_in
from rwis.weather.instruments import instrument_of
from rwis.weather.neighbours import nearest
from rwis.weather.sensors import Floats, Mask, Rows, Sensors, sensor_id, split_id
from rwis.weather.stations import station_table
from rwis.weather.variables import ERROR_SUFFIX, VARIABLES, Variable, variable_of

REACH_BACK_US = WINDOW_US + FRESH_US
"""A reading's flag depends on no reading that is older than it by more than this."""
REACH_AHEAD_US = WINDOW_US
"""Nor on one that is newer by more than this."""
_NEIGHBOURS = 16
"""More than vote, since not every station has every sensor or reports every time."""
_FLOOR_TOLERANCES = {"level": 1.6, "speed": 3.0}
"""The least jump that is flagged. Wind differs far more from one reading to the next than over a day."""
_DOWNPOUR_MM_PER_HOUR, _OUTFLOW_COOLING = 5.0, 4.0
_STORM_WIND = 4
"""Thunderstorms in southern Brazil take the gust from 5 to nearly 40 m/s and back within an hour."""


@dataclass
class Flagged:
    """Readings in order of station and time. The arrays of two dimensions are columns by rows."""

    stations: list[str]
    station: Rows
    """Each row's place in `stations`."""
    time: Micros
    columns: list[str]
    observed: Floats
    """NaN is no reading, and a category is its place in the variable's classes."""
    code: Codes
    on_arrival: Codes
    estimate: Floats
    """Of a flagged reading; NaN for others, and where there is none."""
    source: Rows
    """For each row of the table that these came from, its row here."""

    @classmethod
    def unchecked(cls, table: pd.DataFrame) -> "Flagged":
        """A readings table with the rules applied that need nothing but the reading itself.

        Of two readings of a sensor with the same time, the later row counts.
        """
        station, names = pd.factorize(table["station"])
        time = micros_in(table)
        order = np.lexsort((time, station))
        station, time = station[order], time[order]
        distinct = (np.diff(station, prepend=-1) != 0) | (np.diff(time, prepend=0) != 0)
        source = np.empty_like(order)
        source[order] = distinct.cumsum() - 1
        # A second sensor is compared with the neighbours' first, so that column must be there.
        given = {name: variable.name for name in table.columns if (variable := variable_of(name))}
        columns = sorted({*given, *given.values()})
        observed = np.full((len(columns), distinct.sum()), np.nan, np.float32)
        code = np.full(observed.shape, UNCHECKED, np.uint16)
        for place, column in enumerate(columns):
            variable, values = variable_for(column), column_numbers(table, column)
            observed[place, source[~np.isnan(values)]] = values[~np.isnan(values)]
            if not variable.classes:
                code[place, (observed[place] < variable.low) | (observed[place] > variable.high)] |= RANGE
            if column + ERROR_SUFFIX in table:
                code[place, source[table[column + ERROR_SUFFIX].notna().to_numpy()]] |= DEVICE
        arrays = observed, code, code.copy(), np.full_like(observed, np.nan)
        return cls(list(names), station[distinct], time[distinct], columns, *arrays, source)

    @cached_property
    def starts(self) -> Rows:
        """Station `s` has the rows from `starts[s]` up to `starts[s + 1]`."""
        return np.searchsorted(self.station, np.arange(len(self.stations) + 1))

    @cached_property
    def sensors(self) -> Sensors:
        """Every column of the first station, then of the second, and so on."""
        return Sensors(sensor_id(station, column) for station in self.stations for column in self.columns)

    def cover(self, codes: Codes, faults: Iterable[Fault]) -> None:
        """Put the faults into `code` or `on_arrival`."""
        by_sensor = defaultdict(list)
        for fault in faults:
            by_sensor[fault.sensor].append(fault)
        places = {name: place for place, name in enumerate(self.stations)}
        for sensor, own in by_sensor.items():
            station, column = split_id(sensor)
            if station in places and column in self.columns:
                rows = slice(*self.starts[places[station] : places[station] + 2])
                cells = self.columns.index(column), rows
                codes[cells] = covered(codes[cells], self.time[rows], own)

    def follow(self, alerts: list[Alert], stages: list[tuple[int, Alert]]) -> None:
        """Put in the alerts of a replay."""
        self.cover(self.code, filter(None, map(fault_of, alerts)))
        self.cover(self.on_arrival, faults_on_arrival(alerts, stages))

    def doubted(self) -> dict[str, Mask]:
        """By column, the source table's rows that were flagged when their hour closed."""
        return dict(zip(self.columns, (self.code & DOUBTED_AT_CLOSE > 0)[:, self.source], strict=True))

    def listing(self, wanted: Mask | None = None, rows: slice = slice(None)) -> Listing:
        """The readings of some rows, in order of station, time and column."""
        present = ~np.isnan(self.observed[:, rows])
        row, column = np.nonzero((present if wanted is None else present & wanted).T)
        row += rows.start or 0
        cells = column * len(self.time) + row
        observed, code, on_arrival, estimate = self.observed, self.code, self.on_arrival, self.estimate
        return Listing(
            self.sensors,
            self.station[row] * len(self.columns) + column,
            self.time[row],
            observed.take(cells),
            code.take(cells),
            on_arrival.take(cells),
            estimate.take(cells),
        )


def variable_for(column: str) -> Variable:
    return variable_of(column) or VARIABLES[column]


def flag_table(table: pd.DataFrame, stations: pd.DataFrame) -> Flagged:
    flagged = Flagged.unchecked(table)
    flag_readings(flagged, stations)
    return flagged


def flag_in_blocks(
    blocks: Iterable[tuple[range, pd.DataFrame]], stations: pd.DataFrame
) -> Iterator[tuple[range, pd.DataFrame, Flagged]]:
    """As `flag_table`, for readings that come in blocks of hours, in order and with the same columns.

    Each block comes back with a margin of the others' rows, whose flags are not final. Any block
    between two others must be longer than `REACH_AHEAD_US`.
    """
    table, flagged = pd.DataFrame(), None
    for block, following in pairwise(chain(blocks, [None])):
        assert block is not None
        (hours, own), earlier = block, flagged
        since, until = hour_opens(hours.start), hour_opens(hours.stop)
        # The steps of the readings within reach are measured from those within their own.
        first = since - 2 * REACH_BACK_US
        before: list[pd.DataFrame] = [_between(table, first, since)] if earlier else []
        after = [_between(following[1], until, until + REACH_AHEAD_US)] if following else []
        table = pd.concat([*before, own, *after], ignore_index=True)
        flagged = Flagged.unchecked(table)
        if earlier:
            verdicts = earlier.on_arrival[:, earlier.source[before[0].index]] & (COMPARISON | RETURNED)
            flagged.on_arrival[:, flagged.source[: len(before[0])]] = verdicts
        flag_readings(flagged, stations, since)
        yield hours, table, flagged


def _between(table: pd.DataFrame, since: int, until: int) -> pd.DataFrame:
    times = micros_in(table)
    return table[(times >= since) & (times < until)]


def warm_up() -> None:
    """Load the compiled code, which takes a second, or ten to compile it, before a push needs it."""
    table = pd.DataFrame({"station": ["A"], "time": pd.to_datetime([0], utc=True), "air_temp": [0.0]})
    flag_table(table, station_table(also=["A"]))


def flag_readings(flagged: Flagged, stations: pd.DataFrame, since: int = 0, of: Mask | None = None) -> None:
    """Judge the readings from the time `since` on, of every station or those picked by `of`.

    Earlier readings bring the `on_arrival` that they were given before.
    """
    ids, neighbours = station_neighbours(stations)
    known = ids.get_indexer(pd.Index(flagged.stations, dtype="str"))
    here = np.full(len(ids) + 1, -1, np.intp)
    here[known[known >= 0]] = np.flatnonzero(known >= 0)
    heights = np.append(stations["elevation"].to_numpy(np.float32, na_value=np.nan), np.float32(np.nan))
    rules = flagged.code & np.uint16(RANGE | DEVICE)
    values = np.where(rules > 0, np.float32(np.nan), flagged.observed)
    network = Network(
        flagged.time,
        flagged.starts,
        values,
        ~np.isnan(flagged.observed),
        _storm(flagged, values),
        here[np.vstack([neighbours, np.full(_NEIGHBOURS, -1)])[known]],
        heights[known] / np.float32(1000),
    )
    picked = np.arange(len(flagged.stations)) if of is None else np.flatnonzero(of)
    compare(
        network, _facts(flagged.columns), picked, since, flagged.on_arrival, flagged.code, flagged.estimate
    )
    for codes in (flagged.on_arrival, flagged.code):
        codes |= rules
        _mark_contradictions(flagged.columns, values, codes)
    for place, column in enumerate(flagged.columns):
        variable, estimate = variable_for(column), flagged.estimate[place]
        estimate[flags_of(flagged.code[place]) < SUSPECT] = np.nan
        estimate[:] = estimate.clip(variable.low, min(variable.high, variable.ceiling or np.inf)).round(2)


def station_neighbours(stations: pd.DataFrame) -> tuple["pd.Index[str]", Rows]:
    """The stations' ids, and for each the places of the nearest others, padded with -1."""
    place = stations[["lat", "lon", "elevation"]].to_numpy(np.float64, na_value=np.nan)
    return _nearest_stations(tuple(stations["station"].tolist()), place.tobytes())


@lru_cache(maxsize=2)
def _nearest_stations(ids: tuple[str, ...], place: bytes) -> tuple["pd.Index[str]", Rows]:
    # By position alone: which sensors a station will have one day must not decide today's flags.
    alike = Sensors(sensor_id(station, "air_temp") for station in ids)
    return pd.Index(ids, dtype="str"), nearest(alike, np.frombuffer(place).reshape(-1, 3), _NEIGHBOURS)


def _facts(columns: list[str]) -> Columns:
    variables = [variable_for(column) for column in columns]

    def each(values: list[float]) -> Floats:
        return np.array(values, np.float32)

    return Columns(
        floor=each([v.tolerance * _FLOOR_TOLERANCES.get(v.method, np.nan) for v in variables]),
        agreement=each([0 if v.classes else v.tolerance for v in variables]),
        period=each([360 if v.method == "angle" else np.inf for v in variables]),
        # Some stations reduce their pressure to sea level, and others do not.
        lapse_per_km=each([np.nan if v.name == "pressure" else v.lapse_per_km for v in variables]),
        lender=np.array([columns.index(v.name) for v in variables], np.intp),
        instrument=pd.factorize(np.array([instrument_of(column) for column in columns], object))[0],
    )


def _storm(flagged: Flagged, values: Floats) -> NDArray[np.uint8]:
    """A downpour excuses a jump of anything. It, or a sudden cooling, excuses a far larger one of wind."""
    rain, cooled = np.zeros((2, len(flagged.time)), bool)
    of = dict(zip(flagged.columns, values, strict=True))
    if "precip_rate" in of:
        rain = of["precip_rate"] >= _DOWNPOUR_MM_PER_HOUR
    if "air_temp" in of:
        adjoining = (np.diff(flagged.station) == 0) & (np.diff(flagged.time) <= STORM_US)
        cooled[1:] = adjoining & (np.diff(of["air_temp"]) <= -_OUTFLOW_COOLING)
    wind = np.array([variable_for(column).method == "speed" for column in flagged.columns], bool)
    return np.where(wind[:, None], (rain | cooled) * np.uint8(_STORM_WIND), rain.view(np.uint8))


def _mark_contradictions(columns: list[str], values: Floats, codes: Codes) -> None:
    """A dew point above the air, and a gust below the mean wind, unless one of the two has jumped."""

    def mark(blamed: str, other: str, sign: int, margin: float) -> None:
        if blamed in columns and other in columns:
            first, second = columns.index(blamed), columns.index(other)
            rows = np.flatnonzero(sign * (values[first] - values[second]) > margin)
            rows = rows[((codes[first, rows] | codes[second, rows]) & COMPARISON) < SUSPECT]
            # Many stations write a gust of 0 when there was none to report.
            codes[first, rows[(values[first, rows] != 0) | (sign > 0)]] |= CONSISTENCY

    mark("dew_point", "air_temp", 1, DEW_OVER_AIR)
    mark("wind_gust", "wind_speed", -1, GUST_UNDER_MEAN)
