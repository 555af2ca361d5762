"""The 13 micro-mechanical properties of snow, from the saw-tooth of the force signal.

After Johnson and Schneebeli (1999) and Marshall and Johnson (2009): snow is a random set of elements
that each load linearly over a deflection, then rupture. Forces and deflections are on the cone's face.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rwis.compiled import compiled

WINDOW_MM = 10.0
STEP_MM = 1.0
TIP_AREA_MM2 = math.pi * 2.5**2
SINE = math.sin(math.radians(30))
"""Of the cone's half angle."""
CONE = SINE + 0.25 * math.cos(math.radians(30))
"""Axial force per unit of force on the cone's face, with a friction coefficient of 0.25."""
SMALLEST_SHARE = 0.1
"""Of a window's largest drop; smaller drops are noise."""

PROPERTIES = ("F", "Nm", "NT", "L", "f", "delta", "Ne", "Na", "Pc", "Pc2", "k", "E", "sigma")


@dataclass(frozen=True)
class Windows:
    centre_mm: NDArray[np.float64]
    """On the instrument's distance axis."""
    values: NDArray[np.float64]
    """A row per window and a column per name in PROPERTIES; NaN where the window has no solution."""


def invert(force: NDArray[np.float64], spacing_mm: float, floor_n: float) -> Windows:
    """The properties in every 10 mm window, at 1 mm steps. Force drops up to `floor_n` are noise."""
    width = round(WINDOW_MM / spacing_mm)
    tops_mm = np.arange(0, len(force) * spacing_mm, STEP_MM)
    starts = np.round(tops_mm / spacing_mm).astype(np.int64)
    starts = starts[starts + width <= len(force)]
    face = force / CONE
    total = np.concatenate([[0.0], np.cumsum(face)])
    mean_force = (total[starts + width] - total[starts]) / width

    ruptures, drops, deflection, engaged = _solve(face, starts, width, floor_n / CONE).T
    deflection = deflection * spacing_mm * SINE
    seen_per_mm = ruptures / WINDOW_MM
    # Ruptures in the same or successive samples show as one drop. A sample is free of them with
    # probability q, so drops start at the rate q (1 - q), which has no solution from 1/4 up.
    discriminant = 1 - 4 * seen_per_mm * spacing_mm
    discriminant[(discriminant <= 0) | (ruptures == 0)] = np.nan
    true_per_mm = -np.log((1 + np.sqrt(discriminant)) / 2) / spacing_mm

    length = np.cbrt(TIP_AREA_MM2 / true_per_mm)
    rupture_force = drops / (true_per_mm * WINDOW_MM)
    available = TIP_AREA_MM2 / (length**2 * SINE)
    stiffness = rupture_force / deflection
    columns = {
        "F": mean_force,
        "Nm": seen_per_mm,
        "NT": true_per_mm * WINDOW_MM,
        "L": length,
        "f": rupture_force,
        "delta": deflection,
        "Ne": engaged,
        "Na": available,
        "Pc": deflection / length,
        "Pc2": engaged / available,
        "k": stiffness,
        "E": stiffness / length,
        "sigma": rupture_force / length**2,
    }
    values = np.column_stack([columns[name] for name in PROPERTIES])
    return Windows(tops_mm[: len(starts)] + WINDOW_MM / 2, values)


@compiled
def _teeth(
    force: NDArray[np.float64], floor: float
) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.int64]]:
    """For each peak that drops by more than `floor`: the minimum before it, the peak and the minimum after.

    A flat top counts once, at its last sample; a flat bottom is reached at its first and left at its last.
    """
    teeth = np.empty((3, len(force) // 2 + 1), np.int64)
    count, before, peak, low = 0, -1, -1, -1
    falling = False
    for i in range(1, len(force)):
        if force[i] < force[i - 1]:
            if not falling:
                peak, falling = i - 1, True
            low = i
        elif force[i] > force[i - 1] and falling:
            if before >= 0 and force[peak] - force[low] > floor:
                teeth[0, count], teeth[1, count], teeth[2, count] = before, peak, low
                count += 1
            before, falling = i - 1, False
    return teeth[0, :count], teeth[1, :count], teeth[2, :count]


@compiled
def _reloading(force: NDArray[np.float64], low: int) -> float:
    """The gain per sample after a minimum, over up to three samples for as long as force rises."""
    steps = 1
    while steps < 3 and low + steps + 1 < len(force):
        if not force[low + steps - 1] < force[low + steps] < force[low + steps + 1]:
            break
        steps += 1
    return float(force[low + steps] - force[low]) / steps


@compiled
def _deflection(
    first: int, peak_force: float, position: NDArray[np.float64], drop: NDArray[np.float64]
) -> tuple[float, int]:
    """The deflection, in samples, at which the elements ahead carry this peak, and how many they are.

    The element that ruptures x ahead carries its drop times (1 - x / deflection). The count is 0 if
    the window ends first.
    """
    carried, moment = drop[first], 0.0
    for ahead in range(first + 1, len(drop)):
        distance = position[ahead] - position[first]
        if (carried - peak_force) * distance >= moment and carried > peak_force:
            return moment / (carried - peak_force), ahead - first
        carried += drop[ahead]
        moment += drop[ahead] * distance
    return np.nan, 0


@compiled
def _solve(
    force: NDArray[np.float64], starts: NDArray[np.int64], width: int, floor: float
) -> NDArray[np.float64]:
    """Per window: its ruptures, their summed drop, and the medians of deflection and of elements engaged."""
    before, peak, low = _teeth(force, floor)
    fall = force[peak] - force[low]
    # The other elements keep loading while the force falls, which hides part of the drop. A long fall is
    # several ruptures, so each is corrected by its own length and placed at its middle.
    drop = fall + np.array([_reloading(force, index) for index in low]) * (low - peak)
    position = (peak + low) / 2
    firsts, stops = np.searchsorted(before, starts), np.searchsorted(low, starts + width)

    result = np.full((len(starts), 4), np.nan)
    kept = np.empty(width, np.int64)
    deflections, engaged = np.empty(width), np.empty(width)
    for window in range(len(starts)):
        largest = 0.0
        for tooth in range(firsts[window], stops[window]):
            largest = max(largest, fall[tooth])
        count = 0
        for tooth in range(firsts[window], stops[window]):
            if fall[tooth] > SMALLEST_SHARE * largest:
                kept[count] = tooth
                count += 1

        positions, drops = position[kept[:count]], drop[kept[:count]]
        solved = 0
        for i in range(count):
            top = peak[kept[i]]
            if drops[i] >= force[top]:
                deflection, elements = float(top - before[kept[i]]), 1
            else:
                deflection, elements = _deflection(i, force[top], positions, drops)
            if elements:
                deflections[solved], engaged[solved] = deflection, elements
                solved += 1
        result[window, 0], result[window, 1] = count, drops.sum()
        if solved:
            result[window, 2], result[window, 3] = (
                np.median(deflections[:solved]),
                np.median(engaged[:solved]),
            )
    return result
