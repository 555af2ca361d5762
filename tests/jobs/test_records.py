"""Corrected records and late positions take effect in the service by themselves."""

import pytest
from rwis.evaluation.simulation import simulate
from rwis.jobs.imports import import_batches
from rwis.jobs.score import score_due
from rwis.jobs.train import train_now
from rwis.sources.batch import Batch
from rwis.store import tables
from rwis.store.stations import move_station
from rwis.weather.grid import time_of

from tests.fixtures.service import at, network, rows

pytestmark = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def test_positions_that_arrive_after_the_readings_count_at_once(database, settings):
    def reasons():
        return {row.why for row in rows(database, tables.statuses) if row.observed is not None}

    import_batches(database, [Batch(network().readings)])
    score_due(database, settings, at(8 * 24))
    assert reasons() == {"no_position"}

    import_batches(database, [], network().stations)
    score_due(database, settings, at(8 * 24))
    assert reasons() == {""}

    score_due(database, settings, at(8 * 24 + 1))
    first, second = rows(database, tables.model_versions)
    assert (first.figures["error"], second.live) == (None, True) and second.figures["error"] > 0


def test_a_corrected_position_withdraws_the_doubt_and_keeps_the_history(database, settings):
    simulated = simulate(16, 16 * 24, seed=3, faults=False, columns=("air_temp", "dew_point"), awos_share=0)
    true, stop = simulated.stations.iloc[9], simulated.grid.stop
    wrong = simulated.stations.assign(lat=lambda table: table.lat + 2.7 * (table.station == true.station))
    import_batches(database, [Batch(simulated.readings)], wrong)
    train_now(database, settings, time_of(stop - 24))
    score_due(database, settings, time_of(stop - 12))

    def incidents():
        return [
            (row.kind, row.outcome) for row in rows(database, tables.incidents) if row.station == true.station
        ]

    assert incidents() == [("station_record", None)]
    with database.write() as connection:
        move_station(connection, true.station, true.lat, true.lon, None, "kim")
    score_due(database, settings, time_of(stop - 12))
    assert incidents() == [("station_record", "withdrawn")]

    score_due(database, settings)
    assert incidents() == [("station_record", "withdrawn")]
    assert not rows(database, tables.orders) and len(rows(database, tables.model_versions)) == 2
