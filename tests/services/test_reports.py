"""The availability report, against figures worked out here from the raw readings."""

import io
from datetime import UTC, date, datetime, timedelta, timezone

import numpy as np
import pandas as pd
import pytest
from rwis.jobs.score import score_due
from rwis.jobs.tally import tally
from rwis.services import incident_actions
from rwis.services.context import Service
from rwis.services.incident_actions import IncidentRemark
from rwis.services.incidents import IncidentFilter, find_incidents
from rwis.services.maintenance import NewWindow, add_window
from rwis.services.queries import View
from rwis.services.report.availability import Report, ReportQuery
from rwis.services.report.period import Period
from rwis.services.report.schedule import schedules_of
from rwis.services.report.tallied import Tallied
from rwis.services.station_changes import retire_station
from rwis.store import tables
from rwis.store.readings import save_readings
from rwis.weather.grid import hour_of

from tests.api.network import HOSTILE
from tests.fixtures.incidents import alert, store_alerts

CHICAGO = View(timezone="America/Chicago")
BEGIN, HOURS = datetime(2025, 10, 30, 5, tzinfo=UTC), 6 * 24 + 1
"""Six local days, of which 2 November has 25 hours."""
WEEK = ReportQuery(start=date(2025, 10, 30), end=date(2025, 11, 4))
COLUMNS = ["air_temp", "road_temp", "dew_point"]
MINUTES = {"fine": 60, "often": 10, "frozen": 60, "flaky": 60, "gone": 60, "serviced": 30, "spare": 60}
OUTAGE, SERVICE, FROZEN, RETIRED = range(10, 14), range(60, 66), 90, 70
SILENT, STRAY = range(30, 90), 58


def at(hours):
    return BEGIN + timedelta(hours=hours)


