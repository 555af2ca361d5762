from dataclasses import fields

import numpy as np
import pandas as pd
from rwis.cli import check_spools
from rwis.cli.check_readings import flag_and_grid
from rwis.cli.check_spools import FlagSpool, ReadingSpool, VerdictSpool
from rwis.detection.flags.codes import BAD, flags_of
from rwis.detection.flags.readings import flag_table
from rwis.detection.verdicts import STATUSES, WHY, Verdicts
from rwis.progress import quiet
from rwis.weather.grid import hourly_grid
from rwis.weather.sensors import Sensors
from rwis.weather.stations import station_table


def spiky_network():
    """Nine days of shuffled readings every 20 minutes, with gaps, repeats, spikes and a two-day outage."""
    rng = np.random.default_rng(1)
    names = list("ABCDEF")
    times = pd.date_range("2024-01-01T05:10Z", periods=9 * 72, freq="20min").delete(slice(200, 350))
    table = pd.MultiIndex.from_product([names, times], names=["station", "time"]).to_frame(index=False)
    table = table.sample(frac=1.2, replace=True, random_state=1, ignore_index=True)
    for column in ("air_temp", "dew_point", "road_temp"):
        spikes = rng.choice([0, 4, -9, 200], len(table), p=[0.85, 0.07, 0.07, 0.01])
        table[column] = (rng.normal(0, 0.3, len(table)) + spikes).astype(np.float32)
    places = pd.DataFrame({"station": names, "lat": 55 + np.arange(6) / 10, "lon": 24.0})
    return table, station_table(places)


def test_blocks_give_the_flags_and_the_grid_of_the_whole(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(check_spools, "BLOCK_HOURS", 10)
    table, stations = spiky_network()
    table.loc[:999, "road_temp"] = np.nan
    readings = ReadingSpool(tmp_path)
    readings.add(table[:1000].drop(columns="road_temp"))
    readings.add(table[1000:])
    readings.add(table[:1].assign(time=pd.Timestamp("2000-01-01T00:00Z")))
    flags = FlagSpool(tmp_path, readings.stations)

    grid = flag_and_grid(readings, stations, flags, quiet)

    assert "1 row is dated far" in capsys.readouterr().err
    whole, parts = flag_table(table, stations), list(flags.by_station(500))
    assert len(parts) > 1 and (flags_of(whole.code) == BAD).sum() > 100
    assert [name for part in parts for name in part.stations] == whole.stations
    for name in ("time", "observed", "code", "on_arrival", "estimate"):
        joined = np.concatenate([getattr(part, name) for part in parts], axis=-1)
        np.testing.assert_array_equal(joined, getattr(whole, name), name)
    expected = hourly_grid(table, doubted=whole.doubted())
    assert grid.sensors.ids == expected.sensors.ids
    np.testing.assert_array_equal(grid.values, expected.values)
    for name in ("start", "impossible", "flagged", "passed_over"):
        assert getattr(grid, name) == getattr(expected, name)


def test_verdicts_come_back_across_blocks_in_which_sensors_arrive(tmp_path):
    spool = VerdictSpool(tmp_path)
    for ids, start in (([], 97), (["B.air_temp"], 100), (["B.air_temp", "A.air_temp"], 103)):
        block = Verdicts.joined(Sensors(ids), start, 3)
        block.status[:], block.why[:] = STATUSES.index("ok"), WHY[""]
        for item in fields(block)[5:]:
            getattr(block, item.name)[:] = start + np.arange(3) + 1000 * np.arange(len(ids))[:, None]
        spool.add(block)

    part = spool.part(["A.air_temp", "C.air_temp", "B.air_temp"], range(102, 107))

    assert spool.hours == range(97, 106) and part.sensors.ids == ["A.air_temp", "B.air_temp"]
    values = [[np.nan, 1103, 1104, 1105, np.nan], [102, 103, 104, 105, np.nan]]
    np.testing.assert_array_equal(part.observed, values)
    np.testing.assert_array_equal(part.hmm, values)
    np.testing.assert_array_equal(part.why == WHY["unknown"], np.isnan(values))
