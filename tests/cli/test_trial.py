import numpy as np
import pandas as pd
import pytest
from rwis.cli.main import app
from rwis.errors import InputError
from rwis.evaluation.simulation import simulate
from rwis.evaluation.trial.network import Network
from rwis.evaluation.trial.plan import break_instruments, plan_faults
from rwis.store.database import Database
from rwis.store.readings import save_readings
from rwis.weather.humidity import relative_humidity

FAR = "=<b>far</b>"


def trial(*arguments):
    app(["trial", *map(str, arguments)], standalone_mode=False)


def test_a_trial_on_stored_history_reports_and_changes_nothing(tmp_path, sqlite_url, monkeypatch, capsys):
    made = simulate(14, 42 * 24, faults=False, columns=("air_temp", "road_temp"), awos_share=0)
    names = {made.stations.station[0]: FAR}
    stations, readings = (table.replace({"station": names}) for table in (made.stations, made.readings))
    stations.loc[0, "lat"] += 8
    with Database(sqlite_url) as database, database.write() as connection:
        save_readings(connection, readings, stations)
    before = (tmp_path / "rwis.db").read_bytes()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("RWIS_DATABASE_URL", sqlite_url)

    trial("--rounds", 2, "--out", "out")

    assert (tmp_path / "rwis.db").read_bytes() == before
    assert not (tmp_path / "models").exists()
    results = pd.read_csv("out/results.csv")
    assert list(results)[:4] == ["variable", "fault", "size", "caught"]
    assert set(results["round"]) == {1, 2}
    offsets, alone = results[results.fault == "offset"], results.station == f"'{FAR}"
    large = offsets[(offsets["size"] > 2.5) & ~alone[offsets.index]]
    assert len(large) > 5 and (large.hours_to_alert < 48).mean() > 0.8
    assert alone.any() and not results.caught[alone & results.fault.isin(["offset", "drift"])].any()
    assert f"Caught {results.caught.sum()} of {len(results)} seeded" in capsys.readouterr().out
    page = (tmp_path / "out/report.html").read_text()
    assert "<td>too thin</td><td>=&lt;b&gt;far&lt;/b&gt;</td>" in page
    assert page.count("<td>too thin</td>") == 1

    with pytest.raises(InputError, match="needs 14 days"):
        trial("--since", "2025-01-10")


def test_instruments_break_as_a_whole_and_by_the_stated_size():
    columns = ("air_temp", "humidity", "dew_point", "wind_speed", "wind_gust")
    made = simulate(80, 60 * 24, faults=False, columns=columns, missing_share=0)
    grid = made.grid
    network = Network(made.stations, grid, grid.start + 14 * 24, np.zeros(grid.values.shape, bool))
    planned = plan_faults(network, np.random.default_rng(0))
    seeded = break_instruments(grid, planned, 0)
    assert len({one.instrument for one in planned}) == len(planned)
    touched = np.flatnonzero((np.abs(seeded.values - grid.values) > 0).any(axis=1))
    assert set(touched) <= {row for one in planned for row in one.rows}
    seen = set()
    for one in planned:
        station, _, element = one.fault.sensor.partition(".")
        rows = grid.sensors.rows(f"{station}.{column}" for column in columns)
        hours = slice(one.fault.start - grid.start, one.fault.stop - grid.start)
        air, humidity, dew, _, _ = seeded.values[rows, hours]
        error = dict(zip(columns, np.abs(seeded.values - grid.values)[rows, hours], strict=True))
        seen.add((element, one.recipe.name))
        if one.instrument.endswith("probe"):
            assert np.median(np.abs(relative_humidity(air, dew) - humidity)) < 2.5
        if element == "air_temp" and one.recipe.name in ("offset", "drift"):
            assert error["air_temp"][-1] == pytest.approx(one.tolerances, abs=0.06)
            assert error["humidity"].max() == 0
        if one.recipe.name == "overheats":
            assert error["dew_point"].max() == 0 < error["humidity"].max()
        if one.recipe.name == "wrong_scale":
            assert error["wind_gust"].mean() > error["wind_speed"].mean() > 0
    assert {("air_temp", "drift"), ("air_temp", "overheats"), ("humidity", "offset")} <= seen
