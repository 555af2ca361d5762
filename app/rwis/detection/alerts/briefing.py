"""An incident in a technician's words: what is broken, how, and what to check and bring."""

from datetime import UTC, tzinfo

from rwis.detection.alerts.incidents import Spell
from rwis.detection.alerts.sentences import explain, since
from rwis.detection.checks.table import CAUSES
from rwis.weather.grid import time_of
from rwis.weather.instruments import LOGGER, instrument_kind, instrument_label
from rwis.weather.units import UnitSystem
from rwis.weather.variables import column_label, variable_of

# What to check is looked up from the particular to the general: by element or instrument with the kind,
# then by the kind alone.
_PARTICULAR_CHECKS = {
    ("logger", "silent"): "Try to reach the logger from the office first. On site, check the power, the "
    "battery, the modem and the logger.",
    ("logger", "intermittent"): "See at which hours it drops out: at night points to the battery or the "
    "solar panel, at any hour to the modem, the antenna or the signal.",
    ("logger", "stuck"): "Restart the logger, from the office if you can, and check that it polls its "
    "sensors and that its clock runs.",
    ("logger", "clock"): "Set the logger's clock and time zone, from the office if you can, and check its "
    "time source and clock battery.",
    ("humidity", "stuck"): "Look for a wet or dirty filter cap, and for water in the probe. Replace the "
    "humidity element if it does not recover when dry.",
    ("humidity", "level"): "Compare with a reference hygrometer. Change the filter cap, and replace the "
    "humidity element if it still differs: road salt ages it.",
    ("probe", "level"): "Compare with a reference thermometer in the shade. Check the radiation shield, the "
    "connector and the offset set in the logger.",
    ("pavement", "level"): "Compare with a contact thermometer on the road beside it. Check that the sensor "
    "is clean, flush with the surface and well sealed.",
    ("pavement", "lag"): "See whether it has been paved or sealed over, has sunk, or lies under debris.",
    ("anemometer", "level"): "Spin the cups and feel for worn bearings. Look for a lost or bent cup, and for "
    "anything new that shelters the mast.",
    ("anemometer", "stuck"): "Look for ice, and for seized bearings or lost cups. Then check the cable.",
    ("vane", "level"): "Check the vane's north mark with a compass, and that the mast has not turned.",
    ("vane", "stuck"): "Look for ice, a seized bearing or a lost tail. Then check the cable.",
    ("barometer", "level"): "Compare with a reference barometer. Check that the vent is open and dry, and "
    "the height set in the logger.",
    ("weather", "level"): "Clean the lenses, and clear webs, snow and plants from the measuring path.",
    ("weather", "stuck"): "Clean the lenses or the funnel, and check the heating.",
}
_ALIKE = {"offset": "level", "drift": "level", "gain": "level", "clock": "lag", "sluggish": "lag"}
_CHECKS = {
    "silent": "Check the sensor's cable, connector and power, and its channel on the logger.",
    "intermittent": "Look for a loose or wet connector and a chafed cable, and check the sensor's power.",
    "stuck": "Look for ice, dirt or a seized part. Then check the cable, and that the logger's channel "
    "updates.",
    "level": "Clean the sensor and compare it with a reference. Check its mounting, and the offset and "
    "multiplier set in the logger.",
    "lag": "Look for anything that covers or clogs the sensor, and check the averaging set in the logger.",
    "noise": "Check the connectors for water and corrosion, and the cable's shield and ground.",
    "spikes": "Look for a loose connector or a damaged cable, and check the power supply.",
    "out_of_range": "Look for a broken or shorted cable. If the wiring is sound, replace the sensor.",
    "device_error": "Read the device's diagnostics, and look up its error in the maker's manual.",
    "radiation": "See whether the radiation shield is missing, broken or dirty, and whether its fan runs.",
}
_ANY_CHECK = "Clean the sensor, and compare it with a reference and with the conditions on site."
_TO_BRING = {
    "probe": "a reference thermometer and hygrometer, a filter cap and a spare probe",
    "pavement": "a contact thermometer, sealant and what it takes to close a lane",
    "subsurface": "a multimeter and a spare probe",
    "barometer": "a reference barometer",
    "anemometer": "climbing gear, bearings and a spare anemometer",
    "vane": "climbing gear, a compass and a spare vane",
    "weather": "a ladder, lens cleaner and the calibration kit",
    "logger": "a laptop, a multimeter, a charged battery and a spare modem",
}
_FOR_THE_DESK = {
    "outage": "Send no truck. Check the feed, the server that collects the readings, and the carrier.",
    "record": "Send no truck. Compare the station's position and height with a map, and correct its record.",
}
_HUMIDITY_ELEMENT = ("humidity", "dew_point")


