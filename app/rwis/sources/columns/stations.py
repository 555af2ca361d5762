"""A table's cells, turned into stations."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa

from rwis.errors import InputError
from rwis.sources import limits
from rwis.sources.batch import Batch, Spellings, Understood, no_readings, prefixed
from rwis.sources.columns.cells.numbers import Numbers, plain_number
from rwis.sources.columns.cells.texts import MISSING, by_text, free_text, left_out, plain_words, station_ids
from rwis.sources.columns.header import Header, OtherTableError, read_header
from rwis.sources.columns.names import measured, unit_in
from rwis.sources.columns.units import conversion, unit_name
from rwis.sources.columns.wrong_units import state_units
from rwis.sources.files.table import Cells, Chunk, Table, join_chunks
from rwis.sources.mapping import Shape
from rwis.weather.stations import NUMBER_COLUMNS, TEXT_COLUMNS

STATION_FACTS = ("name", "lat", "lon", "elevation", "kind", "district", "route", "milepost")
_RANGES = {"lat": (-90, 90), "lon": (-180, 360), "elevation": (-450, 6500), "milepost": (-1e5, 1e5)}
_KINDS = {"rwis": ("rwis", "ess", "road"), "awos": ("awos", "asos", "metar", "airport")}
_KIND_OF = {word: kind for kind, words in _KINDS.items() for word in words}
_ANGLE = re.compile(r"([NSEW]?) ?(-?[\d.,]+)(?:[°º ] ?(?:([\d.,]+)['′] ?(?:([\d.,]+)[\"″])?)?)? ?([NSEW]?)")


def table_stations(table: Table, shape: Shape, prefix: str | None) -> Batch:
    """A batch with the stations of a stations file, and no readings."""
    header = read_header(table, shape)
    if "station" not in header.places:
        raise OtherTableError(header.lacks("the station's id", "station", "stations.columns"))
    if "time" in header.places and any(map(measured, header.places)) and "lat" not in header.places:
        raise OtherTableError("this holds readings, not a list of stations")
    roles = {role: at for role, at in header.places.items() if role in ("station", *STATION_FACTS)}
    network = [place for place, name in enumerate(table.header) if name.lower() in ("network", "iem_network")]
    chunks = []
    for chunk in table.chunks([*roles.values(), *network]):
        chunks.append(chunk)
        limits.within(sum(map(len, chunks)), limits.STATIONS, "stations", "is this the stations file?")
    if not sum(map(len, chunks)):
        raise InputError("there are no stations under the header")
    chunk = join_chunks(chunks)
    cells = chunk.cells[roles["station"]]
    ids = station_ids(cells, Spellings())
    named = ids.to_pandas()
    nameless = (named.isna() | named.str.fullmatch(r"(?i)(grand )?totals?:?|sum|```.*")).to_numpy()
    filled = np.any([free_text(column).is_valid() for column in chunk.cells.values()], axis=0)
    chunk.skipped.extend(left_out(nameless & filled, cells, chunk.lines, "", "is not a station id"))
    chunk = chunk.filter(~nameless)
    stations = station_facts(header, chunk, ids.filter(~nameless), Numbers(shape.decimal, table.delimiter))
    if network:
        # IEM's station lists have no kind, but name its airport networks XX_ASOS.
        airports = free_text(chunk.cells[network[0]]).to_pandas().str.endswith("_ASOS")
        stations.loc[airports & stations["kind"].isna(), "kind"] = "awos"
    _check_places(header, stations, chunk)
    stations = stations.groupby("station", as_index=False).last()
    stations["station"] = prefixed(stations["station"], prefix)
    columns = {table.header[at]: role for role, at in roles.items()}
    unused = [name for name in table.header if name and name not in columns and not shape.rule(name)]
    notes = list(table.notes)
    if unplaced := int((stations["lat"].isna() | stations["lon"].isna()).sum()):
        notes.append(f"Stations with no position get only the checks that need no neighbour: {unplaced}.")
    return Batch(no_readings(), stations, chunk.skipped, Understood(table.format, columns, unused, notes))


def station_facts(header: Header, chunk: Chunk, ids: Cells, numbers: Numbers) -> pd.DataFrame:
    """A stations table, row for row, null where unknown. Bad cells go to the chunk's account."""
    facts = {"station": ids} | {role: pa.nulls(len(chunk), pa.large_string()) for role in TEXT_COLUMNS}
    facts |= {role: pa.nulls(len(chunk), pa.float64()) for role in NUMBER_COLUMNS}
    given = {role: chunk.cells[header.places[role]] for role in STATION_FACTS if role in header.places}
    numbers.learn(given[role] for role in NUMBER_COLUMNS if role in given)
    for role, cells in given.items():
        name, rule, shape = header.name(role), header.rules[role], header.shape
        if role in NUMBER_COLUMNS:
            degrees = _degrees if role in ("lat", "lon") else None
            values, bad = numbers.read(cells, chunk.lines, (*shape.missing, *rule.missing), degrees)
            if role == "elevation" and np.isfinite(values).any():
                unit = rule.unit or header.units[header.places[role]].strip("()[]") or unit_in(name, "m")
                unit = unit or shape.units.get("elevation") or ("m" if name == role else "")
                if not unit:
                    example = values[np.isfinite(values)][0]
                    raise InputError(f"no unit is stated for {name!r} ({example:g}); {state_units([role])}")
                values = np.round(values * conversion(unit_name(unit, "m"), "m")[0], 2)
            values = values * rule.scale
            bad |= (values < _RANGES[role][0]) | (values > _RANGES[role][1])
            facts[role] = pa.array(np.where((role == "lon") & (values > 180), values - 360, values), mask=bad)
            reason = "is not in degrees" if degrees else f"is not a possible {role}"
        elif role == "kind":
            facts[role] = by_text(cells, lambda text: _KIND_OF.get(plain_words(text)))
            bad = np.asarray(facts[role].is_null()) & np.asarray(free_text(cells, MISSING).is_valid())
            reason = "is neither rwis nor awos"
        else:
            facts[role] = free_text(cells)
            continue
        chunk.skipped.extend(left_out(bad, cells, chunk.lines, name, reason))
    stations: pd.DataFrame = pa.table(facts).to_pandas(use_threads=False)
    # 0, 0 is what a database holds for a site that was never surveyed.
    stations.loc[(stations["lat"] == 0) & (stations["lon"] == 0), ["lat", "lon"]] = np.nan
    return stations


def _check_places(header: Header, stations: pd.DataFrame, chunk: Chunk) -> None:
    for role in ("lat", "lon"):
        if role in header.places and chunk.skipped.counts[header.name(role)] > max(len(chunk) / 2, 1):
            raise InputError(
                f"most of {header.name(role)!r} is not a {role} in WGS 84 degrees; "
                "are latitude and longitude swapped, or in a map grid?"
            )
    spans = stations.groupby("station")[["lat", "lon"]]
    apart = (spans.max() - spans.min()).max(axis=1) > 0.005
    if apart.any():
        station = apart.idxmax()
        lines = " and ".join(map(str, chunk.lines[(stations["station"] == station).to_numpy()][:5]))
        raise InputError(f"lines {lines} put the station {station} at different places; keep one")


def _degrees(text: str) -> float | None:
    """93.57 W, or 41°45'36"N."""
    match = _ANGLE.fullmatch(text.upper()[:40])
    parts = [plain_number((part or "0").replace(",", ".")) for part in match.group(2, 3, 4)] if match else []
    if not match or None in parts:
        return None
    size = sum(abs(part or 0) / 60**power for power, part in enumerate(parts))
    return -size if match[2].startswith("-") or {match[1], match[5]} & {"S", "W"} else size
