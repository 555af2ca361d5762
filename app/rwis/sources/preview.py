"""How a file was understood, in words, for --dry-run."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from rwis.sources.batch import Batch, Skipped, Understood
from rwis.weather.variables import variable_of

_EXAMPLE_ROWS = 3


def preview_stations(path: Path, batch: Batch) -> str:
    stations = pd.DataFrame() if batch.stations is None else batch.stations.dropna(axis=1, how="all")
    facts = [f"{len(stations):,} stations, such as:", *_table(stations.head(_EXAMPLE_ROWS))]
    return _page(path, [batch.understood], facts, batch.skipped)


def preview_readings(path: Path, batches: Iterable[Batch]) -> str:
    """Reads the whole file, keeping only totals."""
    skipped, stations, rows = Skipped(), set[str](), 0
    understood: dict[str, Understood] = {}
    extremes: list[pd.DataFrame] = []
    counts, impossible = Counter[str](), Counter[str]()
    examples = pd.DataFrame()
    for batch in batches:
        readings = batch.readings
        skipped.extend(batch.skipped)
        understood[batch.understood.layout] = batch.understood
        if readings.empty:
            continue
        examples = examples if rows else readings.head(_EXAMPLE_ROWS).dropna(axis=1, how="all")
        rows += len(readings)
        stations.update(readings["station"].unique())
        extremes.append(readings.select_dtypes(["number", "datetimetz"]).agg(["min", "max"]))
        for column in readings.columns:
            if variable := variable_of(column):
                values = readings[column].dropna()
                counts[column] += len(values)
                if not variable.classes:
                    impossible[column] += int((~values.between(variable.low, variable.high)).sum())
    if not rows:
        return _page(path, understood.values(), ["No readings."], skipped)
    ends = pd.concat(extremes)
    span = " to ".join(f"{time:%Y-%m-%d %H:%M}" for time in (ends["time"].min(), ends["time"].max()))
    facts = [f"{rows:,} rows of {len(stations):,} stations, from {span} UTC:"]
    for column, count in counts.items():
        fact = f"  {column}: {count:,} readings"
        if count and column in ends:
            fact += f", from {ends[column].min():g} to {ends[column].max():g}"
        if impossible[column]:
            fact += f" ({impossible[column]:,} impossible, kept as evidence)"
        facts.append(fact)
    return _page(path, understood.values(), [*facts, "The first rows:", *_table(examples)], skipped)


def _page(path: Path, tables: Iterable[Understood], facts: list[str], skipped: Skipped) -> str:
    lines = []
    for table in tables:
        width = max(map(len, table.columns), default=0)
        meanings = (f"  {name:{width}}  ->  {meaning}" for name, meaning in table.columns.items())
        lines += [table.layout, *meanings, *table.remarks()]
    totals, *problems = skipped.lines() if skipped else ["left out nothing"]
    lines += [*facts, totals.capitalize() + ".:"[bool(problems)], *(f"  {problem}" for problem in problems)]
    return "\n  ".join([str(path), *lines]) + "\n"


def _table(rows: pd.DataFrame) -> list[str]:
    return [f"  {line}" for line in rows.to_string(index=False, na_rep="").splitlines()]
