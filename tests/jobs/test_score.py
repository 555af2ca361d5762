import shutil

import numpy as np
import pytest
from rwis.detection.flags.codes import ALERT
from rwis.detection.flags.faults import fault_of
from rwis.detection.flags.readings import flag_table
from rwis.detection.replay import replay
from rwis.detection.verdicts import STATUSES, OperatorAction
from rwis.errors import ConflictError
from rwis.jobs import saved
from rwis.jobs.saved import InMemory
from rwis.jobs.score import score_due
from rwis.jobs.tidy import tidy
from rwis.jobs.train import train_now
from rwis.services.context import Service
from rwis.services.register.renaming import NewId, rename_station
from rwis.store import scoring, tables
from rwis.store.actions import add_order
from rwis.store.alerts import change_alert
from rwis.store.bundles import read_bundle
from rwis.store.flags import load_flagged
from rwis.store.stations import move_station
from rwis.store.verdicts import NUMBERS, load_verdicts
from rwis.weather.grid import hourly_grid, hours_of

from tests.fixtures.service import at, hour, monitored, network, rows, scored_until, store, stored_alerts
from tests.jobs.conftest import open_site
from tests.store.test_flags import as_table

END = 12 * 24


def grid_of(readings):
    return hourly_grid(readings, doubted=flag_table(readings, network().stations).doubted())


def verdicts(database, start=0, stop=END):
    with database.read() as connection:
        return load_verdicts(connection, None, hour(start), hour(stop))[0]


def assert_same(one, other):
    order = one.sensors.rows(other.sensors.ids)
    assert sorted(one.sensors.ids) == sorted(other.sensors.ids)
    for name in ("status", "why", *NUMBERS):
        np.testing.assert_array_equal(getattr(one, name)[order], getattr(other, name), name)


def assert_flags_agree(database, checked, arrived):
    """`arrived` are the hours whose readings came when all before them had been scored."""
    expected = flag_table(network().readings, network().stations)
    expected.follow(checked.alerts, checked.stages)
    with database.read() as connection:
        stored, expected = as_table(load_flagged(connection, at(0), at(END))), as_table(expected)
    punctual = np.isin(hours_of(stored.index.get_level_values(1)) - hour(0), arrived)
    assert (expected.on_arrival[punctual] & ALERT).any()
    assert stored.code.equals(expected.code)
    assert stored.on_arrival[punctual].equals(expected.on_arrival[punctual])


def test_hour_by_hour_with_restarts_agrees_with_check(settings):
    checked = replay(grid_of(network().readings), network().stations, settings.detection)
    # One hour at a time around the first training and while the faults are raised.
    lasting = min(when for when, alert in checked.stages if fault_of(alert)) - hour(0)
    stops = sorted({*range(166, 171), *range(222, 236), *range(lasting - 1, lasting + 2), END})
    for start, stop in zip([0, *stops], stops, strict=False):
        with settings.database() as database:
            store(database, start, stop)
            assert score_due(database, settings) == range(hour(start), hour(stop))
    with settings.database() as database:
        assert any(alert.confirmed_at for alert in checked.alerts)
        assert stored_alerts(database) == sorted(checked.alerts, key=lambda a: (a.raised_at, a.sensor))
        assert_same(verdicts(database), checked.verdicts)
        assert_flags_agree(database, checked, arrived=stops)
        before = len(rows(database, tables.verdicts))
        tidy(database, settings.model_copy(update={"rescore_hours": 1}))
        assert len(rows(database, tables.verdicts)) < before
        assert_same(verdicts(database), checked.verdicts)
    assert len(list((settings.model_dir / "state").iterdir())) <= 10


def test_train_until_agrees_with_check_and_later_readings_change_no_verdict(sqlite_url, tmp_path):
    site = open_site(sqlite_url, tmp_path)
    known = network().readings[network().readings.time < at(260)]
    checked = replay(grid_of(known), network().stations, site.settings.detection, hour(200))
    with site.database as database:
        store(database)
        train_now(database, site.settings, at(200))
        assert site.score() == range(hour(200), hour(END))
        assert_same(verdicts(database, 200, 260), checked.verdicts)
        assert not site.score()


def test_late_readings_end_like_punctual_ones(site, undisturbed):
    readings = network().readings
    broken = stored_alerts(undisturbed.database)[-1].station
    late = (readings.station == broken) & (readings.time >= at(END - 60))
    store(site.database, readings=readings[~late])
    site.score()
    assert stored_alerts(site.database) != stored_alerts(undisturbed.database)
    store(site.database)
    assert hour(END - 2 * 72) <= site.score().start <= hour(END - 60)
    assert stored_alerts(site.database) == stored_alerts(undisturbed.database)
    assert_same(verdicts(site.database), verdicts(undisturbed.database))
    assert rows(site.database, tables.statuses) == rows(undisturbed.database, tables.statuses)


