"""Did a reading jump away from the weather, and did the sensor jump back?

The estimate for a reading is the sensor's last accepted reading plus the median change at its
neighbours since. A reading too far from that is flagged on arrival. Later readings settle it: if the
sensor jumps back it was a spike, and if it goes on, eases back or is joined by the neighbours it was
weather. A reading is judged from the `WINDOW_US` before it and revises nothing older, so one at a
time gives the same as all at once.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rwis.compiled import compiled
from rwis.detection.flags.codes import (
    BAD,
    COMPARISON,
    DOUBTED_AT_CLOSE,
    GOOD,
    RETURNED,
    SUSPECT,
    UNCHECKED,
    Codes,
)
from rwis.weather.grid import HOUR_US, Micros
from rwis.weather.sensors import Floats, Mask, Rows

WINDOW_US = 7 * HOUR_US
FRESH_US = 40 * HOUR_US // 60
"""A neighbour's older reading does not tell the weather now. Under an hour, so that an hourly
neighbour that has not reported yet is not taken to have stood still."""
STORM_US = 90 * HOUR_US // 60
"""Readings this close may belong to one storm."""

_VOTERS = 7
_Votes = tuple[Any, ...]
_NO_VOTES: _Votes = (np.float32(np.inf),) * _VOTERS
_QUORUM = 3
"""The fewest neighbours whose median outvotes one that is wrong itself."""
# The limit's terms, chosen on the 15-minute readings of Lithuania and the hourly ones of southern Brazil.
_FLOOR_DOUBLING_HOURS = 4.0  # the floor's square doubles over this age of the last accepted reading
_PER_SCATTER = 2.5  # times the mean deviation among the neighbours' changes
_PER_ROUGHNESS = 3.5  # times the sensor's own mean residual in the window
_ALONE_FLOORS = 1.5  # and as many more an hour: without neighbours the day's course is in the residual
_ROUGHNESS_READINGS = 24
_FRONT_FLOORS_PER_HOUR = 2.0  # faster than the day's course: 2.4 °C of air in 15 minutes, 4.8 in an hour
_CATCH_UP_US, _CATCH_UP_SHARE = 3 * HOUR_US, 0.25
"""A jump is weather if it leaves only this share of itself against what the neighbours did in that time."""
_GROSS = 3.0  # limits: bad at once
_LEVEL_FLOORS = 6.0
"""With no reading to start from, only the neighbours' level is left, and sites differ by several floors."""
_BORNE_OUT_US, _BORNE_OUT_READINGS = 2 * HOUR_US, 4
"""A new level that has lasted this long, and this many readings, gets twice the limit."""
_RETURN_SHARE = 0.6
"""A step that takes back this much of a jump is a return. Weather that comes suddenly leaves slowly."""
_ONWARD_SHARE = 0.4
"""A step that adds this much to a jump is weather under way: an error comes all at once."""


class Network(NamedTuple):
    """Readings by station and time. Station `s` has the rows from `starts[s]` up to `starts[s + 1]`."""

    times: Micros
    starts: Rows
    values: Floats
    """Columns by rows; NaN for no reading, and for one that a rule has rejected."""
    reported: Mask
    storm: NDArray[np.uint8]
    """Columns by rows: by how many times itself a storm at the station widens the limit."""
    neighbours: Rows
    """For each station the nearest others, padded with -1."""
    heights_km: Floats


class Columns(NamedTuple):
    floor: Floats
    """The least jump that is ever flagged; NaN where jumps are normal."""
    agreement: Floats
    """Where jumps are normal: a neighbour this close bears a reading out."""
    period: Floats
    """360 for a direction, and otherwise infinite."""
    lapse_per_km: Floats
    """NaN where the neighbours' level says nothing."""
    lender: Rows
    """The neighbours' column to compare with: `road_temp` for `road_temp_2`."""
    instrument: Rows


class _Sensor(NamedTuple):
    """One sensor's share of the rows, counted from its station's first."""

    times: Micros
    values: Floats
    steps: Floats
    """The residual from the reading before; NaN if there is none in the window."""
    arrival: Codes
    final: Codes
    estimate: Floats
    storm: NDArray[np.uint8]
    floor: float
    first_open: int
    """Earlier rows keep their codes."""


