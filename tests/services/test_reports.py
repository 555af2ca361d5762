import csv
from datetime import UTC, date, datetime

import numpy as np
import pandas as pd
import pytest
from rwis.detection.verdicts import STATUSES, Alert, Verdicts
from rwis.services.actions import Remark, dismiss
from rwis.services.context import Service
from rwis.services.exports import csv_lines
from rwis.services.reports import Offender, ReportQuery, network_report, report_rows
from rwis.store import scoring
from rwis.store.alert_lists import find_alerts
from rwis.store.alerts import record_alerts
from rwis.store.incidents.regroup import regroup
from rwis.store.readings import save_readings
from rwis.store.selection import Selection
from rwis.store.verdicts import save_verdicts
from rwis.weather.grid import hour_of, time_of
from rwis.weather.sensors import Sensors
from rwis.weather.stations import station_table

START = hour_of(datetime(2025, 1, 1, tzinfo=UTC))
HOURS = 96


def alert(sensor, started, confirmed, cleared, cause="offset"):
    kind = "silent" if cause == "silent_station" else cause
    hours = (None if hour is None else START + hour for hour in (started, started + 1, confirmed, cleared))
    return Alert(sensor, cause, kind, *hours, size=2.0)


@pytest.fixture
def service(settings, database):
    """Four days. A has three faults of one sensor, and two false alerts; B is silent for a day."""
    stations = pd.DataFrame({"station": ["A", "B", "R"], "name": ["=1+1", "Bridge", "Airport"]})
    stations = station_table(
        stations.assign(kind=["rwis", "rwis", "awos"], district=["North", "South", None])
    )
    sensors = Sensors(f"{station}.{column}" for station in "ABR" for column in ("air_temp", "road_temp_2"))
    block = Verdicts.joined(sensors, START, HOURS)
    block.status[:], block.why[:], block.observed[:] = STATUSES.index("ok"), 0, 1
    block.status[2:4, 48:72], block.observed[2:4, 48:72] = STATUSES.index("silent"), np.nan
    alerts = [
        alert("A.air_temp", 10, 14, 20),
        alert("A.air_temp", 18, 24, 34, "stuck"),
        alert("A.air_temp", 90, 92, None),
        alert("A.road_temp_2", 10, None, 20),
        alert("A.road_temp_2", 40, 42, 50),
        alert("B.air_temp", 48, 54, 70, "silent_station"),
        alert("B.road_temp_2", 48, 54, 72, "silent_station"),
    ]
    service = Service(settings, database)
    with service.write("Ada") as context:
        connection = context.connection
        readings = stations[["station"]].assign(time=time_of(START), air_temp=1.0, road_temp_2=1.0)
        save_readings(connection, readings, stations)
        save_verdicts(connection, block, None)
        record_alerts(connection, alerts, START)
        scoring.advance(connection, scoring.position(connection).revision, start=START, stop=START + HOURS)
        regroup(connection)
        [false] = find_alerts(connection, Selection({"sensor": ["A.road_temp_2"], "status": ["faulty"]}))
        dismiss(context, false["id"], Remark())
    return service


def report(service, **asked):
    query = ReportQuery(**asked)
    with service.read(query) as context:
        return network_report(context, query)


def test_the_figures_of_a_period_worked_out_by_hand(service):
    found = report(service)
    assert (found.start, found.end, list(found.by_station)) == (
        date(2025, 1, 1),
        date(2025, 1, 4),
        ["B", "A"],
    )
    a, b = found.by_station["A"], found.by_station["B"]
    assert (a.availability_percent, a.fault_hours, a.faults, a.median_repair_hours) == (100, 24 + 6, 1, None)
    assert (b.availability_percent, b.fault_hours, b.silent_hours) == (75, 0, 48)
    assert (b.faults, b.median_repair_hours) == (1, 18)
    assert (found.total.availability_percent, found.total.faults, found.total.repaired) == (87.5, 2, 1)
    assert {name: one.faults for name, one in found.by_variable.items()} == {"air_temp": 2, "road_temp": 1}
    assert found.offenders == [Offender("A", "air_temp", 3, ["offset", "stuck"])]


def test_a_period_is_in_the_readers_days_and_cuts_faults_at_its_ends(service):
    day = {
        "start": date(2025, 1, 1),
        "end": date(2025, 1, 1),
        "district": ["North"],
        "variable": ["air_temp"],
    }
    utc, chicago = (report(service, timezone=zone, **day).total for zone in ("UTC", "America/Chicago"))
    assert (utc.hours, utc.fault_hours, utc.faults, utc.repaired) == (24, 14, 1, 0)
    assert (chicago.hours, chicago.fault_hours) == (24, 20)


def test_each_csv_adds_up_to_the_total_and_holds_no_formula(service):
    found = report(service)
    for by, first in (("sensor", "air_temp"), ("station", None), ("variable", "air_temp")):
        rows = list(csv.DictReader(csv_lines(report_rows(found, by)).decode().splitlines()))
        assert sum(int(row["hours"]) for row in rows) == 4 * HOURS
        assert sum(int(row["fault_hours"]) for row in rows) == 30
        assert rows[0].get("variable") == first
        assert not any(row.get("name", "").startswith("=") for row in rows)
