"""Providers' files whose columns are known, so that they need no mapping."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import pandas as pd

from rwis.errors import InputError
from rwis.sources.columns.metar import airport_readings
from rwis.sources.mapping import Rule


@dataclass(frozen=True)
class Dialect:
    name: str
    columns: dict[str, str]
    """By lower-case name: what the column is, and after a space its unit."""
    zone: str | None
    kind: str | None = None
    finish: Callable[[pd.DataFrame, pd.DataFrame], pd.DataFrame] | None = None
    """Takes the readings and, row for row, the `extras` as text and any `elevation` in metres."""
    extras: dict[str, str] = field(default_factory=dict)
    codes: dict[str, str] = field(default_factory=dict)
    """For the state of the road."""
    date_order: str | None = None

    def rule(self, name: str) -> Rule | None:
        to, _, unit = self.columns.get(name.lower(), "").partition(" ")
        codes = self.codes if to.startswith("surface_state") else {}
        return Rule(to=to, unit=unit or None, codes=codes) if to else None


def _without_calm_direction(readings: pd.DataFrame, extras: pd.DataFrame) -> pd.DataFrame:
    """Direction 0 at speed 0 is the code for calm. Any other direction is where the vane rests."""
    if "wind_dir" in readings and "wind_speed" in readings:
        readings["wind_dir"] = readings["wind_dir"].mask(
            (readings["wind_dir"] == 0) & (readings["wind_speed"] == 0)
        )
    return readings


def _airport(readings: pd.DataFrame, extras: pd.DataFrame) -> pd.DataFrame:
    reports = extras.get("report")
    if reports is not None:
        clock = reports.str.extract(r"\b\d\d(\d\d)\d\dZ\b")[0].astype(float)
        if (clock.notna() & (clock != readings["time"].dt.hour)).sum() > clock.count() / 2:
            raise InputError(
                "the times differ from the UTC times in the METAR texts; give the zone that the download "
                "was asked for with --timezone"
            )
    elevation = extras["elevation"] if "elevation" in extras else pd.Series(index=readings.index, dtype=float)
    return airport_readings(readings, reports, extras.get("codes"), elevation)


def _synoptic(readings: pd.DataFrame, extras: pd.DataFrame) -> pd.DataFrame:
    """A visibility of -0.25 miles stands for less than a quarter."""
    for name in readings.columns[readings.columns.str.startswith("visibility")]:
        readings[name] = readings[name].mask(readings[name].between(-410, -400), -readings[name])
    return _without_calm_direction(readings, extras)


_IEM = {
    "station": "station",
    "tmpf": "air_temp °F",
    "dwpf": "dew_point °F",
    "relh": "humidity %",
    "drct": "wind_dir deg",
    "sknt": "wind_speed kt",
    "gust": "wind_gust kt",
    "vsby": "visibility mi",
}
_PAVEMENT = dict(enumerate(["", "_2", "_3", "_4"]))

IEM_RWIS = Dialect(
    "IEM RWIS download",
    # pcpn is left out: it is an accumulation whose period differs by provider.
    _IEM
    | {"obtime": "time", "latitude": "lat", "longitude": "lon", "subf": "subsurface_temp °F"}
    | {f"tfs{number}": f"road_temp{suffix} °F" for number, suffix in _PAVEMENT.items()}
    | {f"tfs{number}_text": f"surface_state{suffix}" for number, suffix in _PAVEMENT.items()},
    "UTC",
    finish=_without_calm_direction,
)
IEM_ASOS = Dialect(
    "IEM ASOS download",
    _IEM
    | {"valid": "time", "lat": "lat", "lon": "lon", "elevation": "elevation"}
    | {"tmpc": "air_temp °C", "dwpc": "dew_point °C", "sped": "wind_speed mph", "gust_mph": "wind_gust mph"}
    | {"alti": "pressure inHg", "p01i": "precip_rate in/h", "p01m": "precip_rate mm/h"},
    "UTC",
    "awos",
    _airport,
    {"metar": "report", "wxcodes": "codes"},
)
AVIATION_WEATHER = Dialect(
    "aviationweather.gov METAR",
    {
        "icaoid": "station",
        "obstime": "time",
        "name": "name",
        "lat": "lat",
        "lon": "lon",
        "elev": "elevation m",
    }
    | {"temp": "air_temp °C", "dewp": "dew_point °C", "visib": "visibility mi", "altim": "pressure hPa"}
    | {"wdir": "wind_dir deg", "wspd": "wind_speed kt", "wgst": "wind_gust kt", "precip": "precip_rate in/h"},
    "UTC",
    "awos",
    _airport,
    {"rawob": "report", "wxstring": "codes"},
)
SYNOPTIC_VARIABLES = {
    "air_temp": "air_temp", "dew_point_temperature": "dew_point", "relative_humidity": "humidity",
    "road_temp": "road_temp", "road_subsurface_tmp": "subsurface_temp", "road_freezing_temp": "freeze_point",
    "road_surface_condition": "surface_state", "wind_speed": "wind_speed", "wind_gust": "wind_gust",
    "wind_direction": "wind_dir", "pressure": "pressure", "visibility": "visibility",
}  # fmt: skip
_SYNOPTIC_ROAD = {
    "missing": (0, 27), "dry": (1, 11), "damp": (2, 3, 12, 24, 25), "wet": (4, 13, 23),
    "chemically_wet": (5, 14), "ice": (6, 15, 16), "frost": (7, 17), "snow": (8, 18, 19, 21, 22),
    "slush": (9,), "error": (26,),
}  # fmt: skip
SYNOPTIC = Dialect(
    "Synoptic time series",
    {"station_id": "station", "stid": "station", "date_time": "time"}
    # A set that ends in d is computed, and counts only where there is no measured one.
    | {
        f"{theirs}_set_{number}{computed}": ours + f"_{number}" * (number > 1)
        for computed in ("", "d")
        for theirs, ours in SYNOPTIC_VARIABLES.items()
        for number in range(1, 9)
    },
    None,
    finish=_synoptic,
    codes={str(code): state for state, codes in _SYNOPTIC_ROAD.items() for code in codes},
    date_order="mdy",
)

_NOT_ONLY_IEM = {"station", "obtime", "valid", "lat", "lon", "latitude", "longitude", "elevation", "gust"}


def dialect_of(header: Sequence[str]) -> Dialect | None:
    names = {name.lower() for name in header}
    if {"icaoid", "obstime"} <= names:
        return AVIATION_WEATHER
    if "date_time" in names and any("_set_" in name for name in names & SYNOPTIC.columns.keys()):
        return SYNOPTIC
    for dialect, time in ((IEM_RWIS, "obtime"), (IEM_ASOS, "valid")):
        if {"station", time} <= names and names & ({*dialect.columns, *dialect.extras} - _NOT_ONLY_IEM):
            return dialect
    return None
