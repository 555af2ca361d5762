"""How much an incident matters to those who keep the road open, and on what grounds."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from rwis.detection.alerts.incidents import Spell
from rwis.detection.verdicts import VerdictSource
from rwis.weather.grid import time_of
from rwis.weather.instruments import LOGGER, instrument_kind
from rwis.weather.sensors import Floats, Mask, sensor_id
from rwis.weather.variables import VARIABLES, Instrument, variable_of

Priority = Literal["urgent", "high", "medium", "low"]

RECENT_HOURS = 72
"""The weather that counts is that of an incident's last three days."""
NEAR_FREEZING = 3.0
"""°C. Below this a road may freeze by the next morning."""
_WRONG_SIDE_HOURS = 2
"""One such hour may be a front that reached the station before its neighbours."""
_SAMPLED_STATIONS = 10
_FROST_LATITUDE = 23.5
"""Degrees. Between the tropics the calendar says nothing about frost."""
_NORTHERN_WINTER, _SOUTHERN_WINTER = (11, 12, 1, 2, 3), (5, 6, 7, 8, 9)
_HIDES_ICE = ("misses_ice", "snow_as_rain")
_STAKES: dict[Instrument, tuple[int, str]] = {
    "pavement": (2, "Decisions to treat the road rest on this instrument."),
    "logger": (2, "Every reading of the station depends on it."),
    "probe": (1, "Frost forecasts rest on this instrument."),
    "weather": (1, "Snow and fog warnings rest on this instrument."),
    "anemometer": (1, "Wind warnings rest on this instrument."),
    "subsurface": (0, "It only refines the road forecast."),
    "barometer": (0, "Few decisions about the road rest on this instrument."),
    "vane": (0, "Few decisions about the road rest on this instrument."),
}
"""The points that each instrument starts with. Every further ground adds one, or takes one away."""
_FOR_WINTER = ("pavement", "logger", "probe", "weather", "subsurface")
_WRONG_SIDE_POINTS = 4
_LEAST_POINTS: dict[Priority, int] = {"urgent": 6, "high": 4, "medium": 2}


@dataclass(frozen=True)
class Exposure:
    """What the weather made of a fault in its last `RECENT_HOURS`."""

    near_freezing: bool = False
    wrong_side_hours: int = 0


@dataclass(frozen=True)
class Ranking:
    priority: Priority
    harm: int
    """Orders the incidents of one priority."""
    grounds: list[str]


def wrong_side_of_freezing(observed: Floats, expected: Floats) -> Mask:
    """Where a road reads thawed and should be frozen, or the reverse, by more than a healthy sensor errs."""
    apart = np.abs(observed - expected) >= VARIABLES["road_temp"].tolerance
    return np.asarray(apart & ((observed > 0) != (expected > 0)))


def weather_stations(spell: Spell) -> list[str]:
    """Those whose verdicts `exposure` reads. A few stand for a whole outage."""
    return spell.stations[:_SAMPLED_STATIONS]


def exposure(spell: Spell, source: VerdictSource) -> Exposure:
    weather = [
        sensor_id(station, column)
        for station in weather_stations(spell)
        for column in ("road_temp", "air_temp")
    ]
    accused = spell.standing if spell.subject.family == "readings" else ()
    hours = range(spell.last_hour + 1 - RECENT_HOURS, spell.last_hour + 1)
    verdicts = source.part([*weather, *(alert.sensor for alert in accused)], hours)
    rows = verdicts.sensors.rows(weather)
    observed, expected = (values[rows[rows >= 0]] for values in (verdicts.observed, verdicts.expected))
    # The reading itself may be the one that is wrong.
    cold = np.where(np.isnan(expected), observed, expected) <= NEAR_FREEZING

    wrong = 0
    for alert in accused:
        variable, row = variable_of(alert.column), verdicts.sensors.rows([alert.sensor])[0]
        if variable and variable.name == "road_temp" and row >= 0:
            faulty = slice(max(spell.started_at - hours.start, 0), None)
            sides = wrong_side_of_freezing(verdicts.observed[row, faulty], verdicts.expected[row, faulty])
            wrong = max(wrong, int(sides.sum()))
    return Exposure(bool(cold.any()), wrong)


def rank(spell: Spell, weather: Exposure, latitude: float | None) -> Ranking:
    """As of the spell's last hour. `latitude` is that of its station, and tells the season."""
    instrument, family = instrument_kind(spell.subject.instrument), spell.subject.family
    wintry = instrument in _FOR_WINTER and family not in ("record", "site")
    wrong_side = weather.wrong_side_hours >= _WRONG_SIDE_HOURS
    dead = family == "silence" and spell.kind == "silent" and instrument == LOGGER
    stake = {
        "record": (2, "The station is compared with the wrong neighbours or height until it is corrected."),
        "outage": (3, "Many stations are affected."),
        "site": (2, "A person saw it on site."),
    }.get(family, _STAKES[instrument])
    possible = (
        (
            wrong_side,
            _WRONG_SIDE_POINTS,
            f"The road temperature was on the wrong side of freezing in {weather.wrong_side_hours} "
            f"of the last {RECENT_HOURS} hours.",
        ),
        (any(alert.cause in _HIDES_ICE for alert in spell.standing), 1, "It hides snow or ice."),
        (True, *stake),
        (wintry and weather.near_freezing, 1, "It has been near or below freezing there."),
        (wintry and _is_winter(spell.last_hour, latitude), 1, "It is winter."),
        (family == "readings" and spell.severity == "high", 1, "The readings are far off, or useless."),
        (dead, 1, "Nothing arrives from it."),
        (spell.kind == "intermittent", -1, "Some readings still arrive."),
        (spell.confirmed_at is None, -1, "It is not confirmed yet."),
    )
    total = sum(points for holds, points, _ in possible if holds)
    priority = next((name for name, least in _LEAST_POINTS.items() if total >= least), None) or "low"
    if priority == "urgent" and spell.confirmed_at is None:
        priority = "high"
    # At equal points, a wrong reading does more harm than a missing one: it is believed.
    harm = 2 * total + (family == "readings")
    return Ranking(priority, harm, [ground for holds, _, ground in possible if holds])


def _is_winter(hour: int, latitude: float | None) -> bool:
    if latitude is None or not abs(latitude) >= _FROST_LATITUDE:
        return False
    return time_of(hour).month in (_NORTHERN_WINTER if latitude > 0 else _SOUTHERN_WINTER)
