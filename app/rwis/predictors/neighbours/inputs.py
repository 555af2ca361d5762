"""The inputs of the baseline regression: what a sensor's neighbours read, and the weather around it.

Nothing here touches the target's own readings, so a broken sensor cannot pull its expected value along.
"""

import math

import numpy as np

from rwis.compiled import LANES, clipped, compiled
from rwis.weather.compass import ANGLE, LEVEL, SPEED, arrow_of, wrapped
from rwis.weather.medians import column_medians, sorting_network
from rwis.weather.sensors import Floats, Rows, Sensors, take_rows
from rwis.weather.sun import site_of, skies_of, sun_over

NEIGHBOURS = 14
LEAST_NEIGHBOURS = 2
_LAGGED = 6
LOOKBACK = 24
_TREND_HOURS = (1, 3, 8, LOOKBACK)
_WEATHER_NAMES = """
    heating baking dryness calm calm_night_scatter sun day_cos day_sin half_day_cos half_day_sin
    baking_cos baking_sin baking_half_cos baking_half_sin wind_north wind_east wind_cos2 wind_sin2 wind_cos3
    wind_sin3 scatter calm_cooling log_dryness lowest_neighbour highest_neighbour calm_fall air
"""
_INPUT_RECORD = np.dtype(
    [
        ("constant", "f4"),
        ("neighbour", "f4", NEIGHBOURS),
        ("neighbour_before", "f4", _LAGGED),
        ("trend", "f4", len(_TREND_HOURS)),
        ("level", "f4"),
        *((name, "f4") for name in _WEATHER_NAMES.split()),
    ]
)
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
INPUTS, CONDITIONS = _INPUT_RECORD.itemsize // 4, len(CONDITION_NAMES)
_CONDITION_RECORD = np.dtype([(name, "f4") for name in CONDITION_NAMES])
_HEAT, _DRYNESS, _WIND, _NORTH, _EAST, _AIR = np.arange(WEATHER_FACTS := 6, dtype=np.uintp)
_CELLS_AT_ONCE = 50_000
_NETWORK = sorting_network(NEIGHBOURS)


def weather_rows(sensors: Sensors) -> Rows:
    """For each station, the rows that `station_weather` reads."""
    first = np.unique(sensors.station_codes, return_index=True)[1]
    columns = ("air_temp", "road_temp", "dew_point", "wind_speed", "wind_dir")
    return np.array([sensors.beside(column)[first] for column in columns])


