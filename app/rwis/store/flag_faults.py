"""Keeping flags in step with alerts, in the transaction that changes the alert."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import fields

import numpy as np
import sqlalchemy as sa

from rwis.detection.flags.codes import LASTING_KINDS
from rwis.detection.flags.faults import Fault, covered, fault_of
from rwis.detection.verdicts import Alert
from rwis.store import dialect
from rwis.store.flag_days import load_sheet, next_sequence, save_sheet
from rwis.store.tables import alerts, latest, stations
from rwis.weather.grid import hour_opens, hours_of, micros_of
from rwis.weather.sensors import split_id


def load_faults(connection: sa.Connection, *conditions: sa.ColumnElement[bool]) -> set[Fault]:
    """Of the alerts that meet the conditions and still stand."""
    query = alerts.select().where(
        *conditions, alerts.c.state != "dismissed", alerts.c.kind.in_(LASTING_KINDS)
    )
    names = [field.name for field in fields(Alert)]
    found = (
        fault_of(Alert(**{name: row[name] for name in names}), row["closed_by"] is not None)
        for row in connection.execute(query).mappings()
    )
    return {fault for fault in found if fault}


@contextmanager
def flags_following(connection: sa.Connection, numbers: Collection[int]) -> Iterator[None]:
    """Revise the flags for whatever the block does to these alerts."""
    before = faults_of_alerts(connection, numbers)
    yield
    revise_flags(connection, before ^ faults_of_alerts(connection, numbers))


def faults_of_alerts(connection: sa.Connection, numbers: Collection[int]) -> set[Fault]:
    return load_faults(connection, dialect.among(connection, alerts.c.id, numbers))


def revise_flags(connection: sa.Connection, changed: Collection[Fault]) -> None:
    """Flag the hours of these faults, which have come or gone, by the alerts as they stand."""
    if not changed:
        return
    sequence = next_sequence(connection)
    by_sensor = defaultdict(list)
    for fault in changed:
        by_sensor[fault.sensor].append(fault)
    for sensor, own in by_sensor.items():
        stops = [fault.stop for fault in own if fault.stop is not None]
        stop = max(stops) if len(stops) == len(own) else None
        _revise_sensor(connection, sensor, min(fault.start for fault in own), stop, sequence)


def _revise_sensor(
    connection: sa.Connection, sensor: str, start: int, stop: int | None, sequence: int
) -> None:
    station, column = split_id(sensor)
    numbers = connection.scalars(sa.select(stations.c.number).where(stations.c.id == station)).all()
    sheet = load_sheet(connection, numbers, hour_opens(start), stop and hour_opens(stop))
    if column not in sheet.columns:
        return
    cells, hours = sheet.cells[sheet.columns.index(column)], hours_of(sheet.time)
    codes = covered(cells["code"], sheet.time, load_faults(connection, alerts.c.sensor == sensor))
    # Outside these hours may lie the flags of an alert that retention has deleted.
    within = (hours >= start) & (hours < (stop or np.inf))
    changed = within & (codes != cells["code"]) & (cells["sequence"] > 0)
    cells["code"][changed], cells["sequence"][changed] = codes[changed], sequence
    save_sheet(connection, sheet, sequence)
    if newest := connection.scalar(sa.select(latest.c.time).where(latest.c.sensor == sensor)):
        for code in codes[changed & (sheet.time == micros_of(newest))].tolist():
            connection.execute(latest.update().where(latest.c.sensor == sensor).values(code=code))
