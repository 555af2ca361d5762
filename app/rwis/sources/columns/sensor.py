"""One sensor's cells, turned into the columns of a readings table."""

import re
import unicodedata
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rwis.errors import InputError
from rwis.sources import limits
from rwis.sources.batch import Skipped
from rwis.sources.columns.cells.categories import category, code_key
from rwis.sources.columns.cells.numbers import Numbers, plain_number
from rwis.sources.columns.cells.texts import MISSING, distinct, free_text, left_out, spread
from rwis.sources.columns.names import measured, unit_in
from rwis.sources.columns.units import QUANTITIES, conversion, spelled, unit_name
from rwis.sources.files import ntcip
from rwis.sources.files.table import Cells
from rwis.sources.mapping import ERROR_CODE, MISSING_CODE, Rule, Shape
from rwis.weather.variables import ERROR_SUFFIX, TEXT_SUFFIX, VARIABLES, Variable

LOGGER_MARKERS = (
    -32768,
    32767,
    65535,
    -99999,
    -9999.9,
    -9999,
    -7999,
    -6999,
    -999.9,
    -999,
    6999,
    7999,
    9999,
    99999,
)
"""These mean no reading, but only where they could not be one: a visibility of 9999 m is a reading."""

_COMPASS = "n nne ne ene e ese se sse s ssw sw wsw w wnw nw nnw".split()  # noqa: SIM905
_BOUNDED = re.compile(r"[mp<>≤≥]?=? ?(?:([\d.,]+)|(?:(\d+)[ -]+)?(\d)[/⁄]([1-9]\d?)) ?(?:\+|sm)?")
"""A visibility as observers write it: 2 1/2, M1/4 for less than a quarter, 10+."""
_DECIMALS = 4
"""A converted value is rounded, so that 32 °F is 0 °C exactly."""


