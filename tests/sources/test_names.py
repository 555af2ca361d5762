import pytest


@pytest.mark.parametrize(
    ("name", "cell", "column", "value"),
    [
        ("Air Temp (°F)", "32", "air_temp", 0),
        ("AIR TEMPERATURE [deg F]", "212", "air_temp", 100),
        ("Air Temp ℉", "41", "air_temp", 5),
        ("Air Temp (Â°F)", "41", "air_temp", 5),
        ("Air temperature in Fahrenheit", "41", "air_temp", 5),
        ("airTempK", "273.15", "air_temp", 0),
        ("AirTF_Avg", "41", "air_temp", 5),
        ("Temperature (2 m) (C)", "3", "air_temp", 3),
        ("Temperature 2m (F)", "41", "air_temp", 5),
        ("Dew Point, °F", "14", "dew_point", -10),
        ("Pavement Temp 1 (F)", "50", "road_temp", 10),
        ("Pavement Temp #2 (F)", "50", "road_temp_2", 10),
        ("road_temp_2_f", "50", "road_temp_2", 10),
        ("Surface temp (lane 3) [C]", "5", "road_temp_3", 5),
        ("Sub-surface Temp 18in (°F)", "50", "subsurface_temp", 10),
        ("RH %", "85%", "humidity", 85),
        ("Avg Wind Speed (mph)", "10", "wind_speed", 4.4704),
        ("wind_speed_km_h", "36", "wind_speed", 10),
        ("Wind speed (m s-1)", "3", "wind_speed", 3),
        ("Wind Gust (knots)", "10", "wind_gust", 5.1444),
        ("wind_spd_max_ms", "7", "wind_gust", 7),
        ("Wind Direction", "WSW", "wind_dir", 247.5),
        ("Barometric Pressure (inHg)", "29.92", "pressure", 1013.2075),
        ("BP_kPa", "99.5", "pressure", 995),
        ("Pressure (psi)", "14", "pressure", 965.266),
        ("Visibility (mi)", "10+", "visibility", 16093.44),
        ("Precip (in/hr)", "0.1", "precip_rate", 2.54),
        ("Temp (0.1 °C)", "-15", "air_temp", -1.5),
        ("Temp_0.1C", "-15", "air_temp", -1.5),
        ("Dew point in tenths of a degree F", "410", "dew_point", 5),
        ("Pressure (1/10 hPa)", "9901", "pressure", 990.1),
        ("Wind Dir (10 deg)", "27", "wind_dir", 270),
        ("Visibility (nm)", "1", "visibility", 1852),
        ("Visibility (mi)", "1½", "visibility", 2414.016),
        ("Visibility (mi)", "<0.25", "visibility", 402.336),
        ("Visibility (mi)", "P6SM", "visibility", 9656.064),
        ("Friction (%)", "82", "grip", 0.82),
    ],
)
def test_common_names_and_units(read, name, cell, column, value):
    readings = read(f'station,time,"{name}"\nA,2024-01-02T03:00Z,{cell}\n').readings
    assert readings.columns.tolist() == ["station", "time", column]
    assert readings[column].item() == pytest.approx(value, abs=1e-3)


@pytest.mark.parametrize(
    "name",
    [
        "Precip (mm)",
        "Rain_mm_Tot",
        "Air Temp Max",
        "PTemp_C",
        "WindDir_SD1_WVT",
        "Air Temp QC",
        "mslp",
        "Road",
    ],
)
def test_a_name_that_only_resembles_a_variable_is_not_used(read, name):
    batch = read(f"station,time,grip,{name}\nA,2024-01-02T03:00Z,0.8,1\n")
    assert batch.understood.unused == [name]


def test_sensors_counted_from_zero(read):
    readings = read("station,time,Road Temp 0 (C),Road Temp 1 (C)\nA,2024-01-02T03:00Z,1,2\n").readings
    assert (readings.road_temp.item(), readings.road_temp_2.item()) == (1, 2)


def test_of_two_names_for_one_variable_the_plainer_is_used_and_the_other_reported(read):
    batch = read("station,Local Time,Time (UTC),Temp,Air Temp (C)\nA,2024-01-01 21:00,2024-01-02 03:00,1,2\n")
    assert (batch.readings.air_temp.item(), batch.readings.time.item().hour) == (2, 3)
    assert batch.understood.unused == ["Local Time", "Temp"]
