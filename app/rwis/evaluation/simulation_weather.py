"""Simulated weather over a set of sites: plausible and self-consistent, but a model of no real place.

Weather systems are smooth random fields that drift eastwards. Sun, height and each site's shelter
turn them into what its instruments would read. Every array is sites by hours.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.signal import lfilter

from rwis.weather.humidity import relative_humidity
from rwis.weather.sensors import Floats, Mask
from rwis.weather.variables import VARIABLES

_WAVES = 40
_DRIFT_KM_PER_HOUR = np.array([32.0, 6.0])
_PRECIP = {name: place for place, name in enumerate(VARIABLES["precip_type"].classes)}
_SURFACE = {name: place for place, name in enumerate(VARIABLES["surface_state"].classes)}
_GRIP = np.array([0.82, 0.78, 0.68, 0.66, 0.5, 0.36, 0.48, 0.22], np.float32)


@dataclass(frozen=True)
class Sites:
    km: NDArray[np.float64]
    """East and north of the network's middle."""
    lat: Floats
    lon: Floats
    elevation: Floats
    hollow: Floats
    """0 on a ridge to 1 on a valley floor, where cold air pools and wind is weak."""
    ruggedness: float
    """1 on plains; mountains multiply what is local about the weather."""


class Chance:
    """The random ingredients of one simulation."""

    def __init__(self, rng: np.random.Generator, km: NDArray[np.float64], hours: int) -> None:
        self.rng, self.km, self.hours = rng, km, hours

    def field(self, reach_km: float, life_hours: float) -> Floats:
        """A drifting field of unit variance, alike over about `reach_km`."""
        waves = self.rng.normal(0, 1 / reach_km, (2, _WAVES))
        turn = np.exp(-1j * np.outer(_DRIFT_KM_PER_HOUR @ waves, np.arange(self.hours)))
        height = turn * (self._wander(_WAVES, life_hours) + 1j * self._wander(_WAVES, life_hours))
        phase = self.km @ waves
        across = np.hstack([np.cos(phase), -np.sin(phase)]) / np.sqrt(_WAVES)
        along: Floats = np.vstack([height.real, height.imag]).astype(np.float32)
        return np.asarray(across.astype(np.float32) @ along)

    def local(self, life_hours: float) -> Floats:
        """Noise of unit variance that no two sites share."""
        return self._wander(len(self.km), life_hours)

    def trait(self, low: float, high: float) -> Floats:
        """A lasting property of each site, as a column."""
        return self.rng.uniform(low, high, (len(self.km), 1)).astype(np.float32)

    def _wander(self, count: int, life_hours: float) -> Floats:
        kicks = self.rng.standard_normal((count, self.hours), np.float32)
        kicks[:, 1:] *= np.float32(np.sqrt(1 / np.tanh(0.5 / life_hours)))
        return lagging(kicks, life_hours)


def lagging(series: Floats, hours: float) -> Floats:
    """What a body with this time constant makes of the series, starting level with it."""
    keep = np.float32(np.exp(-1 / hours))
    return np.asarray(lfilter([1 - keep], [np.float32(1), -keep], series, zi=keep * series[..., :1])[0])


