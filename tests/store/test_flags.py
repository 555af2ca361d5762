from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from rwis.detection.flags.codes import FLAGS, flags_of
from rwis.detection.flags.readings import flag_readings, flag_table
from rwis.detection.verdicts import Alert
from rwis.jobs import flag_history as job
from rwis.jobs.imports import import_batches
from rwis.sources.batch import Batch
from rwis.store import flagging
from rwis.store.alerts import change_alert, record_alerts
from rwis.store.database import Database
from rwis.store.flags import load_flagged
from rwis.store.latest import find_latest
from rwis.store.readings import load_grid, save_readings
from rwis.store.selection import Selection
from rwis.store.stations import load_stations, save_stations
from rwis.weather.grid import hour_of, hourly_grid, time_of
from rwis.weather.stations import station_table

from tests.fixtures import released_site as released
from tests.fixtures.service import Process, roadblock

START = datetime(2024, 3, 1, 15, tzinfo=UTC)
EVER = START - timedelta(days=1), START + timedelta(days=9)
STATIONS = station_table(pd.DataFrame({"station": list("ABCDE"), "lat": 55 + np.arange(5) / 10, "lon": 24.0}))


def rough(count, minutes=30):
    """Simulated: noise with spikes, steps, impossible values and gaps, in a column that others lack too."""
    rng, parts = np.random.default_rng(1), []
    for name in STATIONS.station:
        part = pd.DataFrame(
            {"station": name, "time": pd.date_range(START, periods=count, freq=f"{minutes}min")}
        )
        for column in ("air_temp", "road_temp", *(["road_temp_2"] if name == "B" else [])):
            spikes, steps = (rng.normal(0, 6, count) * (rng.random(count) < share) for share in (0.1, 0.02))
            values = (10 + rng.normal(0, 0.3, count) + spikes + steps.cumsum()).round(1)
            part[column] = np.select(
                [rng.random(count) < 0.03, rng.random(count) < 0.1], [999, np.nan], values
            )
        parts.append(
            part.assign(precip_type=rng.choice(["none", "rain"], count)).sample(frac=0.9, random_state=rng)
        )
    return pd.concat(parts, ignore_index=True)


def as_table(flagged):
    listing = flagged.listing()
    index = pd.MultiIndex.from_arrays([np.array(listing.sensors.ids)[listing.sensor], listing.time])
    fields = {name: getattr(listing, name) for name in ("observed", "code", "on_arrival", "estimate")}
    return pd.DataFrame(fields, index).sort_index()


def all_at_once(table):
    return flag_table(table, STATIONS)


def stored(database, span=EVER):
    with database.read() as connection:
        return as_table(load_flagged(connection, *span))


def count_flags(connection, *span):
    codes = as_table(load_flagged(connection, *span)).code
    counts = pd.crosstab(codes.index.get_level_values(0), np.array(FLAGS)[flags_of(codes)])
    return counts.reindex(columns=FLAGS, fill_value=0)


def save(database, table, stations=STATIONS):
    with database.write() as connection:
        save_readings(connection, table, stations)


def test_one_time_after_another_gives_the_flags_and_the_grid_of_all_at_once(database):
    table = rough(40)
    whole = all_at_once(table)
    expected = as_table(whole)
    assert len(set(zip(flags_of(expected.on_arrival), flags_of(expected.code), strict=True))) >= 7
    for time, rows in table.groupby("time"):
        save(database, rows)
        arrived = stored(database, (time, time + timedelta(seconds=1)))
        assert list(flags_of(arrived.code)) == list(flags_of(expected.on_arrival[arrived.index]))
    pd.testing.assert_frame_equal(stored(database), expected)

    grid = hourly_grid(table, doubted=whole.doubted())
    with database.read() as connection:
        loaded = load_grid(connection, grid.start, grid.stop)
    np.testing.assert_array_equal(loaded.values, grid.values)
    assert (loaded.flagged, loaded.passed_over) == (grid.flagged, grid.passed_over)
    assert grid.flagged and grid.passed_over


@pytest.mark.parametrize("order", ["by station", "newest first", "imported"])
def test_the_order_of_arrival_does_not_matter(database, monkeypatch, order):
    monkeypatch.setattr(flagging, "_ROWS_PER_PASS", 1)
    table = rough(200)
    parts = [rows for _, rows in table.groupby(table.time.dt.day if order == "newest first" else "station")]
    if order == "imported":
        import_batches(database, map(Batch, parts), STATIONS)
    else:
        for rows in reversed(parts):
            save(database, rows)
    pd.testing.assert_frame_equal(stored(database), as_table(all_at_once(table)))
    last = stored(database).reset_index(level=1).groupby(level=0).tail(1)
    with database.read() as connection:
        newest = find_latest(connection, Selection({}), None, 99)
    assert newest["time"].cast("int64").to_pylist() == last["level_1"].tolist()
    assert newest["code"].to_pylist() == last["code"].tolist()


