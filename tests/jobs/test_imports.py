import pytest
from rwis.jobs.imports import import_batches
from rwis.jobs.score import score_due
from rwis.sources.mapping import Mapping
from rwis.sources.read import read_readings

from tests.fixtures.service import stored_alerts


@pytest.mark.parametrize("feed", ["iem_rwis", "iem_asos"])
def test_recorded_downloads_are_stored_once(shared, database, feed):
    for path in sorted((shared / "feeds" / feed).glob("*_20*.csv")):
        first, second = (
            import_batches(database, read_readings(path, Mapping(prefix=path.stem[:40]))) for _ in range(2)
        )
        assert first.new > 0
        assert (second.new, second.changed, second.unchanged) == (0, 0, first.new)
    assert first


def test_a_day_without_positions_or_training_gets_alerts(shared, settings, database):
    import_batches(database, read_readings(shared / "feeds/iem_rwis/suspect_stations_20240701.csv"))
    score_due(database, settings)
    assert {"stuck", "out_of_range"} <= {alert.kind for alert in stored_alerts(database)}
