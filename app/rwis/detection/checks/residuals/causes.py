"""What the checks on residuals can find."""

import numpy as np

from rwis.detection.checks import stuck
from rwis.detection.checks.evidence import Cause
from rwis.detection.checks.residuals.scanning import ONSET, SIZE
from rwis.detection.checks.residuals.series import (
    CAPPED,
    CLOCK,
    DEW_POINT,
    DRIFT,
    GAIN,
    NOISE,
    OFFSET,
    PATTERNS,
    RADIATION,
    SOAKED,
    SPIKES,
    STUCK,
    Series,
)  # fmt: skip
from rwis.detection.checks.runs import FOG_WITHIN
from rwis.weather.compass import ANGLE, SPEED
from rwis.weather.sensors import Floats, Mask, Rows

CAUSES = (
    Cause("offset", "offset", "reads {amount} {direction} than {neighbours} imply", None, "difference"),
    Cause(
        "turned", "offset", "is turned {amount} {direction} from what {neighbours} imply", None, "difference"
    ),
    Cause(
        "drift", "drift", "has drifted to {amount} {direction} than {neighbours} imply", None, "difference"
    ),
    Cause("gain", "gain", "reads {percent} of what {neighbours} imply", "medium", "ratio"),
    Cause("swing", "gain", "swings {percent} as far as {neighbours} imply", "medium", "ratio"),
    Cause(
        "noise",
        "noise",
        "jitters by about {amount} from hour to hour, unlike {neighbours}",
        None,
        "difference",
    ),
    Cause(
        "spikes",
        "spikes",
        "jumps by as much as {amount} and back, unlike {neighbours}",
        "medium",
        "difference",
    ),
    Cause("late", "clock", "runs about {count} h behind {neighbours}", "medium", "hours"),
    Cause("early", "clock", "runs about {count} h ahead of {neighbours}", "medium", "hours"),
    Cause(
        "erratic",
        "inconsistent",
        "misses what {neighbours} imply by about {amount}, in no clear pattern",
        None,
        "difference",
    ),
    Cause(
        "dragging", "offset", "reads {amount} {direction} than {neighbours} imply, as with worn bearings",
        None, "difference",
    ),
    Cause(
        "radiation", "radiation", "reads {amount} {direction} than {neighbours} imply when the sun is high",
        None, "difference",
    ),
    Cause("sluggish", "sluggish", "follows {neighbours} smoothly, about {count} h late", "medium", "hours"),
    Cause("capped", "stuck", "no longer rises above {value}, although {neighbours} do", "high", "value"),
    Cause("dew_capped", "stuck", "shows a humidity that stops at {count} %, unlike {neighbours}", "high"),
    Cause("dew_soaked", "stuck", "shows a humidity that stays at {count} %, unlike {neighbours}", "high"),
    stuck.STUCK,
)  # fmt: skip
CODE = {cause.name: cause.code for cause in CAUSES}
_OF_PATTERN = np.array([CODE[{"clock": "late", "soaked": "stuck"}.get(name, name)] for name in PATTERNS])
_LEAST_TOLERANCES = 0.7
_LEAST_GAIN, _LEAST_GAIN_ERROR = 0.02, 0.2
_LEAST_FLAT_HOURS = 3
_WINDSTORM_HOURS = 36
"""A downslope or gap wind can blow at one station alone for a day or so."""


def named(pattern: Rows, size: Floats, series: Series, rows: Rows) -> Rows:
    """The cause's code for each of these rows' pattern, in the words that suit its variable."""
    cause, method, dew_point = _OF_PATTERN[pattern], series.method[rows], series.variable[rows] == DEW_POINT
    cause[(pattern == OFFSET) & (method == ANGLE)] = CODE["turned"]
    cause[(pattern == OFFSET) & (method == SPEED) & (size < 0)] = CODE["dragging"]
    cause[(pattern == GAIN) & (method != SPEED)] = CODE["swing"]
    cause[(pattern == CLOCK) & (size < 0)] = CODE["early"]
    cause[(pattern == CAPPED) & dew_point] = CODE["dew_capped"]
    cause[(pattern == SOAKED) & dew_point] = CODE["dew_soaked"]
    return cause


def borne_out(fits: Floats, series: Series, rows: Rows) -> Mask:
    """Rows by patterns: its scan found something that makes sense and matters. No other may name a fault."""
    age, size = np.ascontiguousarray(fits.T)
    found, least = size > 0, _LEAST_TOLERANCES * series.tolerance[rows]
    for pattern in (OFFSET, DRIFT):
        found[pattern] = np.abs(size[pattern]) >= least
    for pattern in (NOISE, SPIKES, RADIATION):
        found[pattern] = size[pattern] >= least
    found[GAIN] = (size[GAIN] >= _LEAST_GAIN) & (np.abs(size[GAIN] - 1) >= _LEAST_GAIN_ERROR)
    found[CLOCK] = size[CLOCK] != 0
    found[CAPPED] &= size[CAPPED] < 100 - FOG_WITHIN
    found[SOAKED] = (age[SOAKED] >= _LEAST_FLAT_HOURS) & (size[SOAKED] >= 100 - FOG_WITHIN)
    saturated = size[STUCK] >= series.ceiling[rows] - FOG_WITHIN
    found[STUCK] = (age[STUCK] >= _LEAST_FLAT_HOURS) & (~saturated | found[SOAKED])
    found[[OFFSET, DRIFT, GAIN, NOISE]] &= ~maybe_windstorm(fits, series, rows)
    return np.transpose(found)


def maybe_windstorm(fits: Floats, series: Series, rows: Rows) -> Mask:
    age, size = fits[:, OFFSET, ONSET], fits[:, OFFSET, SIZE]
    windy: Mask = (series.method[rows] == SPEED) & (size > 0) & (age < _WINDSTORM_HOURS)
    return windy
