"""Old history that arrives after scoring began, from the import to the sensor's page."""

from rwis.jobs.imports import import_batches
from rwis.jobs.score import score_due
from rwis.jobs.tidy import tidy
from rwis.jobs.train import train_now
from rwis.services.context import Service
from rwis.settings import Settings
from rwis.sources.batch import Batch
from rwis.store.readings import load_readings
from rwis.weather.grid import time_of

from tests.fixtures.drifting import DAY, END, months
from tests.fixtures.service import stored_alerts


def test_backfilled_months_show_a_drift_although_retention_deletes_them(api, url, page, sqlite_url, tmp_path):
    settings = Settings.only(
        database_url=sqlite_url,
        model_dir=tmp_path / "models",
        public_read=True,
        detection={"history_days": 20},
        retention={"readings_days": 60},
    )
    readings, began = months().readings(), END - 5 * DAY
    old = readings.time < time_of(began - 20 * DAY)
    with settings.database() as database:
        import_batches(database, [Batch(readings[~old])], months().stations)
        train_now(database, settings, time_of(began))
        score_due(database, settings, time_of(began + 2 * DAY))
        assert stored_alerts(database) == []

        import_batches(database, [Batch(readings[old])], months().stations)
        tidy(database, settings)
        with database.read() as connection:
            assert load_readings(connection, time_of(0), time_of(months().onset)).empty
        score_due(database, settings)
        alert = stored_alerts(database)[0]
        assert (alert.sensor, alert.cause) == (months().sensor, "slow_drift")

        api.use(Service(settings, database))
        page.goto(f"{url}/ui/sensors/{alert.sensor}")
        assert "a month to" in page.locator(".reason").inner_text()
        heights = [dot.bounding_box()["y"] for dot in page.locator(".months circle").all()[::40]]
        band = page.locator(".months .band").bounding_box()
        assert len(heights) == 5
        assert heights[-1] < band["y"] < heights[0] < band["y"] + band["height"]
