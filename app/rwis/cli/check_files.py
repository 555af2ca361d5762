"""The CSV files of `rwis check`. Numbers are metric and times are ISO 8601 UTC."""

import csv
from collections.abc import Iterator, Sequence
from datetime import tzinfo
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rwis.cli.table_files import Format, write_tables
from rwis.detection.alerts import briefing
from rwis.detection.alerts.ledger import Entry
from rwis.detection.alerts.sentences import explain
from rwis.detection.verdicts import STATUSES, UNCHECKED, WHY, Verdicts, VerdictSource, by_sensor
from rwis.progress import Progress
from rwis.spreadsheets import as_text
from rwis.weather.grid import time_of
from rwis.weather.sensors import Floats
from rwis.weather.units import UnitSystem
from rwis.weather.variables import VARIABLES

_TIMES = ("started_at", "raised_at", "confirmed_at", "cleared_at")
_CLASSES = [name for variable in VARIABLES.values() for name in variable.classes]
_FIRST_CLASS = np.cumsum([0, *(len(variable.classes) for variable in VARIABLES.values())])


def write_incidents(path: Path, entries: Sequence[Entry], units: UnitSystem, zone: tzinfo) -> None:
    """A row for each station that an incident covers, and each time that it stood open there."""
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(
            ["incident", "station", "instrument", "variable", "kind", *_TIMES, "priority", "reason", "action"]
        )
        for entry in entries:
            for spell, ranking in zip(entry.incident.spells, entry.rankings, strict=True):
                words = ranking.priority, briefing.reason(spell, units, zone), briefing.action(spell)
                for part in spell.by_station():
                    what = as_text(part.stations[0]), spell.subject.instrument, spell.column, spell.kind
                    hours = (_iso(getattr(part, name)) for name in _TIMES)
                    writer.writerow([as_text(entry.name), *what, *hours, *words])


def write_alerts(path: Path, entries: Sequence[Entry], units: UnitSystem, zone: tzinfo) -> None:
    named = [(alert, entry.name) for entry in entries for alert in entry.incident.alerts]
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["station", "variable", "kind", *_TIMES, "size", "severity", "incident", "reason"])
        for alert, incident in sorted(named, key=lambda pair: (pair[0].raised_at, pair[0].sensor)):
            sensor = as_text(alert.station), alert.column, alert.kind
            hours = (_iso(getattr(alert, name)) for name in _TIMES)
            finding = alert.size, alert.severity, as_text(incident), explain(alert, units, zone)
            writer.writerow([*sensor, *hours, *finding])


def write_scores(folder: Path, form: Format, verdicts: VerdictSource, progress: Progress) -> None:
    """A row for each sensor and hour that has a reading or an alert."""
    times = pa.array([(_iso if form == "csv" else time_of)(hour) for hour in verdicts.hours])

    def parts() -> Iterator[pa.Table]:
        written = 0
        for part in by_sensor(verdicts):
            yield _scores(part, times, form)
            written += len(part.sensors)
            progress("Writing scores", written / max(len(verdicts.sensors), 1))

    write_tables(folder / "scores", form, parts())


def _scores(verdicts: Verdicts, times: pa.Array, form: Format) -> pa.Table:
    sensors = verdicts.sensors
    cells = ~np.isnan(verdicts.observed) | (verdicts.status != STATUSES.index("unchecked"))
    cells |= verdicts.why == WHY["doubtful"]
    picked, hours = np.nonzero(cells)
    codes = sensors.variable_codes[picked]
    categories = _FIRST_CLASS[codes + 1] > _FIRST_CLASS[codes]

    def numbers(values: Floats) -> pa.Array:
        own = values[cells].round(2)
        return pa.array(own, mask=categories | np.isnan(own))

    def names(values: Floats) -> pa.Array:
        if not categories.any():
            return pa.nulls(len(picked), pa.string())
        known = categories & ~np.isnan(values[cells])
        places = np.where(known, values[cells], 0).astype(int) + _FIRST_CLASS[codes]
        return pa.array(_CLASSES).take(pa.array(places, mask=~known))

    def classes(values: Floats) -> pa.Array:
        codes = numbers(values).dictionary_encode()
        texts = pc.binary_join_element_wise("t", codes.dictionary.cast(pa.string()), "")
        return pc.coalesce(names(values), texts.take(codes.indices))

    text = as_text if form == "csv" else str
    return pa.table(
        {
            "station": pa.array([text(station) for station in sensors.stations], pa.string()).take(picked),
            "variable": pa.array(sensors.columns, pa.string()).take(picked),
            "time": times.take(hours),
            **{name: numbers(getattr(verdicts, name)) for name in ("observed", "expected", "low", "high")},
            "status": pa.array(STATUSES).take(verdicts.status[cells]),
            "unchecked_because": pa.array([name or None for name in UNCHECKED]).take(verdicts.why[cells]),
            "regression": numbers(verdicts.regression),
            "observed_class": pc.coalesce(names(verdicts.observed), classes(verdicts.observed_class)),
            "expected_class": names(verdicts.expected),
            "classification": classes(verdicts.classification),
            "hmm": classes(verdicts.hmm),
        }
    )


def _iso(hour: int | None) -> str | None:
    return None if hour is None else f"{time_of(hour):%Y-%m-%dT%H:%M:%SZ}"
