from datetime import UTC, datetime, timedelta

import numpy as np
from rwis.services.demo import Demo
from rwis.settings import Settings
from rwis.store.readings import load_grid
from rwis.weather.grid import hour_of


def test_hours_arrive_as_they_close_and_open_faults_go_on(sqlite_url):
    settings, now = Settings.only(database_url=sqlite_url), datetime(2026, 1, 15, 12, 40, tzinfo=UTC)
    noon = hour_of(now) - 1
    with settings.database() as database:
        demo = Demo(database, settings, now)
        demo.catch_up(now)
        demo.catch_up(now + timedelta(hours=3))
        with database.read() as connection:
            grid = load_grid(connection, noon, noon + 6)
    assert np.isfinite(grid.values).any(axis=0).tolist() == [True] * 4 + [False] * 2
    [frozen] = grid.values[grid.sensors.rows(f.sensor for f in demo.faults if f.shape == "frozen")]
    assert len(set(frozen[np.isfinite(frozen)])) == 1
