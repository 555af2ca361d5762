from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from rwis.detection.alerts.incidents import group_alerts
from rwis.store import scoring, tables
from rwis.store.alerts import record_alerts
from rwis.store.incidents.regroup import regroup
from rwis.store.stations import save_stations

from tests.fixtures.incidents import alert
from tests.fixtures.service import rows

START, HOURS, BLOCK = 480_000, 1800, 40


def as_of(one, stop):
    """Until its second day an alert has the bluntest name for its fault."""
    if stop - one.raised_at < 24 and one.kind != "silent" and one.cleared_at >= stop:
        one = replace(one, cause="offset", kind="offset")
    return one if one.cleared_at < stop else replace(one, cleared_at=None)


@pytest.mark.parametrize("seed", [1, 2])
def test_block_by_block_stores_the_incidents_that_all_at_once_finds(database, seed):
    random, alerts = np.random.default_rng(seed), []
    causes = ("offset", "offset", "noise", "late", "frozen_station", "silent", "silent_station")
    for station, column in product("AB", ("air_temp", "dew_point", "road_temp", "wind_speed", "pressure")):
        hour = START
        while (hour := hour + int(random.integers(5, 600))) < START + HOURS:
            end = hour + int(random.integers(2, 250))
            alerts.append(alert(f"{station}.{column}", hour, end, str(random.choice(causes))))
            hour = end
    with database.write() as connection:
        save_stations(connection, pd.DataFrame({"station": ["A", "B"]}))
        for since in range(START, START + HOURS, BLOCK):
            stop = since + BLOCK
            known = [as_of(one, stop) for one in alerts if one.raised_at < stop]
            scoring.advance(connection, scoring.position(connection).revision, start=START, stop=stop)
            record_alerts(connection, [one for one in known if (one.cleared_at or stop) >= since], since)
            regroup(connection, scored_from=since)

            stored = {}
            for row in connection.execute(tables.alerts.select()):
                stored.setdefault(row.incident, set()).add((row.sensor, row.raised_at))
            listed = connection.execute(
                tables.incidents.select().where(tables.incidents.c.merged_into.is_(None))
            )
            assert {
                (frozenset(stored[row.id]), row.instrument, row.kind, row.cleared_at) for row in listed
            } == {
                (
                    frozenset((one.sensor, one.raised_at) for one in incident.alerts),
                    *(incident.subject.instrument, incident.latest.kind, incident.latest.cleared_at),
                )
                for incident in group_alerts(known, stop)
            }


def test_the_upgrade_groups_the_released_alerts_and_keeps_their_ids_and_trails(released_site):
    alerts = "SELECT id, sensor, state, raised_at, cleared_at FROM alerts ORDER BY id"
    before = released_site.sql(alerts), released_site.sql("SELECT * FROM alert_trail ORDER BY id")
    database = released_site.database
    holder = {row.id: row.incident for row in rows(database, tables.alerts)}
    assert (released_site.sql(alerts), released_site.sql("SELECT * FROM alert_trail ORDER BY id")) == before

    incidents = {row.id: row for row in rows(database, tables.incidents)}
    assert set(holder.values()) == set(incidents)
    assert (holder[9], {holder[number] for number in range(17, 22)}) == (holder[10], {holder[17]})
    found = {number: incidents[holder[number]] for number in (9, 14, 15, 16, 17)}
    assert {number: (row.instrument, row.outcome) for number, row in found.items()} == {
        9: ("probe", None),
        14: ("pavement", "dismissed"),
        15: ("anemometer", "fixed"),
        16: ("pavement", None),
        17: ("logger", None),
    }
    trail = rows(database, tables.incident_trail)
    assert {(holder[9], "Probe ordered"), (holder[15], "Freed the cups")} < {
        (s.incident, s.note) for s in trail
    }
    assert {step.event for step in trail} == {None}
    told = {row.subject for row in rows(database, tables.outbox)}
    assert {f"incident:{row.id}" for row in incidents.values() if row.outcome is None} <= told
