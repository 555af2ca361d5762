"""What the engine says: a verdict per sensor and hour, and alerts."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from rwis.weather.sensors import Floats, Rows, Sensors, sensor_id, split_id

Status = Literal["unchecked", "ok", "suspect", "faulty", "silent", "maintenance"]
Kind = Literal[
    "stuck", "offset", "drift", "gain", "noise", "spikes", "clock",
    "out_of_range", "inconsistent", "device_error", "silent",
    "radiation", "sluggish", "intermittent", "station_record", "reported",
]  # fmt: skip
LEVEL_KINDS: tuple[Kind, ...] = ("offset", "drift", "gain", "inconsistent")
"""These pass for one another: each may be a sensor that reads too high or too low."""
SILENT_KINDS: tuple[Kind, ...] = ("silent", "intermittent")
KINDS_BESIDE_READINGS: tuple[Kind, ...] = (*SILENT_KINDS, "station_record")
"""These say nothing against the readings that do arrive."""
Severity = Literal["low", "medium", "high"]

# Stored verdicts hold places in STATUSES and UNCHECKED: add to the end only.
STATUSES: tuple[Status, ...] = ("unchecked", "ok", "suspect", "faulty", "silent", "maintenance")
UNCHECKED = {
    "": "",
    "unknown": "The sensor had not reported yet.",
    "no_reading": "No reading arrived for this hour.",
    "outage": "Nothing arrived for this hour, as from many other stations: an outage, not the sensor.",
    "no_position": "The station has no position, so it was not compared with neighbours; "
    "the range and stuck checks found nothing.",
    "isolated": "Too few neighbours reported this variable to compare with; "
    "the range and stuck checks found nothing.",
    "doubtful": "This reading failed a check, but it takes more than one to raise an alert.",
    "calm": "There was too little wind to turn the vane.",
    "not_fitted": "Not fitted: the station has only ever sent a placeholder for this sensor.",
    "too_wide": "It follows its neighbours so loosely that only a gross error would show.",
}
WHY = {name: place for place, name in enumerate(UNCHECKED)}
PREDICTORS = ("regression", "classification", "hmm")
_CELLS_AT_ONCE = 500_000


@dataclass
class Verdicts:
    """Arrays of sensors by hours, in each variable's unit (a category is its place); NaN is none."""

    sensors: Sensors
    start: int
    status: NDArray[np.int8]
    """A place in `STATUSES`."""
    why: NDArray[np.int8]
    """For `unchecked`, a place in `UNCHECKED`. Hours marked `unknown` are not worth storing."""
    flagged: NDArray[np.int8]
    """A bit for each of `PREDICTORS` that objects to the reading."""
    observed: Floats
    expected: Floats
    """From other sensors only; `low` and `high` bound what a healthy sensor nearly always reads."""
    low: Floats
    high: Floats
    regression: Floats
    """The lagged regression's prediction, which also sees the sensor's own last hours."""
    observed_class: Floats
    classification: Floats
    hmm: Floats
    """The last three are classes: a temperature class, or a precipitation type's place."""

    @classmethod
    def joined(cls, sensors: Sensors, start: int, hours: int, parts: Sequence["Verdicts"] = ()) -> "Verdicts":
        """What the parts say of these sensors and hours; the rest is `unknown`."""
        if len(parts) == 1 and parts[0].sensors is sensors and parts[0].hours == range(start, start + hours):
            return parts[0]
        shape = (len(sensors), hours)
        numbers = (np.full(shape, np.nan, np.float32) for _ in fields(cls)[5:])
        whole = cls(
            sensors,
            start,
            np.zeros(shape, np.int8),
            np.full(shape, WHY["unknown"], np.int8),
            np.zeros(shape, np.int8),
            *numbers,
        )
        for part in parts:
            whole.paste(part)
        return whole

    @property
    def hours(self) -> range:
        return range(self.start, self.start + self.status.shape[1])

    def part(self, ids: Iterable[str], hours: range) -> "Verdicts":
        return Verdicts.joined(self.sensors.among(ids), hours.start, len(hours), [self])

    def paste(self, other: "Verdicts") -> None:
        """Take over the sensors and hours that both have."""
        rows, first = other.sensors.rows(self.sensors.ids), max(self.start, other.start)
        stop = max(min(self.hours.stop, other.hours.stop), first)
        ours = rows >= 0, slice(first - self.start, stop - self.start)
        theirs = rows[rows >= 0], slice(first - other.start, stop - other.start)
        for item in fields(self)[2:]:
            getattr(self, item.name)[ours] = getattr(other, item.name)[theirs]


