"""Sensors' readings beside what was expected of them, and every scan of their last week."""

from dataclasses import dataclass, fields

import numpy as np

from rwis.compiled import compiled
from rwis.detection.checks.residuals.features import FEATURE_NAMES, FEATURES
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
        features, fits = np.zeros(len(order), FEATURES), np.zeros((len(order), len(PATTERNS), 2), np.float32)
        asked = rows[order], ends[order], np.minimum(spans[order], WEEK)
        arrays = (getattr(self, item.name) for item in fields(self))
        parts = features["stretches"], features["spans"], features["scans"], fits
        _measure(*asked, *parts, *arrays)
        back = np.empty(len(rows), np.intp)
        back[order] = np.arange(len(order))
        return features.view(np.float32).reshape(len(order), len(FEATURE_NAMES))[back], fits[back]


def _by_variable(codes: Rows) -> Rows:
    """An order that repeats each variable's last up to a multiple of 8, which costs less than a remainder."""
    counts, repeats = np.bincount(codes), np.ones(len(codes), np.intp)
    counts = counts[counts > 0]
    repeats[counts.cumsum() - 1] += -counts % 8
    return np.argsort(codes, kind="stable").repeat(repeats)


@compiled
def _measure(
    all_rows: Rows, all_ends: Rows, spans: Rows, stretches: Records, all_spans: Records,
    all_scans: Records, all_fits: Floats, observed: Floats, expected: Floats, local: Floats, sigma: Floats,
    start: Rows, partner: Rows, variable: Rows, autocorrelation: Floats, place: Floats, tolerance: Floats,
    method: Rows, ceiling: Floats,
) -> None:  # fmt: skip
    work, stop = np.empty(1, WEEKS), 0
    while stop < len(all_rows):
        w = work[0]
        first, what = stop, variable[all_rows[stop]]
        while stop < min(first + MOST_WEEKS, len(all_rows)) and variable[all_rows[stop]] == what:
            stop += 1
        rows, ends = all_rows[first:stop], all_ends[first:stop]
        scans, by_span, fits = all_scans[first:stop], all_spans[first:stop], all_fits[first:stop]
        w.count, w.method, w.unit = len(rows), method[rows[0]], 1 / np.float64(tolerance[rows[0]])
        w.rho[: w.count] = autocorrelation[rows]
        gather(w, rows, ends, spans[first:stop], observed, expected, local, sigma)
        if w.method != LEVEL or what == DEW_POINT:
            gather_partners(w, rows, partner[rows], observed, expected)

        scan_step(w, scans, fits[:, OFFSET])
        scan_stretches(w, stretches[first:stop])
        scan_ramp(w, scans, fits[:, DRIFT])
        scan_noise(w, scans, fits[:, NOISE])
        scan_flat(w, ceiling[rows[0]], scans, fits[:, STUCK])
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
        scan_clock(w, expected, ends, scans, fits[:, CLOCK])
        if what in (HUMIDITY, DEW_POINT):
            scan_humidity(w, what == DEW_POINT, by_span, scans, fits[:, CAPPED], fits[:, SOAKED])
        if what in (AIR, ROAD):
            scan_sluggishness(w, scans, fits[:, SLUGGISH])
        if what == AIR:
            scan_radiation(w, start[rows] + ends, place[rows], by_span, scans, fits[:, RADIATION])
