"""Layers from the .ini file of markers that sits beside a profile."""

import configparser
import math
from pathlib import Path

from rwis.errors import InputError, TooLargeError
from rwis.snow.grains import CODES
from rwis.snow.layers import Layer, Layering

MAX_BYTES = 100_000


def read_markers(path: Path) -> Layering:
    """A marker is the bottom of a layer, and a name such as `fcxr4` gives its grain.

    `surface`, `ground` and the `drift_` markers end no layer. Markers outside the snow are left out.
    """
    if path.stat().st_size > MAX_BYTES:
        raise TooLargeError(f"{path} is over {MAX_BYTES:,} bytes, the limit for a file of markers")
    parser = configparser.ConfigParser(interpolation=None, inline_comment_prefixes=("#", ";"))
    try:
        parser.read_string(path.read_text(encoding="utf-8-sig"), path.name)
    except (configparser.Error, UnicodeDecodeError) as error:
        raise InputError(f"{path} is not a UTF-8 .ini file: {error}") from None
    if not parser.has_section("markers"):
        raise InputError(f"{path} has no [markers] section")

    markers = {name: _distance(path, name, text) for name, text in parser["markers"].items()}
    surface, ground = markers.pop("surface", None), markers.pop("ground", None)
    if surface is not None and ground is not None and ground <= surface:
        raise InputError(f"{path}: the ground marker is not below the surface marker")
    bottoms = [(name, at) for name, at in markers.items() if not name.startswith("drift_")]
    layers, top = [], -math.inf if surface is None else surface
    for name, bottom in sorted(bottoms, key=lambda marker: marker[1]):
        if top < bottom <= (ground or math.inf):
            layers.append(Layer(top, bottom, CODES.get(name.rstrip("0123456789_"), "")))
            top = bottom
    return Layering(layers, surface, ground)


def _distance(path: Path, name: str, text: str) -> float:
    try:
        if 0 <= float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise InputError(f"{path}: marker {name} is {text!r}, not a distance in mm like 123.4")
