import numpy as np
import pandas as pd
import pytest
import sqlalchemy as sa
from rwis.detection.verdicts import STATUSES, WHY, Verdicts
from rwis.store import tables, verdicts
from rwis.store.stations import enrol_sensors, save_stations
from rwis.store.verdicts import NUMBERS
from rwis.weather.sensors import Sensors

SENSORS = ["B.x.air_temp", "A.road_temp_2", "A.air_temp"]
DAY = 24 * 20_000


def random_block(start, hours, seed=0):
    random, shape = np.random.default_rng(seed), (len(SENSORS), hours)
    numbers = {
        name: np.where(random.random(shape) < 0.2, np.nan, random.normal(size=shape)).astype(np.float32)
        for name in NUMBERS
    }
    status = random.integers(0, len(STATUSES), shape, np.int8)
    flagged = random.integers(0, 8, shape, np.int8)
    return Verdicts(
        Sensors(SENSORS),
        start,
        status,
        np.where(status, 0, WHY["outage"]).astype(np.int8),
        flagged,
        **numbers,
    )


def part(block, start, stop):
    cut = slice(start - block.start, stop - block.start)
    return Verdicts(
        block.sensors,
        start,
        *(getattr(block, name)[:, cut] for name in ("status", "why", "flagged", *NUMBERS)),
    )


def assert_stored(connection, block):
    loaded, versions = verdicts.load_verdicts(
        connection, None, block.start, block.start + block.status.shape[1]
    )
    for name in ("status", "why", "flagged", *NUMBERS):
        np.testing.assert_array_equal(
            getattr(loaded, name)[loaded.sensors.rows(SENSORS)], getattr(block, name)
        )
    return versions


@pytest.fixture
def connection(database):
    with database.write() as opened:
        save_stations(opened, pd.DataFrame({"station": ["A", "B.x"]}))
        yield opened


def test_any_range_of_a_block_comes_back(connection):
    block = random_block(DAY + 5, 70)
    verdicts.save_verdicts(connection, block, 3)
    assert (assert_stored(connection, block) == 3).all()
    assert_stored(connection, part(block, DAY + 20, DAY + 26))
    edge, _ = verdicts.load_verdicts(connection, ["B.x"], DAY + 4, DAY + 6)
    assert edge.sensors.ids == ["B.x.air_temp"]
    assert (edge.why[0] == WHY["unknown"]).tolist() == [True, False]
    assert len(verdicts.load_verdicts(connection, ["A"], DAY - 9, DAY)[0].sensors) == 0


def test_packing_a_day_keeps_every_verdict_and_its_version(connection):
    block = random_block(DAY, 26)
    for hour in range(DAY, DAY + 26):
        verdicts.save_verdicts(connection, part(block, hour, hour + 1), 1 if hour >= DAY + 10 else None)
    assert verdicts.scattered_day(connection, 0, DAY + 23) is None
    assert verdicts.scattered_day(connection, 0, DAY + 26) == DAY
    verdicts.compact_day(connection, DAY)
    assert assert_stored(connection, block)[0].tolist() == [0] * 10 + [1] * 16
    assert connection.scalar(sa.select(sa.func.count()).select_from(tables.verdicts)) == 2 * (2 + 2)


def test_the_current_status_is_the_last_hour(connection):
    block = random_block(DAY, 3)
    block.why[0, -1], block.observed[1, -1], block.status[1, -1] = (
        WHY["unknown"],
        np.nan,
        STATUSES.index("silent"),
    )
    verdicts.save_statuses(connection, random_block(DAY - 3, 3, seed=1), block.high[:, -1], None)
    verdicts.save_statuses(connection, block, block.high[:, -1], 2)
    rows = {row.sensor: row for row in connection.execute(tables.statuses.select())}
    assert set(rows) == set(SENSORS[1:])
    row = rows[SENSORS[1]]
    assert (row.hour, row.version, row.status, row.observed) == (DAY + 2, 2, "silent", None)


def test_neighbours_are_set_changed_and_taken_away(connection):
    enrol_sensors(connection, {"air_temp": ["A", "B.x"]})
    for neighbours in ({"A.air_temp": ['é "x".air_temp', "B.x.air_temp"]}, {"B.x.air_temp": ["A.air_temp"]}):
        verdicts.save_neighbours(connection, neighbours)
        rows = connection.execute(tables.sensors.select())
        assert {row.id: row.neighbours for row in rows if row.neighbours} == neighbours
