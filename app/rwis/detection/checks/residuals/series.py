"""Sensors' readings beside what was expected of them, and every scan of their last week."""

from dataclasses import dataclass, fields

import numpy as np

from rwis.compiled import compiled
from rwis.detection.checks.residuals.features import SCANS, SPAN, SPAN_ENDS, STRETCH, STRETCH_ENDS
from rwis.detection.checks.residuals.instruments import (
    scan_bearings,
    scan_humidity,
    scan_radiation,
    scan_sluggishness,
    scan_vane,
)  # fmt: skip
from rwis.detection.checks.residuals.patterns import (
    scan_clock,
    scan_flat,
    scan_flicker,
    scan_gain,
    scan_jumps,
    scan_latest,
    scan_noise,
    scan_ramp,
    scan_spikes,
    scan_step,
    scan_stretches,
)  # fmt: skip
from rwis.detection.checks.residuals.scanning import (
    AGE,
    PARTNER_E,
    PARTNER_Y,
    WORK_ROWS,
    Record,
    Y,
    gather,
)  # fmt: skip
from rwis.detection.checks.runs import FOG_WITHIN
from rwis.predictors.interface import WEEK
from rwis.predictors.neighbours.baseline import Baseline, Layout
from rwis.predictors.neighbours.inputs import ANGLE, SPEED
from rwis.weather.sensors import Floats, Rows
from rwis.weather.variables import VARIABLES

PATTERNS = (
    "offset", "drift", "gain", "noise", "spikes", "clock", "stuck",
    "radiation", "sluggish", "capped", "soaked",
)  # fmt: skip
OFFSET, DRIFT, GAIN, NOISE, SPIKES, CLOCK, STUCK, RADIATION, SLUGGISH, CAPPED, SOAKED = range(len(PATTERNS))
AIR, DEW_POINT, HUMIDITY, ROAD = map(
    list(VARIABLES).index, ("air_temp", "dew_point", "humidity", "road_temp")
)


@dataclass
class Series:
    """Rows by hours, and per row what the scans need to know of its sensor."""

    observed: Floats
    expected: Floats
    local: Floats
    sigma: Floats
    start: Rows
    """The grid hour of column 0."""
    partner: Rows
    """The row of its `Variable.partner`, or -1."""
    variable: Rows
    autocorrelation: Floats
    place: Floats
    tolerance: Floats
    method: Rows
    ceiling: Floats

    @classmethod
    def of(cls, layout: Layout, baseline: Baseline, start: int, *hourly: Floats) -> "Series":
        """`hourly` is observed, expected, local and sigma, for every sensor of the layout."""
        sensors, (observed, expected, local, sigma) = layout.sensors, hourly
        return cls(
            observed, expected, local, sigma, np.full(len(sensors), start), layout.partners,
            sensors.variable_codes, baseline.autocorrelation, baseline.place, layout.tolerance, layout.method,
            sensors.fact("ceiling"),
        )  # fmt: skip

    def take(self, rows: Rows | slice) -> "Series":
        """These rows, whose `partner` still counts in the whole."""
        return Series(*(getattr(self, item.name)[rows] for item in fields(self)))

    def measure(self, rows: Rows, ends: Rows, spans: Rows) -> tuple[Floats, Floats]:
        """Features for the `spans` hours up to and including column `ends` of these rows.

        Also returns, for each pattern, the hours since its best onset and its size. The reading at
        `ends` and its expected value must exist.
        """
        stretches = np.zeros((len(rows), len(STRETCH_ENDS)), STRETCH)
        by_span, scans = np.zeros((len(rows), len(SPAN_ENDS)), SPAN), np.zeros((len(rows), 1), SCANS)
        fits = np.zeros((len(rows), len(PATTERNS), 2), np.float32)
        arrays = (getattr(self, item.name) for item in fields(self))
        _measure(rows, ends, np.minimum(spans, WEEK), stretches, by_span, scans[:, 0], fits, *arrays)
        return np.hstack([part.view(np.float32) for part in (stretches, by_span, scans)]), fits


@compiled
def _measure(
    rows: Rows, ends: Rows, spans: Rows, stretches: Record, by_span: Record, scans: Record, fits: Floats,
    observed: Floats, expected: Floats, local: Floats, sigma: Floats, start: Rows, partner: Rows,
    variable: Rows, autocorrelation: Floats, place: Floats, tolerance: Floats, method: Rows, ceiling: Floats,
) -> None:  # fmt: skip
    w = np.zeros((WORK_ROWS, WEEK + 8), np.float32)
    for i in range(len(rows)):
        row, end, f, fit = rows[i], ends[i], scans[i], fits[i]
        week, span = slice(max(end + 1 - WEEK, 0), end + 1), min(spans[i], end + 1)
        how, what, other, told = method[row], variable[row], partner[row], expected[row, week]
        unit, rho = 1 / np.float64(tolerance[row]), np.float64(autocorrelation[row])
        n = gather(observed[row, week], told, local[row, week], sigma[row, week], span, rho, how, w)
        for k in range(n):
            t = end - int(w[AGE, k])
            w[PARTNER_Y, k] = observed[other, t] if other >= 0 else np.nan
            w[PARTNER_E, k] = expected[other, t] if other >= 0 else np.nan

        sign = scan_step(w, n, unit, f, fit[OFFSET])
        scan_stretches(w, n, unit, sign, how, stretches[i])
        scan_ramp(w, n, unit, sign, rho, f, fit[DRIFT])
        scan_noise(w, n, unit, f, fit[NOISE])
        resting = w[Y, 0] >= ceiling[row] - FOG_WITHIN or abs(w[Y, 0]) * unit < (
            0.01 if how == SPEED else 0.7
        )
        scan_flat(w, n, unit, resting, f, fit[STUCK])
        scan_flicker(w, n, unit, how, f, fit[STUCK])
        scan_latest(w, n, sign, rho, f)
        if how == ANGLE:
            scan_vane(w, n, by_span[i], f, fit[OFFSET])
            continue
        scan_gain(w, n, how, f, fit[GAIN])
        scan_spikes(w, n, unit, f, fit[SPIKES])
        scan_jumps(w, n, unit, f, fit[SPIKES])
        if how == SPEED:
            scan_bearings(w, n, unit, by_span[i])
            continue
        scan_clock(w, n, told, f, fit[CLOCK])
        if what in (HUMIDITY, DEW_POINT):
            scan_humidity(w, n, what == DEW_POINT, by_span[i], f, fit[CAPPED], fit[SOAKED])
        if what in (AIR, ROAD):
            scan_sluggishness(w, n, f, fit[SLUGGISH])
        if what == AIR:
            scan_radiation(w, n, unit, start[row] + end, place[row], by_span[i], f, fit[RADIATION])
