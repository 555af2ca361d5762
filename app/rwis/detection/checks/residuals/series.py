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
    MOST_WEEKS,
    WEEKS,
    Records,
    gather,
    gather_partners,
)
from rwis.predictors.interface import WEEK
from rwis.predictors.neighbours.baseline import Baseline, Layout
from rwis.weather.compass import ANGLE, LEVEL, SPEED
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
        order = _by_variable(self.variable[rows])
        stretches = np.zeros((len(order), len(STRETCH_ENDS)), STRETCH)
        by_span, scans = np.zeros((len(order), len(SPAN_ENDS)), SPAN), np.zeros((len(order), 1), SCANS)
        fits, asked = np.zeros((len(order), len(PATTERNS), 2), np.float32), rows[order]
        facts = (getattr(self, item.name)[asked] for item in fields(self)[4:])
        _measure(
            asked, ends[order], np.minimum(spans[order], WEEK), stretches, by_span, scans.ravel(), fits,
            self.observed.ravel(), self.expected.ravel(), self.local.ravel(), self.sigma.ravel(),
            self.observed.shape[1], *facts,
        )  # fmt: skip
        back = np.empty(len(rows), np.intp)
        back[order] = np.arange(len(order))
        return np.hstack([part.view(np.float32)[back] for part in (stretches, by_span, scans)]), fits[back]


def _by_variable(codes: Rows) -> Rows:
    """An order that repeats each variable's last up to a multiple of 8, which costs less than a remainder."""
    counts, repeats = np.bincount(codes), np.ones(len(codes), np.intp)
    counts = counts[counts > 0]
    repeats[counts.cumsum() - 1] += -counts % 8
    return np.argsort(codes, kind="stable").repeat(repeats)


@compiled
def _measure(
    rows: Rows, ends: Rows, spans: Rows, stretches: Records, all_spans: Records, all_scans: Records,
    all_fits: Floats, observed: Floats, expected: Floats, local: Floats, sigma: Floats, hours: int,
    start: Rows, partner: Rows, variable: Rows, autocorrelation: Floats, place: Floats, tolerance: Floats,
    method: Rows, ceiling: Floats,
) -> None:  # fmt: skip
    """The hourly arrays are flattened rows of so many `hours`. All the others have an entry for each week."""
    work, stop = np.empty(1, WEEKS), 0
    while stop < len(rows):
        w, first, what = work[0], stop, variable[stop]
        while stop < min(first + MOST_WEEKS, len(rows)) and variable[stop] == what:
            i, w.count = stop - first, stop + 1 - first
            w.end[i], w.column[i], w.span[i] = rows[stop] * hours + ends[stop], ends[stop], spans[stop]
            w.to_partner[i] = (partner[stop] - rows[stop]) * hours if partner[stop] >= 0 else 0
            w.day_before[i], w.rho[i] = start[stop] + ends[stop] - 23, autocorrelation[stop]
            stop += 1
        w.method, w.unit = method[first], 1 / np.float64(tolerance[first])
        scans, by_span, fits = all_scans[first:stop], all_spans[first:stop], all_fits[first:stop]
        gather(w, observed, expected, local, sigma)
        if w.method != LEVEL or what == DEW_POINT:
            gather_partners(w, observed, expected)

        scan_step(w, scans, fits[:, OFFSET])
        scan_stretches(w, stretches[first:stop])
        scan_ramp(w, scans, fits[:, DRIFT])
        scan_noise(w, scans, fits[:, NOISE])
        scan_flat(w, ceiling[first], scans, fits[:, STUCK])
        scan_flicker(w, scans, fits[:, STUCK])
        scan_latest(w, scans)
        if w.method == ANGLE:
            scan_vane(w, by_span, scans, fits[:, OFFSET])
            continue
        scan_gain(w, scans, fits[:, GAIN])
        scan_spikes(w, scans, fits[:, SPIKES])
        scan_jumps(w, scans, fits[:, SPIKES])
        if w.method == SPEED:
            scan_bearings(w, by_span)
            continue
        scan_clock(w, expected, scans, fits[:, CLOCK])
        if what in (HUMIDITY, DEW_POINT):
            scan_humidity(w, what == DEW_POINT, by_span, scans, fits[:, CAPPED], fits[:, SOAKED])
        if what in (AIR, ROAD):
            scan_sluggishness(w, scans, fits[:, SLUGGISH])
        if what == AIR:
            scan_radiation(w, place[first:stop], by_span, scans, fits[:, RADIATION])
