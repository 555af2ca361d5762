from datetime import UTC, datetime

import pytest
from rwis.errors import InputError, UnavailableError
from rwis.sources.batch import join_batches
from rwis.sources.feeds.settings import DatexSettings, open_feed
from rwis.sources.read import read_stations

from tests.sources.loopback import serving
from tests.sources.providers import Datex, datex_document, datex_site, datex_value, element
from tests.sources.tables import rows

TIME = "2026-01-13T01:00:00+01:00"
NOW = datetime.now(UTC)


def document(*bodies, version=3):
    values = (datex_value(index, body, version) for index, body in enumerate(bodies, 801) if body)
    return datex_document(datex_site("A", TIME, *values, version=version))


def road(value):
    return element("roadSurfaceTemperature/temperature", value)


@pytest.mark.parametrize(("version", "leaf", "speed"), [(2, "speed", 10), (3, "windSpeed", 36)])
def test_wind_is_in_km_h_in_version_2_and_m_s_in_version_3(read, version, leaf, speed):
    wind = element("wind", element(f"windSpeed/{leaf}", 36) + element(f"maximumWindSpeed/{leaf}", 72))
    assert rows(read(document(wind, version=version)).readings) == [
        {"station": "A", "time": "2026-01-13 00:00", "wind_speed": speed, "wind_gust": 2 * speed}
    ]


def test_states_faults_depths_forecasts_and_times_of_their_own(read):
    def buried(height, value):
        name = "temperatureBelowOrAboveRoadSurface"
        return element(
            name, element("heightBelowOrAboveRoadSurface", height) + element(f"{name}/temperature", value)
        )

    error = element("dataError", "true") + element("reasonForDataError/values/value", "No response")
    batch = read(
        document(
            element("weatherRelatedRoadConditionType", "blackIce") + element("friction/friction", 0.2),
            element("precipitationType", "sleet") + element("pressureValue/pressure", 990),
            element("airTemperature", error + element("temperature", -99)),
            buried(-0.4, 2) + buried(0.1, 7) + buried(-0.05, 1),
            element("forecast", "true") + road(9),
            element("measurementOrCalculationTime/timeValue", "2026-01-12T23:50:00Z") + road(-2),
        )
    )
    assert rows(batch.readings.drop(columns="station")) == [
        {"time": "2026-01-13 00:00", "surface_state": "ice", "surface_state_text": "blackIce", "grip": 0.2,
         "precip_type": "mixed", "precip_type_text": "sleet", "pressure": 990, "air_temp": -99,
         "air_temp_error": "No response", "subsurface_temp": 1, "subsurface_temp_2": 2},
        {"time": "2026-01-12 23:50", "road_temp": -2},
    ]  # fmt: skip
    assert batch.depths == {("A", "subsurface_temp"): 0.05, ("A", "subsurface_temp_2"): 0.4}


def test_a_second_sensor_keeps_its_place_when_the_first_falls_silent():
    with serving(Datex(None)) as server:
        feed = open_feed(DatexSettings(**server.settings(), pause_seconds=0))
        server.fail((200, document(road(1), road(2))), (200, document("", road(3))))
        both, one = (join_batches(feed.readings(NOW, NOW)).readings for _ in range(2))
        assert rows(feed.stations()[["station", "name", "lat"]])[0] == {
            "station": "1001",
            "name": "Site 1001",
            "lat": 45,
        }
        with pytest.raises(UnavailableError, match=r"401.*credentials"):
            open_feed(DatexSettings(**server.settings() | {"password": "no", "pause_seconds": 0})).stations()
    assert (both.road_temp.item(), both.road_temp_2.item(), one.road_temp_2.item()) == (1, 2, 3)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ('<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>', "DOCTYPE"),
        (document(road(1))[:-20], "cut short"),
        ("<html></html>", "neither measured data nor a site table"),
        ("<siteMeasurements>" * 2 + "</siteMeasurements>" * 2, "inside another"),
    ],
    ids=["entity", "cut", "other", "nested"],
)
def test_other_xml_is_refused(read, body, message):
    with pytest.raises(InputError, match=message):
        read(body)


def test_recorded_publications(read, shared):
    folder = shared / "feeds/datex2"
    assert rows(read(folder / "norway_v2_measured.xml").readings) == [
        {"station": "228", "time": "2021-03-24 19:50", "air_temp": 0.2, "humidity": 77.5, "precip_rate": 0,
         "road_temp": -3, "wind_speed": 5.9, "wind_dir": 176, "dew_point": -3.3, "visibility": 9999,
         "grip": 0.82}
    ]  # fmt: skip
    assert rows(read_stations(folder / "norway_v2_sites.xml")) == [
        {"station": "205", "name": "E6 Rosten", "lat": 61.878395, "lon": 9.41545}
    ]
    assert rows(read(folder / "ireland_2015_fragment.xml").readings) == [
        {"station": "NRA1681", "time": "2015-11-12 19:10", "air_temp": 7.9, "dew_point": 4.2}
    ]
