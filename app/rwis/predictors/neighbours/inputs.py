"""The inputs of the baseline regression: what a sensor's neighbours read, and the weather around it.

Nothing here touches the target's own readings, so a broken sensor cannot pull its expected value along.
"""

import math

import numpy as np

from rwis.compiled import compiled
from rwis.weather.sensors import Floats, Rows, Sensors, take_rows

NEIGHBOURS = 14
LEAST_NEIGHBOURS = 2
LEVEL, SPEED, ANGLE = 0, 1, 2
_LAGGED = 6
_TRENDS = NEIGHBOURS + _LAGGED + 1
_WEATHER = _TRENDS + 5
INPUTS = _WEATHER + 27
CONDITIONS = 9
"""How many figures `describe` gives about how hard the hour is to predict."""
WEATHER_FACTS = 6
CALM, DRYNESS, DAYLIGHT = 2, 4, 6
LOOKBACK = 24


def methods(sensors: Sensors) -> Rows:
    return np.where(sensors.compared_by("speed"), SPEED, np.where(sensors.compared_by("angle"), ANGLE, LEVEL))


def weather_rows(sensors: Sensors) -> Rows:
    """For each station, the rows that `station_weather` reads."""
    first = np.unique(sensors.station_codes, return_index=True)[1]
    columns = ("air_temp", "road_temp", "dew_point", "wind_speed", "wind_dir")
    return np.array([sensors.beside(column)[first] for column in columns])


def station_weather(values: Floats, rows: Rows) -> Floats:
    """Stations by hours by: road minus air (sun, or a clear night), dew-point spread, wind, heading, air."""
    air, road, dew, wind, direction = take_rows(values, rows)
    angle = np.radians(direction)
    parts = np.clip(road - air, -8, 25), np.clip(air - dew, 0, 20), np.minimum(wind, 15)
    return np.stack([*parts, np.cos(angle), np.sin(angle), air], axis=-1)


@compiled
def wrapped(difference: float, method: int) -> float:
    """A difference, the short way round if it is one of angles."""
    return difference - 360 * np.floor(difference / 360 + 0.5) if method == ANGLE else difference


