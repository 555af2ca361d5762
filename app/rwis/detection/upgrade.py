"""States and model versions as release 0.1 stored them, under today's names."""

import zlib

import numpy as np

from rwis.predictors.bundle import Bundle

_CHECKS = ["device", "range", "stuck", "patterns", "events", "gross", "consistency", "silence"]
_CAUSES = """offset turned drift gain swing noise spikes late early erratic stuck flat frozen_station
    impossible device_error dew_over_air gust_under_mean warm_ice twins_differ silent silent_station
    misses_precipitation phantom_precipitation snow_as_rain rain_as_snow misses_fog phantom_fog blinded
    misses_wet_road phantom_wet_road misses_ice phantom_ice misses_salt phantom_salt"""
_FIELDS = {
    "baseline.usual_miss": "baseline.usual_error",
    "baseline.sibling_sums": "baseline.colocated_sums",
    "baseline.sibling_weights": "baseline.colocated_weights",
    "baseline.carry": "baseline.autocorrelation",
    "window.unrest": "window.neighbour_error",
    "regularity": "primed.silence.regularity",
}
_UNCHANGED_HOURS = [3, 20, 37]
"""Columns of the events' memory that the stuck check's runs stand in for."""


def upgraded_state(bundle: Bundle) -> Bundle:
    if "checks" in bundle.facts:
        return bundle
    new = _renamed(bundle, {"runs": "stuck", "leanings": "patterns", "absence": "silence"})
    codes = np.array([zlib.crc32(name.encode()) for name in _CAUSES.split()])
    new.arrays["holds.dismissed_code"] = codes[new.arrays["holds.dismissed_cause"]]
    new.add(
        "events", Bundle(arrays={"slots": np.delete(new.arrays["notes.events"], _UNCHANGED_HOURS, axis=1)})
    )
    new.facts["checks"] = _CHECKS
    new.facts["alerts"] = [
        {name: value for name, value in alert.items() if name != "incident"} for alert in new.facts["alerts"]
    ]
    return new


def upgraded_model(bundle: Bundle) -> Bundle:
    if "learned" in bundle.facts:
        return bundle
    new = _renamed(bundle, {"judge": "patterns"})
    new.facts |= {"learned": [name for name in _CHECKS if name in new.facts], "primed": {"silence": {}}}
    return new


def _renamed(bundle: Bundle, parts: dict[str, str]) -> Bundle:
    arrays = {_FIELDS.get(key, key): array for key, array in bundle.arrays.items()}
    new = Bundle(dict(bundle.facts), arrays, dict(bundle.estimators))
    for old in parts.keys() & bundle.facts:
        new.add(parts[old], bundle.part(old))
    return new