def title(spell: Spell) -> str:
    """What is at fault, in lower case: "air temperature", "logger" or "outage of 12 stations"."""
    if spell.subject.family == "outage":
        return f"outage of {_counted(len(spell.stations), 'station')}"
    named = {"record": "station record", "site": "site"}.get(spell.subject.family)
    if spell.column and len({alert.column for alert in spell.standing}) == 1:
        return column_label(spell.column)
    return named or instrument_label(spell.subject.instrument)


def reason(spell: Spell, system: UnitSystem = "metric", zone: tzinfo = UTC) -> str:
    """The finding, and what people have reported beside it."""
    reports = [f"Reported: {alert.detail}" for alert in spell.standing if alert.kind == "reported"]
    return " ".join(reports if spell.kind == "reported" else [_finding(spell, system, zone), *reports])


def action(spell: Spell) -> str:
    if spell.subject.family in _FOR_THE_DESK:
        return _FOR_THE_DESK[spell.subject.family]
    if spell.subject.family == "site":
        return "Look at what was reported, and bring what the report calls for."
    instrument, kind = instrument_kind(spell.subject.instrument), spell.kind
    variable = variable_of(spell.column or "")
    element = "humidity" if variable and variable.name in _HUMIDITY_ELEMENT else instrument
    keys = [(what, how) for what in (element, instrument) for how in (kind, _ALIKE.get(kind, kind))]
    check = next(filter(None, map(_PARTICULAR_CHECKS.get, keys)), None)
    shield = "a radiation shield, " if kind == "radiation" else ""
    return (
        f"{check or _CHECKS.get(_ALIKE.get(kind, kind), _ANY_CHECK)} Bring {shield}{_TO_BRING[instrument]}."
    )


def _finding(spell: Spell, system: UnitSystem, zone: tzinfo) -> str:
    lead, onset = spell.lead, time_of(spell.started_at).astimezone(zone)
    at_least = any(one.at_least and one.started_at == spell.started_at for one in spell.standing)
    lasting = since(spell.started_at, at_least, zone)
    columns = list(dict.fromkeys(alert.column for alert in spell.standing if alert.kind != "reported"))
    if spell.subject.family == "outage":
        what = "nothing" if lead.cause == "outage" else f"no {_listed(columns, 'or')}"
        stations = _counted(len(spell.stations), "station")
        began = f"began {'by' if at_least else 'on'} {onset.day} {onset:%B} at {onset:%H:%M}"
        return f"{stations} sent {what} in an outage that {began}."
    if spell.subject.family == "record":
        return f"The station's weather {CAUSES[lead.cause].sentence.format(detail=lead.detail)}."
    if spell.subject.instrument != LOGGER:
        others = [column for column in columns if column != lead.column and spell.column]
        return explain(lead, system, zone) + (f" It also shows in the {_listed(others)}." if others else "")
    size, many = lead.size or 0.0, len(columns) > 1
    if spell.kind == "intermittent":
        return f"The station reports on and off, and has missed {100 * size:.0f} % of its hours, {lasting}."
    if spell.kind == "clock":
        side = "ahead of" if lead.cause == "early" else "behind"
        return f"The station's clock runs about {abs(size):.0f} h {side} those of its neighbours, {lasting}."
    if spell.kind == "silent":
        sensors = f"{len(columns)} sensors of the station have" if many else "The station has"
        return f"{sensors} sent nothing, {lasting}."
    sensors = f"{len(columns)} sensors of the station repeat" if many else "The station repeats"
    return f"{sensors} the same values, {lasting}."


def _listed(columns: list[str], joint: str = "and") -> str:
    *first, last = map(column_label, columns)
    return f"{', '.join(first)} {joint} {last}" if first else last


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
