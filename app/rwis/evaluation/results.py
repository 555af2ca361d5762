"""A table of results, as a CSV file and in the terminal."""

import math
from pathlib import Path
from typing import TextIO

import pandas as pd
import rich.box
import rich.console
import rich.table
from rich.cells import cell_len
from rich.text import Text

from rwis.spreadsheets import as_text


def write_results(path: Path | TextIO, results: pd.DataFrame) -> None:
    """Six significant digits, and no text that a spreadsheet would run as a formula."""
    guarded = results.map(lambda cell: as_text(cell) if isinstance(cell, str) else cell)
    guarded.to_csv(path, index=False, float_format="%.6g", lineterminator="\n")


def print_table(table: pd.DataFrame, title: str = "") -> None:
    """Without its index. Headings wrap in a narrow terminal, and a figure is never cut short."""
    shown = rich.table.Table(
        title=Text(title), title_justify="left", box=rich.box.SIMPLE_HEAD, pad_edge=False
    )
    cells, numeric = table.map(cell_text), table.select_dtypes("number").columns
    width = 1
    for name in table.columns:
        least = max(map(cell_len, [*cells[name], *str(name).split(), ""]))
        shown.add_column(Text(str(name)), justify="right" if name in numeric else "left", width=least)
        width += least + 3
    for row in cells.itertuples(index=False, name=None):
        shown.add_row(*map(Text, row))
    rich.console.Console(width=max(width, len(title))).print(shown)


def cell_text(value: object) -> str:
    """A number with three decimals, or one from 10 up; anything else as it is."""
    if not isinstance(value, float):
        return str(value)
    return "–" if math.isnan(value) else f"{value:z,.{3 if abs(value) < 10 else 1}f}"
