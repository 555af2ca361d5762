"""Raw NTCIP 1204 objects: integers with a scale and a missing marker of their own, and enumerations."""

import re
from dataclasses import dataclass

from rwis.sources.columns.cells.numbers import plain_number
from rwis.sources.files.table import DEPTH, Record
from rwis.weather.variables import ERROR_SUFFIX


@dataclass(frozen=True)
class _Scaled:
    variable: str
    scale: float
    missing: int
    """Tested before scaling: 101 is no humidity, but a good temperature."""


_SCALED = {
    "essAirTemperature": _Scaled("air_temp", 0.1, 1001),
    "essDewpointTemp": _Scaled("dew_point", 0.1, 1001),
    "essSurfaceTemperature": _Scaled("road_temp", 0.1, 1001),
    "essSubSurfaceTemperature": _Scaled("subsurface_temp", 0.1, 1001),
    "essSurfaceFreezePoint": _Scaled("freeze_point", 0.1, 1001),
    "essRelativeHumidity": _Scaled("humidity", 1, 101),
    "essAvgWindSpeed": _Scaled("wind_speed", 0.1, 65535),
    "windSensorAvgSpeed": _Scaled("wind_speed", 0.1, 65535),
    "essMaxWindGustSpeed": _Scaled("wind_gust", 0.1, 65535),
    "windSensorGustSpeed": _Scaled("wind_gust", 0.1, 65535),
    "essAvgWindDirection": _Scaled("wind_dir", 1, 361),
    "windSensorAvgDirection": _Scaled("wind_dir", 1, 361),
    "essAtmosphericPressure": _Scaled("pressure", 0.1, 65535),
    "essPressureSensorAtmosphericPressure": _Scaled("pressure", 0.1, 65535),
    "essVisibility": _Scaled("visibility", 0.1, 1_000_001),
    "essPrecipRate": _Scaled("precip_rate", 0.36, 65535),
    "pavementSensorFrictionCoefficient": _Scaled("grip", 0.01, 101),
}
MARKERS = {one.variable: (one.missing, one.missing * one.scale) for one in _SCALED.values()}
"""Each variable's missing marker, raw and in the stored unit: exports pass both on."""
_NO_DEPTH_CM = 1001
# Each enumeration counts from 1. Its words are ones that the categories know.
_SURFACE = ["other", "error", "dry", "trace moisture", "wet", "chemically wet", "ice warning", "ice watch",
            "snow warning", "snow watch", "absorption", "dew", "frost",
            "absorption at dew point"]  # fmt: skip
_FALLING = ["other", "unknown", "none"] + [
    f"{degree} {kind}"
    for kind in ("unidentified", "snow", "rain", "frozen")
    for degree in ("slight", "moderate", "heavy")
]
_ENUMERATED = {
    "essSurfaceStatus": ("surface_state", _SURFACE),
    "essPrecipSituation": ("precip_type", _FALLING),
}
_SENSOR_ERRORS = {"essPavementSensorError": "road_temp", "essSubSurfaceSensorError": "subsurface_temp"}
_FAULTS: dict[float | None, str] = {3: "no response", 4: "cut cable", 5: "short circuit", 6: "dirty lens"}
"""1 is other, which many healthy devices send, and 2 is none."""
_MOST_SENSORS = 99
_OBJECT = re.compile(r"(ess|windSensor|pavementSensor)[A-Z]")


def is_raw(record: Record) -> bool:
    return any(map(_OBJECT.match, record))


def decode(record: Record) -> Record:
    """In our names and units. What is no number stays as it came, to be counted as a bad cell."""
    decoded: Record = {}
    for key, value in record.items():
        if key.endswith("Table") and isinstance(value, list):
            for place, row in enumerate(value[:_MOST_SENSORS], 1):
                if isinstance(row, dict):
                    index = next((cell for name, cell in row.items() if name.endswith("SensorIndex")), place)
                    for name, cell in row.items():
                        _put(decoded, name, str(index), cell)
        elif _OBJECT.match(key):
            name, _, index = key.partition(".")
            _put(decoded, name, index, value)
        else:
            decoded[key] = value
    return decoded


def _put(decoded: Record, name: str, index: str, value: object) -> None:
    suffix = "" if index in ("", "0", "1") else f"_{index}"
    number = plain_number(str(value).strip())
    if scaled := _SCALED.get(name):
        if number == scaled.missing:
            decoded.setdefault(scaled.variable + suffix, None)
        else:
            decoded[scaled.variable + suffix] = value if number is None else round(number * scaled.scale, 4)
    elif name in _ENUMERATED:
        variable, words = _ENUMERATED[name]
        decoded[variable + suffix] = (
            words[int(number) - 1] if number and number in range(1, len(words) + 1) else value
        )
    elif name == "essSubSurfaceSensorDepth" and number is not None and 0 <= number < _NO_DEPTH_CM:
        decoded.setdefault(DEPTH, {})["subsurface_temp" + suffix] = number / 100
    elif name in _SENSOR_ERRORS:
        decoded[_SENSOR_ERRORS[name] + suffix + ERROR_SUFFIX] = _FAULTS.get(number)
