from datetime import UTC, datetime
from itertools import product
from typing import get_args

import numpy as np
import pandas as pd
import pytest
from rwis.cli.check_files import write_incidents
from rwis.detection.alerts import briefing
from rwis.detection.alerts.incidents import REOPEN_HOURS, group_alerts
from rwis.detection.alerts.ledger import by_harm, ledger
from rwis.detection.engine import score
from rwis.detection.settings import Tuning
from rwis.detection.verdicts import Kind, Verdicts
from rwis.evaluation.simulation import simulate
from rwis.weather.grid import hour_of, hourly_grid
from rwis.weather.sensors import Sensors
from rwis.weather.variables import VARIABLES

from tests.fixtures.incidents import alert


def grouped(*alerts, hour=2000):
    return [
        (one.subject.instrument, one.latest.column, one.latest.kind, len(one.alerts))
        for one in group_alerts(alerts, hour)
    ]


def test_a_probe_is_one_incident_that_names_the_element_at_fault():
    moisture = alert("A.dew_point", 10), alert("A.humidity", 14)
    assert grouped(*moisture) == [("probe", "humidity", "offset", 2)]
    assert grouped(*moisture, alert("A.air_temp", 30)) == [("probe", "air_temp", "offset", 3)]
    assert grouped(*moisture, alert("A.air_temp", 1990, confirmed=False))[0][1] == "humidity"
    assert grouped(*moisture, alert("A.air_temp", 30, 50)) == [("probe", "humidity", "offset", 3)]


def test_a_fault_that_is_over_is_named_by_its_weight_and_not_by_what_lingered():
    alerts = alert("A.air_temp", 10, 200), alert("A.humidity", 190, 260, confirmed=False)
    assert grouped(*alerts) == [("probe", "air_temp", "offset", 2)]


def test_instruments_stations_and_twins_stay_apart():
    sensors = ("A.road_temp", "A.road_temp_2", "A.wind_speed", "A.wind_dir", "B.wind_dir")
    assert len(grouped(*(alert(sensor, 10) for sensor in sensors))) == len(sensors)


@pytest.mark.parametrize(
    ("gap", "spells"), [(0, [1]), (1, [2]), (REOPEN_HOURS, [2]), (REOPEN_HOURS + 1, [1, 1])]
)
def test_a_fault_that_returns_within_14_days_reopens_its_incident(gap, spells):
    found = group_alerts([alert("A.air_temp", 10, 50), alert("A.dew_point", 50 + gap)], 2000)
    assert [len(incident.spells) for incident in found] == spells


def test_silence_and_wrong_readings_never_share_an_incident():
    found = grouped(alert("A.air_temp", 10), alert("A.humidity", 20, cause="silent"))
    assert found == [("probe", "air_temp", "offset", 1), ("probe", "humidity", "silent", 1)]


def test_a_late_clock_takes_in_its_symptoms_but_not_another_fault():
    clock = alert("A.pressure", 10, 400, "late"), alert("A.air_temp", 40, 410, "late")
    others = alert("A.wind_speed", 90, 200, "noise"), alert("A.wind_dir", 100, 150, "flat")
    later = alert("A.road_temp", 300, 380)
    assert grouped(*clock, *others, later) == [
        ("logger", None, "clock", 3),
        ("vane", "wind_dir", "stuck", 1),
        ("pavement", "road_temp", "offset", 1),
    ]


def test_a_road_sensor_that_lags_alone_is_not_the_clock():
    assert grouped(alert("A.road_temp", 10, cause="late")) == [("pavement", "road_temp", "clock", 1)]


def test_what_outlasts_a_frozen_logger_is_a_fault_of_its_own():
    alerts = alert("A.air_temp", 10, 60, "frozen_station"), alert("A.road_temp", 12)
    assert grouped(*alerts, hour=70) == [("logger", None, "stuck", 2)]
    assert [one[0] for one in grouped(*alerts, hour=200)] == ["logger", "pavement"]


def test_a_sensor_that_died_first_is_no_part_of_its_stations_silence():
    dark = [alert(f"A.{column}", 500, cause="silent_station") for column in ("air_temp", "wind_speed")]
    found = grouped(alert("A.road_temp", 10, cause="silent_station"), *dark)
    assert found == [("pavement", "road_temp", "silent", 1), ("logger", None, "silent", 2)]


def test_an_outage_is_one_incident_with_a_part_for_each_station():
    ends = {"A": 40, "B": None, "C": None}
    alerts = [alert(f"{name}.air_temp", 10, end, "silent_station", outage="x") for name, end in ends.items()]
    [outage] = group_alerts(alerts, 100)
    assert (outage.latest.stations, outage.latest.queue) == (["B", "C"], "outage")
    assert {part.stations[0]: part.cleared_at for part in outage.latest.by_station()} == ends
    assert briefing.action(outage.latest).startswith("Send no truck")