@compiled
def compare(
    network: Network,
    columns: Columns,
    stations: Rows,
    since: int,
    arrival: Codes,
    final: Codes,
    estimate: Floats,
) -> None:
    """Fill in the rows of these stations from `since` on. For earlier rows, `arrival` must be given."""
    for station in stations:
        first, stop = network.starts[station], network.starts[station + 1]
        times, others = network.times[first:stop], network.neighbours[station]
        others = others[others >= 0]
        oldest, newest = _fresh_rows(network.times, network.starts, times, others)
        climbs = network.heights_km[station] - network.heights_km[others]
        climbs[np.isnan(climbs)] = 0
        steps = np.full((len(columns.floor), stop - first), np.nan, np.float32)
        scatters = steps.copy()
        around = np.empty((len(columns.floor), stop - first, len(others)), np.float32)
        first_open = int(np.searchsorted(times, since))
        # Every column's steps come first, since each instrument is a witness for the others.
        for judging in (False, True):
            for column in range(len(columns.floor)):
                reported, own = network.reported[column, first:stop], around[column]
                if not reported.any():
                    continue
                sensor = _Sensor(
                    times,
                    network.values[column, first:stop],
                    steps[column],
                    arrival[column, first:stop],
                    final[column, first:stop],
                    estimate[column, first:stop],
                    network.storm[column, first:stop],
                    float(columns.floor[column]),
                    first_open,
                )
                if not judging:
                    _read_around(network.values[columns.lender[column]], oldest, newest, own)
                    if not np.isnan(sensor.floor):
                        _measure_steps(sensor, own, scatters[column])
                elif np.isnan(sensor.floor):
                    _corroborate(sensor, own, columns.agreement[column], columns.period[column])
                else:
                    _judge_sensor(sensor, own, reported, scatters[column], steps, columns, column, climbs)


@compiled
def _fresh_rows(all_times: Micros, starts: Rows, times: Micros, others: Rows) -> tuple[Rows, Rows]:
    """A station's rows by its neighbours: the first and the last of their rows that are fresh at the time."""
    oldest, newest = np.empty((2, len(times), len(others)), np.intp)
    for place, other in enumerate(others):
        first = stop = starts[other]
        for row, time in enumerate(times):
            while stop < starts[other + 1] and all_times[stop] <= time:
                stop += 1
            while first < stop and time - all_times[first] > FRESH_US:
                first += 1
            oldest[row, place], newest[row, place] = first, stop - 1
    return oldest, newest


@compiled
def _read_around(values: Floats, oldest: Rows, newest: Rows, around: Floats) -> None:
    """Fill `around`, a sensor's rows by its neighbours, with their newest fresh values."""
    for row in range(around.shape[0]):
        for place in range(around.shape[1]):
            theirs, value = newest[row, place], np.float32(np.nan)
            while theirs >= oldest[row, place]:
                value, theirs = values[np.uintp(theirs)], theirs - 1
                if not np.isnan(value):
                    break
            around[row, place] = value


@compiled
def _with_vote(votes: _Votes, vote: Any) -> _Votes:
    """The votes stay in order. With a tuple and no branch, this is several times faster than on an array."""
    a, b, c, d, e, f, g = votes
    return (
        min(a, vote),
        min(b, max(a, vote)),
        min(c, max(b, vote)),
        min(d, max(c, vote)),
        min(e, max(d, vote)),
        min(f, max(e, vote)),
        min(g, max(f, vote)),
    )


