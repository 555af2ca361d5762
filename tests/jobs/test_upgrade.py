"""What the release e40fede stored opens whole, and scoring carries on from it."""

import numpy as np
import pytest
from rwis.jobs.saved import newest_state
from rwis.store import tables, versions
from rwis.store.bundles import is_outdated
from rwis.store.scoring import mark_changed
from rwis.weather.grid import time_of

from tests.fixtures.released_site import OPEN_ALERTS, START, STOP
from tests.fixtures.service import Inbox, rows

FINDINGS = (
    "SELECT id, sensor, state, raised_at, cleared_at, acknowledged_by, closed_by FROM alerts ORDER BY id"
)
TRAIL = "SELECT id, alert, actor, action, note FROM alert_trail ORDER BY id"
on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def open_alerts(site):
    return tuple(
        alert["id"] for alert in site.sql(FINDINGS) if alert["cleared_at"] is None and alert["id"] <= 21
    )


def outdated(site):
    found = rows(site.database, tables.model_versions)
    return {row.id: is_outdated(site.settings.model_dir / row.folder) for row in found}


def probe_error(site):
    """How far the broken probe read above what was expected of it, over the last day."""
    state = newest_state(site.database, site.settings)
    row = state.sensors.rows(["SIM001.air_temp"])[0]
    return np.nanmean(state.window.observed[row, -24:] - state.window.expected[row, -24:])


def test_scoring_carries_on_with_the_same_alerts_ids_and_notes(released_site):
    site = released_site
    alerts, trail, told = site.sql(FINDINGS), site.sql(TRAIL), site.sql("SELECT id FROM outbox")
    assert tuple(alert["id"] for alert in alerts if alert["cleared_at"] is None) == OPEN_ALERTS
    assert {"Probe ordered", "Needs a lane closure"} < {entry["note"] for entry in trail}

    with Inbox() as inbox:
        site.configure(channels={"crew": {"url": inbox.url(), "alerts": "suspect", "stalls": False}})
        site.store_later()
        assert site.score() == range(STOP, STOP + 120)

    after = site.sql(FINDINGS)
    assert after[: len(alerts)] == alerts
    assert site.sql(TRAIL)[: len(trail)] == trail
    stations = {"SIM001", "SIM003", "SIM005", "SIM009"}
    assert not [alert for alert in after[len(alerts) :] if alert["sensor"].split(".")[0] in stations]
    messages = rows(site.database, tables.outbox)[len(told) :]
    assert not [message.title for message in messages if any(name in message.body for name in stations)]
    assert outdated(site) == {1: True, 2: False}
    assert probe_error(site) == pytest.approx(5, abs=1)


@on_sqlite
def test_an_older_version_is_trained_again_under_its_number_once_it_is_live(released_site):
    site = released_site
    before = site.sql("SELECT id, start, stop FROM model_versions ORDER BY id")
    with site.database.write() as connection:
        assert versions.version_problem(connection, site.settings.model_dir) is None
        assert versions.roll_back(connection, site.settings.model_dir) == 1
    site.store_later(2)
    site.score()
    assert outdated(site) == {1: False, 2: True}
    assert site.sql("SELECT id, start, stop FROM model_versions ORDER BY id") == before
    assert site.sql("SELECT DISTINCT version FROM statuses") == [{"version": 1}]
    assert len(list(site.settings.model_dir.glob("versions/*"))) == 2
    assert open_alerts(site) == OPEN_ALERTS


@on_sqlite
def test_a_version_whose_readings_are_gone_learns_from_the_newest(released_site):
    site, kept_from = released_site, START + 8 * 24
    with site.database.write() as connection:
        connection.execute(tables.readings.delete().where(tables.readings.c.time < time_of(kept_from)))
    site.store_later(30)
    site.score()
    live = site.sql("SELECT id, start, stop FROM model_versions WHERE live")
    assert live == [{"id": 2, "start": kept_from, "stop": STOP}]
    assert open_alerts(site) == OPEN_ALERTS


@on_sqlite
def test_a_sensor_whose_alert_is_older_than_the_history_keeps_its_healthy_baseline(released_site):
    site = released_site
    site.sql(f"UPDATE model_versions SET start = {START + 12 * 24}, stop = {STOP} WHERE live")
    site.store_later(30)
    site.score()
    state = newest_state(site.database, site.settings)
    assert state.baseline.hours[state.sensors.rows(["SIM001.air_temp"])[0]] > 200
    assert probe_error(site) == pytest.approx(5, abs=1)
    assert open_alerts(site) == OPEN_ALERTS


@on_sqlite
def test_a_late_reading_goes_back_to_a_checkpoint_of_the_release(released_site):
    site = released_site
    with site.database.write() as connection:
        mark_changed(connection, STOP - 60, STOP - 60)
    assert site.score() == range(STOP - 73, STOP)
    assert open_alerts(site) == OPEN_ALERTS
    assert not any(is_outdated(folder) for folder in site.settings.model_dir.glob("state/*"))