def raw_readings():
    rng, parts = np.random.default_rng(0), []
    for name, minutes in MINUTES.items():
        hours = np.arange(0, HOURS + 2, minutes / 60).round(6)
        wave = 4 * np.sin(2 * np.pi * hours / 24)
        table = pd.DataFrame({"station": name, "hours": hours, "air_temp": 2 + wave, "road_temp": 1.5 * wave})
        table["dew_point"] = 0.8 * wave - 3
        table[COLUMNS] = (table[COLUMNS] + rng.normal(0, 0.05, (len(table), 3))).round(1)
        lost = np.isin(hours // 1, OUTAGE)
        if name == "often":
            lost |= rng.random(len(hours)) < 0.1
            table.loc[hours == 20.5, "air_temp"] = 997
        if name == "frozen":
            table.loc[hours >= FROZEN, COLUMNS] = table.loc[hours == FROZEN, COLUMNS].to_numpy()[0]
        lost |= {
            "flaky": np.isin(hours, SILENT) & (hours != STRAY),
            "gone": hours >= 30,
            "serviced": np.isin(hours // 1, SERVICE),
        }.get(name, False)
        parts.append(table[~lost].assign(time=[at(hour).replace(microsecond=0) for hour in hours[~lost]]))
    table = pd.concat(parts, ignore_index=True)
    return table.assign(time=table.time.dt.round("min"))


def by_hand(raw, name):
    """Due, delivered and good readings of the three sensors."""
    own = raw[raw.station == name]
    hours = [
        hour
        for hour in range(RETIRED if name == "gone" else HOURS)
        if hour not in OUTAGE and not (name == "serviced" and hour in SERVICE)
    ]
    came = own[(own.hours // 1).isin(hours)]
    wrong = (came[COLUMNS] > 100).sum().sum() + 3 * (name == "frozen") * (came.hours > FROZEN).sum()
    return 3 * len(hours) * 60 // MINUTES[name], 3 * len(came), 3 * len(came) - wrong


def test_the_figures_agree_with_the_raw_readings(settings, database):
    raw, service = raw_readings(), Service(settings, database)
    stations = pd.DataFrame({"station": list(MINUTES), "lat": 45 + 0.05 * np.arange(7), "lon": -93.0})
    stations = stations.assign(district=["North"] * 3 + [HOSTILE] * 4)
    with database.write() as connection:
        save_readings(connection, raw.drop(columns="hours"), stations)

    def report(query=WEEK):
        with service.read(CHICAGO) as context:
            return Report(context, query)

    score_due(database, settings, at(RETIRED))
    with service.write("Ada") as context:
        retire_station(context, "gone")
        add_window(context, NewWindow(station="serviced", start=at(SERVICE[0]), end=at(SERVICE[-1])))

    # Whether its hours are scored makes no difference to the readings.
    for until in (at(RETIRED), None):
        score_due(database, settings, until)
        lines = {line.station: line for line in report().lines("station")}
        tally(database, settings)
        assert report().lines("station") == list(lines.values())
        for name, line in lines.items():
            due, delivered, good = by_hand(raw, name)
            assert (name, line.due, line.delivered) == (name, due, delivered)
            # An alert's onset may take in the last true reading, which the logger then repeats.
            assert good - 3 * (name == "frozen") <= line.good <= good, name
            assert line.in_outage == 3 * len(OUTAGE) * 60 // MINUTES[name]
            assert line.in_maintenance == 6 * len(SERVICE) * (name == "serviced")

    assert {name: (line.faults, line.repaired) for name, line in lines.items() if line.faults} == {
        "frozen": (1, 0), "flaky": (1, 1), "gone": (1, 0),
    }  # fmt: skip
    with service.read() as context:
        (flaky,) = find_incidents(context, IncidentFilter(station=["flaky"], state=["resolved"]))
    confirmed = min(spell.confirmed_at or 10**9 for spell in flaky.spells)
    assert len(flaky.spells) == 2
    assert lines["flaky"].median_repair_hours == hour_of(at(SILENT.stop)) - confirmed
    assert lines["flaky"].fault_hours == len(SILENT)
    true, stuck = (
        raw[(raw.station == name) & raw.hours.between(FROZEN, HOURS - 1)].road_temp.to_numpy()
        for name in ("fine", "frozen")
    )
    wrong_side = (((true > 0) != (stuck > 0)) & (abs(true - stuck) >= 1.4)).sum()
    assert wrong_side > 10 and lines["frozen"].wrong_side_hours == pytest.approx(wrong_side, abs=2)

    with database.write() as connection:
        connection.execute(tables.verdicts.update().values(wrong_side=None))  # As the release stored them.
    whole = report().whole()
    assert whole.total.wrong_side_hours == lines["frozen"].wrong_side_hours
    assert [(one.station, one.created_by) for one in whole.backdated_maintenance] == [("serviced", "Ada")]
    for lines in (whole.districts, whole.stations, whole.instruments):
        assert [sum(getattr(line, name) for line in lines) for name in ("due", "good", "faults")] == [
            whole.total.due,
            whole.total.good,
            3,
        ]
    assert whole.total.good_percent == round(100 * whole.total.good / whole.total.due, 2)
    long_day = ReportQuery(start=date(2025, 11, 2), end=date(2025, 11, 2), station=["fine"])
    assert (report(long_day).total.due, report(long_day).total.good) == (75, 75)
    table = pd.read_csv(io.BytesIO(report().csv("district")))
    assert list(table.district) == [f"'{HOSTILE}", "North"] and table.due.sum() == whole.total.due


def test_acknowledging_repairing_and_a_repeat(settings, database):
    now = hour_of(datetime.now(UTC))
    service, table = Service(settings, database), pd.DataFrame({"station": ["A"], "air_temp": [1.0]})
    with database.write() as connection:
        save_readings(connection, table.assign(time=pd.Timestamp.now(UTC) - timedelta(days=20)))
    first, relapse = alert("A.air_temp", now - 400, now - 390), alert("A.air_temp", now - 380, now - 370)
    doubt = alert("A.road_temp", now - 50, confirmed=False)
    store_alerts(database, now - 400, first, relapse, alert("A.air_temp", now - 100), doubt)
    with service.write("Ada") as context:
        (incident,) = find_incidents(context, IncidentFilter(instrument=["probe"]))
        incident_actions.acknowledge(context, incident.row.id, IncidentRemark())
        total = Report(context, ReportQuery(end=context.now.date())).total
    assert (total.faults, total.repeat_faults, total.repaired, total.median_repair_hours) == (2, 1, 1, 30)
    assert (total.acknowledged, total.median_acknowledge_hours) == (1, pytest.approx(100, abs=0.6))


def test_a_station_that_changes_its_interval_is_held_to_each_in_its_time(database):
    rng = np.random.default_rng(0)
    minutes = np.r_[
        np.arange(0, 2880, 60), np.arange(2880, 4320, 10), np.arange(4320, 5760, 10)[rng.random(144) < 0.3]
    ]
    times = BEGIN + pd.to_timedelta(minutes * 60 + rng.integers(0, 50, len(minutes)), "s")
    period = Period(date(2025, 10, 30), date(2025, 11, 3), timezone(-timedelta(hours=5)), BEGIN, at(120))
    with database.write() as connection:
        save_readings(connection, pd.DataFrame({"station": "A", "time": times, "air_temp": 1.0}))
        schedules = schedules_of(connection, period, Tallied(connection, period, {1: "A"}))
    assert schedules.intervals[:, 0].tolist() == [60, 60, 10, 10, 10]
