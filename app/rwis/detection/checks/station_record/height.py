"""Finds stations whose readings are those of another height.

One instrument that is off is a broken instrument. It takes two that agree on the height: the
barometer and the probe, or, where there is no barometer, the probe and the pavement sensor.
"""

import numpy as np
from numpy.typing import NDArray

from rwis.weather.sensors import Floats, Mask, Rows, take_rows
from rwis.weather.variables import VARIABLES

Metres = NDArray[np.float64]
_METRES_PER_KELVIN = 29.27
"""The gas constant of dry air over gravity, in the hypsometric equation."""
_FREEZING_K = 273.15
_LEAST_SAMPLES = 40
_LEAST_NEIGHBOURS = 3
_LEAST_ERROR_M, _LEAST_ERROR_BY_TEMPERATURE_M = 200, 400
_SITE_M = 120
"""Sites at one height differ by this much in the height that their temperature implies. So the
barometer gives the height, and the probe need only lean the same way by this and a third of the error."""
_AGREEMENT_M = 60
"""Station pressures imply one height whichever neighbour they start from. Reduced ones do not."""
_IF_DOUBTED = 0.75


def implied_heights(
    air: Floats, road: Floats, pressure: Floats, recorded: Metres, nearest: Rows, doubted: Mask
) -> tuple[Metres, Mask]:
    """The height that fits, where the recorded one does not, else NaN; and the stations that were judged.

    Readings are stations by samples. The `doubted` were found at another height before.
    """
    theirs = np.where((nearest >= 0) & ~doubted[nearest], recorded[nearest], np.nan)

    def by_lapse(values: Floats, name: str) -> Metres:
        climbs = [(values - take_rows(values, others)) for others in nearest.T]
        return _median(theirs + 1000 * _typical(climbs) / VARIABLES[name].lapse_per_km, _LEAST_NEIGHBOURS)

    thickness = [
        _METRES_PER_KELVIN
        * (_FREEZING_K + (air + take_rows(air, others)) / 2)
        * np.log(take_rows(pressure, others) / pressure)
        for others in nearest.T
    ]
    from_each = theirs + _typical(thickness)
    barometer = _median(from_each, _LEAST_NEIGHBOURS)
    barometer[~(_median(np.abs(from_each - barometer[:, None]), 1) < _AGREEMENT_M)] = np.nan
    probe, pavement = by_lapse(air, "air_temp"), by_lapse(road, "road_temp")

    leniency = np.where(doubted, _IF_DOUBTED, 1)
    error, lean = np.abs(barometer - recorded), (probe - recorded) * np.sign(barometer - recorded)
    by_pressure = (error >= leniency * _LEAST_ERROR_M) & (lean >= leniency * np.maximum(error / 3, _SITE_M))
    both = (probe + pavement) / 2
    least = np.minimum(np.abs(probe - recorded), np.abs(pavement - recorded))
    by_temperature = (least >= leniency * _LEAST_ERROR_BY_TEMPERATURE_M) & np.isnan(barometer)
    by_temperature &= leniency * np.abs(probe - pavement) < np.abs(both - recorded) / 3
    judged = ~np.isnan(probe + np.fmax(barometer, pavement))
    return np.select([by_pressure, by_temperature], [barometer, both], np.nan), judged


def _typical(by_neighbour: list[Floats]) -> Metres:
    """Stations by neighbours: the median over time."""
    return np.column_stack([_median(samples, _LEAST_SAMPLES) for samples in by_neighbour])


def _median(values: Floats | Metres, least: int) -> Metres:
    """Of each row that has at least so many values."""
    ordered, count = np.sort(values, axis=1), (~np.isnan(values)).sum(axis=1)
    rows = np.arange(len(values))
    middle = (ordered[rows, (count - 1) // 2] + ordered[rows, count // 2]) / 2
    return np.where(count >= least, middle, np.nan).astype(np.float64)
