from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest
from rwis.detection.flags.codes import FLAGS, flags_of
from rwis.detection.flags.faults import Fault, fault_of, faults_on_arrival
from rwis.detection.flags.readings import flag_table
from rwis.detection.verdicts import Alert
from rwis.weather.grid import hour_of, hourly_grid
from rwis.weather.stations import station_table

START = datetime(2024, 3, 1, tzinfo=UTC)
NAMES = list("ABCDEF")
STATIONS = station_table(pd.DataFrame({"station": NAMES, "lat": 55 + np.arange(6) / 10, "lon": 24.0}))
CALM = [0] * 8


def network(minutes=15, around=None, **own):
    """Station A reads 10 plus `own`, and the others 10 plus `around`, on a day that warms steadily."""
    count = len(next(iter(own.values())))
    times = pd.date_range(START, periods=count, freq=f"{minutes}min")
    level = 10 + np.arange(count) / 10
    others = dict.fromkeys(own, level + (0 if around is None else np.array(around)))
    first = {name: level + np.array(errors, float) for name, errors in own.items()}
    parts = (
        pd.DataFrame({"station": name, "time": times, **(others if name != "A" else first)}) for name in NAMES
    )
    return pd.concat(parts, ignore_index=True)


def judged(table, stations=STATIONS):
    return flag_table(table, stations)


def of_a(flagged, column="air_temp"):
    listing = flagged.listing()
    return listing[listing.sensor == listing.sensors.rows([f"A.{column}"])[0]]


def letters(codes):
    return "".join(FLAGS[flag][0] for flag in flags_of(codes))


@pytest.mark.parametrize("minutes", [1, 10, 60])
@pytest.mark.parametrize("length", [1, 3])
def test_a_spike_is_suspect_at_once_and_bad_when_the_sensor_jumps_back(minutes, length):
    own = of_a(judged(network(minutes, air_temp=[*CALM, *[4] * length, 0, 0])))
    assert letters(own.on_arrival) == "u" + "g" * 7 + "s" * length + "gg"
    assert letters(own.code) == "g" * 8 + "b" * length + "gg"
    assert own.failed().to_pylist()[7:9] == [None, "spike"]
    assert own.estimate[8 : 8 + length] == pytest.approx(own.observed[8 : 8 + length] - 4, abs=0.01)


def test_a_gross_jump_is_bad_at_once():
    own = of_a(judged(network(wind_gust=[*CALM, 57])), "wind_gust")
    assert (letters(own.on_arrival)[-1], own.failed()[-1].as_py()) == ("b", "jump")


@pytest.mark.parametrize(
    ("column", "own", "around"),
    [
        pytest.param("air_temp", [-8] * 6, [0, 0, -8, -8, -8, -8], id="a front that is here first"),
        pytest.param("air_temp", [-4, -3.4, -2.6, -1.8, -1, -0.5], [0] * 6, id="a shower"),
        pytest.param("road_temp", [4, 7, 9, 10, 10.5, 11], [0] * 6, id="the first sun"),
        pytest.param("air_temp", [3] * 12, [0] * 12, id="a new level that lasts"),
    ],
)
def test_weather_is_good_once_the_next_readings_bear_it_out(column, own, around):
    own = of_a(judged(network(around=CALM + around, **{column: CALM + own})), column)
    assert letters(own.on_arrival)[8] in "sb"
    assert set(letters(own.code)) == {"g"}


def test_a_front_that_reaches_the_neighbours_first_is_never_flagged():
    own = of_a(judged(network(around=[*CALM, -8, -8, -8, -8], air_temp=[*CALM, 0, 0, -8, -8])))
    assert set(letters(own.code)) == {"g"}


def test_a_gust_is_real_if_another_instrument_felt_the_storm():
    gust, still, storm = [*CALM, 9, 0], [*CALM, 0, 0], [*CALM, -4, -4]
    assert letters(of_a(judged(network(wind_gust=gust, air_temp=still)), "wind_gust").code)[8] == "b"
    assert letters(of_a(judged(network(wind_gust=gust, air_temp=storm)), "wind_gust").code)[8] == "g"


def test_a_downpour_excuses_a_storm_gust_but_not_one_of_151_mph():
    def flag(gust):
        table = network(60, wind_gust=[*CALM, gust - 10, 0]).assign(precip_rate=0.0)
        table.loc[8, "precip_rate"] = 12
        return letters(of_a(judged(table), "wind_gust").code)[8]

    assert (flag(35), flag(67.5)) == ("g", "b")


def test_after_a_long_gap_only_the_neighbours_level_can_object():
    def after_gap(*errors):
        own = of_a(judged(network(60, air_temp=[0, *[np.nan] * 9, *errors])))
        return letters(own.on_arrival)[1:], letters(own.code)[1:]

    assert after_gap(0, 0) == ("ug", "gg")
    assert after_gap(25, 0, 0) == ("sug", "sgg")
    assert after_gap(6, 0, 0) == ("ugg", "sgg")


