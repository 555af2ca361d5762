import logging
from datetime import UTC, datetime, timedelta

import pandas as pd
import pytest
from rwis.detection.verdicts import Alert
from rwis.errors import InputError
from rwis.jobs.incident_messages import incident_messages
from rwis.jobs.messages import digest_messages
from rwis.jobs.notify import notify_due, open_channel
from rwis.settings import Settings
from rwis.store import heartbeats, outbox, tables
from rwis.store.alerts import record_alerts
from rwis.store.incidents.regroup import regroup
from rwis.store.stations import save_stations

from tests.fixtures.service import hour, rows, store

STATIONS = pd.DataFrame({"station": ["N", "S"], "district": ["North", "South"], "name": ["Pass\nRoad", None]})
WATCHING_FROM = 480_000


def fault(sensor, confirmed=0, **fields):
    confirmed_at = None if confirmed is None else WATCHING_FROM + confirmed
    raised_at = min(WATCHING_FROM, confirmed_at or WATCHING_FROM)
    return Alert(sensor, "offset", "offset", raised_at - 5, raised_at, confirmed_at, size=2.0, **fields)


def happen(database, settings, *alerts):
    with database.write() as connection:
        save_stations(connection, STATIONS)
        record_alerts(connection, alerts, WATCHING_FROM - 99)
        outbox.enqueue(
            connection, incident_messages(connection, regroup(connection), settings, WATCHING_FROM)
        )
    notify_due(database, settings)


def test_channels_hear_of_their_districts_and_levels(database, inbox):
    channels = {
        "north": {"url": inbox.url("north"), "districts": ["north"]},
        "keen": {"url": inbox.url("keen"), "alerts": "suspect"},
    }
    settings = Settings.only(channels=channels, units="us", public_url="https://rwis.example/")
    happen(database, settings, fault("N.air_temp", None), fault("S.air_temp"))
    assert inbox.titles("north") == []
    happen(database, settings, fault("N.air_temp", 1), fault("S.air_temp"))
    assert inbox.titles("north") == ["Pass Road (N): air temperature faulty"]
    assert inbox.titles("keen") == ["S: air temperature faulty", "Pass Road (N): air temperature suspect"]
    assert "3.6 °F" in inbox.received[-1]["message"]
    assert inbox.received[-1]["message"].endswith("https://rwis.example/ui/incidents/1")


def test_an_incident_is_one_message_and_history_is_none(database, inbox):
    settings = Settings.only(channels={"all": {"url": inbox.url()}})
    station = [fault(f"S.{column}") for column in ("air_temp", "humidity", "dew_point")]
    past = fault("N.air_temp", -1), fault("N.road_temp", cleared_at=WATCHING_FROM + 1)
    happen(database, settings, *station[:2], *past)
    happen(database, settings, *station, *past)
    assert inbox.titles() == ["S: temperature and humidity probe faulty"]


def test_the_first_scoring_of_stored_readings_notifies_nobody(site, inbox):
    site.configure(channels={"all": {"url": inbox.url(), "alerts": "suspect"}})
    with site.database.write() as connection:
        connection.execute(tables.scoring.update().values(watching_from=None))
    store(site.database)
    site.score()
    assert rows(site.database, tables.alerts)
    assert rows(site.database, tables.outbox) == []


def test_a_refused_message_is_retried_later_and_its_url_stays_secret(database, inbox, caplog):
    caplog.set_level(logging.DEBUG, "rwis")
    settings = Settings.only(channels={"all": {"url": inbox.url("hunter2")}})
    inbox.status = 500
    happen(database, settings, fault("S.air_temp"))
    assert notify_due(database, settings) == 0
    [waiting] = rows(database, tables.outbox)
    assert "hunter2" not in f"{waiting} {caplog.text}"
    inbox.status = 200
    with database.write() as connection:
        connection.execute(tables.outbox.update().values(due_at=waiting.due_at - outbox.FIRST_RETRY))
    assert [notify_due(database, settings) for _ in range(2)] == [1, 0]
    assert len(inbox.received) == 1


def test_the_digest_comes_once_a_day_at_the_local_hour(database, inbox):
    happen(database, Settings.only(), fault("N.air_temp", None), fault("S.air_temp"))
    channel = {"url": inbox.url(), "digest_hour": 6, "districts": ["North"]}
    settings = Settings.only(channels={"all": channel}, timezone="America/Chicago")
    counts = []
    with database.write() as connection:
        for hours in (11, 12, 13, 29, 36):
            messages = digest_messages(
                connection, settings, datetime(2025, 1, 5, tzinfo=UTC) + timedelta(hours=hours)
            )
            outbox.enqueue(connection, messages)
            counts.append(len(messages))
    assert counts == [0, 1, 0, 0, 1]
    assert messages[0].title.endswith("2025-01-06: 1 open incident")


def test_no_digest_gives_the_all_clear_before_scoring_has_caught_up(database, inbox):
    settings = Settings.only(channels={"all": {"url": inbox.url(), "digest_hour": 0}})
    assert notify_due(database, settings) == 0
    store(database, stop=48)
    for scored, sent in ((24, 0), (48, 1)):
        with database.write() as connection:
            connection.execute(tables.scoring.update().values(start=hour(0), stop=hour(scored)))
        assert notify_due(database, settings) == sent
    assert [message["message"] for message in inbox.received] == ["No incident is open."]


def test_a_stall_is_told_once_and_so_is_its_end(database, inbox, tmp_path):
    feed = {"type": "folder", "name": "vendor", "path": tmp_path}
    settings, now = Settings.only(channels={"all": {"url": inbox.url()}}, feeds=[feed]), datetime.now(UTC)
    for hours in (2, 4, 0):
        with database.write() as connection:
            heartbeats.update_feed(
                connection, "vendor", newest_reading=now - timedelta(hours=hours), attempted_at=now
            )
            connection.execute(tables.scoring.update().values(scored_at=now - timedelta(hours=hours)))
        assert [notify_due(database, settings) for _ in range(2)] == [0 if hours == 2 else 2, 0]
    stalls = ["Feed vendor has stalled", "Scoring has stalled"]
    assert sorted(inbox.titles()) == sorted(stalls + [f"Resolved: {title}" for title in stalls])


def test_a_wrong_url_is_refused_by_name():
    with pytest.raises(InputError, match=r"channels\.a\.url") as refusal:
        open_channel(Settings.only(channels={"a": {"url": "hunter2"}}), "a")
    assert "hunter2" not in str(refusal.value)
