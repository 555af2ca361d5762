"""The flags file of `rwis check`: a row for each reading."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rwis.cli.check_spools import FlagSpool
from rwis.cli.table_files import Format, write_tables
from rwis.detection.flags.listing import Listing, flag_names
from rwis.detection.flags.readings import variable_for
from rwis.detection.replay import Findings
from rwis.detection.verdicts import VerdictSource
from rwis.progress import Progress
from rwis.spreadsheets import as_text
from rwis.weather.sensors import Floats

_READINGS_PER_WRITE = 500_000


def write_flags(
    folder: Path,
    form: Format,
    flags: FlagSpool,
    verdicts: VerdictSource,
    result: Findings,
    progress: Progress,
) -> None:
    alerts, stages = defaultdict(list), defaultdict(list)
    for alert in result.alerts:
        alerts[alert.station].append(alert)
    for hour, stage in result.stages:
        stages[stage.station].append((hour, stage))
    step = _READINGS_PER_WRITE // max(len(flags.columns), 1)

    def parts() -> Iterator[pa.Table]:
        written, total = 0, flags.starts[-1]
        for flagged in flags.by_station(step):
            flagged.follow(
                [alert for name in flagged.stations for alert in alerts[name]],
                [stage for name in flagged.stations for stage in stages[name]],
            )
            stations = [as_text(name) if form == "csv" else name for name in flagged.stations]
            own = verdicts.part(flagged.sensors.ids, verdicts.hours)
            for first in range(0, len(flagged.time), step):
                listing = flagged.listing(rows=slice(first, first + step))
                yield _table(listing, listing.best(own), stations, flagged.columns, form)
            written += len(flagged.time)
            progress("Writing flags", written / total)

    write_tables(folder / "flags", form, parts())


def _table(listing: Listing, best: Floats, stations: list[str], columns: list[str], form: Format) -> pa.Table:
    station, column = np.divmod(listing.sensor.astype(np.int32), max(len(columns), 1))
    classes = [variable_for(name).classes for name in columns]
    counts = np.array([len(names) for names in classes], np.intp)
    category, first_class = counts[column] > 0, (counts.cumsum() - counts)[column]

    def numbers(values: Floats) -> pa.Array:
        return pa.array(values, mask=category | np.isnan(values))

    def names(values: Floats) -> pa.Array:
        known = category & ~np.isnan(values)
        places = pa.array(np.where(known, values, 0).astype(np.intp) + first_class, mask=~known)
        return pa.array([name for own in classes for name in own]).take(places)

    time = pa.array(listing.time, pa.timestamp("us", "UTC"))
    table = {
        "station": pa.DictionaryArray.from_arrays(station, pa.array(stations, pa.string())),
        "variable": pa.DictionaryArray.from_arrays(column, pa.array(columns, pa.string())),
        "time": _iso(time.dictionary_encode()) if form == "csv" else time,
        "observed": numbers(listing.observed),
        "flag": flag_names(listing.code),
        "on_arrival": flag_names(listing.on_arrival),
        "failed": listing.failed(),
        "best": numbers(best),
    }
    if counts.any():
        table |= {"observed_class": names(listing.observed), "best_class": names(best)}
    return pa.table(table)


def _iso(times: pa.DictionaryArray) -> pa.Array:
    """With a fraction of a second only where there is one."""
    texts = np.datetime_as_string(times.dictionary.to_numpy(), "us", "UTC")
    return pc.replace_substring(pa.array(texts, pa.string()), ".000000", "").take(times.indices)
