"""A sensor's verdicts as the data of static/plot.js, and as a sparkline."""

import base64
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from rwis.detection.flags.listing import Listing, flag_names
from rwis.detection.verdicts import Verdicts
from rwis.weather.sensors import Floats
from rwis.weather.units import UnitSystem, display
from rwis.weather.variables import Variable

MISSING = -(2**30)
"""Stands for no value among the packed numbers."""
_LEAD_HOURS = 72
_MOST_MARKS = 2000
_SPARK_WIDTH, _SPARK_HEIGHT = 168, 44


@dataclass(frozen=True)
class Shade:
    """The hours of an alert, from its onset."""

    start: int
    stop: int | None
    label: str
    status: str


@dataclass(frozen=True)
class Trace:
    """One sensor over some hours, in stored units."""

    variable: Variable
    hours: range
    observed: Floats
    expected: Floats
    low: Floats
    high: Floats

    @classmethod
    def of(cls, verdicts: Verdicts, sensor: str, hours: range | None = None) -> "Trace | None":
        """None if the sensor has no verdict among them."""
        row = verdicts.sensors.rows([sensor])[0]
        hours = range(verdicts.start, verdicts.start + verdicts.status.shape[1]) if hours is None else hours
        if row < 0 or not hours:
            return None
        cells = row, slice(hours.start - verdicts.start, hours.stop - verdicts.start)
        arrays = (verdicts.observed, verdicts.expected, verdicts.low, verdicts.high)
        return cls(verdicts.sensors.variables[row], hours, *(array[cells] for array in arrays))

    def outside(self, start: int, stop: int | None) -> tuple[int, int]:
        """Of the readings in these hours that had a healthy range: how many left it, and how many in all."""
        own = slice(max(start - self.hours.start, 0), stop and max(stop - self.hours.start, 0))
        observed, low, high = self.observed[own], self.low[own], self.high[own]
        if self.variable.method == "angle":
            observed = low + (observed - low) % 360
        return int(((observed < low) | (observed > high)).sum()), int((~np.isnan(observed + low)).sum())


def hours_around(start: int, stop: int | None, scored: range, least: int, most: int) -> range:
    """An alert with some healthy hours on either side. Of a very long one, the end."""
    last = scored.stop if stop is None else min(stop + _LEAD_HOURS // 2, scored.stop)
    first = min(start - max(_LEAD_HOURS, (last - start) // 3), last - least)
    return range(max(first, last - most, scored.start), last)


def plot_data(
    trace: Trace,
    neighbours: Iterable[Trace],
    shades: Iterable[Shade],
    units: UnitSystem,
    zone: ZoneInfo,
    most: int | None = None,
) -> dict[str, Any]:
    """With more hours than `most`, each point stands for several, and shows their largest residual."""
    variable, shown = trace.variable, display(trace.variable, units)
    decimals = 0 if variable.classes else shown.decimals
    rows = [trace.observed, trace.expected, trace.low, trace.high]
    rows += [neighbour.observed for neighbour in neighbours]
    step = -(-len(trace.hours) // (most or len(trace.hours)))
    shown_hours = _most_striking(trace, step)
    values = np.array(rows, np.float64)[:, shown_hours]
    return {
        "start": trace.hours.start,
        "hours": len(shown_hours),
        "step": step,
        "zone": zone.key,
        "unit": shown.unit,
        "decimals": decimals,
        "classes": variable.classes,
        "angle": variable.method == "angle",
        "possible": [shown.value(variable.low), shown.value(variable.high)],
        "shades": [vars(shade) for shade in shades],
        "values": _packed((values * shown.factor + shown.zero) * 10**decimals),
    }


def flag_marks(readings: Listing, variable: Variable, units: UnitSystem) -> list[dict[str, Any]]:
    """The plot's `marks`: flagged readings, also those between the hours. Of very many, the newest."""
    readings, shown = readings[np.arange(len(readings.time))[-_MOST_MARKS:]], display(variable, units)
    fields = readings.time.tolist(), readings.observed.tolist(), flag_names(readings.code), readings.failed()
    return [
        {
            "time": time // 10**6,
            "value": round(shown.value(value), shown.decimals),
            "flag": str(flag),
            "failed": str(failed),
        }
        for time, value, flag, failed in zip(*fields, strict=True)
    ]


def sparkline(trace: Trace, onset: int) -> dict[str, Any] | None:
    """SVG paths of the reading and the expected value; None if there is nothing to draw."""
    variable, lines = trace.variable, np.array([trace.observed, trace.expected], np.float64)
    if np.isnan(lines).all():
        return None
    if variable.method == "angle":
        # With the usual wind in the middle, few lines cross the edge.
        usual = np.angle(np.nansum(np.exp(1j * np.radians(lines))), deg=True)
        lines = (lines - usual + 180) % 360
    elif not variable.classes:
        lines = lines.clip(variable.low, variable.high)
    low, high = np.nanmin(lines), np.nanmax(lines)
    # A healthy sensor's small misses must not fill the height.
    span = max(high - low, 4 * variable.tolerance)
    heights = _SPARK_HEIGHT / 2 - (lines - (low + high) / 2) / span * (_SPARK_HEIGHT - 6)
    step = _SPARK_WIDTH / len(trace.hours)
    return {
        "width": _SPARK_WIDTH,
        "height": _SPARK_HEIGHT,
        "days": max(round(len(trace.hours) / 24), 1),
        "onset": round(min(max(onset - trace.hours.start, 0) * step, _SPARK_WIDTH), 1),
        "observed": line_path(heights[0], step),
        "expected": line_path(heights[1], step),
    }


def _most_striking(trace: Trace, step: int) -> NDArray[np.intp]:
    """Of every `step` hours. Any reading beats none."""
    count = len(trace.hours)
    apart = np.where(np.isnan(trace.observed), -1, np.nan_to_num(np.abs(trace.observed - trace.expected)))
    groups = np.pad(apart, (0, -count % step), constant_values=-2).reshape(-1, step)
    chosen: NDArray[np.intp] = np.arange(0, count, step) + groups.argmax(axis=1)
    return chosen


def line_path(heights: NDArray[np.float64], step: float) -> str:
    known = np.flatnonzero(~np.isnan(heights))
    # One missing hour is bridged: at this size it would only make the line flicker.
    joined = np.diff(known, prepend=-9) <= 2
    path = "".join(np.where(joined, "L%.1f %.1f", "M%.1f %.1fh0").tolist())
    return path % tuple(np.column_stack([(known + 0.5) * step, heights[known]]).ravel().tolist())


def _packed(values: NDArray[np.float64]) -> str:
    """Whole numbers in about a byte each: steps from the one before, zigzagged, byte plane by byte plane."""
    whole = np.nan_to_num(values.round().clip(MISSING + 1, -MISSING - 1), nan=MISSING).astype(np.int32)
    steps = np.diff(whole.ravel(), prepend=np.int32(0))
    planes = ((steps << 1) ^ (steps >> 31)).astype("<i4").view(np.uint8).reshape(-1, 4).T
    return base64.b64encode(zlib.compress(planes.tobytes(), 4)).decode()