def test_an_import_is_flagged_with_the_rows_stored_before_it_and_its_own_corrections(database):
    table = rough(20)
    wrong = table[1:2].assign(air_temp=-30.0)
    save(database, table[:1])
    import_batches(database, map(Batch, [pd.concat([wrong, table[2:]]), table[1:2].fillna({"air_temp": 9})]))
    table.loc[1:1] = table[1:2].fillna({"air_temp": 9})
    pd.testing.assert_frame_equal(stored(database), as_table(all_at_once(table)))


def test_a_row_with_nothing_but_the_devices_error_has_no_flag_until_its_value_comes(database):
    row = {"station": "A", "time": START}
    save(database, pd.DataFrame([row | {"air_temp_error": "open circuit"}]))
    assert stored(database).empty
    save(database, pd.DataFrame([row | {"air_temp_error": "open circuit", "air_temp": 3.0}]))
    assert [FLAGS[flag] for flag in flags_of(stored(database).code)] == ["bad"]


def test_flags_follow_an_alert_from_its_onset_and_back(database):
    times = pd.date_range(START, periods=30, freq="h")
    table = pd.DataFrame(
        [{"station": s, "time": t, "air_temp": 5.0} for s in STATIONS.station for t in times]
    )
    save(database, table[table.time < times[20]])
    hour = hour_of(START)

    def counts(*found):
        with database.write() as connection:
            if found:
                record_alerts(connection, found, hour)
            tally = count_flags(connection, *EVER)
        assert tally.drop("A.air_temp")[["suspect", "bad"]].sum().sum() == 0
        return tuple(tally.loc["A.air_temp", ["good", "suspect", "bad"]])

    assert counts(Alert("A.air_temp", "offset", "offset", hour + 15, hour + 19)) == (15, 5, 0)
    assert counts(Alert("A.air_temp", "offset", "offset", hour + 8, hour + 19, hour + 19)) == (8, 0, 12)
    save(database, table[table.time >= times[20]])
    assert counts() == (8, 0, 22)
    arrived = flags_of(stored(database).loc["A.air_temp"].on_arrival)
    assert [FLAGS[flag] for flag in arrived[19:21]] == ["good", "bad"]
    assert counts(Alert("A.air_temp", "spikes", "spikes", hour + 8, hour + 19, hour + 19)) == (30, 0, 0)
    assert counts(Alert("A.air_temp", "stuck", "stuck", hour + 8, hour + 19, hour + 19)) == (8, 0, 22)
    with database.write() as connection:
        record_alerts(connection, [], hour)
    assert counts() == (30, 0, 0)
    assert counts(Alert("A.air_temp", "stuck", "stuck", hour + 8, hour + 19, hour + 19)) == (8, 0, 22)
    with database.write() as connection:
        change_alert(connection, 1, "dismissed", state="dismissed", closed_by="crew", cleared_at=hour + 30)
    assert counts() == (30, 0, 0)


def test_readings_are_compared_once_their_stations_have_positions(database, monkeypatch):
    monkeypatch.setattr(job, "_PAUSE_SECONDS", 0)
    monkeypatch.setattr(job, "_STATION_DAYS_PER_TRANSACTION", 5)
    table = rough(120)
    save(database, table, None)
    job.flag_history(database)
    assert FLAGS.index("good") not in flags_of(stored(database).code)
    with database.write() as connection:
        save_stations(connection, STATIONS)
    job.flag_history(database)
    pd.testing.assert_frame_equal(stored(database), as_table(all_at_once(table)))


def test_readings_of_the_last_release_are_flagged_in_steps_that_others_can_write_between(
    released_site, monkeypatch
):
    monkeypatch.setattr(job, "_PAUSE_SECONDS", 0)
    monkeypatch.setattr(job, "_STATION_DAYS_PER_TRANSACTION", 120)
    database, span = released_site.database, (time_of(released.START - 1), time_of(released.STOP + 24))
    assert set(flags_of(stored(database, span).code)) <= {FLAGS.index("unchecked"), FLAGS.index("bad")}

    steps = []

    def meanwhile(step, done):
        steps.append(step)
        released_site.store_later(len(steps))

    job.flag_history(database, meanwhile)
    assert len(steps) > 3
    with database.read() as connection:
        counts, flagged = count_flags(connection, *span), load_flagged(connection, *span)
        stations = load_stations(connection)
    assert released_site.sql("SELECT sum(readings) AS rows FROM flags") == [{"rows": len(flagged.time)}]
    assert counts.bad["SIM001.air_temp"] > 8 * 24
    # Its offset was dismissed.
    assert counts.good["SIM009.road_temp"] > 0.97 * counts.loc["SIM009.road_temp"].sum()
    arrived = flagged.on_arrival & 0b111
    flagged.on_arrival[:] = 1
    flag_readings(flagged, stations)
    np.testing.assert_array_equal(flagged.on_arrival & 0b111, arrived)


def test_a_process_killed_before_its_flags_are_written_leaves_no_reading(postgres_url, tmp_path):
    rough(10).to_csv(tmp_path / "readings.csv", index=False)
    with Database(postgres_url) as database:
        database.upgrade()
        with (
            roadblock(postgres_url, "flags") as blocked,
            Process(tmp_path, postgres_url, "import", "readings.csv"),
        ):
            blocked()
        assert stored(database).empty