@compiled
def _tally(votes: _Votes, count: int) -> tuple[float, float]:
    """The median, and the mean deviation from it of all but the furthest; NaN without a quorum."""
    if count < _QUORUM:
        return np.nan, np.nan
    median = (float(votes[(count - 1) // 2]) + float(votes[count // 2])) / 2
    total = -max(median - votes[0], votes[count - 1] - median)
    for place in range(_VOTERS):
        total += abs(votes[place] - median) if place < count else 0.0
    return median, total / (count - 1)


@compiled
def _change_around(around: Floats, row: int, other: int) -> tuple[float, float]:
    """The neighbours' change from the time of `other` to that of `row`, and its scatter (NaN: none known)."""
    votes, count, place = _NO_VOTES, 0, 0
    while count < _VOTERS and place < around.shape[1]:
        change = around[row, place] - around[other, place]
        if not np.isnan(change):
            votes, count = _with_vote(votes, change), count + 1
        place += 1
    median, scatter = _tally(votes, count)
    return (0.0 if np.isnan(median) else median), scatter


@compiled
def _implied(sensor: _Sensor, around: Floats, row: int, other: int) -> float:
    """What the reading in `other` implies for `row`."""
    return float(sensor.values[other]) + _change_around(around, row, other)[0]


@compiled
def _level_around(around: Floats, row: int, climbs: Floats, lapse: float) -> tuple[float, float]:
    votes, count = _NO_VOTES, 0
    for place in range(around.shape[1]):
        level = around[row, place] + lapse * climbs[place]
        if count < _VOTERS and not np.isnan(level):
            votes, count = _with_vote(votes, level), count + 1
    return _tally(votes, count)


@compiled
def _before(sensor: _Sensor, row: int, now: int, accepted: bool) -> int:
    """The last reading, or the last accepted one, before `row` in the window of `now`; -1 for none."""
    for other in range(row - 1, -1, -1):
        if sensor.times[now] - sensor.times[other] > WINDOW_US:
            break
        if not np.isnan(sensor.values[other]) and not (accepted and _doubted(sensor.arrival[other])):
            return other
    return -1


@compiled
def _doubted(code: int) -> bool:
    return code & COMPARISON >= SUSPECT


@compiled
def _measure_steps(sensor: _Sensor, around: Floats, scatters: Floats) -> None:
    times, values, steps, last = sensor.times, sensor.values, sensor.steps, -1
    for row in range(len(times)):
        if np.isnan(values[row]):
            continue
        previous, last = last, row
        if previous >= 0 and times[row] - times[previous] <= WINDOW_US:
            change, scatters[row] = _change_around(around, row, previous)
            own = values[row] - values[previous]
            hours = (times[row] - times[previous]) / HOUR_US
            front = abs(change) > sensor.floor * (1 + _FRONT_FLOORS_PER_HOUR * hours)
            # It is no fault of a sensor to stand still while a front crosses its neighbours.
            steps[row] = 0 if front and abs(own) < abs(own - change) / 2 else own - change


@compiled
def _corroborate(sensor: _Sensor, around: Floats, agreement: float, period: float) -> None:
    """A shower or a fog bank may be at one station alone, so a neighbour can only speak for a reading."""
    for row in range(sensor.first_open, len(sensor.times)):
        code, asked = UNCHECKED, 0
        for place in range(0 if np.isnan(sensor.values[row]) else around.shape[1]):
            apart = abs(sensor.values[row] - np.float64(around[row, place]))
            asked += not np.isnan(apart)
            if min(apart, period - apart) <= agreement:
                code = GOOD
            if code == GOOD or asked == _VOTERS:
                break
        sensor.arrival[row] = sensor.final[row] = code


@compiled
def _roughness(sensor: _Sensor, row: int) -> float:
    """The mean size of the steps between accepted readings in the window, but for the largest."""
    total, largest, count, later = 0.0, 0.0, 0, _before(sensor, row, row, False)
    while later >= 0 and count < _ROUGHNESS_READINGS:
        earlier = _before(sensor, later, row, False)
        if earlier < 0:
            break
        if not (_doubted(sensor.arrival[later]) or _doubted(sensor.arrival[earlier])):
            size = abs(float(sensor.steps[later]))
            total, largest, count = total + size, max(largest, size), count + 1
        later = earlier
    return (total - largest) / max(count - 1, 1)


@compiled
def _witness(steps: Floats, columns: Columns, column: int, row: int) -> float:
    """From 0 to 1: how far another instrument jumped at the same time, which widens the limit."""
    largest = 0.0
    for other in range(len(columns.floor)):
        floors = abs(steps[other, row]) / columns.floor[other]
        if columns.instrument[other] != columns.instrument[column] and floors > largest:
            largest = floors
    return min(max(largest - 0.5, 0.0), 1.0)


@compiled
def _limit(sensor: _Sensor, row: int, other: int, scatter: float, witness: float) -> float:
    """How far a healthy reading may be from what the one in `other` implies."""
    hours = (sensor.times[row] - sensor.times[other]) / HOUR_US
    if np.isnan(scatter):
        variance = (_ALONE_FLOORS * sensor.floor * (1 + hours)) ** 2
    else:
        variance = sensor.floor**2 * (1 + hours / _FLOOR_DOUBLING_HOURS) + (_PER_SCATTER * scatter) ** 2
    variance += (_PER_ROUGHNESS * _roughness(sensor, row)) ** 2
    return float(np.sqrt(variance) * (1 + witness))


@compiled
def _judge_sensor(
    sensor: _Sensor,
    around: Floats,
    reported: Mask,
    scatters: Floats,
    steps: Floats,
    columns: Columns,
    column: int,
    climbs: Floats,
) -> None:
    lapse = columns.lapse_per_km[column]
    for row in range(sensor.first_open, len(sensor.times)):
        if not reported[row]:
            continue
        value, step = float(sensor.values[row]), float(sensor.steps[row])
        small_step = abs(step) <= sensor.floor and not np.isnan(scatters[row])
        if small_step and sensor.arrival[row - 1] == GOOD and not np.isnan(sensor.values[row - 1]):
            # As nearly every reading is, which spares the searches below.
            sensor.arrival[row] = sensor.final[row] = GOOD
            continue
        previous, anchor = _before(sensor, row, row, False), _before(sensor, row, row, True)
        code = UNCHECKED if np.isnan(scatters[row]) else GOOD
        if anchor < 0:
            level, scatter = _level_around(around, row, climbs, lapse)
            far = abs(value - level) > _LEVEL_FLOORS * sensor.floor + _PER_SCATTER * scatter
            code, sensor.estimate[row] = (SUSPECT if far else UNCHECKED), level
        elif np.isnan(value):
            sensor.estimate[row] = _implied(sensor, around, row, anchor)
        elif anchor != previous or abs(step) > sensor.floor:
            witness = max(_witness(steps, columns, column, row), _witness(steps, columns, column, previous))
            lately = sensor.times[row] - sensor.times[previous] <= STORM_US
            witness = max(witness, float(sensor.storm[row]), float(lately * sensor.storm[previous]))
            code = _judge_jump(sensor, around, row, previous, anchor, scatters[row], witness)
            first = sensor.arrival[anchor] == UNCHECKED and _before(sensor, anchor, row, False) < 0
            if first and _doubted(code):
                # One unchecked reading against another: the neighbours' level decides which to doubt.
                level = _level_around(around, row, climbs, lapse)[0]
                if abs(sensor.values[anchor] - level) > abs(value - level) + abs(step) / 2:
                    _revise(sensor, anchor, row, SUSPECT | RETURNED, _implied(sensor, around, anchor, row))
                    code = GOOD | RETURNED
        sensor.arrival[row], sensor.final[row] = code, code & COMPARISON | DOUBTED_AT_CLOSE * _doubted(code)
        if code == GOOD and previous >= 0 and sensor.arrival[previous] & COMPARISON == UNCHECKED:
            _revise(sensor, previous, row, GOOD, np.nan)


@compiled
def _judge_jump(
    sensor: _Sensor,
    around: Floats,
    row: int,
    previous: int,
    anchor: int,
    step_scatter: float,
    witness: float,
) -> int:
    """The code of a reading that jumped, or that follows a flagged one. Revises those before it."""
    value, step = float(sensor.values[row]), float(sensor.steps[row])
    step_limit = _limit(sensor, row, previous, step_scatter, witness)
    onset = _onset(sensor, row, previous, step_limit)
    start = anchor if onset < 0 else _before(sensor, onset, row, False)
    change, scatter = _change_around(around, row, start)
    sensor.estimate[row] = sensor.values[start] + change
    limits = abs(value - sensor.values[start] - change) / _limit(sensor, row, start, scatter, witness)
    passed = UNCHECKED if np.isnan(scatter) else GOOD
    if onset >= 0 and (limits <= 1 or abs(step + sensor.steps[onset]) < abs(step) * (1 - _RETURN_SHARE)):
        if _doubted(sensor.arrival[onset]) or abs(step) > step_limit:
            _mark_spike(
                sensor, around, start, row, abs(step) > step_limit and _doubted(sensor.arrival[onset])
            )
        return passed | RETURNED
    if previous != anchor:
        # The same error all through a burst, or weather?
        jump = value - sensor.estimate[row] - step
        onward = _ONWARD_SHARE < step / jump < 1 / _ONWARD_SHARE and abs(jump) < _GROSS * step_limit
        settled = _has_lasted(sensor, row, anchor) and abs(step) < step_limit
        if onward or (settled and limits <= 2):
            limits = 0.0
        elif abs(step) < _ONWARD_SHARE * abs(jump) and abs(jump + step) > step_limit:
            # That the limit widens with time, or with the loss of neighbours, is no evidence for it.
            limits = max(limits, abs(jump + step) / step_limit)
    elif limits > 1 and _catches_up(sensor, around, row, previous):
        limits = 0.0
    if limits > 1:
        return BAD if limits > _GROSS and passed == GOOD else SUSPECT
    for other in range(anchor + 1, row):
        if not _is_peak(sensor, other, row):
            _revise(sensor, other, row, passed, np.nan)
    return passed


@compiled
def _catches_up(sensor: _Sensor, around: Floats, row: int, previous: int) -> bool:
    """Whether an earlier reading implies this one, as when a front comes here last."""
    other = _before(sensor, previous, row, True)
    while other >= 0 and sensor.times[row] - sensor.times[other] <= _CATCH_UP_US:
        if abs(sensor.values[row] - _implied(sensor, around, row, other)) < _CATCH_UP_SHARE * abs(
            sensor.steps[row]
        ):
            return True
        other = _before(sensor, other, row, True)
    return False


@compiled
def _has_lasted(sensor: _Sensor, row: int, anchor: int) -> bool:
    """Whether the flagged readings since `anchor` are several, and began long enough ago."""
    count, first = 0, row
    for other in range(row - 1, anchor, -1):
        if not np.isnan(sensor.values[other]):
            count, first = count + 1, other
    return bool(count >= _BORNE_OUT_READINGS and sensor.times[row] - sensor.times[first] >= _BORNE_OUT_US)


@compiled
def _is_peak(sensor: _Sensor, row: int, last: int) -> bool:
    """Whether the sensor jumped into this reading and straight out again."""
    for later in range(row + 1, last + 1):
        if not np.isnan(sensor.values[later]):
            taken_back = -sensor.steps[later] / sensor.steps[row] > _RETURN_SHARE
            return bool(taken_back and abs(sensor.steps[row]) > sensor.floor)
    return False


@compiled
def _onset(sensor: _Sensor, row: int, previous: int, step_limit: float) -> int:
    """The reading whose jump the step into `row` takes back; -1 for none."""
    step, onset = float(sensor.steps[row]), previous
    while abs(step) > _RETURN_SHARE * sensor.floor:
        start = _before(sensor, onset, row, False)
        if start < 0 or sensor.arrival[onset] & RETURNED:
            break
        share = -step / sensor.steps[onset]
        if not _doubted(sensor.arrival[start]):
            if _doubted(sensor.arrival[onset]):
                return onset if share > (_ONWARD_SHARE if abs(step) > step_limit else _RETURN_SHARE) else -1
            # A jump that passed on arrival, above all across a gap, may still show by its return.
            gap = sensor.times[onset] - sensor.times[start] > 2 * (sensor.times[row] - sensor.times[previous])
            least = _ONWARD_SHARE if gap else _RETURN_SHARE
            if least < share < 1 / least and (onset == previous or abs(step) > step_limit):
                return onset
        onset = start
    return -1


@compiled
def _mark_spike(sensor: _Sensor, around: Floats, start: int, end: int, sure: bool) -> None:
    """Flag the readings between two sound ones, and estimate them from both."""
    for row in range(start + 1, end):
        late = (sensor.times[row] - sensor.times[start]) / (sensor.times[end] - sensor.times[start])
        estimate = (1 - late) * _implied(sensor, around, row, start) + late * _implied(
            sensor, around, row, end
        )
        if abs(sensor.values[row] - estimate) > _RETURN_SHARE * sensor.floor:
            _revise(sensor, row, end, (BAD if sure else SUSPECT) | RETURNED, estimate)
        else:
            _revise(sensor, row, end, UNCHECKED, estimate)


@compiled
def _revise(sensor: _Sensor, row: int, now: int, code: int, estimate: float) -> None:
    if row < sensor.first_open:
        return
    if not np.isnan(estimate):
        sensor.estimate[row] = estimate
    if np.isnan(sensor.values[row]):
        return
    same_hour = (HOUR_US // 2 - sensor.times[row]) // HOUR_US == (HOUR_US // 2 - sensor.times[now]) // HOUR_US
    at_close = DOUBTED_AT_CLOSE * _doubted(code) if same_hour else sensor.final[row] & DOUBTED_AT_CLOSE
    sensor.final[row] = code | at_close
