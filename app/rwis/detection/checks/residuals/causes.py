"""What the checks on residuals can find."""

import numpy as np

from rwis.detection.checks.evidence import Cause
from rwis.detection.checks.residuals.patterns import CLOCK, GAIN, OFFSET, PATTERNS
from rwis.detection.checks.stuck import STUCK
from rwis.predictors.neighbours.inputs import ANGLE, SPEED
from rwis.weather.sensors import Floats, Rows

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
    STUCK,
)
CODE = {cause.name: cause.code for cause in CAUSES}
_OF_PATTERN = np.array([CODE["late" if name == "clock" else name] for name in PATTERNS])


def named(pattern: Rows, size: Floats, method: Rows) -> Rows:
    """The cause's code for each pattern, in the words that suit its variable."""
    cause = _OF_PATTERN[pattern]
    cause[(pattern == OFFSET) & (method == ANGLE)] = CODE["turned"]
    cause[(pattern == GAIN) & (method != SPEED)] = CODE["swing"]
    cause[(pattern == CLOCK) & (size < 0)] = CODE["early"]
    return cause
