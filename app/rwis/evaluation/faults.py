"""Known faults, seeded into readings so that detection can be measured.

A shape turns what a sensor truly read during the fault into what it reports. A fault's `size` is
in multiples of the variable's tolerance; shapes that have no magnitude ignore it.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rwis.detection.verdicts import Kind
from rwis.evaluation.simulation_weather import lagging
from rwis.weather.grid import Grid, possible
from rwis.weather.humidity import dew_point_of, relative_humidity
from rwis.weather.sensors import Floats, Sensors, sensor_id, split_id
from rwis.weather.variables import VARIABLES, Variable


@dataclass(frozen=True)
class Fault:
    sensor: str
    shape: str
    """A name in `SHAPES`."""
    start: int
    stop: int
    """The first healthy hour after it; for a fault that is still open, the end of the readings."""
    size: float = 3.0

    @property
    def kind(self) -> Kind:
        return SHAPES[self.shape].kind


@dataclass(frozen=True)
class Span:
    """What a shape has to work with."""

    true: Floats
    """The fault's hours, with gaps filled from the reading before."""
    before: Floats
    """The day before them."""
    variable: Variable
    size: float
    rng: np.random.Generator

    @property
    def error(self) -> float:
        return self.size * self.variable.tolerance

    @property
    def progress(self) -> NDArray[np.float64]:
        return np.arange(1, len(self.true) + 1) / len(self.true)

    def spells(self, share: float, hours: int) -> NDArray[np.bool_]:
        """True in `share` of the hours, in blocks, the first among them."""
        blocks = self.rng.random(len(self.true) // hours + 1) < share
        blocks[0] = True
        return blocks.repeat(hours)[: len(self.true)]

    def always(self, value: float | str) -> NDArray[np.float64]:
        return np.full(
            len(self.true), self.variable.classes.index(value) if isinstance(value, str) else value
        )


@dataclass(frozen=True)
class Shape:
    kind: Kind
    variables: tuple[str, ...]
    reports: Callable[[Span], NDArray[Any]]
    in_range: bool = True


def _late(span: Span) -> Floats:
    hours = int(np.clip(round(abs(span.size)) + 1, 2, len(span.before)))
    return np.concatenate([span.before[-hours:], span.true])[: len(span.true)]


def _wander(span: Span) -> NDArray[np.float64]:
    walk = np.cumsum(span.rng.normal(size=len(span.true)))
    return np.asarray(span.true + span.error * walk / np.sqrt(np.mean(walk**2)))


def _ages(span: Span) -> NDArray[np.float64]:
    """An error that grows to its size by uneven steps, about one in three days: a gamma process."""
    wear = np.cumsum(span.rng.gamma(1 / 72, size=len(span.true)))
    return np.asarray(span.true + span.error * wear / wear[-1])


def _overheats(span: Span) -> NDArray[np.float64]:
    """A broken radiation shield: too warm whenever the day is warmer than its mean."""
    warmth = np.maximum(span.true - lagging(span.true, 24), 0)
    return np.asarray(span.true + 2 * abs(span.error) * warmth / max(warmth.max(), 0.1))


def _snow_as_rain(span: Span) -> NDArray[np.float64]:
    frozen = [span.variable.classes.index(name) for name in ("snow", "mixed", "frozen")]
    return np.where(np.isin(span.true, frozen), span.always("rain"), span.true)


def _instead(value: float | str, share: float, hours: int) -> Callable[[Span], NDArray[Any]]:
    return lambda s: np.where(s.spells(share, hours), s.always(value), s.true)


SCALE_STEP = 1.25
"""What one tolerance multiplies a wind by."""
_TEMPERATURES = ("air_temp", "dew_point", "road_temp")
_LIVELY = (*_TEMPERATURES, "humidity", "pressure")
_LEVELS = (*_LIVELY, "subsurface_temp")
_PROBE = ("air_temp", "humidity", "dew_point")
_WINDS = ("wind_speed", "wind_gust")
SHAPES = {
    "step": Shape("offset", _LEVELS, lambda s: s.true + s.error),
    "loose_contact": Shape("offset", _LEVELS, lambda s: s.true + 1.5 * s.error * s.spells(0.5, 5)),
    "overheats": Shape("offset", ("air_temp",), _overheats),
    "creep": Shape("drift", _LEVELS, lambda s: s.true + 1.5 * s.error * s.progress**2),
    "ages": Shape("drift", _LEVELS, _ages),
    "wander": Shape("drift", _LEVELS, _wander),
    "stretched": Shape("gain", _TEMPERATURES, lambda s: s.true + 0.2 * s.size * (s.true - s.before.mean())),
    "sluggish": Shape("clock", _TEMPERATURES, lambda s: lagging(s.true, 3 * abs(s.size))),
    "late": Shape("clock", _LIVELY, _late),
    "frozen": Shape(
        "stuck", (*_LEVELS, *_WINDS, "wind_dir", "surface_state", "grip"), lambda s: s.always(s.true[0])
    ),
    "flicker": Shape(
        "stuck", _LIVELY, lambda s: s.true[0] + s.variable.resolution * s.rng.integers(-1, 2, len(s.true))
    ),
    "hiss": Shape(
        "noise", (*_LEVELS, *_WINDS), lambda s: s.true + 0.4 * s.error * s.rng.standard_t(4, len(s.true))
    ),
    "dropouts": Shape("spikes", _LEVELS, lambda s: s.true - 3 * abs(s.error) * s.spells(0.08, 1)),
    "wrong_scale": Shape("gain", _WINDS, lambda s: s.true * SCALE_STEP**s.size),
    "worn_bearing": Shape("gain", _WINDS, lambda s: s.true - 0.6 * abs(s.error)),
    "turned": Shape("offset", ("wind_dir",), lambda s: s.true + s.error),
    "spinning": Shape("noise", ("wind_dir",), lambda s: s.rng.uniform(0, 360, len(s.true))),
    "sentinel": Shape("out_of_range", (*_LEVELS, *_WINDS), _instead(6553.5, 0.6, 3), in_range=False),
    "silence": Shape("silent", tuple(VARIABLES), lambda s: s.always(np.nan)),
    "never_reports": Shape("stuck", ("precip_type", "precip_rate", "freeze_point"), lambda s: s.always(0)),
    "always_rain": Shape("stuck", ("precip_type",), lambda s: s.always("rain")),
    "phantom_showers": Shape("noise", ("precip_type",), _instead("unidentified", 0.5, 2)),
    "snow_as_rain": Shape("inconsistent", ("precip_type",), _snow_as_rain),
    "always_dripping": Shape("stuck", ("precip_rate",), lambda s: s.true + abs(s.error) / 3),
    "stuck_low": Shape("stuck", ("visibility",), lambda s: s.always(s.rng.uniform(1, 400))),
    "dirty_lens": Shape(
        "offset", ("visibility",), lambda s: 1 / (1 / np.maximum(s.true, 1) + abs(s.size) / 5e3)
    ),
    "never_drops": Shape(
        "stuck", ("visibility", "grip"), lambda s: s.always(max(s.before.max(), s.true.max()))
    ),
    "always_dry": Shape("stuck", ("surface_state",), lambda s: s.always("dry")),
    "always_wet": Shape("stuck", ("surface_state",), lambda s: s.always("wet")),
    "phantom_ice": Shape("inconsistent", ("surface_state",), _instead("ice", 0.7, 6)),
    "reads_low": Shape("offset", ("grip", "freeze_point"), lambda s: s.true - abs(s.error)),
}


def rounded(values: NDArray[Any], variable: Variable) -> NDArray[Any]:
    """Values at the resolution that instruments report."""
    return np.round(values, round(-np.log10(variable.resolution)))


def seed_faults(grid: Grid, faults: Iterable[Fault], seed: int = 0) -> Grid:
    """A copy of the grid with the faults in it. An hour without a reading stays without one."""
    rng = np.random.default_rng(seed)
    seeded = replace(grid, values=grid.values.copy(), impossible=dict(grid.impossible))
    for fault in faults:
        row = grid.sensors.ids.index(fault.sensor)
        shape, variable, series = SHAPES[fault.shape], grid.sensors.variables[row], seeded.values[row]
        first, last = fault.start - grid.start, fault.stop - grid.start
        seen = np.flatnonzero(~np.isnan(series))
        filled = series[seen[np.maximum(np.searchsorted(seen, np.arange(first - 24, last), "right") - 1, 0)]]
        reported = shape.reports(Span(filled[24:], filled[:24], variable, fault.size, rng))
        if variable.method == "angle":
            reported = reported % 360
        elif shape.in_range and not variable.classes:
            reported = np.clip(reported, variable.low, variable.high)
        series[first:last] = np.where(np.isnan(series[first:last]), np.nan, rounded(reported, variable))
        if not shape.in_range:
            for hour in first + np.flatnonzero(series[first:last] > variable.high):
                seeded.impossible[fault.sensor, grid.start + int(hour)] = float(series[hour])
    return seeded


def with_gust(fault: Fault, sensors: Sensors) -> list[Fault]:
    """One anemometer gives both the mean and the gust."""
    station, column = split_id(fault.sensor)
    gust = sensor_id(station, column.replace("wind_speed", "wind_gust"))
    return [fault, replace(fault, sensor=gust)] if gust != fault.sensor and gust in sensors.ids else [fault]


def follow_probe(true: Grid, seeded: Grid, fault: Fault) -> None:
    """Spread a seeded fault of a probe to the readings that its station computes from the broken element.

    A bad thermometer moves the dew point and leaves the humidity; a bad humidity element moves both; and a
    probe that the sun heats reads dry, with the dew point right.
    """
    station, column = split_id(fault.sensor)
    name = true.sensors.variables[true.sensors.ids.index(fault.sensor)].name
    if name not in _PROBE:
        return
    ids = [sensor_id(station, other + column.removeprefix(name)) for other in _PROBE]
    probe, hours = Sensors(ids), slice(fault.start - true.start, fault.stop - true.start)
    air, humidity, dew = possible(true.of(probe)[:, hours], probe)
    new_air, new_humidity, new_dew = possible(seeded.of(probe)[:, hours], probe)
    moisture = np.where(np.isnan(humidity), relative_humidity(air, dew), humidity)
    if name == "dew_point" or fault.shape == "overheats":
        other, shift = "humidity", relative_humidity(new_air, new_dew) - relative_humidity(air, dew)
    else:
        sensed = new_humidity if name == "humidity" else moisture
        other, shift = "dew_point", dew_point_of(new_air, sensed) - dew_point_of(air, moisture)
    variable, row = VARIABLES[other], true.sensors.rows(ids)[_PROBE.index(other)]
    if row >= 0:
        moved = np.clip(true.values[row, hours] + np.nan_to_num(shift), variable.low, variable.ceiling)
        seeded.values[row, hours] = rounded(moved, variable)