@dataclass(frozen=True)
class Column:
    name: str
    """As the file has it."""
    rule: Rule
    unit: str | None
    """Pint's name for the unit; None where nothing states one."""
    vouched: bool
    """Whether the column's own rule gives the unit, so that the values are not doubted."""

    @property
    def variable(self) -> Variable:
        return measured(self.rule.to) or VARIABLES[self.rule.to]

    @property
    def numeric(self) -> bool:
        return not (self.variable.classes or self.rule.to.endswith((TEXT_SUFFIX, ERROR_SUFFIX)))

    @property
    def unsettled(self) -> bool:
        """Whether only the user can tell the unit. Under our own name a column is in the stored one."""
        several = self.numeric and self.variable.unit not in ("°", "%", "")
        return several and self.unit is None and self.name != self.rule.to

    @property
    def conversion(self) -> tuple[float, float]:
        factor, offset = conversion(self.unit, self.variable.unit) if self.unit else (1, 0)
        return factor * self.rule.scale, offset

    def __str__(self) -> str:
        stored = self.variable.unit
        if not (self.numeric and stored):
            return self.rule.to
        scaled = f" times {self.rule.scale:g}" * (self.rule.scale != 1)
        if self.unit is None:
            return f"{self.rule.to}{scaled}, taken to be in {stored}"
        converted = conversion(self.unit, stored) != (1, 0)
        return f"{self.rule.to}{scaled}, " + (
            f"from {self.unit} to {stored}" if converted else f"in {stored}"
        )

    def read(
        self, cells: Cells, lines: NDArray[np.int64], numbers: Numbers
    ) -> tuple[dict[str, Cells], Skipped]:
        if self.variable.classes and not self.rule.to.endswith((TEXT_SUFFIX, ERROR_SUFFIX)):
            return self._classes(cells, lines)
        if not self.numeric:
            return {self.rule.to: free_text(cells, lambda text: text.casefold() in MISSING)}, Skipped()
        raw, bad = numbers.read(cells, lines, (*self.rule.missing, *self.rule.codes), self._special)
        factor, offset = self.conversion
        values = raw if (factor, offset) == (1, 0) else np.round(raw * factor + offset, _DECIMALS) + 0.0
        impossible = np.flatnonzero((values < self.variable.low) | (values > self.variable.high))
        marker, converted = ntcip.MARKERS.get(self.variable.name, (np.nan, np.nan))
        marked = np.isin(raw[impossible], (*LOGGER_MARKERS, marker))
        values[impossible[marked | (np.abs(values[impossible] - converted) < 1e-3)]] = np.nan
        found = {self.rule.to: pa.array(values, from_pandas=True)}
        if errors := {code_key(code) for code, meaning in self.rule.codes.items() if meaning == ERROR_CODE}:
            texts, places = distinct(cells)
            faults = [f"code {text}" if code_key(text) in errors else None for text in texts]
            found[self.rule.to + ERROR_SUFFIX] = spread(faults, places)
        return found, left_out(bad, cells, lines, self.name, "is not a number")

    def _special(self, text: str) -> float | None:
        word = text.casefold()
        if self.variable.name == "wind_dir" and word in (*_COMPASS, "vrb", "var", "variable", "calm"):
            return 22.5 * _COMPASS.index(word) / self.rule.scale if word in _COMPASS else np.nan
        if self.variable.method == "speed" and word == "calm":
            return 0.0
        if self.variable.name == "precip_rate" and word in ("t", "trace"):
            return 0.0001
        if self.variable.name == "visibility":
            word = unicodedata.normalize("NFKC", re.sub("[¼½¾⅛⅜⅝⅞]", r" \g<0>", word)).strip()
            if (bound := _BOUNDED.fullmatch(word)) and (self.unit in (None, "mile") or word[-1] != "m"):
                return (
                    plain_number(bound[1]) if bound[1] else int(bound[2] or 0) + int(bound[3]) / int(bound[4])
                )
        if (parts := re.fullmatch(r"(.{0,30}\d) ?(\D+)", text)) and (
            unit := spelled(parts[2], self.variable.unit)
        ):
            own = conversion(self.unit, self.variable.unit) if self.unit else (1, 0)
            fits = self.unsettled or conversion(unit, self.variable.unit) == own
            return plain_number(parts[1]) if fits else None
        return None

    def _classes(self, cells: Cells, lines: NDArray[np.int64]) -> tuple[dict[str, Cells], Skipped]:
        texts, places = distinct(cells)
        codes = {code_key(code): MISSING_CODE for code in self.rule.missing}
        codes |= {code_key(code): meaning for code, meaning in self.rule.codes.items()}
        meanings = [codes.get(code_key(text)) or category(self.variable.name, text) for text in texts]
        pairs = [
            (text[: limits.TEXT_CHARACTERS], meaning) for text, meaning in zip(texts, meanings, strict=True)
        ]
        found = {self.rule.to: spread([m if m in self.variable.classes else None for m in meanings], places)}
        wordings = [
            None if m == MISSING_CODE or text.casefold() in self.variable.classes else text
            for text, m in pairs
        ]
        faults = [
            (text if plain_number(text) is None else f"code {text}") if m == ERROR_CODE else None
            for text, m in pairs
        ]
        for suffix, values in ((TEXT_SUFFIX, wordings), (ERROR_SUFFIX, faults)):
            if any(values):
                found[self.rule.to + suffix] = spread(values, places)
        bad = np.array([meaning is None for meaning in meanings])[places]
        reason = f"is not a known {self.variable.label}; a mapping file's codes can explain it"
        return found, left_out(bad, cells, lines, self.name, reason)


def plan_column(name: str, rule: Rule, unit_cell: str, mapping: Shape) -> Column:
    """Settles the unit: the rule's, else that in a row or column of units, in the name, or in [units]."""
    rule = rule.model_copy(update={"missing": (*rule.missing, *mapping.missing)})
    column = Column(name, rule, None, False)
    if not column.numeric:
        return column
    stored = column.variable.unit
    unit_cell = unit_cell.strip("()[] ")
    in_file = (
        unit_cell if unit_cell.casefold() not in (MISSING - {"m"}) | {"unitless"} else unit_in(name, stored)
    )
    if stored == "°C" and re.fullmatch(r"°|deg(rees)?", in_file or "", re.IGNORECASE):
        in_file = None
    general = next((unit for key, unit in mapping.units.items() if key == QUANTITIES[stored]), None)
    text = rule.unit or in_file or general
    try:
        unit = unit_name(text, stored) if text else None
    except InputError as error:
        raise InputError(
            f'{name!r}: {error}; {unit_rule(column)}, or leave it out with "{name}" = "ignore"'
            if rule.unit or in_file
            else f"the unit given for {QUANTITIES[stored]}: {error}"
        ) from None
    return Column(name, rule, unit, bool(rule.unit))


def unit_rule(column: Column) -> str:
    """How to give one column's unit. A proposed unit could be the wrong one, so it is left open."""
    return (
        f'in a mapping file, under [columns], put "{column.name}" = {{ to = "{column.rule.to}", '
        'unit = "UNIT" }, with scale = 0.1 if it counts tenths'
    )