def test_what_has_no_neighbours_is_never_good():
    table = network(air_temp=[*CALM, 20, 0, 999, 0])
    assert letters(of_a(judged(table, station_table(also=NAMES))).code) == "u" * 8 + "bubu"


def test_rules_name_themselves_and_get_an_estimate():
    table = network(air_temp=[0, 0, 900, 0, 0, 0], dew_point=[0, 0, 0, 0, 1, 2], road_temp_2=[0] * 6)
    table["air_temp_error"] = pd.Series({3: "open circuit"})
    flagged = judged(table)
    air = of_a(flagged)
    assert air.failed().to_pylist() == [None, None, "range", "device", None, None]
    assert air.estimate[2:4] == pytest.approx([10.2, 10.3])
    assert of_a(flagged, "dew_point").failed().to_pylist()[-2:] == [None, "consistency"]


def test_rain_at_one_station_is_unchecked_and_not_suspect():
    table = network(air_temp=[0, 0, 0]).assign(precip_type="none", wind_dir=355.0)
    table.loc[1, ["precip_type", "wind_dir"]] = "rain", 180
    table.loc[2, "wind_dir"] = 5
    flagged = judged(table)
    assert [letters(of_a(flagged, name).code) for name in ("precip_type", "wind_dir")] == ["gug", "gug"]


@pytest.mark.parametrize("seed", range(3))
def test_no_flag_on_arrival_and_no_hour_uses_a_later_reading(seed):
    rng = np.random.default_rng(seed)
    errors = np.where(rng.random(120) < 0.15, rng.normal(0, 6, 120), 0) + rng.normal(0, 0.6, 120).cumsum()
    table = network(20, air_temp=errors).sample(frac=0.85, random_state=seed)
    whole = judged(table)
    assert 3 < of_a(whole).flagged.sum() < 60
    for hours in range(3, 40, 4):
        part = table[table.time <= START + pd.Timedelta(hours=hours, minutes=30)]
        early = judged(part)
        assert list(of_a(early).on_arrival) == list(of_a(whole).on_arrival[: len(of_a(early).time)])
        span = hour_of(START), hour_of(START) + hours + 1
        then, later = hourly_grid(part, *span, early.doubted()), hourly_grid(table, *span, whole.doubted())
        np.testing.assert_array_equal(then.values, later.values)
        assert (then.flagged, then.passed_over) == (later.flagged, later.passed_over)


def test_a_flagged_reading_is_the_hours_value_only_if_there_is_no_other():
    hour = hour_of(START) + 2
    table = network(air_temp=[*CALM, 9, 0, 0, 0, 999, 0])
    grid = hourly_grid(table, doubted=judged(table).doubted())
    assert grid.values[0, 2:4] == pytest.approx([10.9, 11.3])
    assert grid.passed_over == {("A.air_temp", hour): pytest.approx(8.9)}
    assert (grid.flagged, list(grid.impossible)) == (set(), [("A.air_temp", hour + 1)])

    table = network(60, air_temp=[0, 0, 9, 0])
    grid = hourly_grid(table, doubted=judged(table).doubted())
    assert (grid.values[0, 2], grid.flagged) == (pytest.approx(19.2), {("A.air_temp", hour)})


def test_an_alert_covers_its_hours_in_hindsight_and_on_arrival_those_after_it_was_known():
    hour = hour_of(START)
    spiking = Alert("A.air_temp", "spikes", "spikes", hour + 1, hour + 3)
    raised = Alert("A.air_temp", "offset", "offset", hour + 2, hour + 3)
    confirmed = Alert("A.air_temp", "offset", "offset", hour + 2, hour + 3, hour + 6)
    cleared = Alert("A.air_temp", "offset", "offset", hour + 2, hour + 3, hour + 6, hour + 26)
    assert fault_of(spiking) is None
    assert fault_of(cleared, closed_by_operator=True) == Fault(
        "A.air_temp", "offset", True, hour + 2, hour + 26
    )

    flagged = judged(network(60, air_temp=[0] * 28))
    flagged.cover(flagged.code, [fault_of(cleared)])
    stages = [(hour + 3, spiking), (hour + 4, raised), (hour + 6, confirmed)]
    flagged.cover(flagged.on_arrival, faults_on_arrival([cleared], stages))
    own = of_a(flagged)
    assert letters(own.code) == "gg" + "b" * 7 + "g" * 19
    assert letters(own.on_arrival) == "ugggg" + "ss" + "b" * 20 + "g"
    assert own.failed()[2].as_py() == "offset"