def test_scoring_again_keeps_ids_and_notes_and_notifies_nobody_twice(site, inbox):
    site.configure(channels={"all": {"url": inbox.url()}})
    store(site.database)
    site.score()
    with site.database.write() as connection:
        change_alert(connection, 1, "noted", "kim", "Truck sent.")
    kept = (tables.alerts, tables.alert_trail, tables.outbox)
    before = [rows(site.database, table) for table in kept]
    assert all(before)
    assert site.score(again=True) == range(hour(0), hour(END))
    assert [rows(site.database, table) for table in kept] == before


def test_a_reading_later_than_the_window_is_stored_but_not_rescored(site):
    corrected = network().readings.assign(air_temp=1.25)
    assert store(site.database, 20, 21, corrected).changed
    assert not site.score()
    assert rows(site.database, tables.changed_hours) == []


def test_an_order_for_past_hours_is_obeyed(site):
    with site.database.write() as connection:
        add_order(connection, OperatorAction("maintenance", monitored(), "air_temp", hour(200), hour(205)))
    site.score()
    found = verdicts(site.database, 199, 206)
    paused = found.status[found.sensors.rows([f"{monitored()}.air_temp"])[0]] == STATUSES.index("maintenance")
    assert paused.tolist() == [False, *[True] * 5, False]


@pytest.mark.parametrize("lost", [1, 99], ids=["newest", "all"])
def test_lost_checkpoints_are_rebuilt(site, undisturbed, lost, caplog):
    for checkpoint in rows(site.database, tables.checkpoints)[-lost:]:
        shutil.rmtree(site.settings.model_dir / checkpoint.folder)
    store(site.database)
    site.score()
    assert "damaged checkpoint" in caplog.text
    assert stored_alerts(site.database) == stored_alerts(undisturbed.database)
    assert_same(verdicts(site.database), verdicts(undisturbed.database))


def test_a_rescore_that_is_cut_short_is_finished_later(site, undisturbed):
    def cut(step, done):
        if step == "Scoring" and done > 0.2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        site.score(again=True, progress=cut)
    assert site.score().start == hour(0)
    assert_same(verdicts(site.database, stop=216), verdicts(undisturbed.database, stop=216))


def test_a_scorer_that_has_been_overtaken_writes_nothing(site):
    def overtake(step, done):
        with site.database.write() as connection:
            scoring.advance(connection, scoring.position(connection).revision)

    store(site.database, stop=218)
    with pytest.raises(ConflictError, match="taken over"):
        site.score(progress=overtake)
    assert scored_until(site.database) == hour(216)


def test_what_is_kept_in_memory_follows_other_scorers_and_late_readings(site, undisturbed, monkeypatch):
    read, memory, readings = [], InMemory(), network().readings
    monkeypatch.setattr(saved, "read_bundle", lambda folder: read.append(folder) or read_bundle(folder))
    late = (readings.station == monitored()) & (readings.time == at(221))

    def loads(stop, memory, table=readings[~late]):
        store(site.database, 216, stop, table)
        read.clear()
        site.score(memory=memory)
        return sorted(folder.parent.name for folder in read)

    assert loads(217, memory) == ["state", "versions"]
    assert loads(218, memory) == loads(222, memory) == []
    assert loads(223, InMemory(), readings) == ["state", "versions"]
    assert loads(224, memory) == ["state"]
    assert loads(END, memory) == []
    assert stored_alerts(site.database) == stored_alerts(undisturbed.database)
    assert_same(verdicts(site.database), verdicts(undisturbed.database))


def test_what_is_kept_in_memory_follows_a_new_id(site, undisturbed):
    memory, old = InMemory(), monitored()
    store(site.database, stop=218)
    site.score(memory=memory)
    with Service(site.settings, site.database).write("kim") as context:
        rename_station(context, old, NewId(id=f"{old}X"))
    store(site.database, stop=220)
    site.score(memory=memory)
    found, expected = (verdicts(one.database, 218, 220) for one in (site, undisturbed))
    assert [sensor.replace("X.", ".") for sensor in found.sensors.ids] == expected.sensors.ids
    np.testing.assert_array_equal(found.expected, expected.expected)


def test_the_listed_neighbours_follow_a_move_with_the_state_in_memory(site):
    def listed():
        return {row.id: row.neighbours for row in rows(site.database, tables.sensors)}

    memory = InMemory()
    store(site.database, stop=219)
    site.score(218, memory=memory)
    before = listed()
    with site.database.write() as connection:
        move_station(connection, monitored(), -30, 20, None, "kim")
    site.score(memory=memory)
    assert before != listed() == saved.newest_state(site.database, site.settings).all_neighbours()


def test_an_hour_writes_a_small_part_of_the_state(site):
    for stop in (217, 218):
        store(site.database, stop=stop)
        site.score()
    folder = site.settings.model_dir / rows(site.database, tables.checkpoints)[-1].folder
    files = [path.stat() for path in folder.iterdir() if path.name != "bundle.json"]
    assert (
        sum(file.st_size for file in files if file.st_nlink == 1) < sum(file.st_size for file in files) / 20
    )
