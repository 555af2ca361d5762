"""A spreadsheet of instruments, as rows of text and dates."""

import io
import re
from functools import partial
from typing import Any

from rwis.errors import InputError
from rwis.sources import limits
from rwis.sources.columns.cells.dates import date_orders, parse_time
from rwis.sources.files.table import Table
from rwis.sources.mapping import Rule, Shape
from rwis.sources.read import tables_in
from rwis.spreadsheets import from_text

_DATES = ("installed", "calibration_due")
_NAMES = {
    "station": ("station", "station id", "site id"),
    "instrument": ("instrument",),
    "make": ("make", "manufacturer"),
    "model": ("model",),
    "serial": ("serial", "serial number", "serial no"),
    "installed": ("installed", "installed on", "installation date", "install date"),
    "calibration_due": ("calibration due", "calibration due date"),
}
_ROLES = {name: role for role, names in _NAMES.items() for name in names}
_ROUNDED = re.compile(r"\d[.,]\d+E\+\d\d")


def read_register(
    file: bytes, date_order: str | None, shape: Shape
) -> tuple[dict[int, dict[str, Any]], list[str]]:
    """By line, the cells that are filled; and the names of the columns that were not read."""
    # The header is the row with the most known names.
    known = {spelling: Rule(to="ignore") for name in _ROLES for spelling in (name, name.replace(" ", "_"))}
    for table in tables_in(partial(io.BytesIO, file), shape.model_copy(update={"columns": known})):
        roles = [_ROLES.get(re.sub(r"[\W_]+", " ", name).strip().lower()) for name in table.header]
        if "station" in roles and "instrument" in roles:
            if twice := [role for role in _NAMES if roles.count(role) > 1]:
                raise InputError(f"Two columns give the {twice[0]}; keep one.")
            rows = _rows(table, {place: role for place, role in enumerate(roles) if role})
            _read_dates(rows, date_order)
            return rows, [name for name, role in zip(table.header, roles, strict=True) if name and not role]
    raise InputError(f"There is no header with station and instrument. The columns are {', '.join(_NAMES)}.")


def _rows(table: Table, roles: dict[int, str]) -> dict[int, dict[str, Any]]:
    rows = {}
    for chunk in table.chunks(roles):
        for problem in chunk.skipped.first():
            raise InputError(f"Line {problem.line} {problem.reason}.")
        columns = {role: chunk.cells[place].to_pylist() for place, role in roles.items()}
        for at, line in enumerate(chunk.lines.tolist()):
            texts = {
                role: str(cells[at]).replace("\xa0", " ").strip()
                for role, cells in columns.items()
                if cells[at] is not None
            }
            if _ROUNDED.fullmatch(texts.get("serial", "")):
                raise InputError(
                    f"Line {line}: a spreadsheet has rounded the serial number to {texts['serial']}. "
                    "Format that column as text, and enter it again."
                )
            if row := {role: from_text(text) for role, text in texts.items() if text}:
                rows[line] = row
        limits.within(len(rows), limits.STATIONS, "instruments", "split the file")
    return rows


def _read_dates(rows: dict[int, dict[str, Any]], order: str | None) -> None:
    cells = [(line, row, role) for line, row in rows.items() for role in _DATES if role in row]
    shown, either = date_orders(row[role] for _, row, role in cells)
    if order is None and (len(shown) > 1 or (either and not shown)):
        raise InputError(
            f"The file does not show whether {either or next(iter(shown.values()))} has the day or the month "
            "first. Give the order of dates (dmy or mdy), or write them like 2027-03-31."
        )
    for line, row, role in cells:
        # A year alone would be read as one of Excel's day numbers.
        time = parse_time(row[role], order or next(iter(shown), "dmy")) if len(row[role]) > 4 else None
        if time is None:
            raise InputError(f"Line {line}, {role}: {row[role][:60]!r} is not a date like 2027-03-31.")
        row[role] = time.date()
