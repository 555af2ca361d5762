"""Says each hour what kind of silence, if any, each sensor is in."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rwis.detection.checks.silence.gaps import SENSOR, SPELLS_TO_RAISE, STATION, Gaps, usual
from rwis.detection.checks.silence.outages import (
    LEAST_MEMBERS,
    NEAREST,
    TOGETHER_HOURS,
    Grouping,
    enlist,
    in_company,
)
from rwis.weather.neighbours import nearest_stations
from rwis.weather.sensors import Floats, Mask, Rows, Sensors
from rwis.weather.variables import VARIABLES

SILENCES = ("variable_outage", "silent", "intermittent", "outage", "silent_station", "intermittent_station")
"""In the order in which they claim a sensor. The first three are about the sensor itself."""
_DEAD_HOURS = 46
"""A station that is dark this long is silent, whatever its habits: none goes two days unmentioned."""
_GONE_HOURS = 72
"""After this, a dark station no longer counts among those that its feed should deliver."""
_SCATTERED_SHARE, _SCATTERED_LEAST = 0.1, 5
"""So many of a feed's stations do not go dark at once by chance: they share a carrier or a server."""
_WHOLE_FEED_SHARE = 0.8
_REGULAR_HOURS = 60 * 24
"""What came back by itself from a silence this recently is likely to again, and is waited for longer."""
_WAITS, _IRREGULAR_WAITS = np.array([1, 4]), np.array([4, 12])
"""For a station and for a sensor alone, in `silent_hours`."""
_OCCASIONAL_WAITS, _LONGEST_OCCASIONAL_WAIT_HOURS = 6, 14 * 24


@dataclass
class Silences:
    """An entry for each of `rows`, the sensors that are in one."""

    rows: Rows
    silence: Rows
    """A place in `SILENCES`."""
    overdue: Floats
    """How many times over it has been waited for, or has had the spells that make it intermittent."""
    began: Rows
    share_lost: Floats
    cut_off: Mask
    """Of every sensor: nothing arrived, and the cause lies upstream of the station."""


