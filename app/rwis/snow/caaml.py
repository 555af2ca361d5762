"""Layers from a snow pit in CAAML, as niViz and SnowPilot export it."""

import math
from itertools import pairwise
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

from defusedxml.ElementTree import parse

from rwis.errors import InputError, TooLargeError
from rwis.snow.grains import CODES
from rwis.snow.layers import Layer, Layering

MAX_BYTES = 10_000_000
MILLIMETRES = {"mm": 1, "cm": 10, "m": 1000}


def read_caaml(path: Path) -> Layering:
    if path.stat().st_size > MAX_BYTES:
        raise TooLargeError(f"{path} is over {MAX_BYTES:,} bytes, the limit for a CAAML file")
    try:
        tree = parse(path)
    except (ParseError, ValueError, LookupError) as error:
        raise InputError(f"{path} is cut short or is not a CAAML file: {error}") from None

    found = [
        one
        for one in tree.iterfind(".//{*}SnowProfileMeasurements")
        if one.find("{*}stratProfile/{*}Layer") is not None
    ]
    if len(found) != 1:
        raise InputError(f"{path} must hold one CAAML snow profile with layers, and holds {len(found)}")
    if found[0].get("dir", "top down") != "top down":
        raise InputError(f"{path} is not measured top down: export it with depths from the surface")
    layers = []
    for number, element in enumerate(found[0].iterfind("{*}stratProfile/{*}Layer"), start=1):
        where = f"{path}, layer {number}"
        top, thickness = _length(element, "depthTop", where), _length(element, "thickness", where)
        grain = element.findtext("{*}grainFormPrimary", "").strip()
        if grain and grain.lower() not in CODES:
            raise InputError(f"{where}: {grain!r} is not a grain code such as PP, RG or FCxr")
        if thickness:
            layers.append(Layer(top, round(top + thickness, 6), CODES.get(grain.lower(), "")))
    layers.sort(key=lambda layer: layer.top_mm)
    for upper, lower in pairwise(layers):
        if lower.top_mm < upper.bottom_mm:
            raise InputError(f"{path}: two layers overlap at a depth of {lower.top_mm / 10:g} cm")
    return Layering(layers, from_surface=True)


def _length(layer: Element, name: str, where: str) -> float:
    element = layer.find("{*}" + name)
    try:
        if element is not None and 0 <= (value := float(element.text or "")) < math.inf:
            return round(value * MILLIMETRES[element.get("uom", "cm")], 6)
    except (ValueError, KeyError):
        pass
    raise InputError(f"{where} needs a {name} in mm, cm or m")
