"""Layers from a CSV table, with a row per layer of each profile."""

import re
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from rwis.errors import InputError, RwisError
from rwis.snow.grains import CODES
from rwis.snow.layers import Layer, Layering
from rwis.snow.profile import profile_name
from rwis.sources import limits
from rwis.sources.columns.cells.numbers import Numbers
from rwis.sources.columns.cells.texts import MISSING, distinct
from rwis.sources.files.delimited import DelimitedFile
from rwis.sources.files.table import join_chunks
from rwis.sources.mapping import Rule, Shape

REQUIRED = ("profile", "top_mm", "bottom_mm")
TEXTS = ("profile", "pit", "grain")
DISTANCES = ("top_mm", "bottom_mm", "surface_mm")
MAX_BYTES = 20 * limits.MIB
MAX_ROWS = 200_000
_MAPPING_ADVICE = re.compile(r"(, or name|; put|; if it is) .*mapping file.*")
"""Readings may come with a mapping file, and layers do not."""


def read_layer_table(path: Path) -> dict[str, Layering]:
    """By profile name. Any bad row refuses the file, since a layer left out would go unnoticed."""
    try:
        rows = _rows(path)
        _check(rows)
        return {str(name): _layering(part) for name, part in rows.groupby("profile")}
    except RwisError as error:
        raise type(error)(f"{path}: {_MAPPING_ADVICE.sub('', str(error))}") from None


def _rows(path: Path) -> pd.DataFrame:
    """TEXTS and DISTANCES, indexed by line."""
    limits.within(path.stat().st_size, MAX_BYTES, "bytes in a layers table")
    shape = Shape(columns=dict.fromkeys([*TEXTS, *DISTANCES], Rule(to="ignore")))
    table = DelimitedFile(lambda: path.open("rb"), shape).table
    header = ["_".join(re.findall(r"[a-z0-9]+", name.lower())) for name in table.header]
    if lacking := [name for name in REQUIRED if name not in header]:
        raise InputError(f"a layers table needs the columns {', '.join(REQUIRED)}; this has no {lacking[0]}")
    places = {name: header.index(name) for name in (*TEXTS, *DISTANCES) if name in header}
    if twice := [name for name in places if header.count(name) > 1]:
        raise InputError(f"two columns are named {twice[0]}")

    chunks = []
    for chunk in table.chunks(places.values()):
        if chunk.skipped:
            raise InputError(str(chunk.skipped.first()[0]))
        chunks.append(chunk)
        limits.within(sum(map(len, chunks)), MAX_ROWS, "layers")
    if not chunks:
        raise InputError("the table has no layers")
    whole, numbers = join_chunks(chunks), Numbers(None, table.delimiter)
    numbers.learn(whole.cells[places[name]] for name in DISTANCES if name in places)

    rows = pd.DataFrame({"pit": "", "grain": "", "surface_mm": np.nan}, index=whole.lines)
    for name, place in places.items():
        if name in TEXTS:
            texts, codes = distinct(whole.cells[place])
            rows[name] = np.array(texts, object)[codes]
        else:
            rows[name], bad = numbers.read(whole.cells[place], whole.lines)
            if bad.any():
                at = int(bad.argmax())
                raise InputError(
                    f"line {whole.lines[at]}: {name} {whole.cells[place][at].as_py()!r} is not a number"
                )
    rows["profile"] = rows["profile"].map(profile_name)
    rows["grain"] = rows["grain"].mask(rows["grain"].str.lower().isin(MISSING), "")
    return rows[(rows["profile"] != "") | rows[list(DISTANCES)].notna().any(axis=1)]


def _check(rows: pd.DataFrame) -> None:
    faults = {
        "names no profile": rows["profile"] == "",
        "needs both top_mm and bottom_mm": rows[["top_mm", "bottom_mm"]].isna().any(axis=1),
        "has a negative distance": (rows[list(DISTANCES)] < 0).any(axis=1),
        "has its bottom above its top; distances grow downwards": rows["bottom_mm"] < rows["top_mm"],
        "has the grain {grain!r}, which is not a code such as PP, RG or FCxr": ~rows["grain"]
        .str.lower()
        .isin(["", *CODES]),
    }
    for fault, wrong in faults.items():
        if wrong.any():
            raise InputError(f"line {wrong.idxmax()} " + fault.format(grain=rows["grain"][wrong].iloc[0]))


def _layering(rows: pd.DataFrame) -> Layering:
    pits, surfaces = set(rows["pit"]) - {""}, set(rows["surface_mm"].dropna())
    if len(pits) > 1 or len(surfaces) > 1:
        raise InputError(
            f"profile {rows['profile'].iloc[0]} has more than one {'pit' if len(pits) > 1 else 'surface_mm'}"
        )
    layers = sorted(
        (top, bottom, line, CODES.get(grain.lower(), ""))
        for line, top, bottom, grain in rows[["top_mm", "bottom_mm", "grain"]].itertuples(name=None)
    )
    for (_, bottom, upper, _), (top, _, lower, _) in pairwise(layers):
        if round(bottom - top, 6) > 0:
            raise InputError(f"the layers on lines {upper} and {lower} overlap")
    return Layering(
        [Layer(top, bottom, grain) for top, bottom, _, grain in layers],
        surface_mm=next(iter(surfaces), None),
        pit=next(iter(pits), ""),
    )
