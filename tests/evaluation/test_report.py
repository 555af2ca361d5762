import base64
import re

import numpy as np
import pandas as pd
from rwis.evaluation.plots import bars_figure
from rwis.evaluation.report import Section, write_report
from rwis.evaluation.results import print_table, write_results

NAME = "=<b>[red]$\\x$ 雪"
TABLE = pd.DataFrame({"site": [NAME, "plain"], "value": [-0.12345678, np.nan]})


def test_the_report_is_one_file_in_which_names_stay_text(tmp_path):
    figure = bars_figure(TABLE.set_index("site"), "error", NAME)
    write_report(tmp_path / "r.html", NAME, [Section(NAME, [NAME, TABLE, Section(NAME, [figure])])], NAME)
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "<b>" not in page
    assert ">-0.123<" in page
    (source,) = re.findall(r'src="([^"]*)"', page)
    assert "=&lt;b&gt;[red]$\\x$ 雪" in base64.b64decode(source.split(",")[1]).decode()


def test_the_csv_holds_no_formula_and_numbers_stay_numbers(tmp_path):
    write_results(tmp_path / "results.csv", TABLE)
    assert (tmp_path / "results.csv").read_text(
        encoding="utf-8"
    ) == f"site,value\n'{NAME},-0.123457\nplain,\n"


def test_the_terminal_shows_names_as_they_are(capsys):
    print_table(TABLE, "Title")
    assert NAME in capsys.readouterr().out
