"""Where the tip meets the snow, and what the sensor reads in the air above it."""

import numpy as np
from scipy.ndimage import median_filter

from rwis.errors import InputError
from rwis.snow.profile import Profile

JOLT_MM = 2
"""The motor's start shakes the sensor."""
LEAST_AIR_MM = 5
LASTING_MM = 8
KNOCK_MM = 3
RISE_N = 0.001
"""The lightest new snow adds about three times this to the air reading."""
ROUGHEST_AIR_N = 0.005


def find_surface(profile: Profile) -> float:
    """The first distance, in mm, from which force stays above the trend of the air before it.

    The trend is a line, because the air reading drifts. Knocks on the rod are too short to count.
    """
    # The mean of each millimetre's middle half: a median would move in whole counts of the sensor.
    rows = np.sort(profile.millimetres()[JOLT_MM:], axis=1)
    level = rows[:, rows.shape[1] // 4 : -rows.shape[1] // 4].mean(axis=1)
    calm = median_filter(level, 2 * KNOCK_MM + 1)
    distance = np.arange(len(level), dtype=np.float64)
    for at in range(LEAST_AIR_MM, len(level) - LASTING_MM + 1):
        air, along = calm[:at] - calm[:at].mean(), distance - (at - 1) / 2
        slope = air @ along[:at] / (along[:at] @ along[:at])
        scatter = np.median(np.abs(air - slope * along[:at]))
        if scatter > ROUGHEST_AIR_N:
            break
        ahead = slice(at, at + LASTING_MM)
        rise = level[ahead] - calm[:at].mean() - max(slope, 0) * along[ahead]
        above = rise > RISE_N + 3 * scatter
        # New snow is loose enough for the tip to meet nothing for a millimetre.
        if above[0] and above.sum() >= LASTING_MM - 1:
            return float(at + JOLT_MM)
    raise InputError(
        f"{profile.name}: found no snow surface below {JOLT_MM + LEAST_AIR_MM} mm or more of air;"
        " give it as surface_mm in a layers table, or as a surface marker"
    )


def air_offset(profile: Profile, surface_mm: float) -> float:
    """The reading, in N, in the centimetre of air that ends 2 mm above the surface; 0 without any air."""
    top, bottom = max(surface_mm - 12, JOLT_MM), max(surface_mm - 2, JOLT_MM)
    air = profile.force[round(top / profile.spacing_mm) : round(bottom / profile.spacing_mm)]
    return float(np.median(air)) if len(air) else 0.0
