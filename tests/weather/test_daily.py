import numpy as np
from rwis.weather.daily import daily_means
from rwis.weather.grid import Grid
from rwis.weather.sensors import Sensors


def test_every_whole_day_of_a_long_grid_has_its_own_mean():
    hours = np.arange(24 * 1000 + 13, 24 * 1250 + 5)
    values = np.array([np.zeros(len(hours)), (hours // 24 - 1000) / 10], np.float32)

    means = daily_means(Grid(Sensors(["A.precip_type", "A.air_temp"]), int(hours[0]), values))

    assert (means.sensors.ids, means.start) == (["A.air_temp"], 1000)
    np.testing.assert_allclose(means.values[0], [np.nan, *np.arange(1, 250) / 10, np.nan], 1e-6)
