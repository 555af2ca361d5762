"""A made-up store, filled directly and with no training.

Every station has readings, flags and verdicts for the last days, as many as make up `_ROWS`. Before those,
the store holds only what a request reads of that time: each station's first reading, the whole history of the
first station, the verdicts of its neighbours and of faulty stations, all incidents, and tallies that repeat
those of the last days.
"""

from datetime import UTC, date, datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import sqlalchemy as sa
from rwis.detection.flags.codes import SUSPECT
from rwis.detection.verdicts import STATUSES, OperatorAction
from rwis.jobs.tally import tally
from rwis.store import dialect, register, scoring, tables, tallies, untallied
from rwis.store.actions import add_order
from rwis.store.flag_days import CELL, Sheet, next_sequence, save_sheet
from rwis.store.incidents.regroup import regroup
from rwis.store.reading_rows import write_rows
from rwis.store.readings import save_readings
from rwis.store.verdicts import save_neighbours, save_statuses, save_verdicts
from rwis.weather.grid import HOUR_US, last_closed_hour, time_of
from rwis.weather.instruments import instrument_of
from rwis.weather.sensors import Sensors
from rwis.weather.variables import variable_of

from benchmarks.dashboard import TEN_COLUMNS, WITH_A_YEAR, network, random, verdicts

_ROWS, _LEAST_DAYS = 1_000_000, 3
_FAULTS_A_YEAR, _FAULT_HOURS, _OPEN_SHARE = 2, 120, 0.1
"""For each station."""
_OUTAGE_EVERY_HOURS, _OUTAGE_SHARE = 91 * 24, 0.1
_LOST_SHARE, _SUSPECT_SHARE = 0.01, 0.002
_WINTER = (12, 1, 2)
"""The months in which faults put roads on the wrong side of freezing."""
_UNPACKED_HOURS = 72
"""A worker leaves the verdicts of the last days in a row for each hour."""
_WIDTH = len(TEN_COLUMNS)


class Size(NamedTuple):
    stations: int
    days: int
    minutes: int
    """Between readings."""

    @classmethod
    def parse(cls, text):
        return cls(*map(int, text.split("x")))

    def __str__(self):
        return "x".join(map(str, self))