def weather(sites: Sites, start: int, hours: int, rng: np.random.Generator) -> dict[str, Floats]:
    """Unrounded values of every variable, and of a second pavement sensor."""
    chance = Chance(rng, sites.km, hours)
    clock = np.arange(start, start + hours)
    year = (2 * np.pi * (clock / 24 % 365.2425) / 365.2425).astype(np.float32)
    sun = _sun(sites, clock, year)
    height_km = sites.elevation / 1000

    low = lagging(chance.field(900, 90), 4)
    airmass = lagging(chance.field(800, 120), 2)
    front = np.tanh(4 * airmass)
    lift = 0.6 * low + 0.55 * chance.field(250, 24) + 0.3 * chance.field(60, 6) + 0.7 * (0.3 - front**2) + 0.3
    cloud = np.clip(0.55 + 0.5 * lift, 0, 1)
    rate = 1.6 * np.maximum(lift + 0.12 * sites.ruggedness * chance.local(1) - 0.9, 0) ** 1.3
    rate[rate < 0.05] = 0
    sunshine = sun * (1 - 0.8 * cloud**2)

    east, north = 1.5 + 3 * chance.field(700, 40), 3 * chance.field(700, 40) + 1.2 * front
    breeze = np.hypot(east, north) * (0.8 + 0.5 * sunshine)
    exposure = chance.trait(0.8, 1.2) * (1.1 - 0.4 * sites.hollow)
    wind = np.maximum(breeze * exposure * (1 + 0.13 * chance.local(2)) + 0.35 * chance.local(1), 0)
    veer = chance.trait(-8, 8) * sites.ruggedness + (7 + 25 / (1 + wind**2)) * chance.local(1)
    still_night = lagging((1 - cloud) * np.exp(-breeze / 4) * (sun < 0.1), 3)

    winter = np.cos(year - 0.33)
    climate = 10.5 - 14 * winter - 0.7 * np.clip(sites.lat - 45, -12, 12)
    aloft = climate + (2.2 + 0.6 * winter) * (airmass + 0.7 * front) + 0.5 * chance.field(70, 8)
    air = aloft - 6.5 * height_km + 11 * (lagging(sunshine, 3) - 0.3) + chance.trait(-0.3, 0.3)
    air -= still_night * (3 + 3.5 * sites.ruggedness * sites.hollow)
    air += (0.18 + 0.7 * still_night + 0.2 * sunshine) * sites.ruggedness**0.5 * chance.local(3)
    dryness = 1.2 + 4.5 * (1 - cloud) + 1.3 * chance.field(300, 30) + chance.trait(-0.3, 0.3)
    dew = aloft - 3.5 - dryness - 5.5 * height_km + 0.3 * chance.local(3)
    spread = np.maximum(air - dew, 0) * (1 - 0.8 * lagging(np.minimum(4 * rate, 1), 1))
    dew = air - spread

    road = lagging(air, 1.5) + 0.8 + 19 * chance.trait(0.8, 1.1) * lagging(sunshine, 1.5) - 2 * still_night
    road = 0.85 * road + 0.15 * lagging(road, 72) + chance.trait(-0.5, 0.5)
    road += (0.22 + 1.2 * sunshine) * chance.local(2)
    kind = _precip_type(rate, air - spread / 3, chance)
    surface, freeze_point = _pavement(rate, kind, road, dew, 0.02 + 0.012 * wind + 0.5 * sunshine)

    fog = np.clip(1 - spread / 0.25, 0, 1) * np.clip(1.3 - wind / 2.5, 0, 1)
    murk_per_km = 0.05 + 6 * fog**2 + rate**0.8 * np.where(kind == _PRECIP["snow"], 1.3, 0.15).astype("f4")
    sea_level = 1015 - 8 * low + 0.12 * chance.local(4) + chance.trait(-0.4, 0.4)
    return {
        "air_temp": air,
        "dew_point": dew,
        "humidity": relative_humidity(air, dew),
        "road_temp": road,
        "road_temp_2": road + chance.trait(-0.3, 0.3) + (0.12 + 0.7 * sunshine) * chance.local(2),
        "subsurface_temp": lagging(lagging(road, 10), 60) + chance.trait(0, 1.2),
        "wind_speed": wind,
        "wind_gust": wind * (1.35 + 0.12 * np.abs(chance.local(1))) + 0.3,
        "wind_dir": (np.degrees(np.arctan2(-east, -north)) + veer) % 360,
        "pressure": sea_level
        * np.exp(-sites.elevation / (29.27 * (lagging(aloft, 6) + 273 - 3.25 * height_km))),
        "visibility": 1000 / murk_per_km * np.exp(0.2 * chance.local(1)),
        "precip_rate": rate,
        "precip_type": kind,
        "surface_state": surface,
        "freeze_point": freeze_point,
        "grip": np.minimum(_GRIP[surface.astype(np.intp)] + 0.02 * chance.local(2) * (surface > 0), 0.82),
    }


def _sun(sites: Sites, clock: NDArray[np.int64], year: Floats) -> Floats:
    """The sine of the sun's height; 0 at night."""
    declination = -0.409 * np.cos(year + 0.17)
    angle = np.radians(15 * (clock % 24 - 12).astype(np.float32) + sites.lon)
    lat = np.radians(sites.lat)
    height: Floats = np.sin(lat) * np.sin(declination) + np.cos(lat) * np.cos(declination) * np.cos(angle)
    return np.maximum(height, 0)


def _precip_type(rate: Floats, wet_bulb: Floats, chance: Chance) -> Floats:
    felt = wet_bulb + 0.4 * chance.local(1)
    kind = np.select(
        [rate == 0, (rate < 0.08) & (felt > 0), felt < 0.2, felt < 1.1],
        [_PRECIP["none"], _PRECIP["unidentified"], _PRECIP["snow"], _PRECIP["mixed"]],
        _PRECIP["rain"],
    )
    return kind.astype(np.float32)


def _pavement(rate: Floats, kind: Floats, road: Floats, dew: Floats, drying: Floats) -> tuple[Floats, Floats]:
    """Surface state and freeze point, from the water, snow and salt that lie on the road."""
    water, snow, salt = np.zeros((3, len(rate)), np.float32)
    surface, freeze_point = np.empty((2, *rate.T.shape), np.float32)
    hourly = (np.ascontiguousarray(part.T) for part in (rate, kind == _PRECIP["snow"], road, dew, drying))
    for hour, (falling, snowing, warmth, dew_now, loss) in enumerate(zip(*hourly, strict=True)):
        # Crews salt a road that is wet or white and near freezing; rain and traffic carry it off.
        salt = salt * 0.97 / (1 + 0.3 * falling) + 0.9 * ((water + snow > 0.15) & (warmth < 0.5))
        freeze_point[hour] = freezes = -np.minimum(salt, 12)
        snow = 0.8 * snow + falling * snowing
        melt = np.minimum(snow, 0.25 * np.maximum(warmth - freezes, 0))
        snow -= melt
        water = np.clip(0.85 * water + falling * ~snowing + melt - loss + 0.05 * (dew_now > warmth), 0, 1.5)
        frozen: Mask = warmth < freezes
        states = {
            "slush": (snow > 0.1) & ~frozen,
            "snow": snow > 0.1,
            "ice": frozen & (water > 0.15),
            "frost": frozen & (dew_now > warmth),
            "chemically_wet": (water > 0.15) & (salt > 2),
            "wet": water > 0.15,
            "damp": water > 0,
        }
        surface[hour] = np.select(list(states.values()), [_SURFACE[name] for name in states])
    return surface.T, freeze_point.T
