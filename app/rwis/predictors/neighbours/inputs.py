"""The inputs of the baseline regression: what a sensor's neighbours read, and the weather around it.

Nothing here touches the target's own readings, so a broken sensor cannot pull its expected value along.
"""

import math

import numpy as np

from rwis.compiled import compiled
from rwis.weather.sensors import Floats, Rows, Sensors, take_rows
from rwis.weather.sun import sun_height

NEIGHBOURS = 14
LEAST_NEIGHBOURS = 2
LEVEL, SPEED, ANGLE = 0, 1, 2
_LAGGED = 6
LOOKBACK = 24
_TREND_HOURS = (1, 3, 8, LOOKBACK)
_WEATHER_NAMES = """
    heating baking dryness calm calm_night_scatter sun day_cos day_sin half_day_cos half_day_sin
    baking_cos baking_sin baking_half_cos baking_half_sin wind_north wind_east wind_cos2 wind_sin2 wind_cos3
    wind_sin3 scatter calm_cooling log_dryness lowest_neighbour highest_neighbour calm_fall air
"""
INPUT_NAMES = [
    "constant",
    *(f"neighbour_{rank}" for rank in range(NEIGHBOURS)),
    *(f"neighbour_{rank}_before" for rank in range(_LAGGED)),
    *(f"trend_{hours}h" for hours in _TREND_HOURS),
    "level",
    *_WEATHER_NAMES.split(),
]
CONDITION_NAMES = [
    "scatter",
    "change",
    "calm",
    "baking",
    "dryness",
    "absent",
    "daylight",
    "day_change",
    "after_gap",
]
"""What makes an hour hard to predict. For a speed, `daylight` holds the speed itself."""
INPUTS, CONDITIONS = len(INPUT_NAMES), len(CONDITION_NAMES)
_NOW, _BEFORE, _HOUR_TREND, _DAY_TREND, _LEVEL, _WEATHER = map(
    INPUT_NAMES.index, ("neighbour_0", "neighbour_0_before", "trend_1h", "trend_24h", "level", "heating")
)
_WEATHER_RECORD = np.dtype([(name, "f4") for name in _WEATHER_NAMES.split()])
_CONDITION_RECORD = np.dtype([(name, "f4") for name in CONDITION_NAMES])
_HEAT, _DRYNESS, _WIND, _NORTH, _EAST, _AIR = range(WEATHER_FACTS := 6)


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
    named_conditions = conditions.view(_CONDITION_RECORD)
    around, counts = np.empty((2, WEATHER_FACTS))
    for i, row in enumerate(rows):
        how, unit = method[row], 1 / tolerance[row]
        for t in range(first, stop):
            now = centre[row, t]
            if np.isnan(now):
                continue
            x, c = inputs[i, t - first], named_conditions[i, t - first, 0]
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
                    x[_NOW + k] = min(max(gap, -limit), limit)
                if k < _LAGGED and t > 0:
                    gap = wrapped(
                        values[other, t - 1] * gain[row, k] + shift[row, k] - centre[row, t - 1], how
                    )
                    if not np.isnan(gap):
                        x[_BEFORE + k] = min(max(gap * unit, -limit), limit)
                for j in range(WEATHER_FACTS):
                    value = weather[station[other], t, j]
                    if not np.isnan(value):
                        around[j] += value
                        counts[j] += 1

            total, seen, slot = 0.0, 0, _HOUR_TREND
            for lag in range(1, LOOKBACK + 1):
                if lag <= t and not np.isnan(centre[row, t - lag]):
                    total += wrapped(now - centre[row, t - lag], how)
                    seen += 1
                if lag in _TREND_HOURS:
                    x[slot] = total * unit / max(seen, 1)
                    slot += 1
                    if lag == 1:
                        c.after_gap = 1 - seen
            # Wind errs in proportion to its speed; roads behave differently on each side of freezing.
            x[_LEVEL] = now * unit if how == SPEED else min(max(now, -4), 4) / 4 if how == LEVEL else 0

            heat, dryness = around[_HEAT] / counts[_HEAT], around[_DRYNESS] / counts[_DRYNESS]
            wind = around[_WIND] / counts[_WIND] if counts[_WIND] > 0.5 else 3.0
            north, east = around[_NORTH] / counts[_NORTH], around[_EAST] / counts[_EAST]
            angle = 2 * math.pi * ((start + t) % 24 / 24 + place[row, 1] / 360)
            cos, sin = math.cos(angle), math.sin(angle)
            sun = sun_height(start + t, place[row, 0], place[row, 1])[0]
            calm = 1 / (1 + wind * wind / 3)
            baked = max(heat - 1, 0.0) / 3 * min(6 * sun, 1.0)
            size = now * unit / 2 if how == SPEED else 1.0
            blow = size if how == SPEED else min(wind, 6.0) / 4
            w = x[_WEATHER:].view(_WEATHER_RECORD)[0]
            w.heating, w.baking, w.dryness, w.calm = size * heat / 3, baked, size * dryness / 4, 2 * calm
            w.calm_night_scatter, w.sun = (
                2 * calm * scatter[row, t] * unit * max(1 - 6 * sun, 0.0),
                2 * size * sun,
            )
            w.day_cos, w.day_sin = size * cos / 2, size * sin / 2
            w.half_day_cos, w.half_day_sin = size * (cos * cos - sin * sin) / 2, size * cos * sin
            w.baking_cos, w.baking_sin, w.baking_half_cos, w.baking_half_sin = (
                baked * cos,
                baked * sin,
                baked * (cos * cos - sin * sin),
                2 * baked * cos * sin,
            )
            w.wind_north, w.wind_east = blow * north, blow * east
            w.wind_cos2, w.wind_sin2 = blow * (north * north - east * east), blow * 2 * north * east
            w.wind_cos3 = blow * north * (north * north - 3 * east * east)
            w.wind_sin3 = blow * east * (3 * north * north - east * east)
            w.scatter, w.calm_cooling = scatter[row, t] * unit, 2 * calm * min(heat, 0.0) / 2
            w.log_dryness = 0 if how == SPEED else math.log1p(dryness)

            # A frost hollow follows the coldest neighbour, and a ridge the mildest.
            for k in range(NEIGHBOURS):
                w.lowest_neighbour, w.highest_neighbour = (
                    min(w.lowest_neighbour, x[_NOW + k]),
                    max(w.highest_neighbour, x[_NOW + k]),
                )
            w.calm_fall = calm * min(x[_DAY_TREND], 0.0)
            # The pressure between two heights depends on how warm the air between them is.
            w.air = around[_AIR] / counts[_AIR] / 8 if how == LEVEL else 0

            c.scatter = math.log(scatter[row, t] * unit + 0.05)
            c.change = math.log(abs(x[_HOUR_TREND]) + 0.2)
            c.calm, c.baking, c.dryness, c.absent = calm, math.log1p(baked), math.log1p(dryness), absent
            c.daylight = math.log(max(now, 0.0) * unit + 0.5) if how == SPEED else min(6 * sun, 1.0)
            c.day_change = math.log(abs(x[_DAY_TREND]) + 0.5)
    return inputs, conditions
