"""Whole instruments break, and weather that looks like a fault passes."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from rwis.detection.alerts.incidents import group_alerts
from rwis.detection.engine import score
from rwis.detection.settings import Tuning
from rwis.weather.humidity import dew_point_of, relative_humidity
from rwis.weather.sun import sunshine_of_days

from tests.detection.networks import DAY, about, changed, said


def reprobe(read, air=None, humidity=None):
    """The probe's three readings when one of its two elements changes."""
    humidity = relative_humidity(read("air_temp"), read("dew_point")) if humidity is None else humidity
    read("air_temp")[:] = read("air_temp") if air is None else air
    read("humidity")[:], read("dew_point")[:] = humidity.round(), dew_point_of(read("air_temp"), humidity)


def warm_element(read, sun):
    reprobe(read, air=read("air_temp") + 2.5)


def lost_shield(read, sun):
    air = read("air_temp") + 5 * sun
    reprobe(read, air, relative_humidity(air, read("dew_point")))


def capped(read, sun):
    reprobe(read, humidity=np.minimum(read("humidity"), np.nanmedian(read("humidity")) - 10))


def paved_over(read, sun):
    read("road_temp")[:] = pd.Series(read("road_temp")).ewm(halflife=6, adjust=False).mean()


def worn_bearings(read, sun):
    for column in ("wind_speed", "wind_gust"):
        read(column)[:] = np.maximum(read(column) - 2.5, 0)


def windstorm(read, sun):
    for column in ("wind_speed", "wind_gust"):
        read(column)[:20] *= 1 + 1.5 * np.sin(np.linspace(0, np.pi, 20))


FAULTS = {
    warm_element: ({"air_temp"}, {"offset"}),
    lost_shield: ({"air_temp"}, {"radiation"}),
    capped: ({"humidity", "dew_point"}, {"stuck"}),
    paved_over: ({"road_temp"}, {"sluggish"}),
    worn_bearings: ({"wind_speed", "wind_gust"}, {"offset", "gain"}),
}


@pytest.fixture(scope="module")
def broken(network):
    start, stations = network.cut + DAY, dict(zip([*FAULTS, windstorm], network.roadside[::3], strict=False))
    places = network.stations.set_index("station")

    def edit(series):
        for fault, station in stations.items():
            lat, lon = places.loc[station, ["lat", "lon"]]
            hours = np.arange(start, network.grid.stop)
            sun = sunshine_of_days(hours, np.float32([(lat, lon)] * len(hours)))[:, 0]
            fault(lambda column, station=station: series(f"{station}.{column}", start), sun)

    scored = network.run(changed(network.grid, edit))
    incidents = group_alerts([alert for alert in scored.alerts if alert.kind != "silent"], network.grid.stop)
    return scored, {
        fault: [one.latest for one in incidents if one.subject.station == station]
        for fault, station in stations.items()
    }


@pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: fault.__name__)
def test_the_element_at_fault_is_named_with_its_kind(broken, fault):
    [spell] = broken[1][fault]
    columns, kinds = FAULTS[fault]
    assert spell.column in columns and spell.kind in kinds


def test_a_local_windstorm_is_weather(broken):
    assert broken[1][windstorm] == []


def test_no_humidity_over_saturation_is_expected(broken):
    verdicts = broken[0].verdicts
    rows = verdicts.sensors.measuring("humidity")
    assert np.nanmax(verdicts.expected[rows]) <= 100 and np.nanmax(verdicts.high[rows]) == 100


def test_humidity_that_rests_just_under_saturation_in_fog_is_not_stuck(network):
    def edit(series):
        for station in network.stations["station"]:
            humidity, air, dew_point = (
                series(f"{station}.{column}", network.cut + DAY, network.cut + 4 * DAY)
                for column in ("humidity", "air_temp", "dew_point")
            )
            humidity[:] = 96 + int(station[-1]) % 3
            dew_point[:] = dew_point_of(air, humidity)

    alerts = network.run(changed(network.grid, edit).between(network.cut, network.cut + 4 * DAY)).alerts
    assert not [alert for alert in alerts if alert.kind == "stuck" and alert.column != "visibility"]


def test_a_sensor_whose_band_says_nothing_is_unchecked(network):
    sensor, baseline = f"{network.roadside[0]}.air_temp", network.model.baseline.copy()
    baseline.usual_error[network.model.sensors.rows([sensor])] = 6
    day = network.grid.between(network.cut, network.cut + DAY)
    scored = score(replace(network.model, baseline=baseline), None, day, network.stations, Tuning())
    assert said(scored.verdicts, sensor, day.stop - 1) == ("unchecked", "too_wide")


def test_most_offsets_of_the_detectable_error_are_found_and_few_of_a_third_of_it(network):
    first = network.run(network.grid.between(network.grid.start, network.cut + 1))
    columns = ["air_temp", "road_temp", "pressure", "humidity"] * len(network.roadside)
    sensors = [f"{station}.{column}" for station, column in zip(network.roadside, columns, strict=False)]
    sizes = first.detectable[first.state.sensors.rows(sensors)]

    def found(share):
        def edit(series):
            for sensor, size in zip(sensors, sizes, strict=True):
                series(sensor, network.cut + 1)[:] -= share * size

        alerts = network.run(changed(network.grid, edit)).alerts
        return np.mean([bool(about(alerts, sensor)) for sensor in sensors])

    assert found(1) >= 0.75 and found(1 / 3) <= 0.3
