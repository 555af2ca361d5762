"""The readings of `rwis check`, flagged and put on the hourly grid a block of hours at a time."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import typer

from rwis.cli.check_spools import FlagSpool, ReadingSpool
from rwis.detection.flags.readings import flag_in_blocks
from rwis.progress import Progress
from rwis.weather.clock import describe_strays, network_hours, stations_by_hour
from rwis.weather.grid import Grid, hourly_grid, hours_of, join_grids, micros_in


def flag_and_grid(
    readings: ReadingSpool, stations: pd.DataFrame, flags: FlagSpool, progress: Progress
) -> Grid:
    """Strays are left out, and reported on standard error."""
    counts: dict[int, int] = {}
    for block in readings.blocks:
        counts |= stations_by_hour(readings.read(block))
    span, grids = network_hours(counts), []
    for hours, table, flagged in flag_in_blocks(_within(readings, span), stations):
        grids.append(hourly_grid(table, hours.start, hours.stop, flagged.doubted()))
        flags.add(flagged, np.flatnonzero(np.isin(hours_of(flagged.time), hours)))
        progress("Flagging", (hours.stop - span.start) / len(span))
    return join_grids(grids)


def _within(readings: ReadingSpool, span: range) -> Iterator[tuple[range, pd.DataFrame]]:
    count, example = 0, None
    for block in readings.blocks:
        table = readings.read(block)
        hours = hours_of(micros_in(table))
        if (stray := (hours < span.start) | (hours >= span.stop)).any():
            count, example = count + int(stray.sum()), example or table[stray].iloc[0].to_dict()
        if not stray.all():
            yield range(max(block.start, span.start), min(block.stop, span.stop)), table[~stray]
    if example:
        typer.echo(describe_strays(count, example["station"], example["time"]), err=True)
