"""One sensor's cells, turned into the columns of a readings table."""

import re
import unicodedata
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from rwis.errors import InputError
from rwis.sources import limits
from rwis.sources.batch import Skipped
from rwis.sources.columns.cells.categories import category, code_key
from rwis.sources.columns.cells.numbers import Numbers, plain_number
from rwis.sources.columns.cells.texts import MISSING, by_text, distinct, free_text, left_out, spread
from rwis.sources.columns.names import measured, unit_in
from rwis.sources.columns.units import QUANTITIES, conversion, spelled, unit_name
from rwis.sources.files import ntcip
from rwis.sources.files.table import Cells, Lines
from rwis.sources.mapping import ERROR_CODE, MISSING_CODE, Rule, Shape
from rwis.weather.variables import ERROR_SUFFIX, TEXT_SUFFIX, VARIABLES, Variable

_FULL_SCALE = (6999, 7999, 9999, 99999)
LOGGER_MARKERS = (-32768, 32767, 65535, -9999.9, -9900, -999.9, -999, *_FULL_SCALE, *np.negative(_FULL_SCALE))
"""These mean no reading, but only where they could not be one: a visibility of 9999 m is a reading."""

_COMPASS = "n nne ne ene e ese se sse s ssw sw wsw w wnw nw nnw".split()  # noqa: SIM905
_BOUNDED = re.compile(r"[mp<>≤≥]?=? ?(?:([\d.,]+)|(?:(\d+)[ -]+)?(\d)[/⁄]([1-9]\d?)) ?(?:\+|sm)?")
"""A visibility as observers write it: 2 1/2, M1/4 for less than a quarter, 10+."""
_NO_UNIT = (MISSING - {"m"}) | {"unitless"}
_DECIMALS = 4
"""A converted value is rounded, so that 32 °F is 0 °C exactly."""


@dataclass(frozen=True)
class Column:
    name: str
    """As the file has it."""
    rule: Rule
    unit: str | None
    """Pint's name for the unit; None where nothing states one."""

    @property
    def variable(self) -> Variable:
        return measured(self.rule.to) or VARIABLES[self.rule.to]

    @property
    def is_text(self) -> bool:
        return self.rule.to.endswith((TEXT_SUFFIX, ERROR_SUFFIX))

    @property
    def numeric(self) -> bool:
        return not (self.variable.classes or self.is_text)

    @property
    def unsettled(self) -> bool:
        """Whether only the user can tell the unit. Under our own name a column is in the stored one."""
        several = self.numeric and self.variable.unit not in ("°", "%", "")
        return several and self.unit is None and self.name != self.rule.to

    @property
    def conversion(self) -> tuple[float, float]:
        factor, offset = conversion(self.unit, self.variable.unit)
        return factor * self.rule.scale, offset

    def __str__(self) -> str:
        stored = self.variable.unit
        if not (self.numeric and stored):
            return self.rule.to
        scaled = f" times {self.rule.scale:g}" * (self.rule.scale != 1)
        source = "in" if conversion(self.unit, stored) == (1, 0) else f"from {self.unit} to"
        return f"{self.rule.to}{scaled}, {source if self.unit else 'taken to be in'} {stored}"

    def read(self, cells: Cells, lines: Lines, numbers: Numbers, skipped: Skipped) -> dict[str, Cells]:
        if self.is_text:
            return {self.rule.to: free_text(cells, MISSING)}
        if self.variable.classes:
            return self._classes(cells, lines, skipped)
        raw, bad = numbers.read(cells, lines, (*self.rule.missing, *self.rule.codes), self._special)
        factor, offset = self.conversion
        values = raw if (factor, offset) == (1, 0) else np.round(raw * factor + offset, _DECIMALS) + 0.0
        impossible = np.flatnonzero((values < self.variable.low) | (values > self.variable.high))
        marker, converted = ntcip.MARKERS.get(self.variable.name, (np.nan, np.nan))
        marked = np.isin(raw[impossible], (*LOGGER_MARKERS, marker))
        values[impossible[marked | (np.abs(values[impossible] - converted) < 1e-3)]] = np.nan
        found = {self.rule.to: pa.array(values, from_pandas=True)}
        if errors := {code_key(code) for code, meaning in self.rule.codes.items() if meaning == ERROR_CODE}:
            faults = by_text(cells, lambda text: f"code {text}" if code_key(text) in errors else None)
            found[self.rule.to + ERROR_SUFFIX] = faults
        skipped.extend(left_out(bad, cells, lines, self.name, "is not a number"))
        return found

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
        parts, stored = re.fullmatch(r"(.{0,30}\d) ?(\D+)", text), self.variable.unit
        if parts and (unit := spelled(parts[2], stored)):
            fits = self.unsettled or conversion(unit, stored) == conversion(self.unit, stored)
            return plain_number(parts[1]) if fits else None
        return None

    def _classes(self, cells: Cells, lines: Lines, skipped: Skipped) -> dict[str, Cells]:
        texts, places = distinct(cells)
        codes = {code_key(code): MISSING_CODE for code in self.rule.missing}
        codes |= {code_key(code): meaning for code, meaning in self.rule.codes.items()}
        meanings = [codes.get(code_key(text)) or category(self.variable.name, text) for text in texts]
        classes, wordings, faults = zip(*map(self._reported, texts, meanings), strict=True)
        found = {self.rule.to: spread(classes, places)}
        for suffix, values in ((TEXT_SUFFIX, wordings), (ERROR_SUFFIX, faults)):
            if any(values):
                found[self.rule.to + suffix] = spread(values, places)
        bad = np.array([meaning is None for meaning in meanings])[places]
        reason = f"is not a known {self.variable.label}; a mapping file's codes can explain it"
        skipped.extend(left_out(bad, cells, lines, self.name, reason))
        return found

    def _reported(self, text: str, meaning: str | None) -> tuple[str | None, str | None, str | None]:
        """The class, the provider's own wording, and the fault that the device reports."""
        classes, text = self.variable.classes, text[: limits.TEXT_CHARACTERS]
        wording = None if meaning == MISSING_CODE or text.casefold() in classes else text
        fault = text if plain_number(text) is None else f"code {text}"
        return meaning if meaning in classes else None, wording, fault if meaning == ERROR_CODE else None


def plan_column(name: str, rule: Rule, unit_cell: str, mapping: Shape) -> Column:
    """Settles the unit: the rule's, else that in a row or column of units, in the name, or in [units]."""
    rule = rule.model_copy(update={"missing": (*rule.missing, *mapping.missing)})
    column = Column(name, rule, None)
    if not column.numeric:
        return column
    stored = column.variable.unit
    unit_cell = unit_cell.strip("()[] ")
    in_file = unit_in(name, stored) if unit_cell.casefold() in _NO_UNIT else unit_cell
    if stored == "°C" and re.fullmatch(r"°|deg(rees)?", in_file or "", re.IGNORECASE):
        in_file = None
    text = rule.unit or in_file or mapping.units.get(QUANTITIES[stored])
    try:
        return Column(name, rule, unit_name(text, stored) if text else None)
    except InputError as error:
        raise InputError(
            f'{name!r}: {error}; {unit_rule(column)}, or leave it out with "{name}" = "ignore"'
            if rule.unit or in_file
            else f"the unit given for {QUANTITIES[stored]}: {error}"
        ) from None


def unit_rule(column: Column) -> str:
    """How to give one column's unit. A proposed unit could be the wrong one, so it is left open."""
    return (
        f'in a mapping file, under [columns], put "{column.name}" = {{ to = "{column.rule.to}", '
        'unit = "UNIT" }, with scale = 0.1 if it counts tenths'
    )
