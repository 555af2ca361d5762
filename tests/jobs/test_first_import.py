"""Only the last week of a first import is scored, which must not pass for the onset of older faults."""

from rwis.detection.alerts.sentences import explain
from rwis.evaluation.simulation import simulate
from rwis.jobs.train import train_now
from rwis.store.readings import save_readings

from tests.fixtures.service import stored_alerts
from tests.jobs.conftest import open_site


def test_a_fault_from_before_the_first_scored_hour_has_its_onset_or_says_at_least(sqlite_url, tmp_path):
    network = simulate(6, 15 * 24, faults=False, columns=("air_temp",), awos_share=0, missing_share=0)
    site, grid, onset = open_site(sqlite_url, tmp_path), network.grid, 6 * 24
    grid.values[0, onset:] = 997
    with site.database as database:
        with database.write() as connection:
            save_readings(connection, network.readings, network.stations)
        train_now(database, site.settings)
        assert site.score().start == grid.start + 8 * 24
        [alert] = [one for one in stored_alerts(database) if one.sensor == grid.sensors.ids[0]]
    assert (alert.started_at == grid.start + onset) != ("since at least" in explain(alert)), explain(alert)
