import subprocess
import sys

import pandas as pd


def check(*arguments, cwd):
    command = [sys.executable, "-m", "rwis", "check", *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True)


def test_finds_a_real_stuck_sensor(shared, tmp_path):
    data = shared / "data/lithuania"
    stations = pd.read_csv(data / "stations.csv").set_index("station")
    away = (stations[["lat", "lon"]] - stations.loc["LT1168", ["lat", "lon"]]).abs().sum(axis=1)
    near = away.sort_values().index[:15]
    readings = pd.read_parquet(
        data / "hourly.parquet", columns=["station", "time", "air_temp", "precip_type"]
    )
    readings[readings.station.isin(near) & readings.time.between("2021-11-10", "2022-01-02")].to_csv(
        tmp_path / "r.csv", index=False
    )

    done = check(
        "r.csv",
        "--stations",
        data / "stations.csv",
        "--train-until",
        "2021-12-15",
        "--out",
        "out",
        cwd=tmp_path,
    )
    assert "LT1168: Air temperature is stuck at -5.5 °C" in done.stdout, done.stderr
    alerts = pd.read_csv(tmp_path / "out/alerts.csv").query("variable == 'air_temp' and cleared_at.isna()")
    assert alerts[["station", "kind"]].to_numpy().tolist() == [["LT1168", "stuck"]]
    assert alerts.started_at.str.startswith("2021-12-30").all()
    scores = pd.read_csv(tmp_path / "out/scores.csv", low_memory=False)
    assert scores.expected.dtype == scores.observed.dtype == float
    air = scores[scores.variable == "air_temp"].dropna(subset="observed")
    assert air.expected.notna().mean() > 0.98 and air.hmm.notna().mean() > 0.95
    assert {"none", "snow"} <= set(scores.expected_class[scores.variable == "precip_type"])
    flags = pd.read_csv(tmp_path / "out/flags.csv", low_memory=False)
    assert len(flags) == pd.read_csv(tmp_path / "r.csv")[["air_temp", "precip_type"]].count().sum()
    stuck = flags.query("station == 'LT1168' and variable == 'air_temp' and time >= '2021-12-31'")
    assert set(zip(stuck.flag, stuck.failed, strict=True)) == {("bad", "stuck")}
    assert list(stuck.best) == list(stuck.merge(scores, on=["station", "variable", "time"]).expected)
    assert "snow" in set(flags.best_class)


def test_a_station_named_like_a_formula_stays_text_and_a_late_cut_is_explained(tmp_path):
    (tmp_path / "r.csv").write_text("station,time,road_temp\n=1+1,2024-01-01T00:00Z,997\n")
    assert check("r.csv", "--out", "out", cwd=tmp_path).returncode == 0
    for name in ("incidents", "alerts", "scores", "flags"):
        assert pd.read_csv(tmp_path / f"out/{name}.csv").station.tolist() == ["'=1+1"]
    late = check("r.csv", "--train-until", "2025-01-01", cwd=tmp_path)
    assert (
        late.returncode == 1
        and "the readings end at 2024-01-01" in late.stderr
        and "Traceback" not in late.stderr
    )


def test_a_file_is_refused_as_the_folder_for_results(tmp_path):
    (tmp_path / "r.csv").write_text("station,time,air_temp\nA,2025-01-05T06:00Z,1.5\n")
    done = check("r.csv", "--out", "r.csv", cwd=tmp_path)
    assert done.returncode == 2
    assert "'--out'" in done.stderr
    assert "is a file" in done.stderr


def test_parquet_has_the_rows_of_the_csv_files_and_replaces_them(tmp_path):
    (tmp_path / "r.csv").write_text(
        "station,time,road_temp\nA,2024-01-01T00:00Z,997\nA,2024-01-01T00:10Z,1.5\n"
    )
    assert check("r.csv", "--out", "out", cwd=tmp_path).returncode == 0
    assert (tmp_path / "out/flags.csv").read_text().replace('"', "").splitlines() == [
        "station,variable,time,observed,flag,on_arrival,failed,best",
        "A,road_temp,2024-01-01T00:00:00Z,997,bad,bad,range,",
        "A,road_temp,2024-01-01T00:10:00Z,1.5,unchecked,unchecked,,1.5",
    ]
    written = {
        name: pd.read_csv(tmp_path / f"out/{name}.csv", parse_dates=["time"]) for name in ("scores", "flags")
    }
    assert check("r.csv", "--out", "out", "--format", "parquet", cwd=tmp_path).returncode == 0
    for name, table in written.items():
        assert not (tmp_path / f"out/{name}.csv").exists()
        read = pd.read_parquet(tmp_path / f"out/{name}.parquet")
        pd.testing.assert_frame_equal(
            read.dropna(axis=1, how="all"), table.dropna(axis=1, how="all"), check_dtype=False
        )
