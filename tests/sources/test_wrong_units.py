import numpy as np
import pandas as pd
import pytest
from rwis.errors import InputError


def network(stations=5, **columns):
    """A day at each station. A column is a function of the station's number and the hour."""
    number, hour = np.divmod(np.arange(24 * stations), 24)
    table = {"station": number, "time": 1_700_000_000 + 3600 * hour}
    return pd.DataFrame(table | {name: values(number, hour) for name, values in columns.items()}).to_csv(
        index=False
    )


@pytest.mark.parametrize(
    ("column", "low", "step", "unit"),
    [
        ("air_temp", 45, 1, "Fahrenheit"),
        ("dew_point", 30, 0.5, "Fahrenheit"),
        ("air_temp", 270, 1, "kelvin"),
        ("air_temp", 180, 1, "tenths of a degree"),
        ("Wind Direction", 1, 1, "tens of degrees"),
        ("pressure", 29, 0.01, "inHg"),
        ("humidity", 0.5, 0.01, "fractions"),
        ("visibility", 1, 0.3, "miles or km"),
    ],
)
def test_a_network_in_another_unit_is_refused(read, column, low, step, unit):
    with pytest.raises(InputError, match=f"'{column}' .* seems to be in {unit}.*mapping file"):
        read(network(**{column: lambda station, hour: low + step * hour}))


def test_the_fix_that_the_message_names_works_for_every_temperature(read):
    text = network(air_temp=lambda station, hour: 50 + hour, road_temp=lambda station, hour: 41 + hour)
    with pytest.raises(InputError, match=r'temperature = "UNIT" under \[units\]'):
        read(text)
    readings = read(text, '[units]\ntemperature = "°F"').readings
    assert (readings.air_temp[0], readings.road_temp[0]) == (10, 5)


def test_a_unit_that_the_values_cannot_have_is_refused_unless_the_column_s_own_rule_gives_it(read):
    text = network(Temp=lambda station, hour: 270 + hour)
    with pytest.raises(InputError, match="seems to be in kelvin"):
        read(text, 'units.temperature = "F"')
    assert read(text, 'columns.Temp = { to = "air_temp", unit = "C" }').readings.air_temp[0] == 270


def test_broken_sensors_among_healthy_ones_are_kept(read):
    readings = read(network(air_temp=lambda station, hour: np.where(station < 2, 70, 5) + hour)).readings
    assert (readings.air_temp > 57).sum() == 48


def test_a_lone_station_is_refused_only_if_its_unit_is_unstated(read):
    text = network(1, air_temp=lambda station, hour: 60 + hour)
    with pytest.raises(InputError, match="Fahrenheit"):
        read(text)
    assert read(text.replace("air_temp", "air_temp (°C)")).readings.air_temp.max() == 83


def test_winter_fahrenheit_is_told_from_summer_celsius_by_the_humidity(read):
    def day(humidity):
        return network(
            air_temp=lambda s, h: 30 + 0 * h,
            dew_point=lambda s, h: 20 + 0 * h,
            humidity=lambda s, h: humidity,
        )

    assert len(read(day(55)).readings) == 120
    with pytest.raises(InputError, match="Fahrenheit"):
        read(day(66))
