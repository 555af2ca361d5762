"""What the checks on events can find."""

from rwis.detection.checks.evidence import Cause

EVENT_CAUSES = (
    Cause(
        "misses_precipitation", "stuck", "missed {count} hours of precipitation seen by {neighbours}", "high"
    ),
    Cause(
        "phantom_precipitation",
        "inconsistent",
        "showed precipitation in {count} hours that were dry according to {neighbours}",
        "medium",
    ),
    Cause("snow_as_rain", "inconsistent", "showed rain in {count} hours of snow at {neighbours}", "high"),
    Cause("rain_as_snow", "inconsistent", "showed snow in {count} hours of rain at {neighbours}", "medium"),
    Cause(
        "misses_fog", "stuck", "stayed clear through {count} hours of poor visibility at {neighbours}", "high"
    ),
    Cause(
        "phantom_fog",
        "offset",
        "was poor in {count} hours that were clear according to {neighbours}",
        "medium",
    ),
    Cause("blinded", "stuck", "was next to nothing in {count} hours, unlike at {neighbours}", "high"),
    Cause("misses_wet_road", "stuck", "stayed dry through {count} hours of wet road at {neighbours}", "high"),
    Cause(
        "phantom_wet_road",
        "inconsistent",
        "showed a wet road in {count} hours that were dry according to {neighbours}",
        "medium",
    ),
    Cause(
        "misses_ice",
        "inconsistent",
        "showed no ice or snow through {count} hours of slippery road at {neighbours}",
        "high",
    ),
    Cause(
        "phantom_ice",
        "inconsistent",
        "showed a slippery road in {count} hours of good grip at {neighbours}",
        "medium",
    ),
    Cause(
        "misses_salt",
        "stuck",
        "showed no salt through {count} hours of treated road at {neighbours}",
        "medium",
    ),
    Cause(
        "phantom_salt", "offset", "showed salt in {count} hours of untreated road at {neighbours}", "medium"
    ),
)
