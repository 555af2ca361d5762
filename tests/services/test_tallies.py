"""Stored tallies give the report that a count of the readings gives, whatever has happened to those."""

from datetime import UTC, date, datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from rwis.jobs.tally import tally
from rwis.services.context import Service
from rwis.services.queries import View
from rwis.services.register.renaming import NewId, rename_station
from rwis.services.report import counting
from rwis.services.report.availability import Report, ReportQuery
from rwis.store import retention, tables, untallied
from rwis.store.readings import save_readings
from rwis.store.tallies import Tally
from rwis.weather.grid import hour_of

from tests.fixtures.incidents import alert, store_alerts

BEGIN = datetime(2025, 3, 3, tzinfo=UTC)
DAYS = ReportQuery(start=date(2025, 3, 2), end=date(2025, 3, 8))


def readings(station, hours, **columns):
    hours = np.array(hours, float)
    values = {"air_temp": (np.sin(hours / 4) + hours / 50).round(2), "dew_point": -9.0} | columns
    return pd.DataFrame({"station": station, "time": BEGIN + pd.to_timedelta(hours, "h"), **values})


class Site:
    def __init__(self, settings, database):
        self.settings, self.database = settings, database

    def save(self, *parts):
        with self.database.write() as connection:
            save_readings(connection, pd.concat(parts))

    def lines(self, zone=None, query=DAYS):
        with Service(self.settings, self.database).read(View(timezone=zone)) as context:
            return Report(context, query).lines("sensor")

    def air(self):
        """Each station's due, delivered and good readings, before they are tallied and after."""
        counted = self.lines()
        tally(self.database, self.settings)
        with pytest.MonkeyPatch.context() as patch:
            patch.delattr(counting, "read_between")
            assert self.lines() == counted
        return {
            one.station: (one.due, one.delivered, one.good) for one in counted if one.variable == "air_temp"
        }


@pytest.fixture
def site(settings, database):
    made = Site(settings, database)
    made.save(readings("A", range(200)), readings("B", [*range(30), *range(80, 200)]))
    assert made.air() == {"A": (144, 144, 144), "B": (144, 94, 94)}
    return made


def test_late_and_corrected_readings_and_revised_flags(site):
    site.save(readings("B", [40, 41]), readings("A", [5], air_temp=999.0))
    assert site.air() == {"A": (144, 144, 143), "B": (144, 96, 96)}
    start = hour_of(BEGIN) + 62
    store_alerts(site.database, start, alert("A.air_temp", start, start + 8))
    assert site.air()["A"] == (144, 144, 133)
    store_alerts(site.database, start)  # Scored again, the hours raise nothing.
    assert site.air()["A"] == (144, 144, 143)


def test_a_freeze_is_followed_across_a_silence_and_into_hours_that_were_tallied(site):
    site.save(readings("B", range(22, 30), air_temp=0.5))
    assert site.air()["B"] == (144, 94, 94)
    site.save(readings("B", [80], air_temp=0.5))
    assert site.air()["B"] == (144, 94, 94 - 8)
    site.save(readings("B", [55]))
    assert site.air()["B"] == (144, 95, 95)


def test_a_sensor_that_sends_only_errors_has_delivered(site):
    site.save(readings("B", range(50, 54), air_temp=np.nan, air_temp_error="Open circuit"))
    assert site.air()["B"] == (144, 98, 94)


def test_retention_and_a_merge(site):
    with site.database.write() as connection:
        retention.delete_readings(connection, [1, 2], BEGIN + timedelta(hours=10))
    assert site.air() == {"A": (134, 134, 134), "B": (134, 84, 84)}
    with Service(site.settings, site.database).write("Ada") as context:
        rename_station(context, "B", NewId(id="A", merge=True))
    assert site.air() == {"A": (134, 134, 134)}


def test_hours_that_begin_at_half_past(site):
    site.save(readings("A", [23.2, 23.4], air_temp=999.0), readings("A", [25, 26, 27], air_temp=999.0))
    day = ReportQuery(start=date(2025, 3, 4), end=date(2025, 3, 4), station=["A"], variable=["air_temp"])
    site.air()
    # The day begins at 03:30 UTC in Newfoundland, and at 18:30 the evening before in India.
    zones = {"UTC": 21, "America/St_Johns": 24, "Asia/Kolkata": 21}
    assert {zone: site.lines(zone, day)[0].good for zone in zones} == zones
    site.settings = site.settings.model_copy(update={"timezone": "America/St_Johns"})
    site.air()
    assert {zone: site.lines(zone, day)[0].good for zone in zones} == zones


def test_a_change_during_the_count_stays_marked(site):
    site.save(readings("B", [40]))
    tally(site.database, site.settings, lambda step, done: site.save(readings("B", range(41, 70))))
    with site.database.read() as connection:
        assert untallied.piled_up(connection)
    assert site.air()["B"] == (144, 124, 124)


def test_a_released_site_is_tallied(released_site):
    site, days = Site(released_site.settings, released_site.database), ReportQuery()
    counted = site.lines(query=days)
    with site.database.read() as connection:
        assert untallied.piled_up(connection)
    tally(site.database, site.settings)
    with site.database.write() as connection:
        assert not untallied.marks(connection) and not untallied.piled_up(connection)
        assert site.lines(query=days) == counted and sum(line.good for line in counted) > 20_000
        connection.execute(tables.tallies.delete())
    assert not sum(line.good for line in site.lines(query=days))


@pytest.mark.parametrize("seed", range(5))
def test_a_tally_keeps_any_counts(seed):
    rng, places = np.random.default_rng(seed), np.arange(4)
    rows = rng.integers(0, 3 * 7**seed, (24, 4), np.int32)
    counts = np.where(rng.random((3, 24, 4)) < rng.random((3, 1, 4)), rows, rows // 3)
    empty = Tally.empty(np.array([2, 3, 5, 8]), 24).named(["a", "b", "c"])
    kept = Tally.unpacked(empty.with_stations(places, rows, counts).packed())
    assert np.array_equal(kept.of(places), counts)
    twice = kept.followed_by(empty.with_stations(places, rows, counts[::-1]).hours(0, 5))
    assert np.array_equal(twice.of(places), np.hstack([counts, counts[::-1, :5]]))
    part = kept.among(np.array([1, 3, 8])).named(["c", "new", "a"]).hours(5, 17)
    sums = counts[:, 5:17].sum(axis=1)
    assert part.sums().tolist() == [[0, *sums[2, [1, 3]]], [0, 0, 0], [0, *sums[0, [1, 3]]]]
