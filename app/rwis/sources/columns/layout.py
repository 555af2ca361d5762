"""How a table holds readings: where the station and time are, and which sensor each value is from."""

import re
from collections.abc import Iterator

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rwis.errors import InputError
from rwis.sources import limits
from rwis.sources.batch import Spellings, Understood
from rwis.sources.columns.cells.dates import AMERICAN_ZONES, as_clocks
from rwis.sources.columns.cells.texts import distinct, spread, station_ids
from rwis.sources.columns.dialects import IEM_ASOS, SYNOPTIC, dialect_of
from rwis.sources.columns.header import OtherTableError, assign, read_header
from rwis.sources.columns.names import measured, read_name, says_utc
from rwis.sources.columns.sensor import Column, plan_column
from rwis.sources.columns.stations import STATION_FACTS, table_stations
from rwis.sources.files.table import Cells, Chunk, Table, record_table
from rwis.sources.mapping import Mapping, Shape

_TIME_PARTS = ("time", "date", "year", "month", "day", "minute")
_TOA5_DATA_LINE = 5
_FACTORY_NAME = re.compile(r"CR\d+X?e?(Series)?(_\d+)?|", re.IGNORECASE)
_AMERICA = -50
"""West of this longitude, CST is Chicago's and not China's."""
_STANDARD_TIME = re.compile(r"(?<![a-z])(([acehlmp]|ak)st|standard)(?![a-z])", re.IGNORECASE)


