"""What each column of a table is for."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from rwis.errors import InputError
from rwis.sources import limits
from rwis.sources.columns.dialects import Dialect
from rwis.sources.columns.names import ROLES, measured, read_name
from rwis.sources.columns.units import spelled
from rwis.sources.files.table import Table
from rwis.sources.mapping import Rule, Shape


class OtherTableError(InputError):
    """The table is not of the kind wanted. In a workbook, another sheet may be."""


@dataclass
class Header:
    table: Table
    shape: Shape
    places: dict[str, int] = field(default_factory=dict)
    """By role, or by the name of a readings table's column."""
    rules: dict[str, Rule] = field(default_factory=dict)
    units: list[str] = field(default_factory=list)
    """The cells of a row of units, or empty texts."""

    def name(self, meaning: str) -> str:
        return self.table.header[self.places[meaning]]

    def lacks(self, what: str, example: str, section: str = "columns") -> str:
        names = ", ".join(repr(name[:40]) for name in dict.fromkeys(self.table.header))
        fix = f'name it in a mapping file, under [{section}]: "..." = "{example}"'
        if len(self.table.header) == 1:
            fix = "part the columns by commas, semicolons, tabs or bars"
        elif not self.places:
            fix += ", or list the names under header = [...] if the file has none"
        return f"no column for {what} among {names}; {fix}"


def read_header(table: Table, shape: Shape, dialect: Dialect | None = None) -> Header:
    """Also moves the table's start past a row of units."""
    header = Header(table, shape, units=[""] * len(table.header))
    for place, rule in assign(table.header, shape, dialect).items():
        if [name.casefold() for name in table.header].count(table.header[place].casefold()) > 1:
            raise InputError(f"two columns are named {table.header[place]!r}; give each its own name")
        header.places[rule.to], header.rules[rule.to] = place, rule
    limits.within(len(header.places), limits.SENSOR_COLUMNS, "columns of readings", "leave some out")
    if _is_units_row(header):
        header.units = table.first_row
        table.start += 1
    return header


def assign(names: Sequence[str], shape: Shape, dialect: Dialect | None = None) -> dict[int, Rule]:
    """A rule for each name that is used, by its place. Of two for one column, the likelier name wins."""
    ranked: list[tuple[int, int, Rule]] = []
    known = [None if dialect else read_name(name) for name in names]
    from_zero = {name.meaning for name in known if name and name.number == 0}
    for place, (text, name) in enumerate(zip(names, known, strict=True)):
        if rule := shape.rule(text):
            if rule.to != "ignore" and any(other.to == rule.to and rank == -999 for rank, _, other in ranked):
                raise InputError(f"the mapping makes two columns {rule.to}; a second is, say, road_temp_2")
            ranked.append((-999, place, rule))
        elif dialect and (rule := dialect.rule(text)):
            ranked.append((list(dialect.columns).index(text.lower()), place, rule))
        elif name:
            number = 1 if name.number is None else name.number + (name.meaning in from_zero)
            to = name.meaning + f"_{number}" * (number > 1)
            if to in ROLES or measured(to):
                ranked.append((name.rank, place, Rule(to=to)))
    best: dict[str, tuple[int, Rule]] = {}
    for _, place, rule in sorted(ranked, key=lambda entry: entry[:2]):
        best.setdefault(rule.to, (place, rule))
    return dict(sorted(best[to] for to in best if to != "ignore"))


def _is_units_row(header: Header) -> bool:
    """No cell is a number or a time, and one under a measured column is its unit."""
    row = header.table.first_row
    stored = {"elevation": "m", "lat": "°", "lon": "°"}
    stored |= {to: variable.unit for to in header.places if (variable := measured(to))}
    units = {to for to, at in header.places.items() if to in stored and spelled(row[at], stored[to])}
    return bool(units) and not any(
        row[at][:1].isdigit() for to, at in header.places.items() if to not in units
    )
