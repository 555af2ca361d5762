"""Instruments: what a technician replaces, and which sensors each one carries.

An instrument's id is `<station>.<instrument>`, with `_2` as for sensors: `road_temp_2` and
`surface_state_2` are both read by `pavement_2`. Ids are split and joined like those of sensors.
"""

from typing import Final

from rwis.weather.sensors import sensor_id, split_id
from rwis.weather.variables import VARIABLES, Instrument, variable_of

LOGGER: Final = "logger"

INSTRUMENTS: dict[Instrument, str] = {
    "probe": "temperature and humidity probe",
    "pavement": "pavement sensor",
    "subsurface": "subsurface probe",
    "barometer": "barometer",
    "anemometer": "anemometer",
    "vane": "wind vane",
    "weather": "present weather sensor",
    LOGGER: "logger",
}
"""Each kind of instrument, as a person says it."""
_KINDS: dict[str, Instrument] = {kind: kind for kind in INSTRUMENTS}


def instrument_of(column: str) -> str:
    """The instrument that reads a column: "pavement_2" for `road_temp_2`."""
    variable = variable_of(column) or VARIABLES[column]
    return variable.instrument + column.removeprefix(variable.name)


def instrument_id(sensor: str) -> str:
    """The id of the instrument that carries a sensor: "A12.probe" for "A12.dew_point"."""
    station, column = split_id(sensor)
    return sensor_id(station, instrument_of(column))


def instrument_kind(instrument: str) -> Instrument:
    """`pavement_2` without its number. Raises `KeyError` for a name that is no instrument's."""
    return _KINDS[instrument.partition("_")[0]]


def instrument_columns(instrument: str) -> list[str]:
    """Every column that an instrument can have: `wind_speed_2` and `wind_gust_2` for `anemometer_2`."""
    kind = instrument_kind(instrument)
    return [v.name + instrument.removeprefix(kind) for v in VARIABLES.values() if v.instrument == kind]


def instrument_label(instrument: str) -> str:
    """`pavement_2` as a person says it: "pavement sensor 2"."""
    kind = instrument_kind(instrument)
    return INSTRUMENTS[kind] + instrument.removeprefix(kind).replace("_", " ")