def fill(settings, size):
    stations, sensors, neighbours = network(size.stations)
    number = np.arange(size.stations)
    stations = stations.assign(
        district=[f"District {n}" for n in number % 10],
        route=[f"I-{n}" for n in number % 97],
        milepost=number,
    )
    stop = last_closed_hour(datetime.now(UTC)) + 1
    days = min(max(_ROWS * size.minutes // (1440 * size.stations), _LEAST_DAYS), size.days)
    first, recent = (stop - stop % 24 - 24 * count for count in (size.days, days))
    with settings.database() as database:
        with database.write() as connection:
            save_readings(connection, readings_at(stations["station"], time_of(stop)), stations)
            save_neighbours(connection, neighbours)
            _readings(connection, number[:1], first + 1, recent, size.minutes)
            _readings(connection, number, first, first + (first < recent), 60)
            for day in range(recent, stop, 24):
                _readings(connection, number, day, min(day + 24, stop), size.minutes)
            faults = _faults(sensors, first, stop)
            _verdicts(connection, sensors, faults, range(first, recent), range(recent, stop))
            scoring.advance(connection, scoring.position(connection).revision, start=first, stop=stop)
            add_alerts(connection, faults)
            for hour in range(stop - 20 * 24, first, -_OUTAGE_EVERY_HOURS):
                add_outage(
                    connection, sensors.ids[-int(_OUTAGE_SHARE * len(sensors)) :: _WIDTH], hour, hour + 6
                )
            _programme(connection, sensors, first, stop)
            connection.exec_driver_sql("ANALYZE")
            tallies.begin_anew(connection, 0)
            untallied.mark(connection, number + 1, *(0 * number + hour * HOUR_US for hour in (recent, stop)))
        tally(database, settings)
        with database.write() as connection:
            counted = tallies.load_tallies(connection, range(recent // 24, stop // 24))
            rows = [
                {"day": day, "counts": counted[recent // 24 + day % days]}
                for day in range(first // 24, recent // 24)
            ]
            if rows:
                dialect.replace(connection, tables.tallies, pa.Table.from_pylist(rows))


def readings_at(ids, time):
    cells = {column: (variable_of(column).classes or [10 + time.minute / 10])[0] for column in TEN_COLUMNS}
    return pd.DataFrame({"station": ids, "time": time, **cells, "visibility": 2000.0})


def add_outage(connection, sensors, start, stop=None):
    facts = {"cause": "outage", "kind": "silent", "outage": f"outage {start}", "cleared_at": stop}
    add_alerts(connection, pd.DataFrame({"sensor": sensors, "started_at": start, **facts}))


def add_alerts(connection, alerts):
    last = connection.scalar(sa.select(tables.alert_sequence.c.last))
    station, _, column = (part for _, part in alerts["sensor"].str.partition(".").items())
    rows = alerts.astype({"cleared_at": "Int32"}).assign(
        sequence=last + 1 + np.arange(len(alerts)),
        changed_at=pd.Timestamp.now(UTC).as_unit("us"),
        state=np.where(alerts["cleared_at"].isna(), "open", "resolved"),
        station=station,
        variable=column.str.removesuffix("_2"),
        raised_at=alerts["started_at"] + 2,
        confirmed_at=alerts["started_at"] + 4,
        size=3.0,
        severity="high",
        neighbours=7,
        detail="",
    )
    dialect.append(connection, tables.alerts, pa.Table.from_pandas(rows, preserve_index=False))
    connection.execute(tables.alert_sequence.update().values(last=last + len(rows)))
    dialect.refresh_statistics(connection, tables.alerts, *tables.alerts.c.keys())
    regroup(connection)


def _readings(connection, places, start, stop, minutes):
    """With their flags. A few are lost, and all of one hour in ten days."""
    times = np.arange(start * HOUR_US, stop * HOUR_US, minutes * 60_000_000)
    station, time = np.repeat(places + 1, len(times)), np.tile(times, len(places))
    kept = (random.random(len(time)) > _LOST_SHARE) & (time // HOUR_US % 240 != 9)
    station, time = station[kept], time[kept]
    if not len(time):
        return
    values = (10 + 5 * np.sin(time / HOUR_US / 3.8) + random.normal(0, 0.5, (_WIDTH, len(time)))).round(1)
    table = pd.DataFrame(values.T.astype(np.float32), columns=TEN_COLUMNS)
    table[[column for column in TEN_COLUMNS if variable_of(column).classes]] = np.float32(0)
    write_rows(connection, table.assign(station=station, time=pd.to_datetime(time, unit="us", utc=True)))
    cells, sequence = np.zeros(values.shape, CELL), next_sequence(connection)
    cells["code"] = cells["on_arrival"] = SUSPECT * (random.random(values.shape) < _SUSPECT_SHARE)
    cells["estimate"], cells["sequence"] = np.nan, sequence
    save_sheet(connection, Sheet(station, time, sorted(TEN_COLUMNS), cells), sequence)


def _faults(sensors, first, stop):
    """Past ones at random, and open ones of the air temperature from the first station on."""
    stations = len(sensors) // _WIDTH
    count = _FAULTS_A_YEAR * stations * (stop - first) // (365 * 24)
    rows = _WIDTH * random.integers(0, stations, count) + random.integers(0, 6, count)
    onsets = random.integers(first, stop - 2 * _FAULT_HOURS, count)
    past = pd.DataFrame({"row": rows, "started_at": onsets, "cleared_at": onsets + _FAULT_HOURS})
    broken = pd.DataFrame(
        {"row": range(0, len(sensors), round(_WIDTH / _OPEN_SHARE)), "started_at": stop - 60}
    )
    faults = pd.concat([past, broken], ignore_index=True)
    return faults.assign(
        sensor=[sensors.ids[row] for row in faults.pop("row")], cause="offset", kind="offset"
    )


def _verdicts(connection, sensors, faults, earlier, recent):
    for day in earlier[::24]:
        lasting = faults.loc[(faults["started_at"] < day + 24) & (faults["cleared_at"] > day), "sensor"]
        places = sorted({*range(WITH_A_YEAR), *(sensors.rows(lasting) // _WIDTH).tolist()})
        some = Sensors(sensors.ids[_WIDTH * place + column] for place in places for column in range(_WIDTH))
        block = verdicts(some, day, day + 24)
        if time_of(day).month in _WINTER:
            block.observed[:] -= 10
            block.expected[:] -= 10
            block.observed[some.rows(lasting)] += 3
        save_verdicts(connection, block, None)
    packed = recent[:-_UNPACKED_HOURS:24]
    for start, stop in pairwise([*packed, *range(packed[-1] + 24, recent.stop + 1)]):
        block = verdicts(sensors, start, stop)
        block.status[sensors.rows(faults.loc[faults["cleared_at"].isna(), "sensor"])] = STATUSES.index(
            "faulty"
        )
        save_verdicts(connection, block, None)
    save_statuses(connection, block, (block.high - block.expected)[:, -1], None)


def _programme(connection, sensors, first, stop):
    """Every instrument has a record, and every station a visit and a field check a year."""
    parts = {
        (station, instrument_of(c)) for station, c in zip(sensors.stations, sensors.columns, strict=True)
    }
    facts = {"make": "Made up", "model": "M-100", "installed": date(2020, 1, 1)}
    records = [
        facts
        | {"station": station, "instrument": part, "serial": f"{number:06}"}
        | {"calibration_due": time_of(stop).date() + timedelta(int(random.integers(-15, 400)))}
        for number, (station, part) in enumerate(sorted(parts))
    ]
    register.save_records(connection, records)
    count = len(sensors) // _WIDTH * (stop - first) // (365 * 24)
    for row, hour in zip(
        *random.integers([0, first], [len(sensors), stop - 9], (count, 2)).T.tolist(), strict=True
    ):
        add_order(connection, OperatorAction("maintenance", sensors.stations[row], None, hour, hour + 3))
        check = {"time": time_of(hour), "created_at": time_of(hour), "reference": 0, "observed": 0}
        register.add_check(connection, sensor=sensors.ids[row], result="passed", **check)
    planned = tables.orders.update().values(created_at=time_of(first - 1))
    for statement in (planned, tables.changed_hours.delete()):
        connection.execute(statement)
