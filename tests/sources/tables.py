"""Tables as plain values, for comparing with values written out in a test."""

import pandas as pd


def rows(table):
    """Each row without its nulls. A time is text, in UTC."""
    if "time" in table:
        table = table.assign(time=table.time.dt.strftime("%Y-%m-%d %H:%M"))
    return [
        {name: value for name, value in row.items() if pd.notna(value)} for row in table.to_dict("records")
    ]


def problems(batch):
    return [(problem.line, problem.column, problem.text) for problem in batch.skipped.first()]