def test_the_grouping_holds_each_alert_once_in_any_order():
    random = np.random.default_rng(1)
    causes = ("offset", "late", "frozen_station", "silent", "silent_station", "flat")
    alerts = [
        alert(f"{station}.{column}", hour, hour + int(random.integers(1, 300)), str(random.choice(causes)))
        for station, column in product("AB", VARIABLES)
        for hour in (int(random.integers(0, 300)), int(random.integers(600, 1500)))
    ]
    found = group_alerts(alerts, 2000)
    assert sorted(id(one) for incident in found for one in incident.alerts) == sorted(map(id, alerts))
    assert group_alerts([alerts[place] for place in random.permutation(len(alerts))], 2000) == found
    assert all(len({one.kind == "silent" for one in incident.alerts}) == 1 for incident in found)


@pytest.mark.parametrize("kind", get_args(Kind))
def test_every_kind_of_fault_of_every_variable_has_an_action(kind):
    for variable in VARIABLES:
        [incident] = group_alerts([alert(f"A.{variable}", 10, kind=kind)], 100)
        assert (" Bring " in briefing.action(incident.latest)) == (kind != "station_record")


def ranked(month, road, latitude=55.0):
    """The road sensor reads 3 °C too warm; the vane is stuck; the air is off a little."""
    start = hour_of(datetime(2025, month, 10, tzinfo=UTC))
    verdicts = Verdicts.joined(Sensors(["A.road_temp"]), start, 100)
    verdicts.expected[:], verdicts.observed[:] = road, road + 3
    alerts = [
        alert("A.wind_dir", start + 5, cause="flat", severity="high"),
        alert("A.air_temp", start + 10),
        alert("A.road_temp", start + 20),
    ]
    return by_harm(ledger(alerts, verdicts, pd.DataFrame({"station": ["A"], "lat": [latitude]})))


def priorities(*weather):
    return [(entry.latest.subject.instrument, entry.ranking.priority) for entry in ranked(*weather)]


def test_priority_follows_the_season_and_the_freezing_point():
    assert priorities(1, -1) == [("pavement", "urgent"), ("probe", "medium"), ("vane", "low")]
    assert "wrong side of freezing in 72 of the last 72 hours" in ranked(1, -1)[0].ranking.grounds[0]
    assert priorities(1, -10)[0] == ("pavement", "high")
    assert priorities(7, 25) == [("pavement", "medium"), ("vane", "low"), ("probe", "low")]
    assert ranked(7, 25, -45.0)[0].ranking == ranked(1, 25)[0].ranking != ranked(7, 25)[0].ranking


def test_incidents_csv_is_the_same_hour_by_hour(tmp_path):
    network = simulate(6, 60, faults=False, columns=("air_temp", "dew_point", "road_temp"), awos_share=0)
    grid, stations = network.grid, network.stations
    grid.values[grid.sensors.rows(["SIM001.air_temp", "SIM001.dew_point"]), 20:] = 997
    grid.values[np.array(grid.sensors.stations) == "SIM002", 25:45] = np.nan
    grid, files = hourly_grid(network.readings), []
    for step in (grid.hours, 1):
        state, alerts, parts = None, {}, []
        for hour in range(grid.start, grid.stop, step):
            scored = score(None, state, grid.between(hour, hour + step), stations, Tuning())
            state, parts = scored.state, [*parts, scored.verdicts]
            alerts |= {(one.sensor, one.raised_at): one for one in scored.alerts}
        verdicts = Verdicts.joined(state.sensors, grid.start, grid.hours, parts)
        write_incidents(
            tmp_path / "incidents.csv", ledger(alerts.values(), verdicts, stations), "metric", UTC
        )
        files.append((tmp_path / "incidents.csv").read_text())
    assert files[0] == files[1]
    header = (
        "incident,station,instrument,variable,kind,started_at,raised_at,confirmed_at,cleared_at,priority,"
    )
    assert files[0].startswith(header + "reason,action")
    assert ",SIM001,probe,air_temp,out_of_range," in files[0]
    assert ",SIM002,logger,,silent," in files[0]


def test_a_dead_station_outranks_a_wrong_reading_which_outranks_a_missing_one():
    start = hour_of(datetime(2025, 7, 10, tzinfo=UTC))
    alerts = [
        alert("A.air_temp", start + 5, cause="silent"),
        alert("B.air_temp", start + 10),
        alert("C.air_temp", start + 20, cause="silent_station"),
    ]
    found = by_harm(ledger(alerts, Verdicts.joined(Sensors([]), start, 100), pd.DataFrame({"station": []})))
    assert [entry.latest.subject.station for entry in found] == ["C", "B", "A"]
