import pytest
from rwis.weather.instruments import instrument_columns, instrument_id, instrument_label, instrument_of
from rwis.weather.variables import VARIABLES


def test_a_second_sensor_belongs_to_a_second_instrument():
    assert instrument_id("I-35.4.dew_point") == "I-35.4.probe"
    assert instrument_id("A.surface_state_2") == instrument_id("A.road_temp_2") == "A.pavement_2"
    assert instrument_label("pavement_2") == "pavement sensor 2"


@pytest.mark.parametrize("column", [*VARIABLES, "wind_gust_12"])
def test_an_instrument_lists_each_of_its_columns(column):
    assert column in instrument_columns(instrument_of(column))


def test_the_logger_measures_nothing():
    assert instrument_columns("logger") == []
