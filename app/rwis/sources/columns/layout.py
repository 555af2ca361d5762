"""How a table holds readings: where the station and time are, and which sensor each value is from."""

import re
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from rwis.errors import InputError
from rwis.sources import limits
from rwis.sources.batch import Understood
from rwis.sources.columns.cells.texts import distinct, spread, station_ids
from rwis.sources.columns.dialects import dialect_of
from rwis.sources.columns.header import OtherTableError, assign, read_header
from rwis.sources.columns.names import measured, says_utc
from rwis.sources.columns.sensor import Column, plan_column
from rwis.sources.columns.wrong_units import check_stated
from rwis.sources.files.table import Cells, Chunk, Table
from rwis.sources.mapping import Mapping

STATION_FACTS = ("name", "lat", "lon", "elevation", "kind", "district", "route", "milepost")
_TOA5_DATA_LINE = 5
_STANDARD_TIME = re.compile(r"(?<![a-z])(([acehlmp]|ak)st|standard)(?![a-z])", re.IGNORECASE)


class Layout:
    def __init__(self, table: Table, mapping: Mapping) -> None:
        self.table, self.mapping = table, mapping
        self.dialect = dialect_of(table.header)
        self.header = header = read_header(table, mapping, self.dialect)
        self.station = mapping.station
        if table.above and table.above[0][:1] == ["TOA5"]:
            self._as_toa5()
        places = header.places
        if "station" not in places and "name" in places:
            places["station"] = places.pop("name")
        if "lat" not in places:
            # Among readings alone, a column "Road" or "Height" is more likely something measured.
            for role in ("elevation", "district", "route", "milepost"):
                if (
                    role in places
                    and header.name(role).lower() != role
                    and not (self.dialect or mapping.rule(header.name(role)))
                ):
                    del places[role]
        if "time" not in places and "date" in places:
            places["time"] = places.pop("date")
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
            check_stated(list(self.columns.values()))
        extras = self.dialect.extras if self.dialect else {}
        self.extras = {
            extras[name.lower()]: at for at, name in enumerate(table.header) if name.lower() in extras
        }
        if not (self.long or self.columns or self.extras):
            raise OtherTableError(header.lacks("any weather variable", "air_temp"))
        if "station" not in places and not self.station:
            raise InputError(
                header.lacks("the station", "station") + ', or give the file\'s one station = "..."'
            )
        roles = [
            "station",
            "time",
            "date",
            *STATION_FACTS,
            *(("variable", "value", "unit") if self.long else ()),
        ]
        self.roles = {role: places[role] for role in roles if role in places}

    def _as_toa5(self) -> None:
        """Campbell's format: a line about the logger, then names, units and how each was sampled."""
        table, header = self.table, self.header
        table.format, table.start, header.units = "Campbell TOA5", _TOA5_DATA_LINE, table.first_row
        self.station = self.station or [*table.above[0], ""][1].strip()
        # A logger's Latitude is whatever its GPS sent, not degrees.
        for role in ("station", "date", *STATION_FACTS):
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
        time = self.roles["time"]
        if says_utc(f"{self.table.header[time]} {self.header.units[time]}"):
            return "UTC", "as the header says"
        if self.mapping.timezone or not self.dialect:
            return self.mapping.timezone, "as given"
        return self.dialect.zone, "the provider's default; --timezone overrides it"

    def stations(self, chunk: Chunk) -> Cells:
        if "station" in self.roles:
            return station_ids(chunk.cells[self.roles["station"]])
        return station_ids(pa.repeat(self.station, len(chunk)))

    def times(self, chunk: Chunk) -> Cells:
        times = chunk.cells[self.roles["time"]]
        if "date" not in self.roles:
            return times
        texts, places = distinct(times)
        if any(re.match(r"\d+[/.-]\w+[/.-]\d|\d{8}", text) for text in texts[:20]):
            return times
        clocks = spread([_as_clock(text) for text in texts], places).cast(pa.string())
        dates = pc.replace_substring_regex(
            chunk.cells[self.roles["date"]].cast(pa.string()), r"[T ]00:00:00\S*$", ""
        )
        return pc.binary_join_element_wise(dates, clocks, " ")

    def all_times(self) -> Iterator[Cells]:
        return map(
            self.times, self.table.chunks(self.roles[role] for role in ("time", "date") if role in self.roles)
        )

    def columns_named(self, pairs: list[tuple[str, str]]) -> list[Column | None]:
        """For a long table's variables, each with its unit."""
        if new := [pair for pair in pairs if pair not in self.named]:
            limits.within(len(self.named) + len(new), limits.COLUMNS, "different variables", "check the file")
            # Names met earlier stay in the running, so that two variables never share a column.
            names = list({name.casefold(): name for name, _ in [*self.named, *new]}.values())
            rules = {names[at].casefold(): rule for at, rule in assign(names, self.mapping).items()}
            owners = {column.rule.to: column.name.casefold() for column in self.named.values() if column}
            limits.within(len(rules), limits.SENSOR_COLUMNS, "columns of readings", "leave some out")
            for name, unit in new:
                rule = rules.get(name.casefold())
                if rule and measured(rule.to) and owners.get(rule.to, name.casefold()) == name.casefold():
                    self.named[name, unit] = plan_column(name, rule, unit, self.mapping)
                else:
                    self.named[name, unit] = None
            check_stated(self.sensors)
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
        if self.dialect and "pressure" in self.header.places and "elevation" not in self.roles:
            notes.append(
                "The altimeter setting gives no pressure without the elevation (ask IEM with elev=yes)."
            )
        return Understood(f"{name}, {shape}", columns, unused, notes)


def _as_clock(text: str) -> str:
    """A time of day beside a date may be 3 or 0300 for 03:00."""
    if not (text.isdecimal() and len(text) <= 4):
        return text
    return f"{text:0>2}:00" if len(text) <= 2 else f"{text[:-2]:0>2}:{text[-2:]}"
