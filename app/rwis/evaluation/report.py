"""One HTML file that needs nothing else, from sections of text, tables and figures."""

import base64
import io
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import jinja2
import matplotlib
import pandas as pd
from matplotlib.figure import Figure

from rwis.evaluation.results import cell_text


@dataclass
class Section:
    title: str
    parts: Sequence["str | pd.DataFrame | Figure | Section"]
    """Paragraphs, tables (shown without their index), figures, and inner sections, which start folded."""


def write_report(path: Path, title: str, sections: Sequence[Section], intro: str = "") -> None:
    """Every text is escaped, so names from a user's files are safe anywhere."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("rwis.evaluation", "."),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template("report.html").render(
        title=title, intro=intro, sections=sections, runs=_runs, image=_image, cell=cell_text
    )
    path.write_text(page, encoding="utf-8")


def _runs(section: Section) -> list[tuple[str, list[Any]]]:
    """The parts, with neighbours of one kind together so that figures can stand side by side."""
    return [(kind, list(run)) for kind, run in groupby(section.parts, lambda part: type(part).__name__)]


def _image(figure: Figure) -> str:
    svg = io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "rwis"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # The browser draws the text, with its own fonts.
        figure.savefig(svg, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
