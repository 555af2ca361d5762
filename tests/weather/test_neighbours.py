import numpy as np
from rwis.weather.neighbours import best_fitting, nearest
from rwis.weather.sensors import Sensors


def test_neighbours_are_near_in_distance_and_height_and_one_to_a_station():
    places = {
        "A.road_temp": (45.0, 7, 400),
        "A.road_temp_2": (45.0, 7, 400),
        "PASS.road_temp": (45.05, 7, 1900),
        "VALLEY.road_temp": (45.3, 7, 450),
        "VALLEY.road_temp_2": (45.3, 7, 450),
        "VALLEY.air_temp": (45.3, 7, 450),
        "FAR.road_temp": (49.0, 7, 400),
        "LOST.road_temp": (np.nan, np.nan, np.nan),
    }
    sensors = Sensors(places)
    found = nearest(sensors, np.array(list(places.values())), 4)
    assert [sensors.ids[row] for row in found[1] if row >= 0] == ["VALLEY.road_temp", "PASS.road_temp"]
    assert (found[5:] == -1).all()


def test_a_near_sensor_that_reads_unlike_the_target_gives_way():
    rng = np.random.default_rng(0)
    values = (rng.normal(size=200) + rng.normal(size=(5, 200)) * [[0], [5], [0.1], [0.2], [0.3]]).astype(
        np.float32
    )
    assert best_fitting(values, np.array([[1, 2, 3, 4]]), 2).tolist() == [[2, 3]]
