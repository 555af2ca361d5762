"""Profiles joined to their layers, and measured."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from rwis.errors import InputError
from rwis.progress import Progress, quiet
from rwis.snow.boundaries import find_layers
from rwis.snow.caaml import read_caaml
from rwis.snow.features import layer_predictors
from rwis.snow.inversion import PROPERTIES, WINDOW_MM, invert
from rwis.snow.layer_table import read_layer_table
from rwis.snow.layers import Layer, Layering
from rwis.snow.markers import read_markers
from rwis.snow.options import Method
from rwis.snow.profile import Profile, find_profiles, read_profile
from rwis.snow.surface import air_offset, find_surface

TABLE = "layers.csv"
SURFACE_DOUBT_MM = 10
PIT_SUFFIXES = (".caaml", ".xml")
FACTS = ["profile", "pit", "boundaries", "top_mm", "bottom_mm", "surface_mm", "grain"]


@dataclass(frozen=True)
class Sounding:
    """A profile that is ready to measure."""

    profile: Profile
    """With the air offset removed."""
    surface_mm: float
    layers: list[Layer]
    found: bool
    """The boundaries come from the signal."""
    pit: str

    def table(self, method: Method) -> pd.DataFrame:
        """A row per layer: FACTS, then the predictors."""
        name, source = self.profile.name, "found" if self.found else "given"
        rows = [
            (name, self.pit, source, layer.top_mm, layer.bottom_mm, self.surface_mm, layer.grain)
            for layer in self.layers
        ]
        return pd.DataFrame(rows, columns=FACTS).join(layer_predictors(self.profile, self.layers, method))

    def windows(self, method: Method) -> pd.DataFrame:
        """A row per window in the snow: where its centre is, and the 13 properties."""
        found = invert(self.profile.force, self.profile.spacing_mm, method.floor_n)
        at = found.centre_mm
        place = pd.DataFrame(
            {"profile": self.profile.name, "distance_mm": at, "depth_mm": at - self.surface_mm}
        )
        inside = (at - WINDOW_MM / 2 >= self.surface_mm) & (at + WINDOW_MM / 2 <= self.layers[-1].bottom_mm)
        return place.join(pd.DataFrame(found.values, columns=list(PROPERTIES)))[inside]


def soundings(
    paths: list[Path], layers: Path | None = None, *, find: bool = False, progress: Progress = quiet
) -> Iterator[Sounding]:
    """Each profile in these files and folders, one at a time.

    Its layers come from the file `layers`, else its folder's layers.csv, else the markers or the pit
    that share its name, else (or with `find`) the signal.
    """
    files = find_profiles(paths)
    tables: dict[Path, dict[str, Layering]] = {}
    if layers:
        tables[layers] = _read_layers(layers, list(files))
        if not tables[layers].keys() & files.keys():
            raise InputError(f"{layers} has no layers for {', '.join(list(files)[:3])} or any profile given")
    for done, (name, file) in enumerate(files.items()):
        progress("Reading profiles", done / len(files))
        profile = read_profile(file)
        folders = [file.parent, *([file.parent.parent] if file.parent.name == "profiles" else [])]
        table = layers or next((folder / TABLE for folder in folders if (folder / TABLE).is_file()), None)
        if table and table not in tables:
            tables[table] = read_layer_table(table)
        layering = _completed(tables[table].get(name) if table else None, file.parent, name)
        yield sound(profile, replace(layering, layers=[]) if find else layering)


def sound(profile: Profile, layering: Layering) -> Sounding:
    """Find what the layering leaves out, and cut its layers to the snow that the tip went through."""
    surface = find_surface(profile) if layering.surface_mm is None else layering.surface_mm
    end = round(min(layering.ground_mm or profile.length_mm, profile.length_mm), 1)
    if end - surface < WINDOW_MM:
        raise InputError(
            f"{profile.name} has no snow between its surface at {surface:g} mm and its end at {end:g} mm"
        )
    placed = layering.placed(surface)
    if placed and 0 <= placed[0].top_mm < surface - SURFACE_DOUBT_MM:
        raise InputError(
            f"{profile.name}: its first layer starts at {placed[0].top_mm:g} mm, in the air above the surface"
            f" at {surface:g} mm. Count from the start of the rod's travel, or give the right surface_mm"
        )
    profile = replace(profile, force=profile.force - air_offset(profile, surface))
    layers = [
        replace(layer, top_mm=max(layer.top_mm, surface), bottom_mm=min(layer.bottom_mm, end))
        for layer in placed or find_layers(profile, surface, end)
        if layer.top_mm < end and layer.bottom_mm > surface
    ]
    if not layers:
        raise InputError(
            f"{profile.name}: none of its layers lies in the snow, from {surface:g} to {end:g} mm"
        )
    # Profiles of one day may share a pit's labels, so without a name they count as one pit.
    return Sounding(profile, surface, layers, not layering.layers, layering.pit or profile.day)


def _read_layers(path: Path, names: list[str]) -> dict[str, Layering]:
    if path.suffix.lower() in PIT_SUFFIXES:
        return dict.fromkeys(names, read_caaml(path))
    if path.suffix.lower() != ".ini":
        return read_layer_table(path)
    if len(names) > 1:
        raise InputError(f"{path} marks one profile, not {len(names)}: put each profile's .ini beside it")
    return {names[0]: read_markers(path)}


def _completed(given: Layering | None, folder: Path, name: str) -> Layering:
    """What is given, with its gaps filled from the files that share the profile's name."""
    if given and given.surface_mm is not None:
        return given
    markers = read_markers(ini) if (ini := folder / f"{name}.ini").is_file() else Layering()
    if not given and not markers.layers:
        pits = (folder / f"{name}{suffix}" for suffix in (".caaml", ".caaml.xml"))
        given = next((read_caaml(pit) for pit in pits if pit.is_file()), None)
    return replace(given, surface_mm=markers.surface_mm, ground_mm=markers.ground_mm) if given else markers