class Layout:
    def __init__(self, table: Table, mapping: Mapping) -> None:
        self.table, self.mapping = table, mapping
        self.dialect = dialect_of(table.header)
        self.header = header = read_header(table, mapping, self.dialect)
        self.station, self.spellings = mapping.station, Spellings()
        self.described = self._described()
        if table.above and table.above[0][:1] == ["TOA5"]:
            self._as_toa5()
        places = header.places
        if "station" not in places and "name" in places:
            places["station"] = places.pop("name")
        if "lat" not in places and not self.dialect:
            # Among readings alone, a column "Road" or "Height" is more likely something measured.
            for role in places.keys() & {"elevation", "district", "route", "milepost"}:
                if header.name(role).lower() != role and not mapping.rule(header.name(role)):
                    del places[role]
        if "time" not in places and "date" in places:
            places["time"] = places.pop("date")
        if "date" in places or not {"year", "month", "day"} <= places.keys():
            for role in ("year", "month", "day"):
                places.pop(role, None)
        if "time" not in places:
            raise OtherTableError(header.lacks("the time", "time"))

        self.long = "variable" in places and "value" in places
        self.columns: dict[int, Column] = {}
        """For a wide table, by place."""
        self.named: dict[tuple[str, str], Column | None] = {}
        """For a long table, by variable and unit as they have been met."""
        if not self.long:
            for to in filter(measured, places):
                name, unit = header.name(to), header.units[places[to]]
                self.columns[places[to]] = plan_column(name, header.rules[to], unit, mapping)
        extras = self.dialect.extras if self.dialect else {}
        self.extras = {extras[n]: at for at, n in enumerate(map(str.lower, table.header)) if n in extras}
        if not (self.long or self.columns or self.extras):
            raise OtherTableError(header.lacks("any weather variable", "air_temp"))
        if "station" not in places and not self.station:
            raise InputError(header.lacks("the station", "station") + ', or give its one station = "..."')
        roles = ["station", *_TIME_PARTS, *STATION_FACTS] + ["variable", "value", "unit"] * self.long
        self.roles = {role: places[role] for role in roles if role in places}

    def _described(self) -> pd.DataFrame | None:
        """The station that lines such as "# LATITUDE: 40.5" above the header describe."""
        facts: dict[str, tuple[str, str]] = {}
        for row in self.table.above:
            key, _, value = ",".join(row).strip(", ").partition(":")
            name = read_name(key := key.strip("# "))
            if name and name.meaning in ("station", "name", "lat", "lon", "elevation") and value.strip(", "):
                facts.setdefault(name.meaning, (key, value.strip(", ")))
        if self.station:
            facts["station"] = ("station", self.station)
        if not {"station", "lat", "lon"} <= facts.keys():
            return None
        self.station = facts["station"][1]
        shape = Shape(units=self.mapping.units)
        return table_stations(record_table("", [dict(facts.values())]), shape, None).stations

    def _as_toa5(self) -> None:
        """Campbell's format: a line about the logger, then names, units and how each was sampled."""
        table, header = self.table, self.header
        table.format, table.start, header.units = "Campbell TOA5", _TOA5_DATA_LINE, table.first_row
        name, model, serial = (cell.strip() for cell in [*table.above[0], "", "", ""][1:4])
        if name == model or _FACTORY_NAME.fullmatch(name):
            # Every logger that nobody has named is called after its model.
            name = serial and f"{model}_{serial}"
        self.station = self.station or name
        # A logger's Latitude is whatever its GPS sent, not degrees.
        for role in ("station", *_TIME_PARTS[1:], *STATION_FACTS):
            if role in header.places and not self.mapping.rule(header.name(role)):
                del header.places[role]

    @property
    def places(self) -> list[int]:
        return [*self.roles.values(), *self.columns, *self.extras.values()]

    def zone(self) -> tuple[str | None, str]:
        """The zone of times without an offset, and who says so. The file's own word counts first."""
        for row in self.table.above:
            if stated := re.fullmatch(r"#DEBUG: Time Zone\s+-> (\S+)", " ".join(row).strip()):
                return stated[1], "as the file says"
        places = [self.roles[role] for role in ("time", "date") if role in self.roles]
        if any(says_utc(f"{self.table.header[at]} {self.header.units[at]}") for at in places):
            return "UTC", "as the header says"
        if self.mapping.timezone or not self.dialect:
            return self.mapping.timezone, "as given"
        return self.dialect.zone, "the provider's default; --timezone overrides it"

    def stations(self, chunk: Chunk) -> Cells:
        if "station" in self.roles:
            return station_ids(chunk.cells[self.roles["station"]], self.spellings)
        return station_ids(pa.repeat(self.station, len(chunk)), self.spellings)

    def times(self, chunk: Chunk) -> Cells:
        """Each row's time in one cell."""
        parts = {role: chunk.cells[self.roles[role]] for role in _TIME_PARTS if role in self.roles}
        if self.dialect is SYNOPTIC and (self.described is None or self.described["lon"].item() < _AMERICA):
            texts, places = distinct(parts["time"])
            split = [text.rpartition(" ") for text in texts]
            return spread([f"{time} {AMERICAN_ZONES.get(zone, zone)}" for time, _, zone in split], places)
        if not parts.keys() & {"date", "year"}:
            return parts["time"]
        texts, places = distinct(parts["time"])
        if any(re.match(r"\d+[/.-]\w+[/.-]\d|\d{8}", text) for text in texts[:20]):
            return parts["time"]
        parts = {role: cells.cast(pa.string()) for role, cells in parts.items()}
        if "date" in parts:
            dates = pc.replace_substring_regex(parts["date"], r"[T ]00:00:00\S*$", "")
        else:
            years = pc.replace_substring_regex(parts["year"], r"^\s*(\d\d)$", r"20\1")
            dates = pc.binary_join_element_wise(years, parts["month"], parts["day"], "-")
            dates = pc.replace_substring(dates, " ", "")
        if "minute" in parts and all(len(text) <= 2 for text in texts[:20]):
            minutes = pc.utf8_lpad(pc.utf8_trim_whitespace(parts["minute"]), 2, "0")
            clocks = pc.binary_join_element_wise(parts["time"], minutes, ":")
        else:
            clocks = spread(as_clocks(texts), places).cast(pa.string())
        return pc.binary_join_element_wise(dates, clocks, " ")

    def all_times(self) -> Iterator[Cells]:
        return map(self.times, self.table.chunks(self.roles[n] for n in _TIME_PARTS if n in self.roles))

    def columns_named(self, pairs: list[tuple[str, str]]) -> list[Column | None]:
        """For a long table's variables, each with its unit."""
        if new := [pair for pair in pairs if pair not in self.named]:
            limits.within(len(self.named) + len(new), limits.COLUMNS, "different variables", "check the file")
            # Names met earlier stay in the running, so that two variables never share a column.
            keys = {name: " ".join(name.casefold().split()) for name, _ in [*self.named, *new]}
            names = list({key: name for name, key in keys.items()}.values())
            rules = {keys[names[at]]: rule for at, rule in assign(names, self.mapping).items()}
            owners = {column.rule.to: keys[column.name] for column in self.named.values() if column}
            limits.within(len(rules), limits.SENSOR_COLUMNS, "columns of readings", "leave some out")
            for name, unit in new:
                rule = rules.get(keys[name])
                if rule and measured(rule.to) and owners.get(rule.to, keys[name]) == keys[name]:
                    self.named[name, unit] = plan_column(name, rule, unit, self.mapping)
                else:
                    self.named[name, unit] = None
        return [self.named[pair] for pair in pairs]

    @property
    def sensors(self) -> list[Column]:
        return [*self.columns.values(), *filter(None, self.named.values())]

    def understood(self, used_zone: bool) -> Understood:
        table = self.table
        shape = "one value per row" if self.long else "one column per sensor"
        name = f"{self.dialect.name}, as {table.format}" if self.dialect else table.format
        meanings = {place: role for role, place in self.roles.items()}
        meanings |= {place: f"METAR {extra}" for extra, place in self.extras.items()}
        meanings |= {place: str(column) for place, column in self.columns.items()}
        columns = {table.header[place]: meanings[place] for place in sorted(meanings)}
        unused = [name for place, name in enumerate(table.header) if name and place not in meanings]
        for (variable, unit), column in self.named.items():
            if column:
                columns[f"{variable} {unit}".strip()] = str(column)
            else:
                unused.append(variable)
        unused = [name for name in unused if not self.mapping.rule(name)]
        notes = list(table.notes)
        if used_zone:
            notes.append("Times without an offset are in {}, {}.".format(*self.zone()))
            if _STANDARD_TIME.search(self.header.name("time")) and "/" in (self.zone()[0] or ""):
                notes.append(
                    f"{self.header.name('time')!r} suggests standard time all year. If so, give an offset "
                    "such as -06:00 as the zone, or summer's readings will be an hour off."
                )
        if "station" not in self.roles:
            notes.append(f"Every row is of the station {self.station}.")
        if self.dialect is IEM_ASOS and "pressure" in self.header.places and "elevation" not in self.roles:
            notes.append("The altimeter setting gives no pressure without elevation (ask IEM with elev=yes).")
        return Understood(f"{name}, {shape}", columns, unused, notes)
