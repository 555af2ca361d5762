"""Flagged readings, one sensor's reading a row, and the value to use for each."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from rwis.detection.flags.codes import (
    ALERT,
    FLAGS,
    KIND_SHIFT,
    LASTING_KINDS,
    SUSPECT,
    Codes,
    failed_of,
    flags_of,
)
from rwis.detection.verdicts import Verdicts
from rwis.weather.grid import Micros, hours_of
from rwis.weather.sensors import Floats, Mask, Rows, Sensors

EXPECTED_HOURS = 2
"""An hour's expected value stands in for this many later hours, which may not be scored yet."""
_SHIFTS = [LASTING_KINDS.index(kind) + 1 for kind in ("offset", "drift")]


@dataclass
class Listing:
    sensors: Sensors
    sensor: Rows
    """Each reading's place in `sensors`."""
    time: Micros
    observed: Floats
    code: Codes
    on_arrival: Codes
    estimate: Floats

    def __getitem__(self, rows: Rows | Mask) -> "Listing":
        arrays = (self.sensor, self.time, self.observed, self.code, self.on_arrival, self.estimate)
        return Listing(self.sensors, *(array[rows] for array in arrays))  # type: ignore[arg-type]

    @property
    def flagged(self) -> Mask:
        return flags_of(self.code) >= SUSPECT

    @property
    def without_estimate(self) -> Mask:
        """Flagged readings that need their hour's expected value. Under an alert no own reading helps."""
        return self.flagged & (np.isnan(self.estimate) | (self.code & ALERT > 0))

    def best(self, verdicts: Verdicts) -> Floats:
        """The value to use: the reading unless it is flagged, else an estimate, else NaN."""
        best = np.where(self.flagged, self.estimate, self.observed)
        rows = np.flatnonzero(self.without_estimate)
        best[rows] = self[rows]._expected(verdicts)
        return best

    def failed(self) -> pa.DictionaryArray:
        """The names of the checks that objected, with spaces between."""
        lists, places = failed_of(self.code)
        texts = pa.array([" ".join(names) for names in lists], pa.string())
        return pa.DictionaryArray.from_arrays(pa.array(places, pa.int16(), mask=~self.flagged), texts)

    def _expected(self, verdicts: Verdicts) -> Floats:
        expected, then = np.full((2, len(self.time)), np.nan, np.float32)
        sensor = verdicts.sensors.rows(self.sensors.ids)[self.sensor]
        for back in range(EXPECTED_HOURS + 1):
            hour = hours_of(self.time) - back - verdicts.start
            rows = np.isnan(expected) & (sensor >= 0) & (hour >= 0) & (hour < verdicts.status.shape[1])
            cells = sensor[rows], hour[rows]
            expected[rows], then[rows] = verdicts.expected[cells], verdicts.observed[cells]
        # A sensor that is merely shifted still shows how the weather has changed since the hour.
        sound = flags_of(self.code & ~np.uint16(ALERT)) < SUSPECT
        shifted = np.isin(self.code >> KIND_SHIFT, _SHIFTS) & sound
        change = np.where(shifted & self.sensors.compared_by("level")[self.sensor], self.observed - then, 0)
        low, high, tolerance = (self.sensors.fact(name)[self.sensor] for name in ("low", "high", "tolerance"))
        # Unless the hour's own reading was a spike.
        expected += np.where(np.abs(change) < 3 * tolerance, change, 0)
        return np.where(high > low, expected.clip(low, high), expected).round(2)


def flag_names(codes: Codes) -> pa.DictionaryArray:
    return pa.DictionaryArray.from_arrays(flags_of(codes).view(np.int8), pa.array(FLAGS))