def station_weather(values: Floats, rows: Rows) -> Floats:
    """Stations by hours by: road minus air (sun, or a clear night), dew-point spread, wind, heading, air."""
    weather = np.empty((rows.shape[1], values.shape[1], WEATHER_FACTS), np.float32)
    step = max(_CELLS_AT_ONCE // values.shape[1], 1)
    for first in range(0, len(weather), step):
        air, road, dew, wind, direction = take_rows(values, rows[:, first : first + step])
        angle = np.radians(direction)
        parts = np.clip(road - air, -8, 25), np.clip(air - dew, 0, 20), np.minimum(wind, 15)
        np.stack([*parts, np.cos(angle), np.sin(angle), air], axis=-1, out=weather[first : first + step])
    return weather


@compiled
def consensus(
    values: Floats, first: int, stop: int, rows: Rows, neighbours: Rows, shift: Floats, gain: Floats,
    method: Rows, tolerance: Floats, centre: Floats, scatter: Floats,
) -> None:  # fmt: skip
    """Fill in what the neighbours agree on, each moved to the target's level, and how far they scatter.

    It is a mean, weighted to the best neighbours, of readings pulled in to a band around their median.
    """
    told, spare = np.empty((NEIGHBOURS, LANES), np.float32), np.empty((NEIGHBOURS, LANES), np.float32)
    middle, band = np.empty(LANES, np.float32), np.empty(LANES, np.float32)
    targets, columns, how = np.empty(LANES, np.uintp), np.empty(LANES, np.uintp), np.empty(LANES, np.intp)
    hours = stop - first
    for begin in range(0, len(rows) * hours, LANES):
        lanes, angles = min(LANES, len(rows) * hours - begin), False
        for i in range(lanes):
            row, t = np.uintp(rows[(begin + i) // hours]), np.uintp(first + (begin + i) % hours)
            targets[i], columns[i], how[i] = row, t, method[row]
            angles |= how[i] == ANGLE
            for k in range(NEIGHBOURS):
                other = neighbours[row, k]
                read = values[np.uintp(other), t] if other >= 0 else np.float32(np.nan)
                told[k, i] = spare[k, i] = read * gain[row, k] + shift[row, k]
        column_medians(spare, _NETWORK, np.intp(LEAST_NEIGHBOURS), middle[:lanes])
        if angles:
            _mean_directions(told, how, middle[:lanes])
        for k in range(NEIGHBOURS):
            for i in range(lanes):
                told[k, i] = wrapped(told[k, i] - middle[i], how[i])
                spare[k, i] = abs(told[k, i])
        column_medians(spare, _NETWORK, np.intp(LEAST_NEIGHBOURS), band[:lanes])
        for i in range(lanes):
            band[i] = 3 * band[i] + 0.5 * tolerance[targets[i]]
        pull, apart = np.zeros(lanes, np.float32), np.zeros(lanes, np.float32)
        total = np.zeros(lanes, np.float32)
        for k in range(NEIGHBOURS):
            for i in range(lanes):
                there = told[k, i] == told[k, i]
                weight = np.float32(there) / np.float32(3 + k)
                kept = weight * clipped(told[k, i], band[i]) if there else weight
                pull[i] += kept
                apart[i] += abs(kept)
                total[i] += weight
        for i in range(lanes):
            cell = targets[i], columns[i]
            centre[cell] = middle[i] + pull[i] / total[i]
            scatter[cell] = apart[i] / total[i]


@compiled
def _mean_directions(told: Floats, method: Rows, middle: Floats) -> None:
    """In place of the medians of angles."""
    north, east = np.zeros(len(middle), np.float32), np.zeros(len(middle), np.float32)
    for k in range(len(told)):
        for i in range(len(middle)):
            cos, sin = arrow_of(told[k, i])
            north[i] += cos if cos == cos else np.float32(0)
            east[i] += sin if cos == cos else np.float32(0)
    for i in range(len(middle)):
        if method[i] == ANGLE and not np.isnan(middle[i]):
            middle[i] = math.degrees(math.atan2(east[i], north[i]))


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
    hours = stop - first
    inputs = np.zeros((len(rows), hours, INPUTS), np.float32)
    conditions = np.zeros((len(rows), hours, CONDITIONS), np.float32)
    named_inputs, named_conditions = inputs.view(_INPUT_RECORD), conditions.view(_CONDITION_RECORD)
    skies = skies_of(start + first, start + stop)
    around, counts = np.empty(hours * WEATHER_FACTS, np.float32), np.empty(hours * WEATHER_FACTS, np.float32)
    by_station = weather.reshape(len(weather), -1)
    for i in range(len(rows)):
        row = np.uintp(rows[i])
        how, unit, site = method[row], np.float32(1) / tolerance[row], site_of(place[row, 0], place[row, 1])
        around[:], counts[:] = 0, 1e-9
        for k in range(NEIGHBOURS):
            if neighbours[row, k] >= 0:
                lender = np.uintp(station[neighbours[row, k]])
                for j in range(len(around)):
                    value = by_station[lender, np.uintp(first * WEATHER_FACTS + j)]
                    around[j] += value if value == value else np.float32(0)
                    counts[j] += np.float32(value == value)
        for j in range(len(around)):
            around[j] /= counts[j]

        for hour in range(hours):
            t, before = np.uintp(first + hour), np.uintp(max(first + hour - 1, 0))
            now, spread = centre[row, t], scatter[row, t] * unit
            if np.isnan(now):
                continue
            x, c = named_inputs[i, hour, 0], named_conditions[i, hour, 0]
            limit, then = np.float32(5 * spread + 1), centre[row, before] if t else np.float32(np.nan)
            absent = lowest = highest = np.float32(0)
            for k in range(NEIGHBOURS):
                if neighbours[row, k] < 0:
                    continue
                other, times, plus = np.uintp(neighbours[row, k]), gain[row, k], shift[row, k]
                gap = clipped(wrapped(values[other, t] * times + plus - now, how) * unit, limit)
                if np.isnan(gap):
                    absent += np.float32(1 / (1 + k))
                else:
                    x.neighbour[k], lowest, highest = gap, min(lowest, gap), max(highest, gap)
                if k < _LAGGED:
                    gap = clipped(wrapped(values[other, before] * times + plus - then, how) * unit, limit)
                    x.neighbour_before[k] = gap if gap == gap else np.float32(0)

            total, seen, lag = np.float32(0), 0, 1
            for slot, span in enumerate(_TREND_HOURS):
                for back in range(lag, min(span, first + hour) + 1):
                    change = wrapped(now - centre[row, t - np.uintp(back)], how)
                    total += change if change == change else np.float32(0)
                    seen += change == change
                x.trend[slot], lag = total * unit / np.float32(max(seen, 1)), span + 1
            # Wind errs in proportion to its speed; roads behave differently on each side of freezing.
            x.level = now * unit if how == SPEED else min(max(now, -4), 4) / 4 if how == LEVEL else 0

            facts = np.uintp(hour * WEATHER_FACTS)
            heat, dryness = around[facts + _HEAT], around[facts + _DRYNESS]
            wind = around[facts + _WIND] if counts[facts + _WIND] > 0.5 else 3.0
            north, east = around[facts + _NORTH], around[facts + _EAST]
            sun, _, cos, sin = sun_over(site, skies[hour])
            calm = 3 / (3 + wind * wind)
            baked = max(heat - 1, 0.0) / 3 * min(6 * sun, 1.0)
            size = now * unit / 2 if how == SPEED else 1.0
            blow = size if how == SPEED else min(wind, 6.0) / 4
            x.constant, x.heating, x.baking, x.dryness = 2, size * heat / 3, baked, size * dryness / 4
            x.calm, x.sun = 2 * calm, 2 * size * sun
            x.calm_night_scatter = 2 * calm * spread * max(1 - 6 * sun, 0.0)
            x.day_cos, x.day_sin = size * cos / 2, size * sin / 2
            x.half_day_cos, x.half_day_sin = size * (cos * cos - sin * sin) / 2, size * cos * sin
            x.baking_cos, x.baking_sin = baked * cos, baked * sin
            x.baking_half_cos, x.baking_half_sin = baked * (cos * cos - sin * sin), 2 * baked * cos * sin
            x.wind_north, x.wind_east = blow * north, blow * east
            x.wind_cos2, x.wind_sin2 = blow * (north * north - east * east), blow * 2 * north * east
            x.wind_cos3 = blow * north * (north * north - 3 * east * east)
            x.wind_sin3 = blow * east * (3 * north * north - east * east)
            x.scatter, x.calm_cooling = spread, calm * min(heat, 0.0)
            c.dryness = math.log(np.float32(1 + dryness))
            x.log_dryness = 0 if how == SPEED else c.dryness
            # A frost hollow follows the coldest neighbour, and a ridge the mildest.
            x.lowest_neighbour, x.highest_neighbour = lowest, highest
            x.calm_fall = calm * min(x.trend[-1], 0.0)
            # The pressure between two heights depends on how warm the air between them is.
            x.air = around[facts + _AIR] / 8 if how == LEVEL else 0

            c.scatter, c.baking = math.log(np.float32(spread + 0.05)), math.log(np.float32(1 + baked))
            c.change = math.log(np.float32(abs(x.trend[0]) + 0.2))
            c.day_change = math.log(np.float32(abs(x.trend[-1]) + 0.5))
            c.calm, c.absent, c.after_gap = calm, absent, np.isnan(then)
            c.daylight = math.log(max(now, 0.0) * unit + 0.5) if how == SPEED else min(6 * sun, 1.0)
    return inputs, conditions