@compiled
def median(values: Floats, count: int) -> float:
    """Of the first `count` values, which it sorts in place."""
    for i in range(1, count):
        value, j = values[i], i
        while j > 0 and values[j - 1] > value:
            values[j] = values[j - 1]
            j -= 1
        values[j] = value
    return float(values[count // 2] + values[(count - 1) // 2]) / 2


@compiled
def consensus(
    values: Floats, first: int, stop: int, rows: Rows, neighbours: Rows, shift: Floats, gain: Floats,
    method: Rows, tolerance: Floats, centre: Floats, scatter: Floats,
) -> None:  # fmt: skip
    """Fill in what the neighbours agree on, each moved to the target's level, and how far they scatter.

    It is a mean, weighted to the best neighbours, of readings pulled in to a band around their median.
    """
    told, spare, weight = np.empty((3, NEIGHBOURS), np.float32)
    for row in rows:
        for t in range(first, stop):
            count = 0
            for k in range(NEIGHBOURS):
                other = neighbours[row, k]
                if other >= 0 and not np.isnan(values[other, t]):
                    told[count] = values[other, t] * gain[row, k] + shift[row, k]
                    weight[count] = 1 / (3 + k)
                    count += 1
            if count < LEAST_NEIGHBOURS:
                centre[row, t] = scatter[row, t] = np.nan
                continue
            if method[row] == ANGLE:
                east = north = 0.0
                for k in range(count):
                    east += math.sin(math.radians(told[k]))
                    north += math.cos(math.radians(told[k]))
                middle = math.degrees(math.atan2(east, north))
            else:
                for k in range(count):
                    spare[k] = told[k]
                middle = median(spare, count)
            for k in range(count):
                told[k] = wrapped(told[k] - middle, method[row])
                spare[k] = abs(told[k])
            band = 3 * median(spare, count) + 0.5 * tolerance[row]
            pull = total = apart = 0.0
            for k in range(count):
                kept = min(max(told[k], -band), band)
                pull += weight[k] * kept
                apart += weight[k] * abs(kept)
                total += weight[k]
            centre[row, t] = middle + pull / total
            scatter[row, t] = apart / total


@compiled
def describe(
    values: Floats, weather: Floats, centre: Floats, scatter: Floats, start: int, first: int, stop: int,
    rows: Rows, neighbours: Rows, shift: Floats, gain: Floats, method: Rows, tolerance: Floats,
    station: Rows, place: Floats,
) -> tuple[Floats, Floats]:  # fmt: skip
    """The regression's inputs and the hour's conditions, for these rows and columns `first` to `stop`.

    Column 0 is grid hour `start`. Inputs are in tolerances, so that one penalty suits every variable,
    and a missing one is 0: the neighbour is taken to agree with the rest.
    """
    inputs = np.zeros((len(rows), stop - first, INPUTS), np.float32)
    conditions = np.zeros((len(rows), stop - first, CONDITIONS), np.float32)
    around, counts = np.empty((2, WEATHER_FACTS))
    for i, row in enumerate(rows):
        how, unit = method[row], 1 / tolerance[row]
        sin_lat, cos_lat = math.sin(math.radians(place[row, 0])), math.cos(math.radians(place[row, 0]))
        for t in range(first, stop):
            now = centre[row, t]
            if np.isnan(now):
                continue
            x, c = inputs[i, t - first], conditions[i, t - first]
            x[0] = 2
            limit = 5 * scatter[row, t] * unit + 1
            absent = 0.0
            for j in range(WEATHER_FACTS):
                around[j], counts[j] = 0.0, 1e-9
            for k in range(NEIGHBOURS):
                other = neighbours[row, k]
                if other < 0:
                    continue
                gap = wrapped(values[other, t] * gain[row, k] + shift[row, k] - now, how) * unit
                if np.isnan(gap):
                    absent += 1 / (1 + k)
                else:
                    x[1 + k] = min(max(gap, -limit), limit)
                if k < _LAGGED and t > 0:
                    gap = wrapped(
                        values[other, t - 1] * gain[row, k] + shift[row, k] - centre[row, t - 1], how
                    )
                    if not np.isnan(gap):
                        x[1 + NEIGHBOURS + k] = min(max(gap * unit, -limit), limit)
                for j in range(WEATHER_FACTS):
                    value = weather[station[other], t, j]
                    if not np.isnan(value):
                        around[j] += value
                        counts[j] += 1

            total, seen, slot = 0.0, 0, _TRENDS
            for lag in range(1, LOOKBACK + 1):
                if lag <= t and not np.isnan(centre[row, t - lag]):
                    total += wrapped(now - centre[row, t - lag], how)
                    seen += 1
                if lag == 1 or lag == 3 or lag == 8 or lag == LOOKBACK:
                    x[slot] = total * unit / max(seen, 1)
                    slot += 1
                    if lag == 1:
                        c[8] = 1 - seen
            # Wind errs in proportion to its speed; roads behave differently on each side of freezing.
            x[slot] = now * unit if how == SPEED else min(max(now, -4), 4) / 4 if how == LEVEL else 0

            heat, dryness = around[0] / counts[0], around[1] / counts[1]
            wind = around[2] / counts[2] if counts[2] > 0.5 else 3.0
            north, east = around[3] / counts[3], around[4] / counts[4]
            angle = 2 * math.pi * ((start + t) % 24 / 24 + place[row, 1] / 360)
            cos, sin = math.cos(angle), math.sin(angle)
            tilt = -0.409 * math.cos(2 * math.pi * ((start + t) / 24 + 10) / 365.2422)
            sun = max(sin_lat * tilt - cos_lat * (1 - tilt * tilt / 2) * cos, 0.0)
            calm = 1 / (1 + wind * wind / 3)
            baked = max(heat - 1, 0.0) / 3 * min(6 * sun, 1.0)
            size = now * unit / 2 if how == SPEED else 1.0
            blow = size if how == SPEED else min(wind, 6.0) / 4
            w = x[_WEATHER:]
            w[0], w[1], w[2], w[3] = size * heat / 3, baked, size * dryness / 4, 2 * calm
            w[4], w[5] = 2 * calm * scatter[row, t] * unit * max(1 - 6 * sun, 0.0), 2 * size * sun
            w[6], w[7] = size * cos / 2, size * sin / 2
            w[8], w[9] = size * (cos * cos - sin * sin) / 2, size * cos * sin
            w[10], w[11], w[12], w[13] = (
                baked * cos,
                baked * sin,
                baked * (cos * cos - sin * sin),
                2 * baked * cos * sin,
            )
            w[14], w[15] = blow * north, blow * east
            w[16], w[17] = blow * (north * north - east * east), blow * 2 * north * east
            w[18] = blow * north * (north * north - 3 * east * east)
            w[19] = blow * east * (3 * north * north - east * east)
            w[20], w[21] = scatter[row, t] * unit, 2 * calm * min(heat, 0.0) / 2
            w[22] = 0 if how == SPEED else math.log1p(dryness)

            # A frost hollow follows the coldest neighbour, and a ridge the mildest.
            for k in range(NEIGHBOURS):
                w[23], w[24] = min(w[23], x[1 + k]), max(w[24], x[1 + k])
            w[25] = calm * min(x[_TRENDS + 3], 0.0)
            # The pressure between two heights depends on how warm the air between them is.
            w[26] = around[5] / counts[5] / 8 if how == LEVEL else 0

            c[0] = math.log(scatter[row, t] * unit + 0.05)
            c[1] = math.log(abs(x[_TRENDS]) + 0.2)
            c[2], c[3], c[4], c[5] = calm, math.log1p(baked), math.log1p(dryness), absent
            c[6] = math.log(max(now, 0.0) * unit + 0.5) if how == SPEED else min(6 * sun, 1.0)
            c[7] = math.log(abs(x[_TRENDS + 3]) + 0.5)
    return inputs, conditions