class VerdictSource(Protocol):
    """Verdicts that may be too many to hold at once."""

    @property
    def sensors(self) -> Sensors: ...

    @property
    def hours(self) -> range: ...

    def part(self, ids: Iterable[str], hours: range) -> Verdicts:
        """Of those of the sensors that it has."""


def by_sensor(verdicts: VerdictSource) -> Iterator[Verdicts]:
    """All hours of some sensors at a time, in order of id. There is a part, if only an empty one."""
    ids, step = sorted(verdicts.sensors.ids), max(_CELLS_AT_ONCE // len(verdicts.hours), 1)
    for first in range(0, max(len(ids), 1), step):
        yield verdicts.part(ids[first : first + step], verdicts.hours)


def last_hour(verdicts: VerdictSource) -> Verdicts:
    return verdicts.part(verdicts.sensors.ids, verdicts.hours[-1:])


@dataclass
class Alert:
    """One fault of one sensor. Times are grid hours; `sensor` and `raised_at` identify it."""

    sensor: str
    cause: str
    """A name in `checks.table.CAUSES`, which gives the sentence."""
    kind: Kind
    started_at: int
    raised_at: int
    confirmed_at: int | None = None
    cleared_at: int | None = None
    size: float | None = None
    """In the sensor's unit; a ratio for `gain`, and hours for `clock`."""
    severity: Severity = "low"
    neighbours: int = 0
    detail: str = ""
    """The device's own words, for `device_error`."""
    outage: str | None = None
    """Shared by the alerts of stations that went dark together."""
    rate: float | None = None
    """How fast a slow drift has grown, in the sensor's unit per 30 days."""
    withdrawn: bool = False
    """It was no fault: a corrected record, or late or corrected readings, took its evidence away."""
    at_least: bool = False
    """The fault was there from the first hour in view, so it may be older than `started_at`."""

    @property
    def about_readings(self) -> bool:
        return self.kind not in KINDS_BESIDE_READINGS

    @property
    def status(self) -> Literal["suspect", "silent", "faulty"]:
        """What it makes of its sensor while it is open."""
        return "silent" if self.kind in SILENT_KINDS else "suspect" if self.confirmed_at is None else "faulty"

    @property
    def station(self) -> str:
        return split_id(self.sensor)[0]

    @property
    def column(self) -> str:
        return split_id(self.sensor)[1]


ACCEPTING = ("dismissed", "verified")
RENEWING = ("replaced", "moved")
"""The actions that call a finding normal, and those after which that no longer holds."""
LASTING = ("maintenance", "retired")
"""The actions that hold from their start up to their stop. The others act once."""


@dataclass(frozen=True)
class OperatorAction:
    """An operator's word about a sensor. The engine obeys it at its hour, so a replay agrees.

    - `maintenance`: from `start` up to `stop` nothing is raised, and nothing is learned.
    - `replaced`: at `start` the open alert clears, and the new sensor is held to the site's healthy past.
    - `moved`: the same, but the past is another site's, so all that was learned starts afresh.
    - `resolved`: at `start` the open alert clears; only later readings can raise another.
    - `dismissed`: at `start` the open alert clears, and the same finding does not raise another.
    - `verified`: a field check passed. As `dismissed`, and the level that the sensor reads counts as right.
    - `retired`: from `start` up to `stop` the sensor is neither scored nor missed.
    """

    action: Literal["maintenance", "replaced", "moved", "resolved", "dismissed", "verified", "retired"]
    station: str
    column: str | None
    """None for every sensor of the station."""
    start: int
    stop: int | None = None

    def rows(self, sensors: Sensors) -> Rows:
        if self.column is None:
            return sensors.at_station(self.station)
        found = sensors.rows([sensor_id(self.station, self.column)])
        return found[found >= 0]
