import pandas as pd
import pytest
from rwis.errors import ConflictError, InputError, NotFoundError
from rwis.store.actions import load_actions
from rwis.store.stations import load_stations, move_station, restore_station, retire_station, save_stations


@pytest.fixture
def connection(database):
    with database.write() as opened:
        save(opened, "MN_RWIS", lat=45.0, lon=-93.0, name="Bridge", elevation=250.0)
        yield opened


def save(connection, source=None, **facts):
    save_stations(connection, pd.DataFrame([{"station": "A", **facts}]), source)


def station(connection):
    return load_stations(connection).iloc[0]


def test_another_source_adds_facts_and_erases_none(connection):
    save(connection, district="Metro", name=None, lat=45.004, lon=-93.0)
    assert station(connection)[["name", "district", "source"]].tolist() == ["Bridge", "Metro", "MN_RWIS"]
    assert load_actions(connection) == []


@pytest.mark.parametrize("source", [None, "WI_RWIS"])
def test_one_id_at_two_places_is_refused(connection, source):
    with pytest.raises(ConflictError, match="A is already known from the feed MN_RWIS, 111 km away"):
        save(connection, source, lat=44.0, lon=-93.0)
    assert station(connection).lat == 45


def test_a_feed_may_move_its_own_station_which_then_starts_afresh(connection):
    save(connection, "MN_RWIS", lat=44.0, lon=-93.0)
    assert station(connection).lat == 44
    assert [order.action for order in load_actions(connection)] == ["moved"]


def test_an_operators_position_outranks_the_feeds(connection):
    move_station(connection, "A", 46, -93, None, "kim")
    save(connection, "MN_RWIS", lat=45.0, lon=-93.0, elevation=250.0)
    assert station(connection).lat == 46
    assert pd.isna(station(connection).elevation)
    assert len(load_actions(connection)) == 1


def test_bad_moves_are_refused(connection):
    with pytest.raises(InputError):
        move_station(connection, "A", -93, 45, None, "kim")
    with pytest.raises(NotFoundError):
        move_station(connection, "B", 45, -93, None, "kim")


def test_retiring_is_one_order_that_restoring_ends(connection):
    retire_station(connection, "A", "kim")
    retire_station(connection, "A", "kim")
    assert [(order.action, order.stop) for order in load_actions(connection)] == [("retired", None)]
    restore_station(connection, "A")
    assert load_actions(connection)[0].stop is not None