class Watch:
    def __init__(self, sensors: Sensors, stations: pd.DataFrame, silent_hours: int) -> None:
        self.station, self.silent_hours = sensors.station_codes, silent_hours
        self.first = np.unique(self.station, return_index=True)[1]
        table = stations.set_index("station").reindex(sensors.station_ids)
        self.feed, self.sources = pd.factorize(table["source"].fillna(""))
        self.groupings = (
            Grouping(self.feed),
            Grouping(self.feed, _SCATTERED_SHARE, _SCATTERED_LEAST),
            Grouping(pd.factorize(table["district"])[0]),
        )
        place = table[["lat", "lon", "elevation"]].to_numpy(np.float64, na_value=np.nan)
        self.nearest = nearest_stations(place, NEAREST)
        self.by_variable = (Grouping(self.feed[self.station] * len(VARIABLES) + sensors.variable_codes),)
        # Many stations send these only when there is wind, precipitation or a wet road.
        self.occasional = sensors.measuring(
            "wind_gust", "wind_dir", "precip_type", "precip_rate", "freeze_point"
        )
        self.precipitation = sensors.measuring("precip_type", "precip_rate")
        self.never_missed = sensors.measuring("freeze_point")

    def step(self, gaps: Gaps, hour: int, heard: Mask, excused: Mask, taken: Mask) -> Silences:
        """Take in one hour. `excused` sensors need not report, and `taken` ones have another alert."""
        reporting = self._any(heard)
        up, out = reporting[self.station], self._feed_is_out(gaps, hour, reporting, excused)
        gaps.count(hour, np.array([~out, up]).T, np.array([up, heard]).T, self.silent_hours)
        gaps.restart(excused[:, None], hour)
        gaps.intermittent[self.occasional, SENSOR] = False

        wait = self._waits(gaps, hour)
        self._station_outages(gaps, hour, excused)
        self._variable_outages(gaps, wait[:, SENSOR], excused)
        overdue = gaps.missed / wait
        # A link that comes and goes is not called silent in each of its gaps.
        overdue[gaps.intermittent[:, STATION], STATION] = 0
        dark = np.where(
            gaps.outage[:, STATION] > 0, 0, hour - np.maximum(gaps.last[:, STATION], gaps.forgiven_at)
        )
        overdue[:, STATION] = np.maximum(overdue[:, STATION], dark / max(_DEAD_HOURS, self.silent_hours))
        silent = overdue >= 1
        np.copyto(gaps.outage, 0, where=silent)
        struck, flaky = gaps.outage > 0, gaps.intermittent & ~silent

        # A sensor keeps a silence of its own, as long as another is left to speak for a silent station.
        plain = ~(struck | silent | flaky)[:, SENSOR] & ~excused & ~taken
        own = self._any(plain)[self.station] | ~silent[:, STATION]
        # One alert a station is evidence enough of an outage, which may cover thousands.
        free = plain & struck[:, STATION] & ~flaky[:, STATION]
        gaps.speaking &= free
        gaps.speaking |= self._first_of(free & ~self._any(gaps.speaking)[self.station])
        speaker = gaps.speaking & (hour - gaps.forgiven_at >= self.silent_hours)
        claims = np.array([
            struck[:, SENSOR] & own, silent[:, SENSOR] & own, flaky[:, SENSOR] & own,
            speaker, silent[:, STATION], flaky[:, STATION],
        ])  # fmt: skip
        rows = np.flatnonzero(claims.any(axis=0))
        silence = claims[:, rows].argmax(axis=0)
        about = rows, np.where(silence < SILENCES.index("outage"), SENSOR, STATION)
        return Silences(
            rows,
            silence,
            np.where(flaky[about], gaps.spells[about] / SPELLS_TO_RAISE, overdue[about]).astype(np.float32),
            np.where(flaky[about], gaps.began[about], gaps.last[about] + 1),
            np.where(flaky[about], gaps.share_lost[about], np.float32(np.nan)),
            ~heard & (out & ~up | struck.any(axis=1)),
        )

    def outage_key(self, gaps: Gaps, row: int) -> str | None:
        """A whole feed's outages share a key, since a feed that keeps failing is one fault."""
        if gaps.outage[row, SENSOR]:
            return f"variables@{gaps.outage[row, SENSOR]}"
        if gaps.whole_feed[row]:
            return f"feed:{self.sources[self.feed[self.station[row]]]}"
        return f"stations@{gaps.outage[row, STATION]}"

    def _feed_is_out(self, gaps: Gaps, hour: int, reporting: Mask, excused: Mask) -> Mask:
        """For each sensor: under half of the reports that its feed owes for this hour have come."""
        quiet = hour - gaps.last[:, STATION]
        living = ((quiet < _GONE_HOURS) | (gaps.outage[:, STATION] > 0)) & ~excused
        due = np.bincount(self.feed, self._any(living & (quiet >= gaps.hours_per_report)) | reporting)
        out: Mask = (due >= LEAST_MEMBERS) & (np.bincount(self.feed, reporting) < 0.5 * due)
        return out[self.feed][self.station]

    def _waits(self, gaps: Gaps, hour: int) -> Floats:
        """The chances that may pass before a station, or a sensor, is silent."""
        irregular = hour - gaps.lapsed_at < _REGULAR_HOURS
        hours = float(self.silent_hours) * np.where(irregular, _IRREGULAR_WAITS, _WAITS)
        interval = gaps.hours_per_report
        habit = np.minimum(2 * gaps.longest * interval, _LONGEST_OCCASIONAL_WAIT_HOURS)
        habit = np.maximum(habit, _OCCASIONAL_WAITS * self.silent_hours)
        hours[:, SENSOR] = np.maximum(hours[:, SENSOR], habit * self.occasional)
        hours[self.precipitation & irregular[:, SENSOR], SENSOR] = _LONGEST_OCCASIONAL_WAIT_HOURS
        hours[self.never_missed, SENSOR] = np.inf
        hours[:, SENSOR] /= interval
        waits: Floats = np.maximum(2 * np.rint(usual(gaps.cadence)), hours)
        return waits

    def _station_outages(self, gaps: Gaps, hour: int, excused: Mask) -> None:
        last, outage = self._most(gaps.last[:, STATION] * ~excused), self._most(gaps.outage[:, STATION])
        wait = np.maximum(2 * usual(gaps.cadence[self.first, STATION], np.inf).round(), self.silent_hours)
        newly = (outage == 0) & (hour - last >= wait) & (hour - last <= wait + TOGETHER_HOURS)
        if not (asked := newly | (outage > 0)).any():
            return
        expected, whole = self._any(~excused), self._any(gaps.whole_feed) & (outage > 0)
        steady, dark = expected & ~self._any(gaps.intermittent[:, STATION]), expected & (last < hour)
        struck = in_company(asked, last, dark, steady, self.groupings, self.nearest)
        joining = struck & newly
        enlist(outage, joining, last)
        for first in np.unique(outage[joining]):
            cohort = dark & (last + 1 >= first) & (last + 1 <= first + TOGETHER_HOURS)
            there = np.bincount(self.feed, steady & ((last + 1 >= first) | (outage > 0)))
            nearly_all = np.bincount(self.feed, steady & cohort) >= _WHOLE_FEED_SHARE * there
            # Those who join an outage late share its key, whoever has come back since.
            members = outage == first
            begun = np.bincount(self.feed, members & ~joining) > 0
            of_feed = np.where(begun, np.bincount(self.feed, members & whole) > 0, nearly_all)
            whole[members & joining] = of_feed[self.feed][members & joining]
        gaps.outage[:, STATION], gaps.whole_feed[:] = outage[self.station] * ~excused, whole[self.station]
        # The wait for a station begins anew once the others are back.
        gaps.missed[struck[self.station], STATION] = 0

    def _variable_outages(self, gaps: Gaps, wait: Floats, excused: Mask) -> None:
        missed, outage, last = gaps.missed[:, SENSOR], gaps.outage[:, SENSOR], gaps.last[:, SENSOR]
        newly = (outage == 0) & (missed >= wait) & (missed <= wait + TOGETHER_HOURS)
        if (asked := newly | (outage > 0)).any():
            steady, dark = ~excused & ~gaps.intermittent[:, SENSOR], (missed > 0) | (outage > 0)
            # A sensor that is waited for longer joins when the regular ones do.
            asked |= dark & np.isfinite(wait) & (missed < wait) & np.isin(last, last[asked])
            struck = in_company(asked, last, dark, steady, self.by_variable, None)
            enlist(outage, struck & (outage == 0), last)
            missed[struck] = 0

    def _any(self, of_sensors: Mask) -> Mask:
        found = np.zeros(len(self.first), bool)
        found[self.station[of_sensors]] = True
        return found

    def _most(self, of_sensors: Rows) -> Rows:
        most = np.zeros(len(self.first), np.intp)
        np.maximum.at(most, self.station, of_sensors)
        return most

    def _first_of(self, candidates: Mask) -> Mask:
        """One sensor of each station that has a candidate."""
        rows, chosen = np.flatnonzero(candidates), np.zeros(len(candidates), bool)
        if len(rows):
            chosen[rows[np.unique(self.station[rows], return_index=True)[1]]] = True
        return chosen
